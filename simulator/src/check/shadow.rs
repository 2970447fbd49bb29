//! The last accesses to each cell of an allocation.

use std::io;
use std::ops::Range;

use super::order::Event;
use crate::buffer::Buffer;
use crate::site::SiteId;

/// The kinds of access that are remembered apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Write,
    Read,
    AtomicWrite,
    AtomicRead,
}

/// An access in one word: the time, the thread, and the site. No time is 0, so 0 is no access.
#[derive(Clone, Copy)]
pub struct Record(u64);

/// How many sites a record can tell apart.
pub const MAX_SITES: usize = 1 << 22;

/// Two records of each class for each cell. A plane holds one of those for all cells, and exists once it is used.
pub struct Shadow {
    pub addresses: Range<u64>,
    /// A cell has `1 << shift` bytes: the most that every access so far is a whole number of.
    shift: u32,
    planes: [[Option<Buffer>; 2]; 4],
}

impl Record {
    pub fn new(event: Event, site: SiteId) -> Self {
        Self(u64::from(event.time) << 32 | (event.thread as u64) << 22 | u64::from(site))
    }

    pub fn event(self) -> Event {
        Event { time: (self.0 >> 32) as u32, thread: (self.0 as u32 >> 22) as usize }
    }

    pub fn site(self) -> SiteId {
        self.0 as SiteId % MAX_SITES as SiteId
    }
}

impl Shadow {
    pub fn new(addresses: Range<u64>) -> Self {
        Self { addresses, shift: 4, planes: Default::default() }
    }

    /// Forgets every access, and moves to another allocation of the same size.
    pub fn reuse(&mut self, addresses: Range<u64>) {
        self.addresses = addresses;
        self.planes.iter().flatten().flatten().for_each(|plane| plane.fill(0));
    }

    /// The cells that an access covers exactly.
    #[inline]
    pub fn cells(&mut self, address: u64, bytes: u64) -> io::Result<Range<usize>> {
        let offset = address - self.addresses.start;
        let shift = (offset | bytes).trailing_zeros();
        if shift < self.shift {
            self.split_cells(shift)?;
        }
        Ok((offset >> self.shift) as usize..((offset + bytes) >> self.shift) as usize)
    }

    #[inline]
    pub fn get(&self, class: Class, cell: usize) -> [Option<Record>; 2] {
        let [first, second] = &self.planes[class as usize];
        [first, second].map(|plane| Some(load(plane.as_ref()?, cell)).filter(|record| record.0 != 0))
    }

    #[inline]
    pub fn set(&mut self, class: Class, slot: usize, cell: usize, record: Record) -> io::Result<()> {
        let count = self.count();
        let plane = match &mut self.planes[class as usize][slot] {
            Some(plane) => plane,
            absent => absent.insert(Buffer::zeros(count * size_of::<Record>())?),
        };
        store(plane, cell, record);
        Ok(())
    }

    #[cold]
    fn split_cells(&mut self, shift: u32) -> io::Result<()> {
        let ratio = 1 << (self.shift - shift);
        self.shift = shift;
        let count = self.count();
        for plane in self.planes.iter_mut().flatten().flatten() {
            let finer = Buffer::zeros(count * size_of::<Record>())?;
            (0..count).for_each(|cell| store(&finer, cell, load(plane, cell / ratio)));
            *plane = finer;
        }
        Ok(())
    }

    fn count(&self) -> usize {
        (self.addresses.end - self.addresses.start).div_ceil(1 << self.shift) as usize
    }
}

fn load(plane: &Buffer, cell: usize) -> Record {
    let mut bytes = [0; size_of::<Record>()];
    plane.read(cell * bytes.len(), &mut bytes);
    Record(u64::from_ne_bytes(bytes))
}

fn store(plane: &Buffer, cell: usize, record: Record) {
    plane.write(cell * size_of::<Record>(), &record.0.to_ne_bytes());
}
