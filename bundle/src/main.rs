//! The command, the tests and the benchmarks in one program, which acts as the one that it is called as.
//!
//! Each would otherwise bring its own copy of LLVM into the bundle. The pass pipelines are left out, because
//! they link every upstream dialect.

use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let args = Vec::from_iter(std::env::args_os());
    match args.first().and_then(|program| Path::new(program).file_name()?.to_str()) {
        Some("kopt-tests") => kopt_tests::main(),
        Some("kopt-bench") => kopt_bench::main(),
        _ => kopt_cli::main(&args, "").into(),
    }
}
