//! Modules that come from a frontend, and not from text: the builder's, and melior's.

mod control;
mod interop;
mod misuse;
mod ops;

use kopt::build::{Builder, Type};
use kopt::{Argument, Device, Launch, Options, ScalarType};
use libtest_mimic::{Failed, Trial};

use crate::device_lock::with_device_lock;

type Outcome = Result<(), Failed>;
/// A test that needs no device.
type Check = fn() -> Outcome;

macro_rules! named {
    ($($module:ident::$test:ident),* $(,)?) => { [$((stringify!($test), $module::$test as _)),*] };
}

pub fn trials() -> Vec<Trial> {
    let anywhere: &[(&str, Check)] = &named![
        control::only_a_jump_makes_blocks,
        control::an_early_return_leaves_a_barrier_unconditional,
        control::the_deepest_nest_compiles,
        misuse::each_misuse_is_a_located_error,
        misuse::the_first_error_stays,
        misuse::random_calls_never_panic,
        ops::every_op_of_the_dialect_can_be_built,
        ops::upstream_ops_can_be_built,
        ops::types_parse_as_they_display,
        ops::names_reach_the_debugger,
        interop::an_invalid_melior_module_points_at_its_source,
    ];
    let on_devices: &[(&str, crate::runtime::Test)] = &named![
        control::random_nests_match_an_interpreter,
        control::loops_count_to_the_edges_of_their_type,
        control::a_callee_is_built_inside_its_caller,
        ops::constants_keep_their_bits,
        ops::tables_and_variables_keep_their_bytes,
        ops::views_reach_the_right_elements,
        ops::text_stays_text,
        interop::a_melior_module_runs_after_its_own_passes,
    ];
    let on_gpu: &[(&str, crate::runtime::Test)] =
        &named![ops::inline_ptx_has_several_results, interop::cudarc_slices_are_arguments];

    let mut trials =
        Vec::from_iter(anywhere.iter().map(|&(name, test)| Trial::test(format!("builder::{name}"), test)));
    for (place, tests) in [("cpu", on_devices), ("gpu", on_devices), ("gpu", on_gpu)] {
        let skip = Device::open(place).is_err() && std::env::var_os("KOPT_TEST_REQUIRE_GPU").is_none();
        trials.extend(tests.iter().map(|&(name, test)| {
            Trial::test(format!("{place}::builder::{name}"), move || {
                with_device_lock(&Device::open(place)?, test)
            })
            .with_ignored_flag(skip)
        }));
    }
    trials
}

fn line_of(element: ScalarType) -> Type {
    Type::array(element, &[None])
}

/// Runs the module's first kernel as one block.
fn run(b: Builder, device: &Device, threads: usize, arguments: &[Argument]) -> kopt::Result<()> {
    let module = b.finish()?;
    let kernel = device.load(&module, &Options::default())?.kernel(&module.signatures()[0].name)?;
    kernel.launch(Launch::new(1, threads), arguments)?;
    device.synchronize()
}
