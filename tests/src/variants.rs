//! Which variant serves which launch, and that they all act as one kernel.

use std::collections::BTreeSet;

use kopt::{Argument, Array, Device, Kernel, Launch, Merge, Module, OptLevel, Options, Program, ScalarType};
use libtest_mimic::Failed;

use crate::runtime::{Test, tests};

pub const TESTS: &[(&str, Test)] = tests![
    only_a_big_launch_gets_a_variant_by_default,
    overlap_and_misalignment_get_other_variants,
    a_huge_array_gets_another_variant,
    changing_sizes_cause_few_variants,
    past_the_cap_the_general_kernel_runs,
    variants_share_device_variables,
    tuning_leaves_arguments_and_variables_alone,
];

fn program(device: &Device, opt_level: OptLevel) -> kopt::Result<Program> {
    let mut options = Options::default();
    (options.opt_level, options.merge, options.remarks) = (opt_level, Merge::Eager, true);
    device.load(&Module::parse("variants.mlir", include_str!("variants.mlir"))?, &options)
}

/// Launches, and says which variant ran.
fn launch(kernel: &Kernel, shape: Launch, arguments: &[Argument]) -> kopt::Result<Option<usize>> {
    kernel.launch(shape, arguments)?;
    Ok(kernel.explain(shape, arguments)?.variant)
}

fn iota(device: &Device, length: usize) -> kopt::Result<Array> {
    Array::from_slice(device, &Vec::from_iter(0..length as i32))
}

/// Checks `y += a * x`, with a thread for each element.
fn axpy(kernel: &Kernel, threads: usize, a: i32, x: &Array, y: &Array) -> kopt::Result<Option<usize>> {
    let (xs, ys) = (x.to_vec::<i32>()?, y.to_vec::<i32>()?);
    let shape = Launch::new(ys.len().div_ceil(threads), threads);
    let variant = launch(kernel, shape, &[a.into(), x.into(), y.into()])?;
    assert!(y.to_vec::<i32>()?.into_iter().eq(xs.iter().zip(ys).map(|(x, y)| y + a * x)));
    Ok(variant)
}

fn fresh_axpy(kernel: &Kernel, threads: usize, a: i32, length: usize) -> kopt::Result<Option<usize>> {
    axpy(kernel, threads, a, &iota(kernel.device(), length)?, &iota(kernel.device(), length)?)
}

fn only_a_big_launch_gets_a_variant_by_default(device: &Device) -> Result<(), Failed> {
    let kernel = program(device, OptLevel::O2)?.kernel("axpy")?;
    assert_eq!([fresh_axpy(&kernel, 64, 2, 1000)?, fresh_axpy(&kernel, 64, 2, 1 << 16)?], [None, Some(0)]);
    assert_eq!(fresh_axpy(&program(device, OptLevel::O1)?.kernel("axpy")?, 64, 2, 1 << 16)?, None);

    let x = iota(device, 1)?;
    let explanation = kernel.explain(Launch::new(1, 1), &[1.into(), (&x).into(), (&x).into()])?;
    assert!(explanation.diagnostics[0].message.contains("too small"));
    Ok(())
}

fn overlap_and_misalignment_get_other_variants(device: &Device) -> Result<(), Failed> {
    let (kernel, memory) = (program(device, OptLevel::O3)?.kernel("axpy")?, iota(device, 1000)?);
    let from = |first| memory.view(first, &[256], &[1]);
    let variant = |x, y| axpy(&kernel, 32, 3, &from(x)?, &from(y)?);
    let variants = [variant(0, 256)?, variant(0, 0)?, variant(1, 512)?, variant(512, 4)?, variant(8, 8)?];
    assert_eq!(variants, [0, 1, 2, 0, 1].map(Some));
    Ok(())
}

fn a_huge_array_gets_another_variant(device: &Device) -> Result<(), Failed> {
    let kernel = program(device, OptLevel::O3)?.kernel("mark_end")?;
    let memory = Array::zeros(device, ScalarType::I8, &[(1 << 31) + 4096])?;
    for (variant, length) in [1 << 20, memory.shape()[0]].into_iter().enumerate() {
        let x = memory.view(0, &[length], &[1])?;
        assert_eq!(launch(&kernel, Launch::new(2, 32), &[(&x).into()])?, Some(variant));
        let end = x.view(length as isize - 65, &[65], &[1])?.to_vec::<i8>()?;
        assert_eq!((end[0], &end[1..]), (0, &[7; 64][..]));
    }
    Ok(())
}

fn changing_sizes_cause_few_variants(device: &Device) -> Result<(), Failed> {
    let kernel = program(device, OptLevel::O3)?.kernel("axpy")?;
    let variants = (0..100).map(|step| fresh_axpy(&kernel, 64, step as i32, 1200 + 27 * step));
    let variants: BTreeSet<_> = variants.collect::<kopt::Result<_>>()?;
    assert!(variants.len() <= 4 && !variants.contains(&None), "{variants:?}");
    Ok(())
}

fn past_the_cap_the_general_kernel_runs(device: &Device) -> Result<(), Failed> {
    let kernel = program(device, OptLevel::O3)?.kernel("axpy")?;
    for threads in (1..=12).chain([1]) {
        assert_eq!(fresh_axpy(&kernel, threads, 2, 100)?, (threads <= 10).then_some(threads - 1));
    }
    Ok(())
}

fn variants_share_device_variables(device: &Device) -> Result<(), Failed> {
    let (program, out) = (program(device, OptLevel::O2)?, Array::zeros(device, ScalarType::I32, &[])?);
    let (count, launches) = (program.kernel("count")?, program.variable("launches")?);
    launches.write(&[1000])?;
    let variant = |grid, block| launch(&count, Launch::new(grid, block), &[]);
    assert_eq!([variant(1, 5)?, variant(1 << 10, 64)?, variant(1 << 9, 128)?], [None, Some(0), Some(1)]);
    program.kernel("reveal")?.launch(Launch::new(1, 1), &[(&out).into()])?;
    assert_eq!([launches.to_vec::<i32>()?, out.to_vec()?], [[1005 + (2 << 16)], [5 + (2 << 16)]]);
    assert!(program.variable("hidden").is_err());
    Ok(())
}

fn tuning_leaves_arguments_and_variables_alone(device: &Device) -> Result<(), Failed> {
    let (program, shape, x) = (program(device, OptLevel::O3)?, Launch::new(8, 32), iota(device, 256)?);
    let kernel = program.kernel("axpy")?;
    let tuned = kernel.tune(shape, &[2.into(), (&x).into(), (&x).into()])?;
    assert!(tuned.diagnostics.iter().any(|note| note.message.starts_with("tuned 'axpy'")));
    assert!(x.to_vec::<i32>()?.into_iter().eq(0..256));
    assert_eq!(axpy(&kernel, 32, 2, &x, &x)?, tuned.variant);

    let count = program.kernel("count")?;
    count.tune(shape, &[])?;
    count.launch(shape, &[])?;
    assert_eq!(program.variable("launches")?.to_vec::<i32>()?, [256]);
    Ok(())
}
