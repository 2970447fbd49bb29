//! What `--check` adds while a kernel runs: races, uninitialised reads, divergent barriers and stray shuffles.
//!
//! A race is two accesses to one byte, of which one writes, that nothing [orders](order). Each cell keeps its last
//! write, and [enough](crowd) of the other accesses to stand for them all.

mod crowd;
mod flights;
mod order;
mod shadow;

use std::cell::RefCell;
use std::io;
use std::ops::Range;
use std::rc::Rc;

use kopt_dialects::Diagnostic;
use kopt_dialects::ops::kernel::{Order, Scope};
use rustc_hash::FxHashMap;

pub use self::flights::Awaited;
use self::flights::PendingCopies;
use self::order::{BlockClock, Clock, Distance, Event};
pub use self::shadow::MAX_SITES;
use self::shadow::{Class, Record, Shadow};
use crate::findings::{Findings, Kind};
use crate::run::Grid;
use crate::site::{Access, SiteId};

pub struct Checker<'a> {
    reporter: Reporter<'a>,
    clock: Clock,
    /// The running block's shared memory, and then each global allocation that the kernel may write.
    shadows: Vec<Shadow>,
    /// The other blocks in flight.
    resting: FxHashMap<u64, (BlockClock, Shadow)>,
    spare: Option<Shadow>,
    flights: PendingCopies,
    /// See [`crowd::reach`].
    reach: Distance,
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
    region: usize,
}

impl Current {
    #[inline(always)]
    fn record(self, clock: &Clock) -> Record {
        Record::new(Event { thread: self.thread, time: clock.now }, self.site)
    }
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
            flights: PendingCopies::default(),
            reach: crowd::reach(&grid.program.sites),
            exhausted: None,
        }
    }

    pub fn enter_block(&mut self, number: u64, shared: Range<u64>) {
        let (clock, shadow) = self.resting.remove(&number).unwrap_or_else(|| {
            let mut shadow = self.spare.take().unwrap_or_else(|| Shadow::new(shared.clone()));
            shadow.reuse(shared);
            (BlockClock::new(number), shadow)
        });
        self.clock.begin_slice(clock);
        self.shadows[SHARED] = shadow;
    }

    pub fn leave_block(&mut self, finished: bool) {
        let clock = std::mem::take(&mut self.clock.block);
        let shadow = std::mem::replace(&mut self.shadows[SHARED], Shadow::new(0..0));
        if finished && !self.flights.is_empty() {
            self.flights.forget(&shadow.addresses);
        }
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

    /// The thread's past happens before whatever follows a later [`Self::acquire`] of the cell.
    pub fn release(&mut self, thread: usize, cell: u64) {
        self.clock.atomic_write(thread, cell, Scope::Device, Order::Release, true);
    }

    pub fn acquire(&mut self, thread: usize, cell: u64) {
        self.clock.atomic_read(thread, cell, Scope::Device, Order::Acquire);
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
        access: Access,
        unchanged: impl Fn() -> bool,
    ) {
        let class = if access.writes { Class::Write } else { Class::Read };
        let Some(region) = self.region(address) else { return };
        // Made for each call, so that only the slow one has to put it on the stack.
        let current = || Current { thread, site, class, reads: access.reads, region };
        if region == SHARED || !self.touch_alone(current(), address, access.bytes) {
            self.access(current(), address, access.bytes, unchanged);
        }
    }

    /// An atomic op that has just happened.
    pub fn atomic(
        &mut self,
        thread: usize,
        site: SiteId,
        address: u64,
        access: Access,
        scope: Scope,
        order: Order,
    ) {
        if access.reads {
            self.clock.atomic_read(thread, address, scope, order);
        }
        let class = if access.writes { Class::AtomicWrite } else { Class::AtomicRead };
        if let Some(region) = self.region(address) {
            let current = Current { thread, site, class, reads: access.reads, region };
            self.access(current, address, access.bytes, || false);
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
    fn touch_alone(&mut self, current: Current, address: u64, bytes: u64) -> bool {
        let shadow = &mut self.shadows[current.region];
        let Some((cell, records)) = shadow.sole_records(address, bytes) else { return false };
        let is_past = |record: Option<Record>| {
            record.is_none_or(|record| self.clock.is_plainly_before(record.event(), current.thread))
        };
        let record = current.record(&self.clock);
        is_past(records[0]) && is_past(records[1]) && shadow.set(current.class, 0, cell, record).is_ok()
    }

    #[inline(never)]
    fn access(&mut self, current: Current, address: u64, bytes: u64, unchanged: impl Fn() -> bool) {
        if current.region == SHARED && !self.flights.is_empty() && self.meets_copy(current, address, bytes) {
            return;
        }
        let touched = self.shadows[current.region]
            .cells(address, bytes)
            .and_then(|mut cells| cells.try_for_each(|cell| self.touch(current, cell, &unchanged)));
        if let Err(error) = touched {
            self.exhaust(current.region, error);
        }
    }

    #[cold]
    fn exhaust(&mut self, region: usize, error: io::Error) {
        self.shadows[region] = Shadow::new(0..0);
        self.exhausted = Some(error);
    }

    #[inline(always)]
    fn touch(&mut self, current: Current, cell: usize, unchanged: impl Fn() -> bool) -> io::Result<()> {
        let shadow = &self.shadows[current.region];
        let ([write, _], [repeated, _]) =
            (shadow.get(Class::Write, cell), shadow.get(Class::SameWrite, cell));
        if let Some(write) = write {
            let is_ordered = self.clock.happens_before(write.event(), current.thread);
            // Threads that store the same value do not race, nor with those that read it after their own store.
            if current.class == Class::Write && (!is_ordered || repeated.is_some()) && unchanged() {
                return self.repeat_write(current, cell, write);
            }
            if !is_ordered {
                self.race(current, Class::Write, write);
            }
        } else if current.region == SHARED
            && current.reads
            && shadow.get(Class::AtomicWrite, cell)[0].is_none()
        {
            self.uninitialised(current.thread, current.site, "shared");
        }
        self.compare(current, Class::AtomicWrite, cell);
        if matches!(current.class, Class::Write | Class::AtomicWrite) {
            self.compare(current, Class::Read, cell);
            self.compare(current, Class::AtomicRead, cell);
            self.compare(current, Class::SameWrite, cell);
        }
        if current.class != Class::Write {
            return self.remember(current, current.class, cell);
        }
        let shadow = &mut self.shadows[current.region];
        shadow.forget(Class::SameWrite, cell);
        shadow.set(Class::Write, 0, cell, current.record(&self.clock))
    }

    /// A store of the value that `last` has stored. One of another value must come after both.
    fn repeat_write(&mut self, current: Current, cell: usize, last: Record) -> io::Result<()> {
        let shadow = &mut self.shadows[current.region];
        if shadow.get(Class::SameWrite, cell)[0].is_none() {
            shadow.set(Class::SameWrite, 0, cell, last)?;
        }
        shadow.set(Class::Write, 0, cell, current.record(&self.clock))?;
        self.remember(current, Class::SameWrite, cell)
    }

    #[cold]
    fn race(&self, current: Current, class: Class, earlier: Record) {
        self.reporter.report(Kind::Race, self.clock.block.number, [current.site, earlier.site()], || {
            let (space, event) =
                (if current.region == SHARED { "shared" } else { "global" }, earlier.event());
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
        Class::Write | Class::SameWrite => "a write",
        Class::Read => "a read",
        Class::AtomicWrite => "an atomic write",
        Class::AtomicRead => "an atomic read",
    }
}
