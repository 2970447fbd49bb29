//! Damaged programs, taken to a cubin, through the optimiser, and onto the simulator.

use std::sync::LazyLock;

use fastrand::Rng;
use kopt::{Module, Parameter};
use libtest_mimic::Failed;

use super::command::Folder;
use super::mutate::{self, pick};

/// A longer sample only takes longer.
const MAX_BYTES: usize = 16 << 10;

const MLIR_SYNONYMS: &[&str] = &[
    "i1 i8 i16 i32 i64 index i0 i7 i128 si32 ui8 vector<2xi32> vector<i32> vector<2x2xi32> vector<[4]xi32> tensor<4xi32>",
    "f16 bf16 f32 f64 f80 f128 tf32 f8E5M2 complex<f32> complex<i32> vector<4xf32> vector<3xf16> !llvm.ptr none",
    "xf32 xf16 xf64 xf128 x0xf32 x?xf32 xvector<4xf32> xcomplex<f64>",
    "xi32 xi1 xi8 xi64 xindex xi4 xui32 x1xi32",
    "x y z",
    "kernel.func func.func gpu.func llvm.func",
    "private public nested",
    "eq ne slt sle sgt sge ult ule ugt uge",
    "arith.addi arith.subi arith.muli arith.divsi arith.divui arith.remsi arith.remui arith.shli arith.shrsi arith.shrui \
     arith.andi arith.xori arith.ceildivsi arith.floordivsi arith.minsi arith.maxui math.ipowi",
    "arith.addf arith.subf arith.mulf arith.divf arith.remf arith.maximumf arith.minnumf math.powf math.atan2",
    "kernel.global_id kernel.thread_id kernel.block_id kernel.block_dim kernel.grid_dim gpu.thread_id gpu.cluster_id",
    "kernel.shared_array kernel.local_array kernel.dynamic_shared_array memref.alloca() ub.poison",
    "kernel.barrier kernel.grid_sync gpu.barrier kernel.return",
];

const LLVM_SYNONYMS: &[&str] = &[
    "i1 i8 i16 i32 i64 i7 i128 i4096 i8388608",
    "half bfloat float double fp128 x86_fp80 {} ptr token",
    "add sub mul sdiv udiv srem urem shl lshr ashr and or xor",
    "fadd fsub fmul fdiv frem",
    "zext sext trunc bitcast",
    "unordered monotonic acquire release acq_rel seq_cst",
    "internal private weak common external linkonce_odr available_externally appending dso_local",
    "undef poison zeroinitializer null",
    "global constant",
];

static MLIR: LazyLock<Vec<String>> = LazyLock::new(|| samples(false));
static LLVM: LazyLock<Vec<String>> = LazyLock::new(|| samples(true));

pub fn mlir(random: &mut Rng, folder: &Folder) -> Result<(), Failed> {
    let sample =
        if random.u8(..4) == 0 { crate::fuzz::kernel(random.u64(..)) } else { choose(random, &MLIR).into() };
    let damaged = damage(random, &sample, &MLIR, MLIR_SYNONYMS);
    compile_and_launch(random, folder, "k.mlir", damaged)
}

fn compile_and_launch(random: &mut Rng, folder: &Folder, name: &str, source: Vec<u8>) -> Result<(), Failed> {
    if !compiles(random, folder, name, &source)? {
        return Ok(());
    }
    let module = Module::parse(name, source)?;
    let Some(kernel) = random.choice(module.signatures()).filter(|kernel| !kernel.name.contains('\0')) else {
        return Ok(());
    };
    let mut launch = vec![format!("--kernel={}", kernel.name), "--shared=1024".into(), "-O3".into()];
    launch.push(format!("--block={}", pick(random, &["1", "32", "48", "256", "16,16", "4,4,4"])));
    launch.push(format!("--merge={}", pick(random, &["auto", "eager"])));
    launch.extend(kernel.parameters.iter().map(|parameter| format!("--arg={}", argument(random, parameter))));
    let launch = Vec::from_iter(launch.iter().map(String::as_str));

    let grid = pick(random, &["1", "64", "65536", "64,64", "2147483647"]);
    folder.kopt(&[&["compile", name, "--emit=cubin", "--remarks", "--grid", grid], &launch[..]].concat())?;
    let check = if random.bool() { &["--check"][..] } else { &[] };
    let run = [&["run", name, "--device=cpu"], check, &launch].concat();
    // An empty grid shows that compiling ends.
    if folder.kopt(&[&run[..], &["--grid=0"]].concat())?.is_some() {
        folder.launch(&[&run[..], &["--grid=2"]].concat())?;
    }
    Ok(())
}

pub fn llvm(random: &mut Rng, folder: &Folder) -> Result<(), Failed> {
    let mut sample = choose(random, &LLVM).to_owned();
    if random.u8(..4) == 0 {
        folder.write("k.mlir", choose(random, &MLIR))?;
        let stage = pick(random, &["llvm", "nvvm-ir"]);
        let lowered = folder.kopt(&["compile", "k.mlir", "--emit", stage, "--line-info"])?;
        sample = lowered.map_or(Ok(sample), String::from_utf8)?;
    }
    let damaged = damage(random, &sample, &LLVM, LLVM_SYNONYMS);
    compile_and_launch(random, folder, "k.ll", damaged)
}

pub fn host(random: &mut Rng, folder: &Folder) -> Result<(), Failed> {
    const SOURCE: &str = include_str!("../runtime/host.mlir");
    const CALLS: &[&str] = &[
        "take_turns --arg=5",
        "overlap --arg=iota:4 --arg=@0[1:]",
        "variable_and_local",
        "tokens --arg=zeros:8",
        "use_after_free",
        "partial_sum --arg=zeros:128",
        "vectors --arg=iota:2x2 --arg=zeros:4x2",
        "buffers --arg=iota:4",
        "outside_the_launch",
    ];
    folder.write("k.mlir", damage(random, SOURCE, &[SOURCE.into()], MLIR_SYNONYMS))?;
    if folder.kopt(&["compile", "k.mlir", "--emit=gpu"])?.is_none() {
        return Ok(());
    }
    CALLS.iter().try_for_each(|call| {
        let run = ["run", "k.mlir", "--device=cpu", pick(random, &["--check", "-O1", "-O3"]), "--entry"];
        folder.launch(&Vec::from_iter(run.into_iter().chain(call.split(' '))))
    })
}

fn damage(random: &mut Rng, sample: &str, donors: &[String], synonyms: &[&str]) -> Vec<u8> {
    if random.u8(..12) == 0 {
        return mutate::bytes(random, sample.as_bytes());
    }
    let donor = choose(random, donors);
    mutate::text(random, sample, donor, synonyms).into()
}

fn compiles(random: &mut Rng, folder: &Folder, name: &str, source: &[u8]) -> Result<bool, Failed> {
    folder.write(name, source)?;
    let arch = pick(random, &["sm_75", "sm_90", "sm_90", "sm_100"]);
    let flag = pick(random, &["-O0", "-O1", "-g", "--line-info", "--check", "--fast-math"]);
    Ok(folder.kopt(&["compile", name, "--emit=manifest", "--arch", arch, flag])?.is_some())
}

fn argument(random: &mut Rng, parameter: &Parameter) -> String {
    let number = pick(random, &["0", "1", "1", "7", "64", "127"]);
    match parameter {
        Parameter::Scalar { element, .. } if element.lanes.is_none() && element.size() > 1 => number.into(),
        Parameter::Scalar { .. } => "ones:".into(),
        Parameter::Array(array) => {
            let dynamic = pick(random, if array.shape.len() > 2 { &[1, 4] } else { &[0, 1, 64, 100, 512] });
            let sizes = array.shape.iter().map(|size| size.unwrap_or(dynamic).min(1 << 12).to_string());
            format!("zeros:{}", Vec::from_iter(sizes).join("x"))
        }
        _ => "i32:iota:64".into(),
    }
}

fn choose<'a>(random: &mut Rng, samples: &'a [String]) -> &'a str {
    &samples[random.usize(..samples.len())]
}

/// Each part of a file that `--split-input-file` would split is a sample. Comments are dropped, as damage is lost on them.
fn samples(llvm: bool) -> Vec<String> {
    let paths = std::env::var("KOPT_TEST_SAMPLES").unwrap_or_default();
    let read = |path| (path, std::fs::read_to_string(path).expect("KOPT_TEST_SAMPLES names text files"));
    let corpus = crate::corpus::modules().into_iter().map(|module| (module.name, module.source));
    let files =
        paths.split_whitespace().map(read).chain(corpus).filter(|(name, _)| name.ends_with(".ll") == llvm);
    let code = |part: &str| {
        let is_code = |line: &&str| !["//", ";"].iter().any(|comment| line.trim_start().starts_with(comment));
        String::from_iter(part.split_inclusive('\n').filter(is_code))
    };
    let parts = |(_, text): (_, String)| {
        Vec::from_iter(text.split(if llvm { "\n;---" } else { "\n// -----" }).map(code))
    };
    files.flat_map(parts).filter(|sample| llvm || sample.len() < MAX_BYTES).collect()
}
