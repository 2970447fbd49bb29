//! The asynchronous copies that nobody has waited for yet. Until then, nothing may touch their targets.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::shadow::Class;
use super::{Checker, Current, SHARED};
use crate::findings::Kind;
use crate::site::SiteId;

/// No copy is smaller, or less aligned.
const GRANULE: u64 = 4;

#[derive(Default)]
pub struct PendingCopies {
    /// For each granule that is a target, the copy's site and thread.
    targets: FxHashMap<u64, (SiteId, usize)>,
    by_owner: FxHashMap<Owner, Vec<Flight>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Thread { block: u64, thread: usize },
    Barrier(u64),
}

struct Flight {
    target: Range<u64>,
    site: SiteId,
    /// The groups that its thread has made since.
    age: u32,
}

pub enum Awaited {
    /// All but the latest so many of a thread's.
    Groups(u32),
    /// The copies that report to the mbarrier at this address.
    Barrier(u64),
}

impl PendingCopies {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    /// A block has ended, and its shared memory will serve another.
    pub fn forget(&mut self, shared: &Range<u64>) {
        self.targets.retain(|granule, _| !shared.contains(&(granule * GRANULE)));
        self.by_owner
            .retain(|_, flights| flights.iter().any(|flight| !shared.contains(&flight.target.start)));
    }
}

impl Checker<'_> {
    /// The checker has just seen the copy's stores.
    pub fn start_copy(&mut self, thread: usize, site: SiteId, target: Range<u64>, barrier: Option<u64>) {
        let owner = barrier.map_or(self.owner(thread), Owner::Barrier);
        self.flights.targets.extend(granules(&target).map(|granule| (granule, (site, thread))));
        self.flights.by_owner.entry(owner).or_default().push(Flight { target, site, age: 0 });
    }

    pub fn commit_copies(&mut self, thread: usize) {
        let owner = self.owner(thread);
        self.flights.by_owner.get_mut(&owner).into_iter().flatten().for_each(|flight| flight.age += 1);
    }

    pub fn finish_copies(&mut self, thread: usize, awaited: Awaited) {
        let (owner, least_age) = match awaited {
            Awaited::Groups(pending) => (self.owner(thread), pending + 1),
            Awaited::Barrier(address) => (Owner::Barrier(address), 0),
        };
        let Some(flights) = self.flights.by_owner.get_mut(&owner) else { return };
        for Flight { target, site, .. } in
            Vec::from_iter(flights.extract_if(.., |flight| flight.age >= least_age))
        {
            granules(&target).for_each(|granule| _ = self.flights.targets.remove(&granule));
            // Other threads must come after the wait, and not only after the start.
            if least_age > 0 {
                let current = Current { thread, site, class: Class::Write, reads: false, region: SHARED };
                self.access(current, target.start, target.end - target.start, || false);
            }
        }
    }

    /// Reports an access to the target of a copy, and returns whether it is one.
    #[cold]
    pub(super) fn meets_copy(&self, current: Current, address: u64, bytes: u64) -> bool {
        let found =
            granules(&(address..address + bytes)).find_map(|granule| self.flights.targets.get(&granule));
        let Some(&(site, thread)) = found else { return false };
        self.reporter.report(Kind::Race, self.clock.block.number, [current.site, site], || {
            (
                format!(
                    "data race in shared memory: {} by {}",
                    super::noun(current.class),
                    self.name(current.thread)
                ),
                Some(format!(
                    "it conflicts with a copy by {}, which has not been waited for",
                    self.name(thread)
                )),
            )
        });
        true
    }

    fn owner(&self, thread: usize) -> Owner {
        Owner::Thread { block: self.clock.block.number, thread }
    }
}

fn granules(bytes: &Range<u64>) -> Range<u64> {
    bytes.start / GRANULE..bytes.end.div_ceil(GRANULE)
}
