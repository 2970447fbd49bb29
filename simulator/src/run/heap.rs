//! The device's heap, which lasts for one launch, and the blocks that each thread has of it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::thread::Thread;
use crate::buffer::Buffer;
use crate::site::{Access, HeapOp, SiteId};

/// What CUDA gives a context by default.
const BYTES: usize = 8 << 20;
/// What CUDA's `malloc` aligns to.
const GRANULE: u64 = 16;

/// It takes memory only once a thread allocates.
#[derive(Default)]
pub struct Heap(OnceLock<Option<Arena>>);

struct Arena {
    buffer: Buffer,
    /// The start and the end of each free stretch. No two touch.
    gaps: Mutex<BTreeMap<u64, u64>>,
}

/// A thread's blocks, by their starts.
#[derive(Default)]
pub struct Blocks(BTreeMap<u64, Block>);

struct Block {
    end: u64,
    /// Under the checker, whether each byte has been written.
    initialised: Vec<bool>,
}

impl Heap {
    #[inline(always)]
    pub fn contains(&self, address: u64) -> bool {
        matches!(self.0.get(), Some(Some(arena)) if arena.buffer.addresses().contains(&address))
    }

    /// `None` if the host has no memory for the heap.
    fn gaps(&self) -> Option<MutexGuard<'_, BTreeMap<u64, u64>>> {
        let arena = self.0.get_or_init(|| {
            let buffer = Buffer::sparse(BYTES).ok()?;
            let Range { start, end } = buffer.addresses();
            Some(Arena { buffer, gaps: Mutex::new([(start, end)].into()) })
        });
        Some(arena.as_ref()?.gaps.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Takes the first gap that is large enough.
    fn take(&self, bytes: u64) -> Option<Range<u64>> {
        let (bytes, mut gaps) = (bytes.max(1).checked_next_multiple_of(GRANULE)?, self.gaps()?);
        let (&start, &end) = gaps.iter().find(|(start, end)| *end - *start >= bytes)?;
        gaps.remove(&start);
        if start + bytes < end {
            gaps.insert(start + bytes, end);
        }
        Some(start..start + bytes)
    }

    fn give_back(&self, Range { start, end }: Range<u64>) {
        let Some(mut gaps) = self.gaps() else { return };
        let end = gaps.remove(&end).unwrap_or(end);
        let before = gaps.range(..start).next_back().filter(|(_, end)| **end == start);
        let start = before.map_or(start, |(start, _)| *start);
        gaps.insert(start, end);
    }
}

impl Blocks {
    /// The block that has all of these bytes, and where in it they start.
    fn find(&mut self, address: u64, bytes: u64) -> Option<(&mut Block, usize)> {
        let (start, block) = self.0.range_mut(..=address).next_back()?;
        (address.checked_add(bytes)? <= block.end).then_some((block, (address - start) as usize))
    }
}

impl Thread<'_> {
    pub(super) fn use_heap(&self, site: SiteId, op: HeapOp, [first, second, _]: [u64; 3]) -> u64 {
        match op {
            HeapOp::Allocate => {
                let Some(Range { start, end }) = self.grid.heap.take(first) else { return 0 };
                let initialised =
                    vec![false; if self.grid.program.checks { (end - start) as usize } else { 0 }];
                self.blocks.borrow_mut().0.insert(start, Block { end, initialised });
                return start;
            }
            HeapOp::Free => {
                let block = self.blocks.borrow_mut().0.remove(&first);
                let Some(block) = block else {
                    self.refuse(site, "this frees memory that the thread has not allocated")
                };
                self.grid.heap.give_back(first..block.end);
            }
            HeapOp::Adopt if !self.has_on_heap(first, second) => {
                self.refuse(site, "out of bounds: this array is not in memory that the thread has allocated")
            }
            HeapOp::Adopt => {}
        }
        0
    }

    pub(super) fn has_on_heap(&self, address: u64, bytes: u64) -> bool {
        self.blocks.borrow_mut().find(address, bytes).is_some()
    }

    pub(super) fn block_around(&self, address: u64) -> Option<Range<u64>> {
        self.blocks.borrow_mut().find(address, 1).map(|(block, offset)| address - offset as u64..block.end)
    }

    /// For the checker. No other thread can reach the bytes, so there is no race to look for.
    pub(super) fn check_heap_access(&self, site: SiteId, access: Access, address: u64) {
        let is_sound = self.blocks.borrow_mut().find(address, access.bytes).map(|(block, offset)| {
            let bytes = &mut block.initialised[offset..offset + access.bytes as usize];
            let is_sound = !access.reads || !bytes.contains(&false);
            if access.writes {
                bytes.fill(true);
            }
            is_sound
        });
        match is_sound {
            Some(true) => {}
            Some(false) => self.tell(|checker| checker.uninitialised(self.number(), site, "heap")),
            None => self.refuse(site, "this array has been freed"),
        }
    }

    /// For a thread that one of the simulator's own guards ends, so that the others do not find the heap full.
    pub(super) fn free_blocks(&self) {
        for (start, block) in self.blocks.take().0 {
            self.grid.heap.give_back(start..block.end);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_neighbours_join() {
        let (heap, quarter) = (Heap::default(), BYTES as u64 / 4);
        let [a, b, c, _] = [(); 4].map(|()| heap.take(quarter).unwrap());
        assert_eq!(heap.take(1), None);
        let all = a.start..c.end;
        [a, c].into_iter().for_each(|block| heap.give_back(block));
        assert_eq!(heap.take(quarter + 1), None);
        heap.give_back(b);
        assert_eq!(heap.take(3 * quarter), Some(all));
        assert_eq!(heap.take(u64::MAX), None);
    }
}
