//! Host code, and the kernels that upstream's lowerings leave with it.

use kopt::{
    Argument, Array, Device, ErrorKind, HostFunction, Module, OptLevel, Options, OwnedArgument, ScalarType,
};
use libtest_mimic::Failed;

use super::{Test, refusal, tests};

pub const TESTS: &[(&str, Test)] = tests![
    the_host_and_a_kernel_take_turns,
    arguments_overlap_and_keep_their_gaps,
    an_argument_that_is_only_read_may_be_read_only,
    a_kernel_takes_a_variable_and_a_local_array,
    tokens_order_the_work,
    a_kernels_fault_ends_the_call,
    host_code_cannot_leave_its_memory,
    some_threads_of_a_block_reduce,
    vectors_are_reduced_scanned_and_contracted,
    a_kernel_allocates_buffers,
    buffers_move_into_a_launch_and_variables_out,
    a_kernel_takes_an_arrays_base,
    a_struct_passes_by_value,
];

/// Every launch gets a variant.
fn function(device: &Device, name: &str) -> kopt::Result<HostFunction> {
    let mut options = Options::default();
    options.opt_level = OptLevel::O3;
    device.load(&Module::parse("host.mlir", include_str!("host.mlir"))?, &options)?.function(name)
}

fn integers(function: &HostFunction, arguments: &[Argument]) -> kopt::Result<Vec<i32>> {
    let read = |result: OwnedArgument| match result {
        OwnedArgument::Array(array) => array.to_vec(),
        OwnedArgument::Scalar(number) => {
            Ok(vec![i32::from_ne_bytes(number.bytes().try_into().expect("it is an i32"))])
        }
        OwnedArgument::Bytes(_) => unreachable!("no function returns a struct"),
    };
    Ok(function.call(arguments)?.results.into_iter().map(read).collect::<kopt::Result<Vec<_>>>()?.concat())
}

fn the_host_and_a_kernel_take_turns(device: &Device) -> Result<(), Failed> {
    let take_turns = function(device, "take_turns")?;
    assert_eq!(integers(&take_turns, &[5usize.into()])?, [14; 5]);
    assert!(integers(&take_turns, &[0usize.into()])?.is_empty());
    assert!(refusal(take_turns.call(&[(-1isize).into()])).contains("an array cannot have the shape [-1]"));
    Ok(())
}

fn arguments_overlap_and_keep_their_gaps(device: &Device) -> Result<(), Failed> {
    let all = Array::from_slice(device, &[10, 20, 30, 40, 50, 60, 70])?;
    let (first, second) = (all.view(0, &[3], &[2])?, all.view(6, &[2], &[-2])?);
    function(device, "overlap")?.call(&[(&first).into(), (&second).into()])?;
    assert_eq!(all.to_vec::<i32>()?, [11, 20, 31, 40, 103, 60, 141]);
    Ok(())
}

fn an_argument_that_is_only_read_may_be_read_only(device: &Device) -> Result<(), Failed> {
    let x = Array::from_slice(device, &[8, 9])?.read_only();
    assert_eq!(integers(&function(device, "read")?, &[(&x).into(), 1usize.into()])?, [9]);
    assert!(
        refusal(function(device, "overlap")?.call(&[(&x).into(); 2])).contains("argument 0 is read-only")
    );
    Ok(())
}

fn a_kernel_takes_a_variable_and_a_local_array(device: &Device) -> Result<(), Failed> {
    let function = function(device, "variable_and_local")?;
    assert_eq!(integers(&function, &[])?, [7, 13]);
    assert_eq!(integers(&function, &[])?, [27, 53]);
    Ok(())
}

fn tokens_order_the_work(device: &Device) -> Result<(), Failed> {
    let out = Array::zeros(device, ScalarType::I32, &[8])?;
    function(device, "tokens")?.call(&[(&out).into()])?;
    assert_eq!(out.to_vec::<i32>()?, [15, 15, 15, 15, 31, 31, 31, 31]);
    Ok(())
}

fn a_kernels_fault_ends_the_call(device: &Device) -> Result<(), Failed> {
    let (function, x) = (function(device, "failing_kernel")?, Array::from_slice(device, &[1])?);
    let error = function.call(&[false.into(), (&x).into()]).expect_err("the assertion fails");
    assert!(error.kind() == ErrorKind::Fault && error.to_string().contains("all is well"), "{error}");
    function.call(&[true.into(), (&x).into()])?;
    assert_eq!(x.to_vec::<i32>()?, [2]);
    Ok(())
}

fn host_code_cannot_leave_its_memory(device: &Device) -> Result<(), Failed> {
    let x = Array::from_slice(device, &[8, 9])?;
    assert!(refusal(function(device, "read")?.call(&[(&x).into(), 2usize.into()])).contains("out of bounds"));
    assert!(refusal(function(device, "use_after_free")?.call(&[])).contains("has been freed"));
    Ok(())
}

fn some_threads_of_a_block_reduce(device: &Device) -> Result<(), Failed> {
    let (out, members) = (Array::zeros(device, ScalarType::I32, &[128])?, 40..100);
    function(device, "partial_sum")?.call(&[(&out).into()])?;
    let expected = (0..128).map(|thread| if members.contains(&thread) { members.clone().sum() } else { 0 });
    assert_eq!(out.to_vec::<i32>()?, Vec::from_iter(expected));
    Ok(())
}

fn vectors_are_reduced_scanned_and_contracted(device: &Device) -> Result<(), Failed> {
    let x = Array::from_slice(device, &[1f32, 2., 30., 40.])?.reshape(&[2, 2])?;
    let out = Array::zeros(device, ScalarType::F32, &[4, 2])?;
    function(device, "vectors")?.call(&[(&x).into(), (&out).into()])?;
    assert_eq!(out.to_vec::<f32>()?, [3., 70., 31., 42., 5., 110., 1., 30.]);
    Ok(())
}

fn a_kernel_allocates_buffers(device: &Device) -> Result<(), Failed> {
    let x = Array::from_slice(device, &[1f32, 2., 3., 4.])?;
    function(device, "buffers")?.call(&[(&x).into()])?;
    assert_eq!(x.to_vec::<f32>()?, [4., 3., 2., 1.]);
    Ok(())
}

fn buffers_move_into_a_launch_and_variables_out(device: &Device) -> Result<(), Failed> {
    assert_eq!(integers(&function(device, "outside_the_launch")?, &[])?, [106]);
    Ok(())
}

fn a_kernel_takes_an_arrays_base(device: &Device) -> Result<(), Failed> {
    let x = Array::from_slice(device, &[0])?;
    function(device, "through_the_base")?.call(&[(&x).into()])?;
    assert_eq!(x.to_vec::<i32>()?, [7]);
    Ok(())
}

fn a_struct_passes_by_value(device: &Device) -> Result<(), Failed> {
    let (mut record, out) = ([0; 56], Array::zeros(device, ScalarType::F64, &[])?);
    record[8..16].copy_from_slice(&2.5f64.to_ne_bytes());
    record[48..52].copy_from_slice(&4i32.to_ne_bytes());
    function(device, "record")?.call(&[Argument::Bytes(&record), 0.25f64.into(), (&out).into()])?;
    assert_eq!(out.to_vec::<f64>()?, [10.25]);
    Ok(())
}
