//! The last accesses to each cell of an allocation.

use std::io;
use std::num::NonZeroU64;
use std::ops::Range;

use memmap2::{Advice, MmapMut};
use rustc_hash::FxHashMap;

use super::crowd::{ConcurrentAccesses, Key};
use super::order::Event;
use crate::site::SiteId;

/// The kinds of access that are remembered apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Class {
    Write,
    /// The stores of the value that the cell holds, if several threads have made one.
    SameWrite,
    Read,
    AtomicWrite,
    AtomicRead,
}

/// An access in one word: the time, the thread, and the site. No time is 0, so 0 is no access.
#[derive(Clone, Copy)]
pub struct Record(NonZeroU64);

/// One record for each cell. Only the pages that are touched take memory.
struct Plane(MmapMut);

/// How many sites a record can tell apart.
pub const MAX_SITES: usize = 1 << 22;

/// Two records of each class for each cell. A plane holds one of those for all cells, and exists once it is used.
pub struct Shadow {
    pub addresses: Range<u64>,
    /// A cell has `1 << shift` bytes: the most that every access so far is a whole number of.
    shift: u32,
    planes: [[Option<Plane>; 2]; 5],
    pub crowds: FxHashMap<Key, ConcurrentAccesses>,
}

impl Record {
    pub fn new(event: Event, site: SiteId) -> Self {
        let word = u64::from(event.time) << 32 | (event.thread as u64) << 22 | u64::from(site);
        Self(NonZeroU64::new(word).expect("time starts at 1"))
    }

    pub fn event(self) -> Event {
        Event { time: (self.0.get() >> 32) as u32, thread: (self.0.get() as u32 >> 22) as usize }
    }

    pub fn site(self) -> SiteId {
        self.0.get() as SiteId % MAX_SITES as SiteId
    }
}

impl Shadow {
    pub fn new(addresses: Range<u64>) -> Self {
        Self { addresses, shift: 4, planes: Default::default(), crowds: FxHashMap::default() }
    }

    /// Forgets every access, and moves to another allocation of the same size.
    pub fn reuse(&mut self, addresses: Range<u64>) {
        self.addresses = addresses;
        self.crowds.clear();
        self.planes.iter_mut().flatten().flatten().for_each(|plane| plane.0.fill(0));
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

    #[inline(always)]
    pub fn get(&self, class: Class, cell: usize) -> [Option<Record>; 2] {
        [self.record(class, 0, cell), self.record(class, 1, cell)]
    }

    /// The one cell that an access covers, with its last write and read, if no cell has any other record.
    #[inline(always)]
    pub fn sole_records(&self, address: u64, bytes: u64) -> Option<(usize, [Option<Record>; 2])> {
        let [_, [None, _], [_, None], [None, _], [None, _]] = self.planes else { return None };
        let offset = address - self.addresses.start;
        let cell = (offset >> self.shift) as usize;
        let is_one_cell = bytes == 1 << self.shift && offset & (bytes - 1) == 0;
        is_one_cell.then(|| (cell, [self.record(Class::Write, 0, cell), self.record(Class::Read, 0, cell)]))
    }

    #[inline(always)]
    fn record(&self, class: Class, slot: usize, cell: usize) -> Option<Record> {
        NonZeroU64::new(self.planes[class as usize][slot].as_ref()?.words()[cell]).map(Record)
    }

    /// Whether any cell has a record of the class. The first plane is always the first to be made.
    #[inline(always)]
    pub fn has(&self, class: Class) -> bool {
        self.planes[class as usize][0].is_some()
    }

    #[inline(always)]
    pub fn set(&mut self, class: Class, slot: usize, cell: usize, record: Record) -> io::Result<()> {
        let plane = match &mut self.planes[class as usize][slot] {
            Some(plane) => plane,
            absent => absent.insert(Plane::new(&self.addresses, self.shift)?),
        };
        plane.words_mut()[cell] = record.0.get();
        Ok(())
    }

    #[inline(always)]
    pub fn forget(&mut self, class: Class, cell: usize) {
        self.planes[class as usize].iter_mut().flatten().for_each(|plane| plane.words_mut()[cell] = 0);
    }

    #[cold]
    fn split_cells(&mut self, shift: u32) -> io::Result<()> {
        let ratio = 1 << (self.shift - shift);
        self.shift = shift;
        for plane in self.planes.iter_mut().flatten().flatten() {
            let mut finer = Plane::new(&self.addresses, shift)?;
            finer
                .words_mut()
                .chunks_mut(ratio)
                .zip(plane.words())
                .for_each(|(parts, whole)| parts.fill(*whole));
            *plane = finer;
        }
        for ((cell, class, is_narrow), crowd) in std::mem::take(&mut self.crowds) {
            let parts = cell * ratio..(cell + 1) * ratio;
            self.crowds.extend(parts.map(|part| ((part, class, is_narrow), crowd.clone())));
        }
        Ok(())
    }
}

impl Plane {
    #[cold]
    fn new(addresses: &Range<u64>, shift: u32) -> io::Result<Self> {
        let map = MmapMut::map_anon(
            (addresses.end - addresses.start).div_ceil(1 << shift) as usize * size_of::<u64>(),
        )?;
        // It is only advice, which a system without huge pages refuses.
        let _ = map.advise(Advice::HugePage);
        Ok(Self(map))
    }

    #[inline(always)]
    fn words(&self) -> &[u64] {
        bytemuck::cast_slice(&self.0)
    }

    #[inline(always)]
    fn words_mut(&mut self) -> &mut [u64] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
