//! The benchmark binary.

fn main() -> std::process::ExitCode {
    kopt_bench::main()
}
