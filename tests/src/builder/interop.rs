//! The features `melior` and `cudarc`.

use kopt::cudarc::Call;
use kopt::{Array, Device, Launch, Module, Options, Stage};
use melior::ir::operation::OperationBuilder;
use melior::ir::{BlockLike, Location};
use melior::pass::{PassManager, transform};

use super::Outcome;

const SAXPY: &str = include_str!("../../../examples/saxpy.mlir");

pub fn a_melior_module_runs_after_its_own_passes(device: &Device) -> Outcome {
    let context = melior::Context::new();
    kopt::melior::register(&context);
    let through_passes = |text: &str| -> Result<_, libtest_mimic::Failed> {
        let mut module = melior::ir::Module::parse(&context, text).ok_or("melior cannot parse it")?;
        let passes = PassManager::new(&context);
        passes.add_pass(transform::create_cse());
        passes.run(&mut module)?;
        Ok(kopt::melior::module("saxpy.mlir", &module)?)
    };
    let high = through_passes(SAXPY)?;
    let low = through_passes(high.compile(Stage::Gpu, &Options::default())?.text().ok_or("no text")?)?;
    drop(context);

    let (x, y) = (Array::from_slice(device, &[1.0f32, 2.0])?, Array::from_slice(device, &[10.0f32, 20.0])?);
    for module in [high, low] {
        let saxpy = device.load(&module, &Options::default())?.kernel("saxpy")?;
        saxpy.launch(Launch::new(1, 2), &[3.0f32.into(), (&x).into(), (&y).into()])?;
    }
    assert_eq!(y.to_vec::<f32>()?, [16.0, 32.0]);
    Ok(())
}

pub fn an_invalid_melior_module_points_at_its_source() -> Outcome {
    let context = melior::Context::new();
    kopt::melior::register(&context);
    let at = Location::new(&context, "model.py", 4, 2);
    let module = melior::ir::Module::new(at);
    module.body().append_operation(OperationBuilder::new("kernel.sync_warp", at).build()?);
    let message = kopt::melior::module("model", &module).unwrap_err().to_string();
    assert!(
        message.starts_with("model.py:4:2: error: 'kernel.sync_warp' op requires a single operand"),
        "{message}"
    );
    Ok(())
}

pub fn cudarc_slices_are_arguments(device: &Device) -> Outcome {
    let context = cudarc::driver::CudaContext::new(0)?;
    let saxpy = device.load(&Module::parse("saxpy.mlir", SAXPY)?, &Options::default())?.kernel("saxpy")?;
    let (home, other) = (context.default_stream(), context.new_stream()?);
    let (x, mut y) = (home.clone_htod(&[1.0f32, 2.0, 3.0])?, home.clone_htod(&[10.0f32, 20.0])?);
    let (tail, launch) = (x.slice(1..), Launch::new(1, 2));
    for stream in [&home, &other] {
        Call::new(&saxpy, stream)?.scalar(2.0f32).read(&tail, &[2])?.write(&mut y, &[2])?.launch(launch)?;
    }
    assert_eq!(home.clone_dtoh(&y)?, [18.0, 32.0]);
    assert_eq!(kopt::cudarc::stream(&other)?.device(), device);

    let writes_a_borrowed_slice =
        Call::new(&saxpy, &home)?.scalar(2.0f32).read(&tail, &[2])?.read(&y, &[2])?;
    assert!(writes_a_borrowed_slice.launch(launch).unwrap_err().to_string().contains("read-only"));
    assert!(Call::new(&saxpy, &home)?.read(&x, &[4]).is_err());
    Ok(())
}
