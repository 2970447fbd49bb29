//! Compiles the C++ shim, and generates Rust views and a table of ops from the same ODS records.

mod ods;
mod table;
mod views;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The dialects in the table, with their ODS files. Of a large one, only the ops with the listed prefixes get views.
#[rustfmt::skip]
const DIALECTS: &[(&str, &str, &str)] = &[
    ("kernel", "Kernel.td", ""),
    ("arith", "mlir/Dialect/Arith/IR/ArithOps.td", ""),
    ("builtin", "mlir/IR/BuiltinOps.td", ""),
    ("cf", "mlir/Dialect/ControlFlow/IR/ControlFlowOps.td", ""),
    ("complex", "mlir/Dialect/Complex/IR/ComplexOps.td", ""),
    ("func", "mlir/Dialect/Func/IR/FuncOps.td", ""),
    ("gpu", "mlir/Dialect/GPU/IR/GPUOps.td", "all_reduce alloc barrier block_ cluster_ dealloc dynamic_ func global_id grid_dim \
        host_ lane_id launch memcpy memset module num_subgroups printf return rotate shuffle subgroup_b subgroup_id subgroup_m subgroup_r \
        subgroup_s thread_id wait yield"),
    ("index", "mlir/Dialect/Index/IR/IndexOps.td", ""),
    ("llvm", "mlir/Dialect/LLVMIR/LLVMOps.td", "addrspacecast alloca atomicrmw call cmpxchg extractvalue fence freeze frem func getelementptr \
        inline_asm insertvalue inttoptr load mlir. ptrtoint return store unreachable"),
    ("math", "mlir/Dialect/Math/IR/MathOps.td", ""),
    ("memref", "mlir/Dialect/MemRef/IR/MemRefOps.td", ""),
    ("nvgpu", "mlir/Dialect/NVGPU/IR/NVGPUOps.td", ""),
    ("nvvm", "mlir/Dialect/LLVMIR/NVVMOps.td", "bar.warp barrier exit match nanosleep read.ptx.sreg.dynamic \
        read.ptx.sreg.envreg read.ptx.sreg.lanemask redux shfl vote"),
    ("scf", "mlir/Dialect/SCF/IR/SCFOps.td", ""),
    ("ub", "mlir/Dialect/UB/IR/UBOps.td", ""),
    ("vector", "mlir/Dialect/Vector/IR/VectorOps.td", ""),
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=ods");
    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rerun-if-env-changed=MLIR_SYS_220_PREFIX");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let prefix = mlir_prefix()?;

    let (mut code, mut all) = (String::new(), Vec::new());
    for (dialect, file, prefixes) in DIALECTS {
        let ops = ods::ops(&ods::parse(file, &prefix.join("include"))?, dialect)?;
        let has_view =
            |op: &&ods::Op| prefixes.split(' ').any(|it| op.name[dialect.len() + 1..].starts_with(it));
        views::write_dialect(&mut code, dialect, &Vec::from_iter(ops.iter().filter(has_view)))?;
        all.extend(ops);
    }
    fs::write(out.join("ops.rs"), code)?;
    fs::write(out.join("table.rs"), table::write(all.iter().collect()))?;
    compile_shim(&prefix, &out)
}

/// Where MLIR is installed, by the rule that `mlir-sys` follows.
fn mlir_prefix() -> Result<PathBuf> {
    if let Some(prefix) = env::var_os("MLIR_SYS_220_PREFIX") {
        return Ok(prefix.into());
    }
    let output = Command::new("llvm-config").arg("--prefix").output()?;
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

fn compile_shim(prefix: &Path, out: &Path) -> Result<()> {
    let include = prefix.join("include");
    for part in ["dialect-decls", "dialect-defs", "enum-decls", "enum-defs", "op-decls", "op-defs"] {
        let status = Command::new(prefix.join("bin/mlir-tblgen"))
            .args(["ods/Kernel.td", "-Iods", &format!("-gen-{part}")])
            .arg("-I")
            .arg(&include)
            .arg("-o")
            .arg(out.join(format!("{part}.inc")))
            .status()?;
        if !status.success() {
            return Err(format!("mlir-tblgen -gen-{part} failed").into());
        }
    }
    // MLIR's inline functions are compiled here too, and the linker may pick these copies: keep them optimised.
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .opt_level(1)
        .debug(false)
        .warnings(false)
        .define("NDEBUG", None)
        .flag("-fno-exceptions")
        .includes([&include, out])
        .files(
            ["dialect", "everything", "ir", "opt_main", "pass", "registry", "upstream"]
                .map(|name| format!("shim/{name}.cpp")),
        )
        .try_compile("kopt_shim")?;
    Ok(())
}
