//! The test binary.

fn main() -> std::process::ExitCode {
    kopt_tests::main()
}
