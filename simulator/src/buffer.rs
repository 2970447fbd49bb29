//! Memory that compiled code reads and writes.

use std::io;
use std::ops::Range;

use memmap2::{Advice, MmapOptions, MmapRaw};

/// What every buffer is aligned to.
pub const PAGE: u64 = 4096;

/// Zeros that take no memory until they are touched.
///
/// Kernels on several cores write to a buffer at once, so Rust never holds a reference into one.
pub struct Buffer {
    map: MmapRaw,
    bytes: usize,
}

impl Buffer {
    /// A buffer that the system has promised to back.
    pub fn zeros(bytes: usize) -> io::Result<Self> {
        Self::map(&mut MmapOptions::new(), bytes, Advice::HugePage)
    }

    /// A buffer of which little will be touched.
    pub fn sparse(bytes: usize) -> io::Result<Self> {
        Self::map(MmapOptions::new().no_reserve_swap(), bytes, Advice::NoHugePage)
    }

    fn map(options: &mut MmapOptions, bytes: usize, advice: Advice) -> io::Result<Self> {
        // A page that is no part of it follows, so a pointer that runs off the end is not into the next buffer.
        let map = MmapRaw::from(options.len(bytes.saturating_add(PAGE as usize)).map_anon()?);
        // It is only advice, which a system without huge pages refuses.
        let _ = map.advise(advice);
        Ok(Self { map, bytes })
    }

    pub fn addresses(&self) -> Range<u64> {
        let start = self.map.as_mut_ptr().expose_provenance() as u64;
        start..start + self.bytes as u64
    }

    /// Copies bytes in, from `offset` on.
    pub(crate) fn write(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: the range is within the mapping, to which no reference exists.
        unsafe { self.at(offset, bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    pub(crate) fn fill(&self, byte: u8) {
        // SAFETY: the range is the mapping, to which no reference exists.
        unsafe { self.map.as_mut_ptr().write_bytes(byte, self.bytes) }
    }

    fn at(&self, offset: usize, length: usize) -> *mut u8 {
        assert!(offset <= self.bytes && length <= self.bytes - offset, "a copy leaves its buffer");
        self.map.as_mut_ptr().wrapping_add(offset)
    }
}
