//! Arrays in a device's memory, and views of them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use kopt_passes::interface::ElementType;

use crate::backend::Memory;
use crate::layout::Layout;
use crate::{Device, Element, Error, ErrorKind, Result};

/// An array in a device's memory, of any rank and element type.
///
/// Clones and views share the memory, which is freed with the last of them. Copies to and from the host wait for
/// earlier launches, and list the elements in row-major order.
#[derive(Clone)]
pub struct Array {
    allocation: Arc<Allocation>,
    /// The address of the element whose indices are all 0.
    pub(crate) address: u64,
    element: ElementType,
    layout: Layout,
}

struct Allocation {
    device: Device,
    memory: Box<dyn Memory>,
    bytes: usize,
}

impl Array {
    /// A new array of zeros.
    pub fn zeros(device: &Device, element: impl Into<ElementType>, shape: &[usize]) -> Result<Self> {
        let element = element.into();
        if element.lanes.is_some_and(|lanes| !lanes.is_power_of_two()) {
            let (scalar, lanes) = (element.scalar, element.lanes.unwrap_or_default());
            return Err(Error::invalid(format!(
                "no array can hold {element}; use {scalar} with a last axis of {lanes}"
            )));
        }
        let layout = Layout::row_major(shape).ok_or_else(|| too_large(shape))?;
        let bytes =
            layout.count().checked_mul(element.size()).filter(|&bytes| isize::try_from(bytes).is_ok());
        let bytes = bytes.ok_or_else(|| too_large(shape))?;
        let memory = device.backend.allocate(bytes)?;
        let address = memory.address();
        Ok(Self {
            allocation: Arc::new(Allocation { device: device.clone(), memory, bytes }),
            address,
            element,
            layout,
        })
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
            let elements = self.allocation.bytes / self.element.size();
            return Err(refuse(&format!("leaves the allocation of {elements} elements")));
        }
        Ok(Self { address: address(0) as u64, layout, ..self.clone() })
    }

    /// Copies the elements to the host.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.require_type::<T>()?;
        Ok(self.to_bytes()?.chunks_exact(size_of::<T>()).map(T::load).collect())
    }

    /// Copies the elements' bytes to the host.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (size, span) = (self.element.size(), self.layout.span());
        let mut spanned = host_buffer(span.len(), size)?;
        let start = self.offset().wrapping_add_signed(span.start * size as isize);
        self.allocation.memory.read(start, &mut spanned)?;
        if self.is_contiguous() {
            return Ok(spanned);
        }
        let mut bytes = host_buffer(self.layout.count(), size)?;
        for (element, position) in bytes.chunks_exact_mut(size).zip(self.layout.positions()) {
            element.copy_from_slice(&spanned[position.abs_diff(span.start) * size..][..size]);
        }
        Ok(bytes)
    }

    /// Overwrites every element of a contiguous array.
    pub fn write<T: Element>(&self, values: &[T]) -> Result<()> {
        self.require_type::<T>()?;
        let mut bytes = host_buffer(values.len(), size_of::<T>())?;
        values
            .iter()
            .zip(bytes.chunks_exact_mut(size_of::<T>()))
            .for_each(|(value, bytes)| value.store(bytes));
        self.write_bytes(&bytes)
    }

    /// Overwrites every byte of a contiguous array.
    pub fn write_bytes(&self, bytes: &[u8]) -> Result<()> {
        self.require_contiguous("written from the host")?;
        let (needed, given) = (self.layout.count() * self.element.size(), bytes.len());
        if needed != given {
            let (element, shape) = (self.element, self.shape());
            return Err(Error::invalid(format!(
                "an array of {element} with shape {shape:?} has {needed} bytes, but {given} were given"
            )));
        }
        self.allocation.memory.write(self.offset(), bytes)
    }

    /// The addresses of the whole allocation, of which a view may be a part.
    pub(crate) fn allocation(&self) -> Range<u64> {
        let start = self.allocation.memory.address();
        start..start + self.allocation.bytes as u64
    }

    /// The bytes of the allocation that come before the first element.
    fn offset(&self) -> usize {
        (self.address - self.allocation().start) as usize
    }

    fn require_type<T: Element>(&self) -> Result<()> {
        if T::TYPE == self.element {
            return Ok(());
        }
        Err(Error::invalid(format!("the array holds {}, not {}", self.element, T::TYPE)))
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

/// A device may hold more than the host, and a view may repeat its elements, so this must not abort.
fn host_buffer(count: usize, size: usize) -> Result<Vec<u8>> {
    let (mut buffer, bytes) = (Vec::new(), count.saturating_mul(size));
    let exhausted =
        |_| Error::new(ErrorKind::Device, format!("the host has no memory for a copy of {bytes} bytes"));
    buffer.try_reserve_exact(bytes).map_err(exhausted)?;
    buffer.resize(bytes, 0);
    Ok(buffer)
}
