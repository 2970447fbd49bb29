//! The test binary. Under the name `kopt` it is the command, for the tests that need that in a process of its own.

fn main() -> std::process::ExitCode {
    let args = Vec::from_iter(std::env::args_os());
    if args[0] == "./kopt" { kopt_cli::Command::default().run(&args).into() } else { kopt_tests::main() }
}
