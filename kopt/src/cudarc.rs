//! Launches on [cudarc](https://docs.rs/cudarc)'s streams and slices, without a copy.
//!
//! ```no_run
//! use kopt::{Launch, Module, Options};
//!
//! # let text = "";
//! let stream = cudarc::driver::CudaContext::new(0)?.new_stream()?;
//! let x = stream.clone_htod(&[1.0f32, 2.0, 3.0])?;
//! let mut y = stream.alloc_zeros::<f32>(3)?;
//!
//! let ours = kopt::cudarc::stream(&stream)?;
//! let saxpy = ours.device().load(&Module::parse("saxpy.mlir", text)?, &Options::default())?.kernel("saxpy")?;
//! kopt::cudarc::Call::new(&saxpy, &stream)?.scalar(2.0f32).read(&x, &[3])?.write(&mut y, &[3])?.launch(Launch::new(1, 3))?;
//! ours.synchronize()?;
//! assert_eq!(stream.clone_dtoh(&y)?, [2.0, 4.0, 6.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![allow(unsafe_code)]

use std::sync::Arc;

use ::cudarc::driver::sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
use ::cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, SyncOnDrop};

use crate::{Array, Device, Element, Error, Kernel, Launch, OwnedArgument, Result, Scalar, Stream};

/// The same stream, as kopt's. Its [`synchronize`](Stream::synchronize) reports failed assertions, as cudarc's cannot.
pub fn stream(stream: &Arc<CudaStream>) -> Result<Stream> {
    if !stream.context().is_primary() {
        return Err(Error::refusal(
            "kopt works in a GPU's primary context; make the stream's with CudaContext::new",
        ));
    }
    let device = Device::gpu(stream.context().ordinal())?;
    // SAFETY: the stream is of that GPU's primary context, and the clone keeps it alive.
    Ok(unsafe { Stream::from_raw(&device, stream.cu_stream() as usize, stream.clone()) })
}

/// A launch whose arguments are being gathered, in the order of the kernel's parameters.
///
/// It borrows each slice, and has cudarc order the launch with that slice's other uses, and with its release.
#[must_use]
pub struct Call<'a> {
    kernel: &'a Kernel,
    theirs: &'a CudaStream,
    ours: Stream,
    arguments: Vec<OwnedArgument>,
    /// Each records the use of a slice when it is dropped, which is after the launch.
    uses: Vec<SyncOnDrop<'a>>,
}

impl<'a> Call<'a> {
    /// A launch of `kernel` on `on`, with no arguments yet.
    pub fn new(kernel: &'a Kernel, on: &'a Arc<CudaStream>) -> Result<Self> {
        Ok(Self { kernel, theirs: on, ours: stream(on)?, arguments: Vec::new(), uses: Vec::new() })
    }

    /// Adds a number.
    pub fn scalar(mut self, value: impl Into<Scalar>) -> Self {
        self.arguments.push(OwnedArgument::Scalar(value.into()));
        self
    }

    /// Adds a slice or a view, as a row-major array of that shape. A kernel that may write it is refused.
    pub fn read<T: Element>(self, slice: &'a impl DevicePtr<T>, shape: &[usize]) -> Result<Self> {
        self.require_near(slice.stream())?;
        let lent = slice.device_ptr(self.theirs);
        self.lend::<T>(lent, slice.len(), shape, Array::read_only)
    }

    /// The same for one that the kernel may write.
    pub fn write<T: Element>(self, slice: &'a mut impl DevicePtrMut<T>, shape: &[usize]) -> Result<Self> {
        self.require_near(slice.stream())?;
        let length = slice.len();
        let lent = slice.device_ptr_mut(self.theirs);
        self.lend::<T>(lent, length, shape, |array| array)
    }

    /// Starts the kernel, as [`Kernel::launch_on`] does. A stream that is capturing is refused, since the graph would
    /// outlive the borrowed slices.
    pub fn launch(self, launch: Launch) -> Result<()> {
        if self.theirs.capture_status().is_ok_and(|status| status != CU_STREAM_CAPTURE_STATUS_NONE) {
            return Err(Error::refusal(
                "a graph cannot keep cudarc's slices alive; capture launches on kopt's arrays",
            ));
        }
        self.kernel.launch_on(
            &self.ours,
            launch,
            &Vec::from_iter(self.arguments.iter().map(OwnedArgument::lend)),
        )
    }

    fn require_near(&self, home: &CudaStream) -> Result<()> {
        match home.context().cu_ctx() == self.theirs.context().cu_ctx() {
            true => Ok(()),
            false => Err(Error::refusal("the slice belongs to another context than the stream")),
        }
    }

    fn lend<T: Element>(
        mut self,
        (address, used): (u64, SyncOnDrop<'a>),
        length: usize,
        shape: &[usize],
        access: fn(Array) -> Array,
    ) -> Result<Self> {
        // SAFETY: the array never leaves `self`, which borrows the slice, and `used` delays the slice's release until
        // the launch has ended.
        let array = unsafe { Array::from_raw(self.ours.device(), address, T::TYPE, &[length], &[1], ()) }?;
        self.arguments.push(OwnedArgument::Array(access(array.reshape(shape)?)));
        self.uses.push(used);
        Ok(self)
    }
}
