//! `ahead-of-time CUBIN MANIFEST` launches `examples/saxpy.mlir` with only the CUDA driver; `run.sh` makes both files.
#![allow(unsafe_code)]

mod manifest;

use std::ffi::CString;
use std::{env, fs, ptr};

use anyhow::{Context, Result, bail, ensure};
use cudarc::driver::{CudaContext, DevicePtr, DevicePtrMut, result as driver, sys};

use manifest::{Argument, Manifest};

const LENGTH: u32 = 1000;
const THREADS: u32 = 256;

fn main() -> Result<()> {
    let [_, cubin, manifest] = &Vec::from_iter(env::args())[..] else {
        bail!("usage: ahead-of-time CUBIN MANIFEST");
    };
    let json = fs::read_to_string(manifest).with_context(|| format!("cannot read {manifest}"))?;
    let manifest = Manifest::parse(&json).with_context(|| format!("cannot use {manifest}"))?;
    let kernel = manifest.kernel("saxpy")?;

    // SAFETY: this only loads the driver's library.
    ensure!(unsafe { sys::is_culib_present() }, "this machine has no CUDA driver");
    let stream = CudaContext::new(0)?.default_stream();
    let module = driver::module::load(CString::new(&**cubin)?)
        .with_context(|| format!("cannot load {cubin}, which is for {}", manifest.arch))?;
    // SAFETY: the module is never unloaded.
    let function = unsafe { driver::module::get_function(module, CString::new(&*kernel.symbol)?) }?;

    let numbers = Vec::from_iter((0..LENGTH).map(|i| i as f32));
    let (x, mut y) = (stream.clone_htod(&numbers)?, stream.clone_htod(&[1.0f32; LENGTH as usize])?);
    {
        let ((x, _reading), (y, _writing)) = (x.device_ptr(&stream), y.device_ptr_mut(&stream));
        let vector = |address| Argument::Vector { address, length: LENGTH.into() };
        let mut words = kernel.words(&[Argument::Number(2.5), vector(x), vector(y)])?;
        let mut pointers = Vec::from_iter(words.iter_mut().map(|word| ptr::from_mut(word).cast()));
        let (grid, block) = ((LENGTH.div_ceil(THREADS), 1, 1), (THREADS, 1, 1));
        // SAFETY: the words are those that the manifest asks for, and the arrays outlive the launch.
        unsafe { driver::launch_kernel(function, grid, block, 0, stream.cu_stream(), &mut pointers) }?;
    }

    for (x, y) in numbers.iter().zip(stream.clone_dtoh(&y)?) {
        ensure!(y == 2.5 * x + 1.0, "saxpy gave {y} for {x}");
    }
    println!("saxpy for {}: all {LENGTH} elements are right", manifest.arch);
    Ok(())
}
