//! One core's share of a launch.
//!
//! A worker runs one block to its end before it starts the next, so that memory follows the blocks in flight. Only
//! when its threads keep yielding and none ends does it start more, since they may be waiting for a later block.

use std::cell::RefCell;
use std::io;
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::Grid;
use super::block::{Block, State};
use super::fiber::{Fiber, Slabs};
use crate::Failure;
use crate::check::Checker;
use crate::findings::Findings;

/// For each block in flight, the rounds in which no thread ends before the number of blocks is doubled.
const PATIENCE: usize = 8;

/// After a fault, the rounds in which no thread ends before the rest are taken to wait for the one that failed.
const PATIENCE_AFTER_FAULT: usize = 1024;

/// The most blocks of this size that can wait for each other: as many as an H100's 132 multiprocessors hold.
pub fn resident_blocks(threads: usize) -> usize {
    132 * (2048 / threads.next_multiple_of(32)).min(32)
}

pub struct Worker<'a> {
    core: Core<'a>,
    batch: u64,
    claimed: Range<u64>,
    resident: Vec<Block<'a>>,
    spare: Vec<Block<'a>>,
    any_finished: bool,
    stalled_rounds: usize,
    failure: Option<Failure>,
}

/// What a worker lends to the block that it runs.
pub struct Core<'a> {
    pub grid: &'a Grid<'a>,
    pub idle: Vec<Fiber<'a>>,
    pub slabs: Slabs,
    pub findings: Rc<RefCell<Findings>>,
    pub checker: Option<Rc<RefCell<Checker<'a>>>>,
    /// Whether a thread has ended in this round.
    pub progressed: bool,
}

impl<'a> Worker<'a> {
    pub fn new(grid: &'a Grid<'a>, batch: u64) -> Self {
        let findings = Rc::default();
        let checker = grid.program.checks.then(|| Rc::new(Checker::new(grid, Rc::clone(&findings)).into()));
        Self {
            core: Core {
                grid,
                idle: Vec::new(),
                slabs: Slabs::default(),
                findings,
                checker,
                progressed: false,
            },
            batch,
            claimed: 0..0,
            resident: Vec::new(),
            spare: Vec::new(),
            any_finished: false,
            stalled_rounds: 0,
            failure: None,
        }
    }

    /// Works until nothing is left to do, or the time is up.
    pub fn run(&mut self, until: Option<Instant>) {
        let grid = self.core.grid;
        while !grid.abandoned.load(Relaxed) && until.is_none_or(|until| Instant::now() < until) {
            match self.round() {
                Ok(true) => {}
                Ok(false) => return,
                Err(failure) => {
                    self.failure = Some(failure);
                    self.abandon();
                }
            }
        }
    }

    pub fn finish(mut self) -> Result<Findings, Failure> {
        self.run(None);
        self.failure.map_or_else(|| Ok(self.core.findings.take()), Err)
    }

    /// Gives each block in flight a time slice. Returns whether there was any.
    fn round(&mut self) -> Result<bool, Failure> {
        if self.resident.is_empty() && !self.admit()? {
            return Ok(false);
        }
        self.core.progressed = false;
        let mut running = false;
        for block in &mut self.resident {
            match block.run_slice(&mut self.core)? {
                State::Finished => self.any_finished = true,
                State::Running => running = true,
                State::AtOtherBlocks => {}
                State::Stuck => {
                    block.report_deadlock(&self.core);
                    self.abandon();
                    return Ok(false);
                }
            }
        }
        self.spare.extend(self.resident.extract_if(.., |block| block.is_finished()));
        if self.core.progressed {
            self.stalled_rounds = 0;
        } else if running {
            self.stall()?;
        }
        let is_held_up = !self.pass_cluster_barriers() && !running && !self.resident.is_empty();
        if is_held_up && !self.admit_up_to(2 * self.resident.len())? {
            self.pass_grid_sync();
        }
        Ok(true)
    }

    fn stall(&mut self) -> io::Result<()> {
        let grid = self.core.grid;
        self.stalled_rounds += 1;
        if self.stalled_rounds >= PATIENCE_AFTER_FAULT && grid.faulted.load(Relaxed) {
            self.abandon();
        } else if self.stalled_rounds >= PATIENCE * self.resident.len() {
            self.admit_up_to(resident_blocks(grid.block_threads()).min(2 * self.resident.len()))?;
            // What the threads wait for may be up to another worker.
            std::thread::yield_now();
        }
        Ok(())
    }

    /// Releases each cluster whose blocks all wait or have finished. Returns whether there was any.
    fn pass_cluster_barriers(&mut self) -> bool {
        let grid = self.core.grid;
        if self.resident.iter().all(|block| !block.cluster(grid).1) {
            return false;
        }
        let mut is_complete = FxHashMap::default();
        for (last, waits) in self.resident.iter().map(|block| block.cluster(grid)) {
            *is_complete.entry(last).or_insert(last < self.claimed.start) &= waits;
        }
        let passing = self.resident.iter_mut().filter(|block| is_complete[&block.cluster(grid).0]);
        passing.map(Block::pass_cluster_barrier).count() > 0
    }

    /// Every block that has not finished waits for others.
    fn pass_grid_sync(&mut self) {
        if self.core.grid.faulted.load(Relaxed) {
            self.abandon();
        } else if self.any_finished || self.resident.iter().any(|block| block.cluster(self.core.grid).1) {
            self.resident[0].report_deadlock(&self.core);
            self.abandon();
        } else {
            self.core.check(Checker::grid_sync);
            self.resident.iter_mut().for_each(Block::pass_grid_sync);
        }
    }

    /// Returns whether any block was added.
    fn admit_up_to(&mut self, blocks: usize) -> io::Result<bool> {
        let before = self.resident.len();
        while self.resident.len() < blocks && self.admit()? {}
        Ok(self.resident.len() > before)
    }

    fn admit(&mut self) -> io::Result<bool> {
        if self.claimed.is_empty() {
            self.claimed = self.core.grid.claim(self.batch);
        }
        let Some(number) = self.claimed.next() else { return Ok(false) };
        let mut block = self.spare.pop().map_or_else(|| Block::new(self.core.grid), Ok)?;
        block.begin(self.core.grid, number);
        self.resident.push(block);
        Ok(true)
    }

    fn abandon(&self) {
        self.core.grid.abandoned.store(true, Relaxed);
    }
}

impl<'a> Core<'a> {
    /// Tells the checker, if there is one.
    pub fn check(&self, event: impl FnOnce(&mut Checker<'a>)) {
        if let Some(checker) = &self.checker {
            event(&mut checker.borrow_mut());
        }
    }
}
