//! What `--check` adds while a kernel runs: races, uninitialised reads, divergent barriers and stray shuffles.
//!
//! A race is two accesses to one byte, of which one writes, that nothing [orders](order). Each cell keeps its last
//! write and two accesses of each other class, chosen to be as hard to order as possible. So every finding is a real
//! race, and one goes unseen only if three unordered threads read a cell and the writer waits for just those two.

mod order;
mod shadow;

use std::cell::RefCell;
use std::io;
use std::ops::Range;
use std::rc::Rc;

use kopt_dialects::Diagnostic;
use kopt_dialects::ops::kernel::{Order, Scope};
use rustc_hash::FxHashMap;

use self::order::{BlockClock, Clock, Event};
pub use self::shadow::MAX_SITES;
use self::shadow::{Class, Record, Shadow};
use crate::findings::{Findings, Kind};
use crate::run::Grid;
use crate::site::{Access, Action, SiteId};

pub struct Checker<'a> {
    reporter: Reporter<'a>,
    clock: Clock,
    /// The running block's shared memory, and then each global allocation that the kernel may write.
    shadows: Vec<Shadow>,
    /// The other blocks in flight.
    resting: FxHashMap<u64, (BlockClock, Shadow)>,
    spare: Option<Shadow>,
    /// Set if the shadows did not fit the host's memory.
    pub exhausted: Option<io::Error>,
}

struct Reporter<'a> {
    grid: &'a Grid<'a>,
    findings: Rc<RefCell<Findings>>,
}

/// The access that is being checked.
#[derive(Clone, Copy)]
struct Current {
    thread: usize,
    site: SiteId,
    class: Class,
    reads: bool,
}

const SHARED: usize = 0;

impl<'a> Checker<'a> {
    pub fn new(grid: &'a Grid<'a>, findings: Rc<RefCell<Findings>>) -> Self {
        let written =
            grid.regions.iter().filter(|region| region.written).map(|region| region.addresses.clone());
        Self {
            reporter: Reporter { grid, findings },
            clock: Clock::new(),
            shadows: std::iter::once(0..0).chain(written).map(Shadow::new).collect(),
            resting: FxHashMap::default(),
            spare: None,
            exhausted: None,
        }
    }

    pub fn enter_block(&mut self, number: u64, shared: Range<u64>) {
        let (clock, shadow) = self.resting.remove(&number).unwrap_or_else(|| {
            let mut shadow = self.spare.take().unwrap_or_else(|| Shadow::new(shared.clone()));
            shadow.reuse(shared);
            (BlockClock::new(number), shadow)
        });
        self.clock.begin_turn(clock);
        self.shadows[SHARED] = shadow;
    }

    pub fn leave_block(&mut self, finished: bool) {
        let clock = std::mem::take(&mut self.clock.block);
        let shadow = std::mem::replace(&mut self.shadows[SHARED], Shadow::new(0..0));
        match finished {
            true => self.spare = Some(shadow),
            false => drop(self.resting.insert(clock.number, (clock, shadow))),
        }
    }

    pub fn grid_sync(&mut self) {
        self.clock.grid_sync();
    }

    pub fn fence(&mut self, thread: usize, scope: Scope) {
        self.clock.fence(thread, scope);
    }

    pub fn sync_warp(&mut self, warp: usize, members: u32, mask: u32) {
        self.clock
            .sync_warp((0..32).filter(|lane| members >> lane & 1 == 1).map(|lane| warp * 32 + lane), mask);
    }

    /// All threads that have not ended are at a barrier, each at the site given.
    pub fn barrier(&mut self, mut waiters: impl Iterator<Item = (usize, SiteId)>) {
        self.clock.barrier();
        let Some((thread, site)) = waiters.next() else { return };
        for (other, elsewhere) in waiters.filter(|(_, elsewhere)| *elsewhere != site) {
            let (block, name) = (self.clock.block.number, |thread| self.name(thread));
            self.reporter.report(Kind::DivergentBarrier, block, [site, elsewhere], || {
                let message =
                    format!("threads of one block meet at different barriers: {} waits here", name(thread));
                (message, Some(format!("{} waits here", name(other))))
            });
        }
    }

    pub fn shuffle(&mut self, thread: usize, site: SiteId, source: usize, mask: u32) {
        if mask >> source & 1 == 0 {
            self.reporter.report(Kind::ShuffleOutsideMask, self.clock.block.number, [site; 2], || {
                (
                    format!(
                        "a shuffle reads lane {source}, outside its mask {mask:#010x}, in {}",
                        self.name(thread)
                    ),
                    None,
                )
            });
        }
    }

    pub fn uninitialised(&self, thread: usize, site: SiteId, space: &str) {
        self.reporter.uninitialised(self.clock.block.number, thread, site, space);
    }

    /// A load, or a store that is about to happen. `unchanged` says whether that stores what is there already.
    #[inline(always)]
    pub fn plain(
        &mut self,
        thread: usize,
        site: SiteId,
        address: u64,
        access: &Access,
        unchanged: impl Fn() -> bool,
    ) {
        let class = if access.writes { Class::Write } else { Class::Read };
        let (Some(region), current) =
            (self.region(address), Current { thread, site, class, reads: access.reads })
        else {
            return;
        };
        if region == SHARED || !self.touch_alone(current, region, address, access.bytes) {
            self.access(current, region, address, access.bytes, unchanged);
        }
    }

    /// An atomic op that has just happened.
    pub fn atomic(
        &mut self,
        thread: usize,
        site: SiteId,
        address: u64,
        access: &Access,
        scope: Scope,
        order: Order,
    ) {
        if access.reads {
            self.clock.atomic_read(thread, address, scope, order);
        }
        let class = if access.writes { Class::AtomicWrite } else { Class::AtomicRead };
        if let Some(region) = self.region(address) {
            self.access(
                Current { thread, site, class, reads: access.reads },
                region,
                address,
                access.bytes,
                || false,
            );
        }
        if access.writes {
            self.clock.atomic_write(thread, address, scope, order, access.reads);
        }
    }

    #[inline(always)]
    fn region(&self, address: u64) -> Option<usize> {
        self.shadows.iter().position(|shadow| shadow.addresses.contains(&address))
    }

    /// A short cut for the commonest access, whose cell no other thread has in use. Returns whether this is one.
    #[inline(always)]
    fn touch_alone(&mut self, current: Current, region: usize, address: u64, bytes: u64) -> bool {
        let shadow = &mut self.shadows[region];
        let Some((cell, records)) = shadow.sole_records(address, bytes) else { return false };
        let is_past = |record: Option<Record>| {
            record.is_none_or(|record| self.clock.is_plainly_before(record.event(), current.thread))
        };
        let record = Record::new(Event { thread: current.thread, time: self.clock.now }, current.site);
        is_past(records[0]) && is_past(records[1]) && shadow.set(current.class, 0, cell, record).is_ok()
    }

    #[inline(never)]
    fn access(
        &mut self,
        current: Current,
        region: usize,
        address: u64,
        bytes: u64,
        unchanged: impl Fn() -> bool,
    ) {
        let cells = match self.shadows[region].cells(address, bytes) {
            Ok(cells) => cells,
            Err(error) => return self.exhaust(region, error),
        };
        for cell in cells {
            if let Err(error) = self.touch(current, region, cell, &unchanged) {
                return self.exhaust(region, error);
            }
        }
    }

    #[cold]
    fn exhaust(&mut self, region: usize, error: io::Error) {
        self.shadows[region] = Shadow::new(0..0);
        self.exhausted = Some(error);
    }

    #[inline(always)]
    fn touch(
        &mut self,
        current: Current,
        region: usize,
        cell: usize,
        unchanged: impl Fn() -> bool,
    ) -> io::Result<()> {
        let record = Record::new(Event { thread: current.thread, time: self.clock.now }, current.site);
        let [write, _] = self.shadows[region].get(Class::Write, cell);
        if let Some(write) = write.filter(|write| !self.clock.happens_before(write.event(), current.thread)) {
            // Threads that store the same value do not race, nor with those that read it after their own store.
            if current.class == Class::Write && unchanged() {
                return self.shadows[region].set(Class::Write, 0, cell, record);
            }
            self.race(current, region, Class::Write, write);
        }
        if region == SHARED
            && current.reads
            && write.is_none()
            && self.shadows[region].get(Class::AtomicWrite, cell)[0].is_none()
        {
            self.uninitialised(current.thread, current.site, "shared");
        }
        self.compare(current, region, cell, Class::AtomicWrite);
        if matches!(current.class, Class::Write | Class::AtomicWrite) {
            self.compare(current, region, cell, Class::Read);
            self.compare(current, region, cell, Class::AtomicRead);
        }
        let slot = match current.class {
            Class::Write => Some(0),
            class => self.slot(current, self.shadows[region].get(class, cell)),
        };
        let Some(slot) = slot else { return Ok(()) };
        self.shadows[region].set(current.class, slot, cell, record)
    }

    /// Reports each of the cell's records of that class that nothing orders before the access.
    #[inline(always)]
    fn compare(&mut self, current: Current, region: usize, cell: usize, class: Class) {
        if !self.shadows[region].has(class) {
            return;
        }
        for earlier in self.shadows[region].get(class, cell) {
            let Some(earlier) = earlier else { return };
            let coexist =
                is_atomic(class) && is_atomic(current.class) && self.share_scope(current.site, earlier);
            if !coexist && !self.clock.happens_before(earlier.event(), current.thread) {
                self.race(current, region, class, earlier);
            }
        }
    }

    /// Whether each of two atomic ops has the other's thread in its scope.
    fn share_scope(&self, site: SiteId, earlier: Record) -> bool {
        let is_narrow = |site: SiteId| {
            let action = &self.reporter.grid.program.sites[site as usize].action;
            matches!(action, Action::Access(Access { atomic: Some((Scope::Block, _)), .. }))
        };
        !is_narrow(site) && !is_narrow(earlier.site())
            || self.clock.block_at(earlier.event().time) == self.clock.block.number
    }

    /// Which of a cell's two records of its class the access replaces, if any.
    #[inline(always)]
    fn slot(&mut self, current: Current, records: [Option<Record>; 2]) -> Option<usize> {
        let [Some(first), second] = records else { return Some(0) };
        if self.clock.is_plainly_before(first.event(), current.thread) {
            return Some(0);
        }
        // The further apart two threads are, the fewer ops can order both before a third.
        let Some(second) = second.map(Record::event) else { return Some(1) };
        let first = first.event();
        let distance = |other: Event| {
            (!self.clock.share_turn(first.time, other.time), first.thread / 32 != other.thread / 32)
        };
        let own = Event { thread: current.thread, time: self.clock.now };
        (distance(own) >= distance(second) || self.clock.is_plainly_before(second, current.thread))
            .then_some(1)
    }

    #[cold]
    fn race(&self, current: Current, region: usize, class: Class, earlier: Record) {
        self.reporter.report(Kind::Race, self.clock.block.number, [current.site, earlier.site()], || {
            let (space, event) = (if region == SHARED { "shared" } else { "global" }, earlier.event());
            let other = self.reporter.grid.name(self.clock.block_at(event.time), event.thread);
            let (own, theirs) = (noun(current.class), noun(class));
            let cause = match is_atomic(class) && is_atomic(current.class) {
                true => "and block scope does not reach from one to the other",
                false => "and nothing orders the two",
            };
            (
                format!("data race in {space} memory: {own} by {}", self.name(current.thread)),
                Some(format!("it conflicts with {theirs} by {other}, {cause}")),
            )
        });
    }

    fn name(&self, thread: usize) -> String {
        self.reporter.grid.name(self.clock.block.number, thread)
    }
}

impl Reporter<'_> {
    #[cold]
    fn uninitialised(&self, block: u64, thread: usize, site: SiteId, space: &str) {
        self.report(Kind::Uninitialised, block, [site; 2], || {
            (format!("read of uninitialised {space} memory, in {}", self.grid.name(block, thread)), None)
        });
    }

    /// `words` gives the message for the first site, and the note for the second.
    fn report(
        &self,
        kind: Kind,
        block: u64,
        pair: [SiteId; 2],
        words: impl FnOnce() -> (String, Option<String>),
    ) {
        self.findings.borrow_mut().add(kind, pair, block, || {
            let ([first, second], (message, note)) =
                (pair.map(|site| &self.grid.program.sites[site as usize]), words());
            let add = |error: Diagnostic, note| error.with_note(second.location(), note);
            note.into_iter().fold(first.error(message), add)
        });
    }
}

fn is_atomic(class: Class) -> bool {
    matches!(class, Class::AtomicWrite | Class::AtomicRead)
}

fn noun(class: Class) -> &'static str {
    match class {
        Class::Write => "a write",
        Class::Read => "a read",
        Class::AtomicWrite => "an atomic write",
        Class::AtomicRead => "an atomic read",
    }
}
