//! Which earlier accesses happen before the running thread's next one, by PTX's memory model.
//!
//! Threads run one at a time, so one clock stamps every access, and it ticks whenever threads synchronise. What a
//! thread knows is then a set of statements "these threads' accesses up to that time happen before me". Those from
//! barriers are kept directly. Those that travel through atomics form a graph, in which each release is a node that
//! points to what its thread had acquired: handing a lock on costs one node, however many have held it.

use kopt_dialects::ops::kernel::{Order, Scope};
use rustc_hash::FxHashMap;

use super::shadow::Record;

pub type Time = u32;

/// An access, as far as ordering goes.
#[derive(Clone, Copy)]
pub struct Event {
    pub thread: usize,
    pub time: Time,
}

/// The smallest group that holds two threads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    Thread,
    Warp,
    Block,
    Grid,
}

/// All that decides whether a thread comes after an access, unless that is [in its phase](Clock::is_in_this_phase).
#[derive(Clone, Copy, PartialEq)]
pub struct Knowledge(u64, Time, [Known; 2]);

/// A node of the graph, with all that it points to.
type Known = Option<u32>;

pub struct Clock {
    pub now: Time,
    last_grid_sync: Time,
    /// When each block's time slice began.
    slices: Vec<(Time, u64)>,
    /// When the running block's did.
    slice_start: Time,
    pub block: BlockClock,
    nodes: Vec<Node>,
    searches: u64,
    /// What a read of a cell acquires: by any block (`None`), and by the one that wrote it.
    released: FxHashMap<u64, FxHashMap<Option<u64>, Known>>,
}

#[derive(Default)]
pub struct BlockClock {
    pub number: u64,
    last_barrier: Time,
    /// What the threads knew at the last barrier.
    known: Known,
    /// It is only as long as the threads that have synchronised need.
    threads: Vec<ThreadClock>,
}

/// The pairs are for block scope, and for any wider one.
#[derive(Clone, Default)]
struct ThreadClock {
    known: Known,
    /// For each lane of the warp, the time of the last `sync_warp` that connects it with this thread.
    lanes: Option<Box<[Time; 32]>>,
    /// What a relaxed write releases: the thread's past at its last fence.
    fenced: [Known; 2],
    /// What relaxed reads have seen, which the next fence acquires.
    seen: [Known; 2],
}

struct Node {
    /// No access after this is covered by the node or by those that it points to.
    time: Time,
    parents: [Known; 2],
    release: Option<Release>,
    last_search: u64,
}

struct Release {
    time: Time,
    block: u64,
    thread: usize,
    last_barrier: Time,
    lanes: Option<Box<[Time; 32]>>,
}

impl Clock {
    pub fn new() -> Self {
        Self {
            now: 1,
            last_grid_sync: 0,
            slices: Vec::new(),
            slice_start: 0,
            block: BlockClock::default(),
            nodes: Vec::new(),
            searches: 0,
            released: FxHashMap::default(),
        }
    }

    /// The block that was running at that time.
    pub fn block_at(&self, time: Time) -> u64 {
        if time >= self.slice_start {
            return self.block.number;
        }
        self.slices[self.slices.partition_point(|(start, _)| *start <= time) - 1].1
    }

    #[inline]
    pub fn distance(&self, a: Event, b: Event) -> Distance {
        match () {
            () if a.time != b.time && self.block_at(a.time) != self.block_at(b.time) => Distance::Grid,
            () if a.thread / 32 != b.thread / 32 => Distance::Block,
            () if a.thread != b.thread => Distance::Warp,
            () => Distance::Thread,
        }
    }

    /// Whether the running block made the access since its last barrier.
    pub fn is_in_this_phase(&self, event: Event) -> bool {
        event.time > self.block.last_barrier && self.block_at(event.time) == self.block.number
    }

    pub fn knowledge(&self, thread: usize) -> Knowledge {
        Knowledge(self.block.number, self.block.last_barrier, self.roots(thread))
    }

    #[inline]
    pub fn happens_before(&mut self, event: Event, thread: usize) -> bool {
        self.is_before_in_block(event, thread) || self.is_acquired(event, thread)
    }

    /// The cheap part of [`Self::happens_before`].
    #[inline]
    pub fn is_plainly_before(&self, event: Event, thread: usize) -> bool {
        let is_own_past = event.thread == thread || event.time <= self.block.last_barrier;
        is_own_past && event.time >= self.slice_start || event.time <= self.last_grid_sync
    }

    /// Whether the two are ordered without an atomic op.
    #[inline]
    pub fn is_before_in_block(&self, event: Event, thread: usize) -> bool {
        let lanes = || self.block.threads.get(thread)?.lanes.as_deref();
        self.is_plainly_before(event, thread)
            || is_ordered_in_block(event, thread, self.block.last_barrier, lanes())
                && self.block_at(event.time) == self.block.number
    }

    /// Those of many accesses that do not happen before the thread's next one.
    pub fn unordered(&mut self, records: &[Record], thread: usize) -> Vec<Record> {
        let mut by_block = FxHashMap::<u64, Vec<Record>>::default();
        for record in records.iter().filter(|record| !self.is_before_in_block(record.event(), thread)) {
            by_block.entry(self.block_at(record.event().time)).or_default().push(*record);
        }
        let since = by_block.values().flatten().map(|record| record.event().time).min().unwrap_or(Time::MAX);
        self.search(thread, since, |release| {
            if let Some(records) = by_block.get_mut(&release.block) {
                records.retain(|record| !release.covers(record.event()));
            }
            false
        });
        by_block.into_values().flatten().collect()
    }

    fn is_acquired(&mut self, event: Event, thread: usize) -> bool {
        let block = self.block_at(event.time);
        self.search(thread, event.time, |release| release.block == block && release.covers(event))
    }

    /// Whether `is_wanted` holds of one of the releases, from `since` on, that the thread has acquired.
    fn search(&mut self, thread: usize, since: Time, mut is_wanted: impl FnMut(&Release) -> bool) -> bool {
        self.searches += 1;
        let mut pending = Vec::from_iter(self.roots(thread).into_iter().flatten());
        while let Some(node) = pending.pop() {
            let node = &mut self.nodes[node as usize];
            if node.time < since || std::mem::replace(&mut node.last_search, self.searches) == self.searches {
                continue;
            }
            if node.release.as_ref().is_some_and(&mut is_wanted) {
                return true;
            }
            pending.extend(node.parents.into_iter().flatten());
        }
        false
    }

    fn roots(&self, thread: usize) -> [Known; 2] {
        [self.block.known, self.block.threads.get(thread).and_then(|own| own.known)]
    }
}

impl Release {
    /// Whether an access by the same block happens before the release.
    fn covers(&self, event: Event) -> bool {
        event.time <= self.time
            && is_ordered_in_block(event, self.thread, self.last_barrier, self.lanes.as_deref())
    }
}

/// Synchronisation.
impl Clock {
    pub fn begin_slice(&mut self, block: BlockClock) {
        if self.slices.last().is_none_or(|(_, last)| *last != block.number) {
            self.tick();
            self.slice_start = self.now;
            self.slices.push((self.now, block.number));
        }
        self.block = block;
    }

    pub fn grid_sync(&mut self) {
        self.last_grid_sync = self.tick();
    }

    pub fn barrier(&mut self) {
        for thread in 0..self.block.threads.len() {
            let known = self.block.threads[thread].known.take();
            self.block.known = self.join(self.block.known, known);
        }
        self.block.last_barrier = self.tick();
    }

    /// `mask` may name lanes that have ended, whose accesses are ordered too.
    pub fn sync_warp(&mut self, members: impl Iterator<Item = usize> + Clone, mask: u32) {
        let time = self.tick();
        let mut lanes = Box::new(std::array::from_fn(|lane| if mask >> lane & 1 == 1 { time } else { 0 }));
        let mut known = None;
        for thread in members.clone() {
            let theirs = self.thread(thread);
            let pairs = lanes.iter_mut().zip(theirs.lanes.as_deref().unwrap_or(&[0; 32]));
            pairs.for_each(|(time, theirs)| *time = Time::max(*time, *theirs));
            let theirs = theirs.known;
            known = self.join(known, theirs);
        }
        for thread in members {
            let own = self.thread(thread);
            own.known = known;
            own.lanes.get_or_insert_default().clone_from(&lanes);
        }
    }

    pub fn fence(&mut self, thread: usize, scope: Scope) {
        for level in levels(scope) {
            let seen = self.thread(thread).seen[level].take();
            self.acquire(thread, seen);
        }
        let past = self.release(thread);
        levels(scope).for_each(|level| self.thread(thread).fenced[level] = past);
    }

    pub fn atomic_read(&mut self, thread: usize, cell: u64, scope: Scope, order: Order) {
        for level in levels(scope) {
            let readers = self.readers(level);
            let Some(&seen) = self.released.get(&cell).and_then(|cell| cell.get(&readers)) else { continue };
            if matches!(order, Order::Acquire | Order::AcqRel) {
                self.acquire(thread, seen);
            } else {
                let before = self.thread(thread).seen[level];
                self.thread(thread).seen[level] = self.join(before, seen);
            }
        }
    }

    /// An update also passes on what the cell held; a store does not.
    pub fn atomic_write(&mut self, thread: usize, cell: u64, scope: Scope, order: Order, is_update: bool) {
        if !is_update {
            self.released.remove(&cell);
        }
        let own = matches!(order, Order::Release | Order::AcqRel).then(|| self.release(thread)).flatten();
        for level in levels(scope) {
            let Some(past) = own.or_else(|| self.block.threads.get(thread)?.fenced[level]) else { continue };
            let readers = self.readers(level);
            let before = self.released.get(&cell).and_then(|cell| *cell.get(&readers)?);
            let joined = self.join(before, Some(past));
            self.released.entry(cell).or_default().insert(readers, joined);
        }
    }

    fn readers(&self, level: usize) -> Option<u64> {
        (level == 0).then_some(self.block.number)
    }

    fn acquire(&mut self, thread: usize, more: Known) {
        let known = self.thread(thread).known;
        self.thread(thread).known = self.join(known, more);
    }

    /// All that happens before this point in the thread.
    fn release(&mut self, thread: usize) -> Known {
        let ThreadClock { known, lanes, .. } = self.thread(thread).clone();
        let time = self.tick();
        let release =
            Release { time, block: self.block.number, thread, last_barrier: self.block.last_barrier, lanes };
        self.add(Node { time, parents: [self.block.known, known], release: Some(release), last_search: 0 })
    }

    fn join(&mut self, older: Known, newer: Known) -> Known {
        let (Some(a), Some(b)) = (older, newer) else { return older.or(newer) };
        let (a, b) = (&self.nodes[a as usize], &self.nodes[b as usize]);
        if older == newer || a.parents.contains(&newer) {
            return older;
        }
        if b.parents.contains(&older) {
            return newer;
        }
        self.add(Node { time: a.time.max(b.time), parents: [older, newer], release: None, last_search: 0 })
    }

    fn add(&mut self, node: Node) -> Known {
        self.nodes.push(node);
        Some(self.nodes.len() as u32 - 1)
    }

    fn thread(&mut self, thread: usize) -> &mut ThreadClock {
        if self.block.threads.len() <= thread {
            self.block.threads.resize_with(thread + 1, Default::default);
        }
        &mut self.block.threads[thread]
    }

    /// Returns the time that has just ended.
    fn tick(&mut self) -> Time {
        let ended = self.now;
        self.now = ended.saturating_add(1);
        ended
    }
}

impl BlockClock {
    pub fn new(number: u64) -> Self {
        Self { number, ..Self::default() }
    }
}

/// Whether an earlier event of the same block happens before a point in `thread`.
fn is_ordered_in_block(event: Event, thread: usize, last_barrier: Time, lanes: Option<&[Time; 32]>) -> bool {
    let through_warp =
        |lanes: &[Time; 32]| event.thread / 32 == thread / 32 && event.time <= lanes[event.thread % 32];
    event.thread == thread || event.time <= last_barrier || lanes.is_some_and(through_warp)
}

/// The entries of a pair that a scope includes.
fn levels(scope: Scope) -> std::ops::Range<usize> {
    0..if scope == Scope::Block { 1 } else { 2 }
}
