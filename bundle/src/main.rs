//! The command, the tests and the benchmarks in one program, which acts as the one that it is called as.
//!
//! Each would otherwise bring its own copy of LLVM into the bundle. The command has the wheel's passes,
//! and not all of upstream's.

use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let args = Vec::from_iter(std::env::args_os());
    match args.first().and_then(|program| Path::new(program).file_name()?.to_str()) {
        Some("kopt-tests") => kopt_tests::main(),
        Some("kopt-bench") => kopt_bench::main(),
        _ => kopt_cli::Command::default().run(&args).into(),
    }
}
