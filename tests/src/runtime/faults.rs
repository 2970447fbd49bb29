//! Who hears of a failed assertion, and when.

use std::thread;

use kopt::{Array, Device, ErrorKind, Event, Launch, Module, Options, Stage, Stream};
use libtest_mimic::Failed;

use super::{Test, kernel, refusal, step, tests};

pub const TESTS: &[(&str, Test)] = tests![
    a_write_leaves_a_fault_for_later,
    a_fault_in_a_graph_is_reported_every_time,
    a_fault_goes_to_its_own_stream,
    an_event_reports_what_precedes_it,
    a_bystander_does_not_take_a_fault_away,
    whoever_reads_the_arrays_is_told,
    a_later_launch_reports_it,
    a_failed_grid_leaves_the_next_one_its_counter,
    printed_text_reports_its_faults,
];

fn fail(stream: &Stream, x: &Array) -> kopt::Result<()> {
    kernel(stream.device(), "spoil")?.launch_on(stream, Launch::new(1, 1), &[false.into(), x.into()])
}

fn is_fault<T>(result: kopt::Result<T>) -> bool {
    refusal(result).contains("it must hold")
}

fn on_another_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join().expect("the work does not panic"))
}

fn an_event_reports_what_precedes_it(device: &Device) -> Result<(), Failed> {
    let (stream, before, after) = (Stream::new(device)?, Event::new(device)?, Event::new(device)?);
    before.record(&stream)?;
    fail(&stream, &Array::from_slice(device, &[0])?)?;
    after.record(&stream)?;
    before.synchronize()?;
    assert!(is_fault(after.synchronize()));
    Ok(device.synchronize()?)
}

fn a_bystander_does_not_take_a_fault_away(device: &Device) -> Result<(), Failed> {
    let (x, other) = (Array::from_slice(device, &[0])?, Array::from_slice(device, &[0])?);
    fail(&device.default_stream(), &x)?;
    on_another_thread(|| other.to_vec::<i32>())?;
    assert!(is_fault(on_another_thread(|| device.synchronize())));
    on_another_thread(|| device.synchronize())?;
    assert!(is_fault(x.to_vec::<i32>()));
    Ok(device.synchronize()?)
}

fn whoever_reads_the_arrays_is_told(device: &Device) -> Result<(), Failed> {
    let (x, stream) = (Array::from_slice(device, &[0, 0])?, Stream::new(device)?);
    on_another_thread(|| fail(&stream, &x))?;
    assert!(is_fault(x.view(1, &[1], &[1])?.to_vec::<i32>()));
    Ok(device.synchronize()?)
}

fn a_later_launch_reports_it(device: &Device) -> Result<(), Failed> {
    let (kernel, x, stream) =
        (kernel(device, "step")?, Array::from_slice(device, &[1])?, Stream::new(device)?);
    fail(&stream, &Array::from_slice(device, &[0])?)?;
    while !stream.is_done()? {
        thread::yield_now();
    }
    assert!(is_fault(step(&kernel, &stream, 100, &x)));
    step(&kernel, &stream, 1, &x)?;
    assert_eq!(x.to_vec::<i32>()?, [3]);
    Ok(())
}

fn a_failed_grid_leaves_the_next_one_its_counter(device: &Device) -> Result<(), Failed> {
    let kernel = kernel(device, "desert")?;
    for deserter in [0usize, 3, 6] {
        let count = Array::from_slice(device, &[0])?.reshape(&[])?;
        kernel.launch(Launch::new(7, 32), &[deserter.into(), (&count).into()])?;
        assert!(is_fault(device.synchronize()));
        count.write(&[0])?;
        kernel.launch(Launch::new(5, 32), &[7usize.into(), (&count).into()])?;
        assert_eq!(count.to_vec::<i32>()?, [5 * 32]);
    }
    Ok(())
}

fn a_write_leaves_a_fault_for_later(device: &Device) -> Result<(), Failed> {
    let x = Array::from_slice(device, &[0; 4])?;
    kernel(device, "insist")?.launch(Launch::new(1, 1), &[false.into()])?;
    x.view(0, &[2, 2], &[1, 2])?.write(&[1, 2, 3, 4])?;
    assert!(refusal(device.synchronize()).contains("it must hold"));
    assert_eq!(x.to_vec::<i32>()?, [1, 3, 2, 4]);
    Ok(())
}

fn a_fault_in_a_graph_is_reported_every_time(device: &Device) -> Result<(), Failed> {
    let (kernel, stream) = (kernel(device, "insist")?, Stream::new(device)?);
    let graph = stream.capture(|| kernel.launch_on(&stream, Launch::new(1, 1), &[false.into()]))?;
    for _ in 0..2 {
        stream.synchronize()?;
        graph.launch(&stream)?;
        assert!(refusal(stream.synchronize()).contains("it must hold"));
    }
    Ok(())
}

fn a_fault_goes_to_its_own_stream(device: &Device) -> Result<(), Failed> {
    let (failing, other) = (Stream::new(device)?, Stream::new(device)?);
    kernel(device, "insist")?.launch_on(&failing, Launch::new(1, 1), &[false.into()])?;
    other.synchronize()?;
    assert_eq!(failing.synchronize().map_err(|error| error.kind()), Err(ErrorKind::Fault));
    Ok(device.synchronize()?)
}

/// The simulator runs no text of these levels.
fn printed_text_reports_its_faults(device: &Device) -> Result<(), Failed> {
    let source = "kernel.func @k(%n: index, %most: index) {
        kernel.grid_sync  %ok = arith.cmpi sle, %n, %most : index
        kernel.assert %ok, \"{} is too many\"(%n)
        kernel.return
    }";
    let (module, options) = (Module::parse("k.mlir", source)?, Options::default());
    for (stage, name) in [(Stage::Nvvm, "printed.mlir"), (Stage::Llvm, "printed.ll")] {
        let printed = Module::parse(name, module.compile(stage, &options)?.bytes())?;
        assert!(printed.signature("k")?.cooperative);
        if device.arch().is_some() {
            let kernel = device.load(&printed, &options)?.kernel("k")?;
            kernel.launch(Launch::new(2, 32), &[7i64.into(), 6i64.into()])?;
            let error = device.synchronize().err().ok_or("the assertion held")?.to_string();
            assert!(error.starts_with("k.mlir:3:9: error: assertion failed: 7 is too many"), "{error}");
        }
    }
    Ok(())
}
