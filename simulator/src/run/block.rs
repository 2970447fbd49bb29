//! The threads of one block, and whose turn it is.
//!
//! Threads start in order, and each runs until it waits, yields or ends. One fiber runs a whole row of threads as a
//! plain loop, so a thread costs a fiber of its own only from the moment that it stops halfway.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use indexmap::IndexMap;

use super::Grid;
use super::fiber::Fiber;
use super::thread::Stop;
use super::transfers::{Barrier, TIMED_OUT};
use super::warp::{self, Call, Warp};
use super::worker::Core;
use crate::Failure;
use crate::buffer::Buffer;
use crate::findings::Kind;
use crate::site::{Action, SiteId, Wait, WarpOp};

pub struct Block<'a> {
    number: u64,
    id: [u64; 3],
    shared: Buffer,
    /// The threads that have not started, and the id of the first.
    unstarted: Range<usize>,
    next_id: [u64; 3],
    /// How many threads have not ended.
    live: usize,
    warps: Vec<Warp>,
    /// For each thread that has stopped halfway, its fiber.
    parked: Vec<Option<Fiber<'a>>>,
    /// The threads that can go on, with the answers to their calls.
    ready: VecDeque<(usize, u64)>,
    yielded: Vec<usize>,
    at_barrier: Vec<Waiter>,
    at_grid_sync: Vec<Waiter>,
    at_cluster: Vec<Waiter>,
    /// Each with its mbarrier, and the parity of the phase.
    at_phase: Vec<(Waiter, u64, u64)>,
    /// Who waited for what when waits last timed out, and how many times in a row that was so.
    timeouts: (Vec<(usize, SiteId, u64, u64)>, u32),
}

/// Where a block stands after its time slice.
pub enum State {
    Finished,
    Running,
    /// At a `grid_sync`, or at the barrier of its cluster.
    AtOtherBlocks,
    /// Every thread waits for another.
    Stuck,
}

struct Waiter {
    thread: usize,
    site: SiteId,
    predicate: bool,
}

impl<'a> Block<'a> {
    pub fn new(grid: &Grid) -> io::Result<Self> {
        let threads = grid.block_threads();
        Ok(Self {
            number: 0,
            id: [0; 3],
            shared: Buffer::zeros((grid.kernel.dynamic_shared_offset + grid.launch.shared_bytes) as usize)?,
            unstarted: 0..0,
            next_id: [0; 3],
            live: 0,
            warps: vec![Warp::default(); threads.div_ceil(32)],
            parked: (0..threads).map(|_| None).collect(),
            ready: VecDeque::new(),
            yielded: Vec::new(),
            at_barrier: Vec::new(),
            at_grid_sync: Vec::new(),
            at_cluster: Vec::new(),
            at_phase: Vec::new(),
            timeouts: Default::default(),
        })
    }

    /// Makes a new or a finished block the block of that number.
    pub fn begin(&mut self, grid: &Grid, number: u64) {
        (self.number, self.id, self.live) = (number, grid.block_id(number), self.parked.len());
        (self.unstarted, self.next_id) = (0..self.live, [0; 3]);
        self.timeouts.1 = 0;
        warp::split(0..self.live).for_each(|(warp, lanes)| self.warps[warp].live = lanes);
        // As a float this is a NaN, which shows in the results of a kernel that expects zeros.
        self.shared.fill(0xFF);
    }

    pub fn is_finished(&self) -> bool {
        self.live == 0
    }

    /// Runs threads until each has ended, waits, or has yielded once.
    pub fn run_slice(&mut self, core: &mut Core<'a>) -> Result<State, Failure> {
        core.check(|checker| checker.enter_block(self.number, self.shared.addresses()));
        self.warps.iter_mut().for_each(|warp| warp.has_lingered = warp.converged().is_some());
        self.ready.extend(self.yielded.drain(..).map(|thread| (thread, 0)));
        loop {
            if let Some((thread, answer)) = self.ready.pop_front() {
                let fiber = self.parked[thread].take().expect("a ready thread has a fiber");
                self.resume(core, fiber, thread, answer)?;
            } else if !self.unstarted.is_empty() {
                self.start_row(core)?;
            } else if !self.end_phases() && !self.converge() && !self.time_out() {
                break;
            }
        }
        core.check(|checker| checker.leave_block(self.is_finished()));
        core.checker
            .as_ref()
            .and_then(|checker| checker.borrow_mut().exhausted.take())
            .map_or(Ok(()), Err)?;
        core.grid.poll_cancel()?;
        Ok(match self.live {
            0 => State::Finished,
            _ if !self.yielded.is_empty() => State::Running,
            live if [&self.at_grid_sync, &self.at_cluster].map(Vec::len).contains(&live) => {
                State::AtOtherBlocks
            }
            _ => State::Stuck,
        })
    }

    pub fn pass_grid_sync(&mut self) {
        self.ready.extend(self.at_grid_sync.drain(..).map(|waiter| (waiter.thread, 0)));
    }

    /// Its cluster, by the last block's number, and whether it waits for that.
    pub fn cluster(&self, grid: &Grid) -> (u64, bool) {
        (grid.last_of_cluster(self.id), self.at_cluster.len() == self.live)
    }

    pub fn pass_cluster_barrier(&mut self) {
        self.ready.extend(self.at_cluster.drain(..).map(|waiter| (waiter.thread, 0)));
    }

    /// Wakes the threads whose phase of an mbarrier has ended. Returns whether there were any.
    fn end_phases(&mut self) -> bool {
        // SAFETY: each thread has checked that its barrier is in this block's shared memory.
        let ended = self
            .at_phase
            .extract_if(.., |(_, address, parity)| unsafe { Barrier::at(*address) }.phase != *parity);
        self.ready.extend(ended.map(|(waiter, ..)| (waiter.thread, 0)));
        !self.ready.is_empty()
    }

    /// A `try_wait` may give up, so when nothing else can run, each does. Returns whether any has.
    fn time_out(&mut self) -> bool {
        /// Threads that come back to the same waits so often are in a deadlock.
        const MAX_TIMEOUTS: u32 = 256;
        if self.at_phase.is_empty() || !self.yielded.is_empty() {
            return false;
        }
        let state =
            |(waiter, address, parity): &(Waiter, u64, u64)| (waiter.thread, waiter.site, *address, *parity);
        let waits = Vec::from_iter(self.at_phase.iter().map(state));
        let count = if waits == self.timeouts.0 { self.timeouts.1 + 1 } else { 1 };
        self.timeouts = (waits, count);
        if count <= MAX_TIMEOUTS {
            self.ready.extend(self.at_phase.drain(..).map(|(waiter, ..)| (waiter.thread, TIMED_OUT)));
        }
        count <= MAX_TIMEOUTS
    }

    fn start_row(&mut self, core: &mut Core<'a>) -> Result<(), Failure> {
        let fiber = core.idle.pop().map_or_else(|| Fiber::new(core), Ok)?;
        let (first, [width, height, _]) = (self.unstarted.start, core.grid.launch.block);
        fiber.thread().begin_row(self.id, self.next_id, first, self.shared.addresses());
        let last = self.resume(core, fiber, first, 0)?;
        self.unstarted.start = last + 1;
        let [x, y, z] = self.next_id;
        self.next_id = match x + (last + 1 - first) as u64 {
            x if x < width => [x, y, z],
            _ if y + 1 < height => [0, y + 1, z],
            _ => [0, 0, z + 1],
        };
        Ok(())
    }

    /// Runs a fiber from thread `first` on until it stops, and returns the thread that it stopped in.
    fn resume(
        &mut self,
        core: &mut Core<'a>,
        mut fiber: Fiber<'a>,
        first: usize,
        answer: u64,
    ) -> Result<usize, Failure> {
        let stop = fiber.resume(answer);
        let thread = fiber.thread().number();
        match stop {
            Stop::Returned => {
                core.idle.push(fiber);
                self.end(core, first..thread + 1);
            }
            Stop::Failed => {
                core.grid.faulted.store(true, Relaxed);
                core.idle.push(fiber.reset());
                self.end(core, first..thread + 1);
            }
            Stop::Yielded => {
                self.park(core, fiber, first..thread);
                self.yielded.push(thread);
                core.grid.poll_cancel()?;
            }
            Stop::Waits { site, wait, words } => {
                self.park(core, fiber, first..thread);
                self.wait(core, thread, site, wait, words);
            }
            Stop::Asks { site, address } => {
                let serve = core.grid.serve.expect("only host code makes requests");
                serve(&core.grid.program.sites[site as usize], address, fiber.thread().locals.clone())?;
                self.park(core, fiber, first..thread);
                self.ready.push_back((thread, 0));
            }
        }
        Ok(thread)
    }

    /// Keeps the fiber for the thread after those that it has `ended`.
    fn park(&mut self, core: &mut Core<'a>, fiber: Fiber<'a>, ended: Range<usize>) {
        fiber.thread().end_row();
        self.parked[ended.end] = Some(fiber);
        if !ended.is_empty() {
            self.end(core, ended);
        }
    }

    fn wait(&mut self, core: &Core, thread: usize, site: SiteId, wait: Wait, words: [u64; 3]) {
        let waiter = Waiter { thread, site, predicate: words[0] != 0 };
        match wait {
            Wait::Barrier => {
                self.at_barrier.push(waiter);
                self.try_barrier(core);
            }
            Wait::GridSync => self.at_grid_sync.push(waiter),
            Wait::Cluster => self.at_cluster.push(waiter),
            Wait::Phase => self.at_phase.push((waiter, words[0], words[1])),
            Wait::Warp(op) => {
                let call = Call { site, op, mask: words[0] as u32, value: words[1], offset: words[2] as u32 };
                self.warps[thread / 32].arrive(thread % 32, call);
                self.try_warp_op(core, thread / 32, thread % 32);
            }
        }
    }

    /// Threads that have ended hold nothing up, so whatever waited for them alone goes on.
    fn end(&mut self, core: &mut Core, threads: Range<usize>) {
        core.progressed = true;
        self.live -= threads.len();
        for (warp, lanes) in warp::split(threads) {
            self.warps[warp].live &= !lanes;
            warp::lanes(self.warps[warp].waiting).for_each(|lane| self.try_warp_op(core, warp, lane));
        }
        self.try_barrier(core);
    }

    fn try_barrier(&mut self, core: &Core) {
        if self.at_barrier.len() < self.live.max(1) {
            return;
        }
        core.check(|checker| {
            checker.barrier(self.at_barrier.iter().map(|waiter| (waiter.thread, waiter.site)))
        });
        let count = self.at_barrier.iter().filter(|waiter| waiter.predicate).count() as u64;
        let answer = (self.live as u64) << 32 | count;
        self.ready.extend(self.at_barrier.drain(..).map(|waiter| (waiter.thread, answer)));
    }

    fn try_warp_op(&mut self, core: &Core, number: usize, lane: usize) {
        let warp = &mut self.warps[number];
        let Some(members) = warp.gathered(lane) else { return };
        core.check(|checker| {
            for lane in warp::lanes(members) {
                let call = warp.calls[lane];
                checker.shuffle(number * 32 + lane, call.site, call.source(lane), call.mask);
            }
            if warp.calls[lane].op == WarpOp::Sync {
                checker.sync_warp(number, members, warp.calls[lane].mask);
            }
        });
        warp.release(members, |lane, answer| self.ready.push_back((number * 32 + lane, answer)));
    }

    /// Answers the lanes at an `active_mask`, now that no more can join them. Returns whether there were any.
    fn converge(&mut self) -> bool {
        for (number, warp) in self.warps.iter_mut().enumerate() {
            let Some(together) = warp.converged() else { continue };
            // A lane may have yielded just before the op, or may spin until these have gone on.
            if !warp.has_lingered && self.yielded.iter().any(|thread| thread / 32 == number) {
                continue;
            }
            warp.has_lingered = false;
            warp.release(together, |lane, answer| self.ready.push_back((number * 32 + lane, answer)));
        }
        !self.ready.is_empty()
    }

    /// Says where each group of threads waits.
    pub fn report_deadlock(&self, core: &Core) {
        let sites = &core.grid.program.sites;
        let at_barriers = self
            .at_barrier
            .iter()
            .chain(&self.at_grid_sync)
            .chain(&self.at_cluster)
            .chain(self.at_phase.iter().map(|it| &it.0))
            .map(|waiter| (waiter.thread, waiter.site, None));
        let in_warps = self.warps.iter().enumerate().flat_map(|(number, warp)| {
            warp::lanes(warp.waiting)
                .map(move |lane| (number * 32 + lane, warp.calls[lane].site, Some(warp.calls[lane].mask)))
        });
        let mut waiters = Vec::from_iter(at_barriers.chain(in_warps));
        waiters.sort_unstable();
        let mut groups = IndexMap::<_, Vec<_>>::new();
        waiters.iter().for_each(|&(thread, site, mask)| groups.entry((site, mask)).or_default().push(thread));

        let (first, [x, y, z]) = (waiters[0].1, self.id);
        let cause = match self.at_grid_sync.len() == self.live {
            true => "other blocks have ended without reaching this grid_sync",
            false => "every thread waits for one that will never come",
        };
        let mut error = sites[first as usize].error(format!("deadlock in block ({x}, {y}, {z}): {cause}"));
        for ((site, mask), threads) in groups {
            let site = &sites[site as usize];
            let awaited = match (mask, &site.action) {
                (Some(mask), _) => format!("the lanes in mask {mask:#010x}"),
                (_, Action::Wait(Wait::GridSync)) => "the whole grid".into(),
                (_, Action::Wait(Wait::Cluster)) => "the whole cluster".into(),
                (_, Action::Transfer(_)) => "a phase of an mbarrier, which lacks arrivals or bytes".into(),
                _ => "the whole block".into(),
            };
            let (noun, verb) = if threads.len() == 1 { ("thread", "waits") } else { ("threads", "wait") };
            error = error
                .with_note(site.location(), format!("{noun} {} {verb} here for {awaited}", runs(&threads)));
        }
        core.findings.borrow_mut().add(Kind::Deadlock, [first; 2], self.number, || error);
    }
}

/// Ascending numbers as `0-15, 17, 32-63`, with a long list cut short.
fn runs(numbers: &[usize]) -> String {
    const MOST: usize = 8;
    let mut runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let shown = Vec::from_iter(runs.by_ref().take(MOST)).join(", ");
    if runs.next().is_some() { format!("{shown}, … ({} in all)", numbers.len()) } else { shown }
}
