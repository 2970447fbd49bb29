//! Host code's memory. Each allocation has a copy on the host, whose address names it, and may have one on the device.
//!
//! A side that is about to use an allocation gets all of it, if the other side has written to it since. So a kernel can
//! take any array, and one that only kernels use never leaves the device. The simulator has two copies too, and so
//! tests without a GPU run this logic.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kopt_program::interface::{ElementType, ScalarType};
use kopt_simulator::HostArray;

use super::lanes::Lanes;
use crate::{Array, Device, Error, ErrorKind, Result};

/// CUDA aligns its allocations to this, and so in effect rounds their sizes up to it.
const GRANULE: u64 = 256;
const BYTE: ElementType = ElementType { scalar: ScalarType::I8, lanes: None };

pub struct Buffers {
    device: Device,
    /// By the address of the host's copy.
    all: BTreeMap<u64, Buffer>,
    /// The local arrays among them, which are known only for the length of a request.
    locals: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Host,
    Device,
}

pub struct Buffer {
    /// The host's copy, as bytes.
    host: Array,
    /// The device's: one array of bytes once it is needed, or else the caller's arguments, which may have gaps.
    parts: Vec<Array>,
    /// The address on the device that goes with the host's first byte.
    origin: u64,
    /// The side whose copy alone is up to date; `None` if both are.
    pub ahead: Option<Side>,
    /// Whether the program has allocated it, and may free it.
    is_own: bool,
}

impl Buffers {
    pub fn new(device: &Device, variables: impl Iterator<Item = Range<u64>>) -> Result<Self> {
        let all = variables.map(|addresses| Ok((addresses.start, Buffer::lent(addresses)?)));
        Ok(Self { device: device.clone(), all: all.collect::<Result<_>>()?, locals: Vec::new() })
    }

    /// A new array of zeros.
    pub fn allocate(
        &mut self,
        element: ElementType,
        shape: Vec<usize>,
        on_device: bool,
    ) -> Result<HostArray> {
        let blank = Array::over(&Device::cpu(), 0, element, &shape, None)?;
        let bytes = blank.extent().end;
        let host = host_bytes(if on_device { bytes.next_multiple_of(GRANULE) } else { bytes })?;
        let (strides, allocation) = (blank.strides().to_vec(), host.allocation());
        let ahead = on_device.then_some(Side::Device);
        self.all.insert(allocation.start, Buffer { host, parts: Vec::new(), origin: 0, ahead, is_own: true });
        Ok(HostArray { base: allocation.start, offset: 0, shape, strides, allocation })
    }

    pub fn free(&mut self, array: &HostArray) -> Result<()> {
        if !self.all.get(&array.allocation.start).is_some_and(|buffer| buffer.is_own && buffer.holds(array)) {
            return Err(fault(
                "this frees an array that the program has not allocated, or has already freed",
            ));
        }
        self.all.remove(&array.allocation.start);
        Ok(())
    }

    /// Takes in the caller's arrays. Those that overlap get one buffer, so that they overlap on the host too.
    pub fn adopt(&mut self, arrays: &[Array]) -> Result<Vec<HostArray>> {
        let mut order = Vec::from_iter(arrays.iter().enumerate());
        order.sort_by_key(|(_, array)| array.extent().start);
        let (mut adopted, mut order) = (BTreeMap::new(), order.into_iter().peekable());
        while let Some(first) = order.next() {
            let (mut group, mut extent) = (vec![first], first.1.extent());
            while let Some(next) = order.next_if(|(_, array)| array.extent().start < extent.end) {
                extent.end = extent.end.max(next.1.extent().end);
                group.push(next);
            }
            let origin = extent.start - extent.start % GRANULE;
            let host = host_bytes(extent.end - origin)?;
            for (position, array) in &group {
                let (shape, strides) = (array.shape().to_vec(), array.strides().to_vec());
                let base = host.address + (array.address - origin);
                adopted.insert(
                    *position,
                    HostArray { base, offset: 0, shape, strides, allocation: host.allocation() },
                );
            }
            let mut parts = Vec::from_iter(group.into_iter().map(|(_, array)| array.clone()));
            parts.sort_by_key(Array::is_read_only);
            self.all.insert(
                host.address,
                Buffer { host, parts, origin, ahead: Some(Side::Device), is_own: false },
            );
        }
        Ok(adopted.into_values().collect())
    }

    /// The buffer behind an array. `locals` is where the program's local arrays lie.
    pub fn find(&mut self, array: &HostArray, locals: &Range<u64>) -> Result<&mut Buffer> {
        let start = array.allocation.start;
        // An array that is poison has no bytes, and every access to it fails.
        if (locals.contains(&start) || array.allocation.is_empty()) && !self.all.contains_key(&start) {
            self.all.insert(start, Buffer::lent(array.allocation.clone())?);
            self.locals.push(start);
        }
        let buffer = self.all.get_mut(&start).filter(|buffer| buffer.holds(array));
        buffer.ok_or_else(|| fault("this uses an array that has been freed"))
    }

    /// Brings the local arrays back to the host, and forgets them, since their memory may next be another's.
    pub fn release_locals(&mut self, lanes: &mut Lanes) -> Result<()> {
        for start in std::mem::take(&mut self.locals) {
            let mut buffer = self.all.remove(&start).expect("a local array is not freed");
            buffer.bring(Side::Host, false, &self.device, lanes)?;
        }
        Ok(())
    }

    /// Brings what outlasts the call up to date: the arguments on the device, and the variables on the host.
    pub fn settle(&mut self, variables: impl Iterator<Item = Range<u64>>, lanes: &mut Lanes) -> Result<()> {
        for addresses in variables {
            let mut buffer = self.all.remove(&addresses.start).expect("a variable is not freed");
            buffer.bring(Side::Host, false, &self.device, lanes)?;
        }
        // A result may be any other buffer's copy on the device, and is up to date already.
        let mut arguments = self.all.values_mut().filter(|buffer| !buffer.is_own);
        arguments.try_for_each(|buffer| buffer.bring(Side::Device, false, &self.device, lanes))
    }
}

impl Buffer {
    fn lent(addresses: Range<u64>) -> Result<Self> {
        let host = Array::over(
            &Device::cpu(),
            addresses.start,
            BYTE,
            &[(addresses.end - addresses.start) as usize],
            None,
        )?;
        Ok(Self { host, parts: Vec::new(), origin: 0, ahead: Some(Side::Host), is_own: false })
    }

    fn holds(&self, array: &HostArray) -> bool {
        self.host.allocation() == array.allocation
    }

    /// Brings that side's copy up to date.
    pub fn bring(&mut self, side: Side, will_write: bool, device: &Device, lanes: &mut Lanes) -> Result<()> {
        let (is_new, is_behind) = (self.parts.is_empty(), self.ahead.is_some_and(|ahead| ahead != side));
        if is_new && side == Side::Device {
            self.parts.push(Array::zeros(device, BYTE, self.host.shape())?);
            self.origin = self.parts[0].address;
        }
        if is_behind {
            // Any stream may be using the device's copy.
            if !is_new {
                lanes.finish()?;
            }
            for part in &self.parts {
                let offset = (part.address - self.origin) as isize;
                let on_host = self.host.view_as(part.element(), offset, part.shape(), part.strides())?;
                match side {
                    Side::Host => part.read_into(&on_host)?,
                    Side::Device if part.is_read_only() => {}
                    Side::Device => part.write_from(&on_host)?,
                }
            }
            self.ahead = None;
        }
        if will_write {
            self.ahead = Some(side);
        }
        Ok(())
    }

    /// One of its arrays, on a side that it has been [brought](Self::bring) to.
    pub fn view(&self, side: Side, element: ElementType, array: &HostArray) -> Result<Array> {
        let first = array.base.wrapping_add_signed(array.offset.wrapping_mul(element.size() as i64));
        let (offset, HostArray { shape, strides, .. }) = (first.wrapping_sub(self.host.address), array);
        if side == Side::Host {
            return self.host.view_as(element, offset as isize, shape, strides);
        }
        let within = |part: &Array| {
            let offset = self.origin.wrapping_add(offset).wrapping_sub(part.address) as isize;
            part.view_as(BYTE, 0, &[0], &[1])?.view_as(element, offset, shape, strides)
        };
        self.parts.iter().map(within).reduce(Result::or).expect("it has been brought to the device")
    }

    /// As [`Buffer::view`] on the device, for the base that `memref.extract_strided_metadata` gives. It may hold no element.
    pub fn base(&self, element: ElementType, array: &HostArray) -> Result<Array> {
        self.parts[0].base_at(self.origin.wrapping_add(array.base.wrapping_sub(self.host.address)), element)
    }
}

/// Zeros that take no memory until the host uses them.
///
/// The system reuses a mapping at once. Starting at another place in it tells a new array from one that was freed.
fn host_bytes(bytes: u64) -> Result<Array> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let lead = COUNT.fetch_add(1, Relaxed) % 256 * GRANULE;
    let refuse =
        |cause| Error::new(ErrorKind::Device, format!("cannot allocate {bytes} bytes on the host: {cause}"));
    let buffer =
        kopt_simulator::Buffer::sparse(lead.saturating_add(bytes.max(1)) as usize).map_err(refuse)?;
    Array::over(
        &Device::cpu(),
        buffer.addresses().start + lead,
        BYTE,
        &[bytes as usize],
        Some(Arc::new(buffer)),
    )
}

fn fault(message: &str) -> Error {
    Error::new(ErrorKind::Fault, message)
}
