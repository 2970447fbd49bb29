//! Arrays in a device's memory, and views of them.

#![allow(unsafe_code)]

mod copies;
mod layout;
mod transfer;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use kopt_passes::interface::ElementType;

pub(crate) use self::copies::Copies;
use self::layout::Layout;
use crate::backend::Owner;
use crate::{Device, Element, Error, Result};

/// An array in a device's memory, of any rank and element type.
///
/// Clones and views share the memory, which is freed with the last of them. Copies to and from the host wait for
/// earlier launches, and list the elements in row-major order.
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

struct Allocation {
    device: Device,
    addresses: Range<u64>,
    _owner: Owner,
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
        let element = element.into();
        let bytes = Self::over(device, 0, element, shape, Arc::new(()))?.allocation().end;
        let (address, owner) = device.backend.allocate(kind, bytes as usize)?;
        Self::over(device, address, element, shape, owner)
    }

    /// Another library's array, without a copy. `owner` is dropped with the last clone or view of the result.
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
        if shape.len() != strides.len() {
            return Err(Error::invalid(format!("shape {shape:?} and strides {strides:?} differ in length")));
        }
        let layout = Layout::new(shape, strides).ok_or_else(|| too_large(shape))?;
        Self::new(device, address, element.into(), layout, Arc::new(owner))
    }

    /// A contiguous array in memory that the backend has provided.
    pub(crate) fn over(
        device: &Device,
        address: u64,
        element: ElementType,
        shape: &[usize],
        owner: Owner,
    ) -> Result<Self> {
        Self::new(device, address, element, Layout::row_major(shape).ok_or_else(|| too_large(shape))?, owner)
    }

    fn new(
        device: &Device,
        address: u64,
        element: ElementType,
        layout: Layout,
        owner: Owner,
    ) -> Result<Self> {
        if let Some(lanes) = element.lanes.filter(|lanes| !lanes.is_power_of_two()) {
            let scalar = element.scalar;
            return Err(Error::invalid(format!(
                "no array can hold {element}; use {scalar} with a last axis of {lanes}"
            )));
        }
        let addresses = layout.addresses(address, element.size()).ok_or_else(|| too_large(&layout.shape))?;
        let allocation = Arc::new(Allocation { device: device.clone(), addresses, _owner: owner });
        Ok(Self { allocation, address, element, layout, is_read_only: false })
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
    pub fn address(&self) -> u64 {
        self.address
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
        let refuse = |rule: &str| {
            Error::invalid(format!(
                "a view with offset {offset}, shape {shape:?} and strides {strides:?} {rule}"
            ))
        };
        if shape.len() != strides.len() {
            return Err(refuse("does not have one stride for each size"));
        }
        let layout = Layout::new(shape, strides).ok_or_else(|| too_large(shape))?;
        if layout.count() == 0 {
            return Ok(Self { layout, ..self.clone() });
        }
        let address = |position: isize| {
            i128::from(self.address) + (offset as i128 + position as i128) * self.element.size() as i128
        };
        let (span, allocation) = (layout.span(), self.allocation());
        if address(span.start) < allocation.start.into() || address(span.end) > allocation.end.into() {
            let elements = (allocation.end - allocation.start) / self.element.size() as u64;
            return Err(refuse(&format!("leaves the allocation of {elements} elements")));
        }
        Ok(Self { address: address(0) as u64, layout, ..self.clone() })
    }

    /// The addresses of the whole allocation, of which a view may be a part.
    pub(crate) fn allocation(&self) -> Range<u64> {
        self.allocation.addresses.clone()
    }

    /// The addresses from the lowest element to the end of the highest.
    pub(crate) fn extent(&self) -> Range<u64> {
        self.layout.addresses(self.address, self.element.size()).expect("a view is within its allocation")
    }

    pub(crate) fn may_overlap_itself(&self) -> bool {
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

fn too_large(shape: &[usize]) -> Error {
    Error::invalid(format!("an array of shape {shape:?} is too large to address"))
}
