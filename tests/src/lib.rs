//! Kernels run end to end. They are all embedded, so the binary needs no source tree.
//!
//! A case of the corpus becomes the tests `DEVICE::MODULE::CASE::MODE`, which are skipped where the device is
//! missing, unless `KOPT_TEST_REQUIRE_GPU` is set. The modes are `O0`; `O1`, on a GPU alone; `O3`, in which the launch
//! gets a variant that merges all it can; and `check`, in which a correct kernel must give the same results and no
//! finding. A module also becomes `cubin::MODULE::ARCH::MODE`.

mod builder;
mod corpus;
mod damage;
mod device_lock;
mod fuzz;
mod harness;
mod link;
mod runtime;
mod variants;

use std::process::ExitCode;

use libtest_mimic::Arguments;

/// Runs the tests that the command line selects, as `cargo test` would.
pub fn main() -> ExitCode {
    kopt::cache::set_folder(None);
    let trials = [
        harness::self_tests(),
        corpus::self_tests(),
        harness::trials(corpus::modules()),
        link::trials(),
        builder::trials(),
        damage::trials(),
    ];
    // Tests wait for their turn on a device and for their module's code, so one thread for each core would idle.
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(2 + std::thread::available_parallelism().map_or(0, usize::from));
    let conclusion = libtest_mimic::run(&arguments, trials.into_iter().flatten().collect());
    if fuzz::report() { conclusion.exit_code() } else { ExitCode::FAILURE }
}
