//! What the host does around a launch: streams, events, graphs, kinds of memory and device variables.

pub mod faults;
pub mod host;
pub mod memory;

use kopt::{Array, Device, Event, Kernel, Launch, MemoryKind, Module, Options, Program, ScalarType, Stream};
use libtest_mimic::Failed;

pub type Test = fn(&Device) -> Result<(), Failed>;

macro_rules! tests {
    ($($name:ident),* $(,)?) => { &[$((stringify!($name), $name)),*] };
}

pub(crate) use tests;

pub const TESTS: &[(&str, Test)] = tests![
    an_event_orders_two_streams,
    pinned_memory_is_copied_on_a_stream,
    a_kernel_reaches_every_kind_of_memory,
    a_graph_replays_and_keeps_its_arrays,
    a_capture_survives_a_free,
    a_capture_ends_whatever_goes_wrong,
    the_host_reads_and_writes_device_variables,
    a_foreign_array_shares_its_memory,
    shared_memory_goes_past_the_default,
    cooperative_launches_share_a_module,
    cooperative_graphs_share_a_module,
    every_gpu_is_a_device_of_its_own,
];

const SOURCE: &str = include_str!("kernels.mlir");
const ONE_BLOCK: usize = 256;

fn program(device: &Device) -> kopt::Result<Program> {
    device.load(&Module::parse("kernels.mlir", SOURCE)?, &Options::default())
}

fn kernel(device: &Device, name: &str) -> kopt::Result<Kernel> {
    program(device)?.kernel(name)
}

/// x = 2x + addend, which does not commute.
fn step(kernel: &Kernel, stream: &Stream, addend: i32, x: &Array) -> kopt::Result<()> {
    let launch = Launch::new(x.shape()[0].div_ceil(ONE_BLOCK), ONE_BLOCK);
    kernel.launch_on(stream, launch, &[addend.into(), x.into()])
}

fn refusal<T>(result: kopt::Result<T>) -> String {
    result.err().map_or("no error".into(), |error| error.to_string())
}

fn an_event_orders_two_streams(device: &Device) -> Result<(), Failed> {
    let (kernel, x) = (kernel(device, "step")?, Array::zeros(device, ScalarType::I32, &[1 << 20])?);
    let (streams, start, end) =
        ([Stream::new(device)?, Stream::new(device)?], Event::new(device)?, Event::new(device)?);
    assert!(refusal(end.elapsed_since(&start)).contains("recorded"));
    start.record(&streams[0])?;
    for (addend, stream) in (0..16).zip(streams.iter().cycle()) {
        stream.wait(&end)?;
        step(&kernel, stream, addend, &x)?;
        end.record(stream)?;
    }
    assert!(!end.elapsed_since(&start)?.is_zero() && end.is_done()?);
    assert!(x.to_vec::<i32>()? == vec![(0..16).fold(0, |x, addend| 2 * x + addend); 1 << 20]);
    Ok(())
}

fn pinned_memory_is_copied_on_a_stream(device: &Device) -> Result<(), Failed> {
    let (kernel, stream) = (kernel(device, "step")?, Stream::new(device)?);
    let pinned = Array::zeros_in(device, MemoryKind::Pinned, ScalarType::I32, &[3])?;
    let (x, host) =
        (Array::zeros(device, ScalarType::I32, &[3])?, Array::from_slice(&Device::cpu(), &[1, 2, 3])?);
    stream.copy(&host, &x)?;
    step(&kernel, &stream, 1, &x)?;
    stream.copy(&x, &pinned)?;
    stream.copy(&pinned, &host)?;
    stream.synchronize()?;
    assert_eq!([pinned.to_vec::<i32>()?, host.to_vec()?], [[3, 5, 7]; 2]);
    assert!(refusal(stream.copy(&x, &x.view(0, &[2], &[1])?)).contains("shape [2]"));
    Ok(())
}

#[allow(unsafe_code)]
fn a_kernel_reaches_every_kind_of_memory(device: &Device) -> Result<(), Failed> {
    for kind in [MemoryKind::Pinned, MemoryKind::Managed] {
        let x = Array::zeros_in(device, kind, ScalarType::I32, &[2])?;
        let elements = x.address() as *mut [i32; 2];
        // SAFETY: the host can use these kinds, and no kernel is running.
        unsafe { (*elements)[1] = 20 };
        step(&kernel(device, "step")?, &device.default_stream(), 2, &x)?;
        device.synchronize()?;
        // SAFETY: as above.
        assert_eq!(unsafe { *elements }, [2, 42]);
    }
    Ok(())
}

fn a_graph_replays_and_keeps_its_arrays(device: &Device) -> Result<(), Failed> {
    let (kernel, stream) = (kernel(device, "step")?, Stream::new(device)?);
    let (x, out) = (Array::from_slice(device, &[1, 2])?, Array::from_slice(device, &[0, 0])?);
    let graph = stream.capture(|| step(&kernel, &stream, 1, &x).and_then(|()| stream.copy(&x, &out)))?;
    assert!(
        refusal(stream.capture(|| step(&kernel, &stream, 1, &x.clone().read_only()))).contains("read-only")
    );
    drop((kernel, x));
    assert_eq!(out.to_vec::<i32>()?, [0, 0]);
    (0..3).try_for_each(|_| graph.launch(&stream))?;
    assert_eq!(out.to_vec::<i32>()?, [15, 23]);
    assert!(refusal(device.default_stream().capture(|| Ok(()))).contains("default stream"));
    Ok(())
}

/// A garbage collector frees when it likes.
fn a_capture_survives_a_free(device: &Device) -> Result<(), Failed> {
    let (kernel, stream, x) =
        (kernel(device, "step")?, Stream::new(device)?, Array::from_slice(device, &[1])?);
    let mut garbage = Some((Array::from_slice(device, &[0])?, program(device)?));
    let graph = stream.capture(|| {
        step(&kernel, &stream, 1, &x)?;
        drop(garbage.take());
        step(&kernel, &stream, 2, &x)
    })?;
    graph.launch(&stream)?;
    assert_eq!(x.to_vec::<i32>()?, [8]);
    Ok(())
}

fn a_capture_ends_whatever_goes_wrong(device: &Device) -> Result<(), Failed> {
    let (kernel, stream, event) = (kernel(device, "step")?, Stream::new(device)?, Event::new(device)?);
    assert!(refusal(stream.capture(|| event.record(&stream))).contains("during a capture"));
    assert!(refusal(stream.capture(|| stream.wait(&event))).contains("during a capture"));
    let panicking = || stream.capture(|| std::panic::resume_unwind(Box::new(())));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(panicking)).is_err());
    let x = Array::from_slice(device, &[1])?;
    step(&kernel, &stream, 1, &x)?;
    assert_eq!(x.to_vec::<i32>()?, [3]);
    Ok(())
}

fn the_host_reads_and_writes_device_variables(device: &Device) -> Result<(), Failed> {
    let (program, other) = (program(device)?, program(device)?);
    let (total, weight) = (program.variable("total.0")?, program.variable("weight")?);
    assert_eq!(total.to_vec::<i32>()?, [100]);
    weight.write(&[3])?;
    program.kernel("weigh")?.launch(Launch::new(2, 2), &[])?;
    assert!(refusal(program.variable("primes")?.write(&[0, 0])).contains("read-only"));
    assert!(refusal(program.variable("hidden")).contains("the module has 'total.0', 'weight', 'primes'"));
    drop(program);
    assert_eq!([total.to_vec::<i32>()?, other.variable("total.0")?.to_vec()?], [[112], [100]]);
    Ok(())
}

#[allow(unsafe_code)]
fn a_foreign_array_shares_its_memory(device: &Device) -> Result<(), Failed> {
    let (x, own) = (Array::from_slice(device, &[1, 2, 3, 4])?, Stream::new(device)?);
    // SAFETY: each owner keeps what is borrowed.
    let (middle, stream) = unsafe {
        let middle = Array::from_raw(device, x.address() + 4, ScalarType::I32, &[2], &[1], x.clone())?;
        (middle, Stream::from_raw(device, own.handle(), own))
    };
    step(&kernel(device, "step")?, &stream, 0, &middle)?;
    assert_eq!(x.to_vec::<i32>()?, [1, 4, 6, 4]);
    assert!(refusal(middle.view(1, &[2], &[1])).contains("leaves the allocation"));
    Ok(())
}

fn shared_memory_goes_past_the_default(device: &Device) -> Result<(), Failed> {
    let (kernel, most) = (kernel(device, "last_shared")?, device.properties().max_shared_bytes);
    let out = Array::zeros(device, ScalarType::I64, &[])?;
    assert_eq!(kernel.resident_blocks(32, most)?, device.properties().multiprocessors);
    assert_eq!([kernel.resident_blocks(32, most + 1)?, kernel.resident_blocks(2048, 0)?], [0, 0]);
    kernel.launch(Launch::new(1, 1).with_shared_bytes(most), &[(&out).into()])?;
    assert_eq!(out.to_vec::<i64>()?, [most as i64 / 8 - 1]);
    Ok(())
}

fn cooperative_launches_share_a_module(device: &Device) -> Result<(), Failed> {
    let (kernel, streams) = (kernel(device, "census")?, [Stream::new(device)?, Stream::new(device)?]);
    let counts = (0..8).map(|_| Array::from_slice(device, &[0, 0])).collect::<kopt::Result<Vec<_>>>()?;
    for (count, stream) in counts.iter().zip(streams.iter().cycle()) {
        kernel.launch_on(stream, Launch::new(7, 32), &[count.into()])?;
    }
    for count in &counts {
        assert_eq!(count.to_vec::<i32>()?, [224, 224 * 224]);
    }
    let too_many = Launch::new(kernel.resident_blocks(32, 0)? + 1, 32);
    assert!(refusal(kernel.prepare(too_many, &[(&counts[0]).into()])).contains("resident at once"));
    Ok(())
}

fn cooperative_graphs_share_a_module(device: &Device) -> Result<(), Failed> {
    let kernel = kernel(device, "census")?;
    let capture = |blocks: usize| -> kopt::Result<_> {
        let (stream, zeros) = (Stream::new(device)?, Array::from_slice(device, &[0, 0])?);
        let count = Array::from_slice(device, &[0, 0])?;
        let graph = stream.capture(|| {
            stream.copy(&zeros, &count)?;
            kernel.launch_on(&stream, Launch::new(blocks, 32), &[(&count).into()])
        })?;
        Ok((graph, stream, count, 32 * blocks as i32))
    };
    let graphs = [capture(7)?, capture(12)?];
    for _ in 0..10 {
        graphs.iter().cycle().take(20).try_for_each(|(graph, stream, ..)| graph.launch(stream))?;
        for (.., count, threads) in &graphs {
            assert_eq!(count.to_vec::<i32>()?, [*threads, threads * threads]);
        }
    }
    Ok(())
}

fn every_gpu_is_a_device_of_its_own(device: &Device) -> Result<(), Failed> {
    let (kernel, x) = (kernel(device, "step")?, Array::from_slice(device, &[5])?);
    let gpus = (0..kopt::cuda::gpu_count()).map(Device::gpu).collect::<kopt::Result<Vec<_>>>()?;
    for other in gpus.into_iter().chain([Device::cpu()]).filter(|other| other != device) {
        let y = Array::from_slice(&other, &[0])?;
        assert!(refusal(step(&kernel, &device.default_stream(), 0, &y)).contains("another device"));
        assert!(refusal(step(&kernel, &other.default_stream(), 0, &x)).contains("another device"));
        if other.arch().is_some() { &other } else { device }.default_stream().copy(&x, &y)?;
        assert_eq!(y.to_vec::<i32>()?, [5]);
    }
    assert!(refusal(Device::gpu(kopt::cuda::gpu_count())).contains("GPU"));
    Ok(())
}
