//! Arrays and the gate, on the simulator.

use kopt_program::interface::{self, ArrayType, ElementType, Parameter, ScalarType};

use crate::{Argument, Array, Device, ErrorKind, Launch, Module, Options, Resources, Result, Scalar, gate};

fn iota(device: &Device, count: i32) -> Array {
    Array::from_slice(device, &Vec::from_iter(0..count)).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

/// A thread's compilations share a context, in which a struct's name would keep its first body.
#[test]
fn modules_may_give_one_name_to_different_structs() {
    for field in ["i32", "f64"] {
        let text = format!("func.func private @f(!llvm.struct<\"s\", ({field})>)");
        Module::parse("a.mlir", text).unwrap();
    }
}

#[test]
fn views_read_in_row_major_order() {
    let x = iota(&Device::cpu(), 6);
    let read = |view: Result<Array>| view.unwrap().to_vec::<i32>().unwrap();
    assert_eq!(read(x.view(0, &[3, 2], &[1, 3])), [0, 3, 1, 4, 2, 5]);
    assert_eq!(read(x.view(5, &[3], &[-2])), [5, 3, 1]);
    assert_eq!(read(x.view(4, &[2], &[0])), [4, 4]);
    assert_eq!(read(x.view(4, &[], &[])), [4]);
    assert_eq!(read(x.view(99, &[0], &[1])), [0; 0]);
    assert_eq!(read(x.view(4, &[2], &[1]).unwrap().view(-3, &[2], &[1])), [1, 2]);
}

#[test]
fn a_view_shares_its_memory() {
    let x = iota(&Device::cpu(), 4);
    x.view(1, &[2], &[1]).unwrap().write(&[-1, -2]).unwrap();
    assert_eq!(x.to_vec::<i32>().unwrap(), [0, -1, -2, 3]);
    x.view(3, &[2], &[-2]).unwrap().write(&[7, 8]).unwrap();
    assert_eq!(x.to_vec::<i32>().unwrap(), [0, 8, -2, 7]);
}

#[test]
fn a_view_stays_within_its_allocation() {
    let x = iota(&Device::cpu(), 6);
    for (offset, size, stride) in [(1, 6, 1), (-1, 1, 1), (4, 6, -1), (isize::MAX, 1, 1), (isize::MIN, 1, 1)]
    {
        assert_refused(x.view(offset, &[size], &[stride]), "leaves the allocation of 6 elements");
    }
    assert_refused(x.view(0, &[2, 3], &[1]), "one stride for each size");
    assert_refused(x.view(0, &[1 << 60], &[0]).unwrap().to_bytes(), "the host has no memory");
}

#[test]
fn copies_never_convert_or_truncate() {
    let x = iota(&Device::cpu(), 6);
    assert_refused(x.to_vec::<f32>(), "holds i32, not f32");
    assert_refused(x.write(&[1, 2]), "has 24 bytes, but 8 were given");
    assert_refused(x.clone().read_only().view(0, &[1], &[1]).unwrap().write(&[1]), "read-only");
    assert_refused(x.reshape(&[4, 2]), "cannot reshape");
    assert_refused(Array::from_slice(&Device::cpu(), &[[0f32; 3]]), "use f32 with a last axis of 3");
    assert_refused(Array::zeros(&Device::cpu(), ScalarType::F64, &[1 << 61]), "too large");
}

const RESOURCES: Resources =
    Resources { registers: 80, local_bytes: 0, static_shared_bytes: 1024, max_threads: 768 };

fn kernel(parameters: &[Parameter], max_threads: Option<u32>) -> interface::Kernel {
    let mut kernel = interface::Kernel::new("k", "k", parameters.to_vec());
    (kernel.static_shared_bytes, kernel.max_threads) = (1024, max_threads);
    kernel
}

fn memref(shape: &[Option<i64>], strides: Option<&[Option<i64>]>) -> Parameter {
    let (element, shape) = (ScalarType::I32.into(), shape.to_vec());
    Parameter::Array(ArrayType::new(element, shape, strides.map(<[_]>::to_vec)))
}

fn pass(device: &Device, parameter: &Parameter, arguments: &[Argument]) -> Result<()> {
    gate::check(
        device,
        &kernel(std::slice::from_ref(parameter), None),
        &RESOURCES,
        &Launch::new(1, 1),
        arguments,
    )
}

#[test]
fn the_gate_checks_count_and_types() {
    let device = Device::cpu();
    let (number, array) = (Parameter::from(ElementType::from(ScalarType::F32)), memref(&[None], None));
    let doubles = Array::from_slice(&device, &[0.0]).unwrap();
    assert_eq!(pass(&device, &number, &[1f32.into()]), Ok(()));
    assert_refused(pass(&device, &number, &[]), "cannot launch 'k': it takes 1 argument, not 0");
    assert_refused(pass(&device, &number, &[1f64.into()]), "argument 0 must be f32, but is f64");
    assert_refused(pass(&device, &number, &[(&doubles).into()]), "must be f32, but is an array");
    assert_refused(pass(&device, &array, &[1.into()]), "must be an array of i32");
    assert_refused(pass(&device, &array, &[(&doubles).into()]), "must hold i32, but holds f64");
    let elsewhere = Array::zeros(&Device::another_simulator(), ScalarType::I32, &[1]).unwrap();
    assert_refused(pass(&device, &array, &[(&elsewhere).into()]), "is on another device");
}

#[test]
fn the_gate_checks_shape_and_layout() {
    let device = Device::cpu();
    let x = iota(&device, 6);
    let pass = |parameter: &Parameter, shape: &[usize], strides: &[isize]| {
        pass(&device, parameter, &[(&x.view(0, shape, strides).unwrap()).into()])
    };
    let (rows, columns) = (memref(&[None, Some(3)], None), memref(&[None, None], Some(&[Some(1), None])));
    assert_eq!(pass(&rows, &[2, 3], &[3, 1]), Ok(()));
    assert_eq!(pass(&rows, &[0, 3], &[1, 2]), Ok(()));
    assert_eq!(pass(&columns, &[2, 3], &[1, 2]), Ok(()));
    assert_eq!(pass(&columns, &[1, 3], &[3, 1]), Ok(()));
    assert_refused(pass(&rows, &[6], &[1]), "must have rank 2, but has shape [6]");
    assert_refused(pass(&rows, &[3, 2], &[2, 1]), "must have shape [?, 3], but has shape [3, 2]");
    assert_refused(pass(&rows, &[2, 3], &[1, 2]), "must be contiguous");
    assert_refused(pass(&columns, &[2, 3], &[3, 1]), "must have strides [1, ?], but has strides [3, 1]");
}

#[test]
fn the_gate_checks_that_a_grid_can_be_resident() {
    let check = |grid| gate::check_resident(&kernel(&[], None), &Launch::new(grid, 64), 264);
    assert_eq!(check([132, 2]), Ok(()));
    assert_refused(check([53, 5]), "needs all 265 blocks resident at once, and the device holds 264");
}

#[test]
fn the_gate_checks_limits() {
    let check = |launch, max_threads| {
        gate::check(&Device::cpu(), &kernel(&[], max_threads), &RESOURCES, &launch, &[])
    };
    assert_eq!(check(Launch::new([0, 65535], 768).with_shared_bytes(231424), Some(768)), Ok(()));
    assert_refused(check(Launch::new(1, 2048), None), "at most 1024 threads, not 2048");
    assert_refused(check(Launch::new(1, [usize::MAX; 3]), None), "at most 1024 threads");
    assert_refused(check(Launch::new(1, [4, 0]), None), "at least one thread");
    assert_refused(check(Launch::new(1, [1, 1, 65]), None), "at most 64 threads along z, not 65");
    assert_refused(check(Launch::new([1, 65536], 1), None), "at most 65535 blocks along y, not 65536");
    assert_refused(check(Launch::new(1 << 32, 1), None), "along x, not 4294967296");
    assert_refused(check(Launch::new(1, 257), Some(256)), "max_threads is 256");
    assert_refused(
        check(Launch::new(1, 769), None),
        "at 80 registers a thread, a block has at most 768 threads",
    );
    assert_refused(
        check(Launch::new(1, 1).with_shared_bytes(231425), None),
        "not 1024 static and 231425 dynamic",
    );
}

#[test]
fn cancelling_stops_a_kernel_that_never_ends() {
    let source = "kernel.func @forever() { cf.br ^again ^again: cf.br ^again }";
    let device = Device::another_simulator();
    let program = device.load(&Module::parse("forever.mlir", source).unwrap(), &Options::default()).unwrap();
    let launch = std::thread::spawn(move || program.kernel("forever")?.launch(Launch::new(4, 32), &[]));
    while !launch.is_finished() {
        device.cancel();
        std::thread::yield_now();
    }
    assert_eq!(launch.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(device.synchronize(), Ok(()));
}

#[test]
fn any_byte_but_zero_is_true() {
    assert_eq!(Scalar::from_bytes(ScalarType::I1, &[2]).unwrap(), true.into());
}
