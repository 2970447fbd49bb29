//! When memory is ready, when it is reused, and what a copy touches.

use std::sync::Arc;

use fastrand::Rng;
use kopt::{Array, Device, Kernel, Launch, MemoryKind, ScalarType, Stream};
use libtest_mimic::Failed;

use super::{Test, kernel, tests};

pub const TESTS: &[(&str, Test)] = tests![
    memory_is_not_reused_under_a_kernel,
    a_stream_waits_for_an_array,
    an_owner_outlives_the_work_on_its_array,
    a_copy_touches_the_elements_alone,
    large_copies_keep_their_order,
    the_pool_can_be_emptied,
];

const LENGTH: usize = 256;

fn store_late(kernel: &Kernel, stream: &Stream, milliseconds: usize, x: &Array) -> kopt::Result<()> {
    kernel.launch_on(stream, Launch::new(1, LENGTH), &[milliseconds.into(), 7.into(), x.into()])
}

#[allow(unsafe_code)]
fn memory_is_not_reused_under_a_kernel(device: &Device) -> Result<(), Failed> {
    let (kernel, [first, second]) =
        (kernel(device, "store_late")?, [Stream::new(device)?, Stream::new(device)?]);
    let default = device.default_stream();
    let zeros = |stream| Array::zeros_on(stream, MemoryKind::Device, ScalarType::I32, &[LENGTH]);
    let uses: [&[&Stream]; 4] = [&[&default], &[&first], &[&first, &second], &[&second, &default]];
    for (streams, is_by_address) in uses.into_iter().flat_map(|streams| [(streams, false), (streams, true)]) {
        let x = zeros(streams[0])?;
        let alias = match is_by_address {
            // SAFETY: the memory outlives the work that any stream has when `x` is dropped.
            true => unsafe { Array::from_raw(device, x.address(), ScalarType::I32, &[LENGTH], &[1], ()) }?,
            false => x.clone(),
        };
        streams
            .iter()
            .zip([5, 20])
            .try_for_each(|(stream, naps)| store_late(&kernel, stream, naps, &alias))?;
        drop((x, alias));
        let later = [&first, &second, &first, &default].map(zeros);
        for array in later {
            assert_eq!(array?.to_vec::<i32>()?, [0; LENGTH]);
        }
    }
    Ok(())
}

fn a_stream_waits_for_an_array(device: &Device) -> Result<(), Failed> {
    let (kernel, writer, reader) =
        (kernel(device, "store_late")?, Stream::new(device)?, Stream::new(device)?);
    let (x, y) = (Array::from_slice(device, &[0; LENGTH])?, Array::from_slice(device, &[0; LENGTH])?);
    store_late(&kernel, &writer, 20, &x)?;
    reader.wait_for(&x)?;
    reader.copy(&x, &y)?;
    assert_eq!(y.to_vec::<i32>()?, [7; LENGTH]);
    Ok(())
}

#[allow(unsafe_code)]
fn an_owner_outlives_the_work_on_its_array(device: &Device) -> Result<(), Failed> {
    let (kernel, stream) = (kernel(device, "store_late")?, Stream::new(device)?);
    let owner = Arc::new(Array::from_slice(device, &[0; LENGTH])?);
    // SAFETY: the owner has these elements.
    let lent =
        unsafe { Array::from_raw(device, owner.address(), ScalarType::I32, &[LENGTH], &[1], owner.clone()) }?;
    store_late(&kernel, &stream, 50, &lent)?;
    drop(lent);
    assert!(Arc::strong_count(&owner) == 2 || stream.is_done()?);
    stream.synchronize()?;
    assert_eq!(Arc::strong_count(&owner), 1);
    Ok(())
}

/// A view in which no two elements meet, with the position of each in row-major order.
fn random_view(random: &mut Rng, whole: &Array, shape: &[usize]) -> kopt::Result<(Array, Vec<usize>)> {
    let mut axes = Vec::from_iter(0..shape.len());
    random.shuffle(&mut axes);
    let (mut strides, mut reach, mut offset) = (vec![0; shape.len()], 1, random.isize(0..3));
    for axis in axes {
        let (stride, count) = (reach * random.isize(1..=2), shape[axis] as isize);
        strides[axis] = if random.bool() { stride } else { -stride };
        offset -= strides[axis].min(0) * (count - 1);
        reach = stride * count;
    }
    let along = |starts: Vec<isize>, (&count, &stride): (&usize, &isize)| {
        Vec::from_iter(
            starts.into_iter().flat_map(|start| (0..count as isize).map(move |at| start + at * stride)),
        )
    };
    let positions = shape.iter().zip(&strides).fold(vec![offset], along);
    Ok((whole.view(offset, shape, &strides)?, positions.into_iter().map(|at| at as usize).collect()))
}

fn a_copy_touches_the_elements_alone(device: &Device) -> Result<(), Failed> {
    let (mut random, host, stream) = (Rng::with_seed(1), Device::cpu(), Stream::new(device)?);
    let (sources, targets) = (Vec::from_iter(0..8192i16), Vec::from_iter(-8192..0i16));
    for round in 0..120 {
        let shape = Vec::from_iter((0..random.usize(0..=5)).map(|_| random.usize(1..=3)));
        let (source_home, target_home) = [(device, device), (&host, device), (device, &host)][round % 3];
        let source = Array::from_slice(source_home, &sources)?;
        // Within one array, the two views overlap.
        let (target, mut expected) = match round % 6 {
            0 => (source.clone(), sources.clone()),
            _ => (Array::from_slice(target_home, &targets)?, targets.clone()),
        };
        let (from, read) = random_view(&mut random, &source, &shape)?;
        let (to, written) = random_view(&mut random, &target, &shape)?;
        stream.copy(&from, &to)?;
        read.into_iter().zip(written).for_each(|(read, written)| expected[written] = sources[read]);
        assert!(target.to_vec::<i16>()? == expected, "from {from:?} to {to:?}");
    }
    Ok(())
}

/// They are cut into chunks, which do not end where rows do.
fn large_copies_keep_their_order(device: &Device) -> Result<(), Failed> {
    let (rows, columns) = (1531, 1013);
    let values = Vec::from_iter(0..(rows * columns) as i64);
    let x = Array::from_slice(device, &values)?;
    assert!(x.to_vec::<i64>()? == values);

    let (shape, host) = ([rows, columns - 2], Array::from_slice(&Device::cpu(), &values)?);
    let (inner, packed) =
        (host.view(1, &shape, &[columns as isize, 1])?, Array::zeros(device, ScalarType::I64, &shape)?);
    device.default_stream().copy(&inner, &packed)?;
    device.default_stream().copy(&packed.view(0, &shape, &[0, 1])?, &inner)?;
    let is_edge = |at: i64| [0, columns as i64 - 1].contains(&(at % columns as i64));
    let expected = values.iter().map(|&at| if is_edge(at) { at } else { at % columns as i64 });
    assert!(host.to_vec::<i64>()?.into_iter().eq(expected));
    Ok(())
}

fn the_pool_can_be_emptied(device: &Device) -> Result<(), Failed> {
    let kept = Array::from_slice(device, &[1, 2])?;
    drop(Array::zeros(device, ScalarType::I8, &[64 << 20])?);
    device.empty_pool()?;
    assert_eq!(kept.to_vec::<i32>()?, [1, 2]);
    Ok(())
}
