//! The accesses to one cell that nothing orders among themselves, such as the reads since the last write.
//!
//! A later access must come after all of them. Two are kept in the cell's [shadow](super::shadow), as far apart as
//! possible, and they mostly stand for the rest: a thread that comes after two threads of different blocks has passed a
//! `grid_sync`, and so comes after all. That fails only where the program can order some threads and not others, as
//! `sync_warp` does within a warp and a lock does anywhere. The rest then go into the cell's crowd.

use std::io;

use kopt_dialects::ops::kernel::{Order, Scope};
use rustc_hash::FxHashSet;

use super::order::{Clock, Distance, Knowledge};
use super::shadow::{Class, Record};
use super::{Checker, Current, SHARED, is_atomic};
use crate::site::{Access, Action, Site, SiteId, Wait, WarpOp};

#[derive(Clone, Default)]
pub struct ConcurrentAccesses {
    records: Vec<Record>,
    /// How many were left by the last pruning.
    pruned: usize,
    /// What a thread knew that came after them all. A whole block often asks in turn.
    passed_by: Option<Knowledge>,
}

/// The cell, the class, and whether the accesses are atomic ops of block scope in global memory.
pub type Key = (usize, Class, bool);

/// The greatest distance at which a program can order one pair of threads without ordering all that are nearer.
pub fn reach(sites: &[Site]) -> Distance {
    let reach = |site: &Site| match site.action {
        Action::Wait(Wait::Warp(WarpOp::Sync)) => Distance::Warp,
        Action::Fence(_) => Distance::Grid,
        Action::Access(Access { atomic: Some((scope, order)), .. })
            if order != Order::Relaxed || scope == Scope::Block =>
        {
            Distance::Grid
        }
        _ => Distance::Thread,
    };
    sites.iter().map(reach).max().unwrap_or(Distance::Thread)
}

impl Checker<'_> {
    /// Adds the access to the cell's records of `class`, in place of any that it comes after.
    #[inline(always)]
    pub(super) fn remember(&mut self, current: Current, class: Class, cell: usize) -> io::Result<()> {
        let (shadow, own) = (&mut self.shadows[current.region], current.record(&self.clock));
        let is_concurrent = |record: &Record| !self.clock.is_before_in_block(record.event(), current.thread);
        let [first, second] = shadow.get(class, cell);
        let Some(first) = first.filter(is_concurrent) else { return shadow.set(class, 0, cell, own) };
        let Some(second) = second.filter(is_concurrent) else { return shadow.set(class, 1, cell, own) };

        let distance = |other: Record| self.clock.distance(first.event(), other.event());
        let (kept, displaced) = if distance(own) > distance(second) { (own, second) } else { (second, own) };
        shadow.set(class, 1, cell, kept)?;
        if distance(kept) <= self.reach {
            let key = (cell, class, self.is_narrow(current.region, displaced.site()));
            let crowd = self.shadows[current.region].crowds.entry(key).or_default();
            crowd.add(displaced, &self.clock, current.thread);
        }
        Ok(())
    }

    /// Reports the cell's records of `class` that nothing orders before the access.
    #[inline(always)]
    pub(super) fn compare(&mut self, current: Current, class: Class, cell: usize) {
        let shadow = &self.shadows[current.region];
        if !shadow.has(class) {
            return;
        }
        let has_crowds = !shadow.crowds.is_empty();
        for earlier in shadow.get(class, cell).into_iter().flatten() {
            if !self.coexist(current, class, earlier)
                && !self.clock.happens_before(earlier.event(), current.thread)
            {
                self.race(current, class, earlier);
            }
        }
        if has_crowds {
            [false, true]
                .into_iter()
                .for_each(|is_narrow| self.compare_crowd(current, (cell, class, is_narrow)));
        }
    }

    #[cold]
    fn compare_crowd(&mut self, current: Current, key @ (_, class, is_narrow): Key) {
        let are_atomic = is_atomic(class) && is_atomic(current.class);
        if are_atomic && !is_narrow && !self.is_narrow(current.region, current.site) {
            return;
        }
        let knowledge = self.clock.knowledge(current.thread);
        let crowd = self.shadows[current.region].crowds.get(&key);
        let Some(crowd) = crowd.filter(|crowd| crowd.passed_by != Some(knowledge)) else { return };
        let rivals = crowd.records.iter().copied().filter(|earlier| !self.coexist(current, class, *earlier));
        let rivals = Vec::from_iter(rivals);
        let unordered = self.clock.unordered(&rivals, current.thread);
        let mut sites = FxHashSet::default();
        for earlier in unordered.into_iter().filter(|earlier| sites.insert(earlier.site())) {
            self.race(current, class, earlier);
        }
        let is_personal = rivals.iter().any(|earlier| self.clock.is_in_this_phase(earlier.event()));
        let crowds = &mut self.shadows[current.region].crowds;
        if current.class == Class::Write {
            // Whatever comes after the write comes after these.
            crowds.remove(&key);
        } else if let Some(crowd) = crowds.get_mut(&key).filter(|_| !are_atomic && !is_personal) {
            crowd.passed_by = Some(knowledge);
        }
    }

    /// Whether both are atomic ops, each with the other's thread in its scope.
    fn coexist(&self, current: Current, class: Class, earlier: Record) -> bool {
        let are_wide =
            || [current.site, earlier.site()].iter().all(|site| !self.is_narrow(current.region, *site));
        is_atomic(class)
            && is_atomic(current.class)
            && (are_wide() || self.clock.block_at(earlier.event().time) == self.clock.block.number)
    }

    fn is_narrow(&self, region: usize, site: SiteId) -> bool {
        let action = &self.reporter.grid.program.sites[site as usize].action;
        region != SHARED && matches!(action, Action::Access(Access { atomic: Some((Scope::Block, _)), .. }))
    }
}

impl ConcurrentAccesses {
    /// `thread` is making an access of the same class, which stands for those before it.
    fn add(&mut self, record: Record, clock: &Clock, thread: usize) {
        self.passed_by = None;
        if self.records.len() >= 2 * self.pruned.max(16) {
            self.records.sort_unstable_by_key(|record| std::cmp::Reverse(record.event().time));
            let mut threads = FxHashSet::default();
            self.records.retain(|record| {
                let event = record.event();
                !clock.is_before_in_block(event, thread)
                    && threads.insert((clock.block_at(event.time), event.thread))
            });
            self.pruned = self.records.len();
        }
        self.records.push(record);
    }
}
