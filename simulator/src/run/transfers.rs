//! Asynchronous copies and mbarriers. A copy is made at once, and only the checker knows that it may not have been.

use std::ptr;

use super::thread::{Stop, Thread};
use crate::check::Awaited;
use crate::site::{Access, SiteId, Transfer, Wait};
use crate::tensor_map::TensorMap;

/// The word of an mbarrier. Its phase ends when no arrival and no byte is pending.
#[derive(Clone, Copy)]
pub struct Barrier {
    pub phase: u64,
    expected: u64,
    pending: u64,
    /// It wraps below 0, where bytes come before they are announced.
    bytes: u64,
}

/// The answer to a wait for a phase that has not ended.
pub const TIMED_OUT: u64 = 1;

const FIELD: u64 = (1 << 21) - 1;

impl Barrier {
    /// # Safety
    /// The address must be that of an aligned word in the shared memory of a block of this worker's.
    pub unsafe fn at(address: u64) -> Self {
        // SAFETY: the caller has promised that.
        let word = unsafe { *(address as *const u64) };
        Self {
            phase: word >> 63,
            expected: word >> 42 & FIELD,
            pending: word >> 21 & FIELD,
            bytes: word & FIELD,
        }
    }

    fn word(self) -> u64 {
        // Bytes arrive in pieces, so a count that is below 0 has been at 0.
        let bytes = self.bytes & FIELD;
        let has_ended = self.pending == 0 && (bytes == 0 || bytes > FIELD / 2);
        let (phase, pending) =
            if has_ended { (self.phase ^ 1, self.expected) } else { (self.phase, self.pending) };
        phase << 63 | self.expected << 42 | pending << 21 | bytes
    }
}

impl Thread<'_> {
    pub(super) fn transfer(&self, site: SiteId, transfer: Transfer, [first, second, third]: [u64; 3]) -> u64 {
        let (thread, count) = (self.number(), second & FIELD);
        match transfer {
            Transfer::Copied { bytes } => {
                self.in_shared(site, first, bytes, bytes);
                self.require_aligned(site, second, bytes);
                self.tell(|checker| checker.start_copy(thread, site, first..first + bytes, None));
            }
            Transfer::Commit => self.tell(|checker| checker.commit_copies(thread)),
            Transfer::Await { pending } => {
                self.tell(|checker| checker.finish_copies(thread, Awaited::Groups(pending)))
            }
            Transfer::Init => {
                self.update(site, first, |_| Barrier { phase: 0, expected: count, pending: count, bytes: 0 });
                // Programs let every thread do this, and count on all having done so before any arrives.
                self.pause();
            }
            Transfer::Arrive => {
                let arrive = |old: Barrier| match old.pending.checked_sub(count) {
                    Some(pending) => Barrier { pending, bytes: old.bytes.wrapping_add(third), ..old },
                    None => self.refuse(site, "more threads arrive at this mbarrier than it expects"),
                };
                return self.update(site, first, arrive).phase;
            }
            Transfer::Test { waits } => return self.test(site, first, second & 1, waits).into(),
            Transfer::Corner { axis } => self.set_value(axis, first),
            Transfer::Tile { rank, is_load } => self.copy_tile(site, rank, is_load, [first, second, third]),
        }
        0
    }

    /// Returns the barrier as it was. All that the thread has done happens before the phase ends.
    fn update(&self, site: SiteId, address: u64, change: impl FnOnce(Barrier) -> Barrier) -> Barrier {
        self.in_shared(site, address, 8, 8);
        // SAFETY: the word is in the block's shared memory, or the thread has ended.
        let old = unsafe { Barrier::at(address) };
        // SAFETY: as above.
        unsafe { *(address as *mut u64) = change(old).word() };
        self.tell(|checker| checker.release(self.number(), address));
        old
    }

    /// Whether the phase of that parity has ended.
    fn test(&self, site: SiteId, address: u64, parity: u64, waits: bool) -> bool {
        self.in_shared(site, address, 8, 8);
        // SAFETY: the word is in the block's shared memory, or the thread has ended.
        if unsafe { Barrier::at(address) }.phase == parity {
            if !waits {
                self.pause();
                return false;
            }
            if self.stop(Stop::Waits { site, wait: Wait::Phase, words: [address, parity, 0] }) == TIMED_OUT {
                return false;
            }
        }
        self.tell(|checker| {
            checker.acquire(self.number(), address);
            checker.finish_copies(self.number(), Awaited::Barrier(address));
        });
        true
    }

    /// The tile's corner is in the thread's `values`.
    fn copy_tile(&self, site: SiteId, rank: usize, is_load: bool, [tile, map, barrier]: [u64; 3]) {
        self.dereference(site, [map, 0, 0], 128, 64);
        // SAFETY: the bytes are in an array of this launch, or the thread has ended.
        let map = TensorMap::from_words(unsafe { *(map as *const [u64; 16]) })
            .filter(|map| map.dimensions.len() == rank);
        let Some(map) = map else {
            self.refuse(site, format_args!("this is no tensor map of {rank} dimensions"))
        };
        let (size, corner) = (map.element_bytes, self.values().map(|value| i64::from(value as i32)));
        let bytes = map.tile_elements() * size;
        self.in_shared(site, tile, bytes.next_multiple_of(map.swizzle.max(1)), 128);
        for element in 0..map.tile_elements() {
            let (near, far) = (map.swizzled(tile + element * size), map.source(&corner, element));
            if let Some(far) = far {
                self.dereference(site, [far, 0, 0], size, 1);
                self.check_access(site, Access::plain(size, !is_load), [far, 0, 0]);
            }
            self.check_access(site, Access::plain(size, is_load), [near, 0, 0]);
            let (from, to) = match far {
                _ if is_load => (far.unwrap_or(ptr::from_ref(&map.fill) as u64), near),
                Some(far) => (near, far),
                None => continue,
            };
            // SAFETY: both places have been checked, or one is the fill, which is as large as any element.
            unsafe { ptr::copy(from as *const u8, to as *mut u8, size as usize) };
        }
        if is_load {
            self.tell(|checker| checker.start_copy(self.number(), site, tile..tile + bytes, Some(barrier)));
            self.update(site, barrier, |old| Barrier { bytes: old.bytes.wrapping_sub(bytes), ..old });
        }
    }
}
