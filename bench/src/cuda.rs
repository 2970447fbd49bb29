//! The CUDA driver without kopt, on kopt's arrays: for the peer's kernels, and for copies that do not wait.
//!
//! Like kopt, it uses the first GPU's primary context and default stream, so all work runs in order.
#![allow(unsafe_code)]

use std::ffi::{CString, c_void};
use std::sync::Arc;

use anyhow::{Result, ensure};
use cudarc::driver::{CudaContext, result as driver, sys};
use kopt::{Array, Dim3, Launch, Scalar};

use crate::inputs::{self, Value};

/// The context, current on this thread.
pub struct Cuda(Arc<CudaContext>);

/// A cubin that stays loaded.
pub struct Module(sys::CUmodule);

pub struct Function(sys::CUfunction);

impl Module {
    pub fn function(&self, name: &str) -> Result<Function> {
        // SAFETY: the module is never unloaded.
        Ok(Function(unsafe { driver::module::get_function(self.0, CString::new(name)?) }?))
    }
}

impl Cuda {
    pub fn open() -> Result<Self> {
        Ok(Self(CudaContext::new(0)?))
    }

    /// `cubin` is nvcc's output, or else PTX that ends in NUL.
    pub fn load(&self, cubin: &[u8]) -> Result<Module> {
        self.0.bind_to_thread()?;
        // SAFETY: the image is whole.
        Ok(Module(unsafe { driver::module::load_data(cubin.as_ptr().cast()) }?))
    }

    /// Passes each array as a bare pointer, and then each size as an `int`.
    pub fn launch(
        &self,
        function: &Function,
        launch: Launch,
        values: &[Value],
        sizes: &[usize],
    ) -> Result<()> {
        let parameter = |value: &Value| match value {
            Value::Number(number) => Scalar::from(*number),
            Value::Array(_, array) => array.address().into(),
        };
        let sizes = sizes.iter().map(|&size| Scalar::from(size as i32));
        let parameters = Vec::from_iter(values.iter().map(parameter).chain(sizes));
        let mut pointers: Vec<*mut c_void> =
            parameters.iter().map(|scalar| scalar.bytes().as_ptr().cast_mut().cast()).collect();
        self.start(function, launch, &mut pointers)
    }

    /// `cuLaunchKernel`, given a pointer to the value of each parameter.
    pub fn start(&self, function: &Function, launch: Launch, pointers: &mut [*mut c_void]) -> Result<()> {
        let narrow = |Dim3([x, y, z])| (x as u32, y as u32, z as u32);
        let (grid, block, shared) = (narrow(launch.grid), narrow(launch.block), launch.shared_bytes as u32);
        // SAFETY: a workload's kernel takes these parameters, and the driver only reads them, before it returns.
        unsafe { driver::launch_kernel(function.0, grid, block, shared, driver::stream::null(), pointers) }?;
        Ok(())
    }

    pub fn copy(&self, from: &Array, to: &Array) -> Result<()> {
        let bytes = bytes(from)?;
        ensure!(self::bytes(to)? == bytes, "cannot copy {from:?} to {to:?}");
        // SAFETY: both arrays have that many bytes, and neither is freed before the stream has drained.
        Ok(unsafe { driver::memcpy_dtod_async(to.address(), from.address(), bytes, driver::stream::null()) }?)
    }

    pub fn fill(&self, array: &Array, byte: u8) -> Result<()> {
        // SAFETY: the array has that many bytes, and is not freed before the stream has drained.
        Ok(unsafe { driver::memset_d8_async(array.address(), byte, bytes(array)?, driver::stream::null()) }?)
    }
}

fn bytes(array: &Array) -> Result<usize> {
    ensure!(array.is_contiguous(), "{array:?} is not contiguous");
    Ok(inputs::size_in_bytes(array))
}
