//! Arrays in a device's memory, and views of them.

#![allow(unsafe_code)]

mod allocation;
mod copies;
mod copy;
mod layout;
mod loans;
mod rearrange;
pub(crate) mod tensor_map;
mod transfer;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use kopt_program::interface::ElementType;

pub(crate) use self::allocation::Allocation;
pub(crate) use self::copies::Copies;
use self::layout::Layout;
pub(crate) use self::loans::Loans;
pub(crate) use self::rearrange::Rearrangers;
use crate::backend::Owner;
use crate::{Device, Element, Error, Result, Stream};

/// An array in a device's memory, of any rank and element type.
///
/// Clones and views share the memory, which is freed after the last of them, and after all work that uses it. Neither
/// making an array nor dropping one waits. Copies to and from the host wait for earlier launches, and list the elements
/// in row-major order.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// # let device = Device::cpu();
/// let matrix = Array::from_slice(&device, &[1, 2, 3, 4, 5, 6])?.reshape(&[2, 3])?;
/// let last_column = matrix.view(2, &[2], &[3])?;
/// last_column.write(&[0, 0])?;
/// assert_eq!(matrix.to_vec::<i32>()?, [1, 2, 0, 4, 5, 0]);
/// assert!(matrix.read_only().write(&[0; 6]).is_err());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Array {
    allocation: Arc<Allocation>,
    /// The address of the element whose indices are all 0.
    pub(crate) address: u64,
    element: ElementType,
    layout: Layout,
    is_read_only: bool,
}

/// Where a GPU's array lies. To the simulator all three are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryKind {
    /// In the GPU's own memory.
    #[default]
    Device,
    /// In the host's memory, locked so that copies need not wait. Kernels can reach it too, slowly.
    Pinned,
    /// Moved to whichever of the host and the GPU touches it.
    Managed,
}

impl Array {
    /// A new array of zeros.
    pub fn zeros(device: &Device, element: impl Into<ElementType>, shape: &[usize]) -> Result<Self> {
        Self::zeros_in(device, MemoryKind::Device, element, shape)
    }

    /// A new array of zeros in that kind of memory. The host can use a pinned or managed one at its
    /// [address](Array::address), while no kernel or copy does.
    pub fn zeros_in(
        device: &Device,
        kind: MemoryKind,
        element: impl Into<ElementType>,
        shape: &[usize],
    ) -> Result<Self> {
        Self::zeros_on(&device.default_stream(), kind, element, shape)
    }

    /// As [`Array::zeros_in`], for use on that stream first. Any other may use it too.
    ///
    /// It can have the memory of an array that was dropped while the stream was still working on it.
    pub fn zeros_on(
        stream: &Stream,
        kind: MemoryKind,
        element: impl Into<ElementType>,
        shape: &[usize],
    ) -> Result<Self> {
        Self::allocate(
            stream,
            kind,
            element.into(),
            Layout::row_major(shape).ok_or_else(|| too_large(shape))?,
        )
    }

    /// A new array of this one's type and shape, with its axes in the same order in memory, but without gaps.
    #[doc(hidden)]
    pub fn packed_on(&self, stream: &Stream) -> Result<Self> {
        Self::allocate(stream, MemoryKind::Device, self.element, self.layout.packed())
    }

    fn allocate(stream: &Stream, kind: MemoryKind, element: ElementType, layout: Layout) -> Result<Self> {
        let bytes = addresses(0, element, &layout)?.end as usize;
        let allocation = Arc::new(Allocation::zeros(stream, kind, bytes)?);
        Ok(Self { address: allocation.addresses.start, allocation, element, layout, is_read_only: false })
    }

    /// Another library's array, without a copy. `owner` is dropped after the last clone or view of the result, and
    /// after the launches and copies that use it: by the first call to find that they have ended.
    ///
    /// `address` is that of the element whose indices are all 0, and the strides count elements. For the simulator
    /// it is an address in this process.
    ///
    /// # Safety
    /// The device can use every byte from the lowest element to the highest, for as long as `owner` lives and
    /// until the launches and copies that use the array have ended. Unless the array is made
    /// [read-only](Array::read_only), it can write them too. No Rust reference to them exists meanwhile.
    ///
    /// ```
    /// # use kopt_driver::*;
    /// # cache::set_folder(None);
    /// let mut numbers = vec![1.0f32, 2.0, 3.0];
    /// let address = numbers.as_mut_ptr() as u64;
    /// // SAFETY: the vector has these elements, and the array now owns it.
    /// let array = unsafe { Array::from_raw(&Device::cpu(), address, f32::TYPE, &[3], &[1], numbers) }?;
    /// assert_eq!(array.to_vec::<f32>()?, [1.0, 2.0, 3.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub unsafe fn from_raw(
        device: &Device,
        address: u64,
        element: impl Into<ElementType>,
        shape: &[usize],
        strides: &[isize],
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        fn keep<T: Send + Sync + 'static>(owner: T) -> Option<Owner> {
            std::mem::needs_drop::<T>().then(|| Arc::new(owner) as Owner)
        }
        if shape.len() != strides.len() {
            return Err(Error::invalid(format!("shape {shape:?} and strides {strides:?} differ in length")));
        }
        let layout = Layout::new(shape, strides).ok_or_else(|| too_large(shape))?;
        Self::lent(device, address, element.into(), layout, keep(owner))
    }

    /// A contiguous array in memory that `owner` provides.
    pub(crate) fn over(
        device: &Device,
        address: u64,
        element: ElementType,
        shape: &[usize],
        owner: Option<Owner>,
    ) -> Result<Self> {
        Self::lent(device, address, element, Layout::row_major(shape).ok_or_else(|| too_large(shape))?, owner)
    }

    fn lent(
        device: &Device,
        address: u64,
        element: ElementType,
        layout: Layout,
        owner: Option<Owner>,
    ) -> Result<Self> {
        let allocation = Arc::new(Allocation::lent(device, addresses(address, element, &layout)?, owner));
        Ok(Self { allocation, address, element, layout, is_read_only: false })
    }

    /// Makes each use of another library's array wait for the stream's work so far.
    ///
    /// If it `is_home`, that library reuses the memory in the stream's order, so a use there need not delay the drop
    /// of the array's owner.
    #[doc(hidden)]
    pub fn set_origin(&self, stream: &Stream, is_home: bool) -> Result<()> {
        stream.require_on(self.device())?;
        self.allocation.set_origin(&stream.queue(), is_home)
    }

    /// A new array of rank 1 with these elements. [`Array::reshape`] gives it another shape.
    pub fn from_slice<T: Element>(device: &Device, values: &[T]) -> Result<Self> {
        let array = Self::zeros(device, T::TYPE, &[values.len()])?;
        array.write(values)?;
        Ok(array)
    }

    /// A new array whose elements have these bytes.
    pub fn from_bytes(
        device: &Device,
        element: impl Into<ElementType>,
        shape: &[usize],
        bytes: &[u8],
    ) -> Result<Self> {
        let array = Self::zeros(device, element, shape)?;
        array.write_bytes(bytes)?;
        Ok(array)
    }

    /// Where it lives.
    pub fn device(&self) -> &Device {
        &self.allocation.device
    }

    /// The address in the device's memory of the element whose indices are all 0, for other libraries' use.
    ///
    /// The first call may wait until a new array has its zeros. kopt cannot see what uses the address, so the memory is
    /// then reused only after all work that any stream of the process had when the array was dropped.
    pub fn address(&self) -> u64 {
        // Only a device that is ruined fails to wait, and the next call says so.
        _ = self.allocation.expose_when_ready();
        self.address
    }

    /// As [`Array::address`], without the wait. The user's stream must [wait for the array](Stream::wait_for).
    #[doc(hidden)]
    pub fn export(&self) -> u64 {
        _ = self.allocation.expose();
        self.address
    }

    /// Where it starts, and the addresses from its lowest element to the end of its highest. They are not for use.
    #[doc(hidden)]
    pub fn placement(&self) -> (u64, Range<u64>) {
        (self.address, self.extent())
    }

    /// The type of its elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The distance between neighbours along each dimension, in elements.
    pub fn strides(&self) -> &[isize] {
        &self.layout.strides
    }

    /// Whether the elements lie one after another in row-major order, as a memref without a layout requires.
    pub fn is_contiguous(&self) -> bool {
        self.layout.is_contiguous()
    }

    /// Whether writes are refused: from the host, by a copy, and by any kernel that may write this argument.
    pub fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    /// The same array, but [read-only](Array::is_read_only), as its views will be.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    /// A view of a contiguous array's elements in another shape.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        self.require_contiguous("reshaped")?;
        match Layout::row_major(shape) {
            Some(layout) if layout.count() == self.layout.count() => Ok(Self { layout, ..self.clone() }),
            _ => Err(Error::invalid(format!(
                "cannot reshape an array of shape {:?} to {shape:?}",
                self.shape()
            ))),
        }
    }

    /// A view that starts `offset` elements after this array's first, and must stay within the allocation.
    ///
    /// The offset and the strides may be negative: `x.view(n - 1, &[n], &[-1])` reverses `x`.
    pub fn view(&self, offset: isize, shape: &[usize], strides: &[isize]) -> Result<Self> {
        self.view_as(self.element, offset, shape, strides)
    }

    /// As [`Array::view`], with another type of element, in which the strides count.
    #[doc(hidden)]
    pub fn view_as(
        &self,
        element: ElementType,
        offset: isize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        let refuse = |rule: &str| {
            Error::invalid(format!(
                "a view with offset {offset}, shape {shape:?} and strides {strides:?} {rule}"
            ))
        };
        if shape.len() != strides.len() {
            return Err(refuse("does not have one stride for each size"));
        }
        require_storable(element)?;
        let layout = Layout::new(shape, strides).ok_or_else(|| too_large(shape))?;
        if layout.count() == 0 {
            return Ok(self.with(self.address, element, layout));
        }
        let first = i128::from(self.address) + offset as i128 * self.element.size() as i128;
        let address = |position: isize| first + position as i128 * element.size() as i128;
        let (span, allocation) = (layout.span(), self.allocation());
        if address(span.start) < allocation.start.into() || address(span.end) > allocation.end.into() {
            let elements = (allocation.end - allocation.start) / element.size() as u64;
            return Err(refuse(&format!("leaves the allocation of {elements} elements")));
        }
        Ok(self.with(first as u64, element, layout))
    }

    /// An array of rank 0 that only a launch may have, since it need not lie in the allocation: the base of others that do.
    pub(crate) fn base_at(&self, address: u64, element: ElementType) -> Result<Self> {
        let layout = Layout { shape: Vec::new(), strides: Vec::new() };
        addresses(address, element, &layout).map(|_| self.with(address, element, layout))
    }

    /// The bytes of a contiguous array as one row of other elements, if they are whole and aligned, and there is one.
    pub(crate) fn flattened(&self, element: ElementType) -> Option<Self> {
        let (bytes, size) = (self.layout.count() * self.element.size(), element.size());
        let fits = bytes > 0 && bytes.is_multiple_of(size) && self.address.is_multiple_of(size as u64);
        Some(self.with(self.address, element, Layout::row_major(&[bytes / size]).filter(|_| fits)?))
    }

    fn with(&self, address: u64, element: ElementType, layout: Layout) -> Self {
        Self {
            allocation: self.allocation.clone(),
            address,
            element,
            layout,
            is_read_only: self.is_read_only,
        }
    }

    /// Whether dropping it would free the memory.
    #[doc(hidden)]
    pub fn is_last_view(&self) -> bool {
        Arc::strong_count(&self.allocation) == 1
    }

    pub(crate) fn memory(&self) -> &Allocation {
        &self.allocation
    }

    /// The addresses of the whole allocation, of which a view may be a part.
    pub(crate) fn allocation(&self) -> Range<u64> {
        self.allocation.addresses.clone()
    }

    /// The addresses from the lowest element to the end of the highest.
    pub(crate) fn extent(&self) -> Range<u64> {
        self.layout.addresses(self.address, self.element.size()).expect("a view is within its allocation")
    }

    /// Whether two of its elements may be at one address.
    #[doc(hidden)]
    pub fn may_overlap_itself(&self) -> bool {
        self.layout.may_overlap_itself()
    }

    fn require_contiguous(&self, action: &str) -> Result<()> {
        if self.is_contiguous() {
            return Ok(());
        }
        let (shape, strides) = (self.shape(), self.strides());
        Err(Error::invalid(format!(
            "only a contiguous array can be {action}, and this one has shape {shape:?} and strides {strides:?}"
        )))
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Array")
            .field("device", self.device())
            .field("element", &format_args!("{}", self.element))
            .field("shape", &self.shape())
            .field("strides", &self.strides())
            .finish()
    }
}

fn addresses(first: u64, element: ElementType, layout: &Layout) -> Result<Range<u64>> {
    require_storable(element)?;
    layout.addresses(first, element.size()).ok_or_else(|| too_large(&layout.shape))
}

fn require_storable(element: ElementType) -> Result<()> {
    let Some(lanes) = element.lanes.filter(|lanes| !lanes.is_power_of_two()) else { return Ok(()) };
    let scalar = element.scalar;
    Err(Error::invalid(format!("no array can hold {element}; use {scalar} with a last axis of {lanes}")))
}

fn too_large(shape: &[usize]) -> Error {
    Error::invalid(format!("an array of shape {shape:?} is too large to address"))
}
