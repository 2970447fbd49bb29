//! The `kopt` binary.

fn main() -> std::process::ExitCode {
    kopt_cli::Command::default().main()
}
