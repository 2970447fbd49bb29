//! Running a grid.
//!
//! Each core is a [`Worker`] that claims blocks in order. A [`Block`](block::Block) schedules its threads, which
//! run on [fibers](fiber) and call the [runtime](thread) whenever they need one another.

mod block;
mod fiber;
mod heap;
mod print;
pub mod thread;
mod transfers;
mod warp;
mod worker;

use std::num::NonZero;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use kopt_program::fault::thread_name;

use self::heap::Heap;
use self::worker::Worker;
pub use self::worker::resident_blocks;
use crate::findings::Findings;
use crate::program::{Kernel, Program};
use crate::site::Site;
use crate::{Failure, Launch};

/// Starting a thread takes about this long, so a launch that is done by then never does.
const HEAD_START: Duration = Duration::from_micros(100);

/// One launch, as all of its workers see it.
pub struct Grid<'a> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub launch: &'a Launch<'a>,
    /// The global memory that the kernel can reach.
    pub regions: Vec<Region>,
    pub serve: Option<&'a Serve<'a>>,
    heap: Heap,
    blocks: u64,
    next_block: AtomicU64,
    /// Whether a thread has ended with an error.
    faulted: AtomicBool,
    /// Whether a worker has given the launch up.
    abandoned: AtomicBool,
}

/// Serves a request of host code, given its site, the address of its values, and where the local arrays lie.
pub type Serve<'a> = dyn Fn(&Site, u64, Range<u64>) -> Result<(), Failure> + Sync + 'a;

/// An allocation in global memory.
#[derive(Clone)]
pub struct Region {
    pub addresses: Range<u64>,
    pub written: bool,
}

impl<'a> Grid<'a> {
    pub fn new(
        program: &'a Program,
        kernel: &'a Kernel,
        launch: &'a Launch<'a>,
        regions: Vec<Region>,
    ) -> Self {
        let blocks = launch.grid.iter().product();
        Self {
            program,
            kernel,
            launch,
            regions,
            serve: None,
            heap: Heap::default(),
            blocks,
            next_block: 0.into(),
            faulted: false.into(),
            abandoned: false.into(),
        }
    }

    pub fn run(&self) -> Result<(), Failure> {
        static CORES: LazyLock<u64> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get) as u64);
        // One worker makes the checker deterministic, and has every block at hand for a `grid_sync` or a cluster.
        let workers =
            if self.program.checks || self.kernel.signature.cooperative || self.launch.cluster != [1; 3] {
                1
            } else {
                self.blocks.min(*CORES)
            };
        // Neighbouring blocks use neighbouring memory, and a claim costs as much as a small block.
        let batch = (self.blocks / workers / 16).clamp(1, 64);

        let mut first = Worker::new(self, batch);
        first.run((workers > 1).then(|| Instant::now() + HEAD_START));
        let mut outcomes = std::thread::scope(|scope| {
            let unclaimed = self.blocks.saturating_sub(self.next_block.load(Relaxed));
            let help = || Worker::new(self, batch).finish();
            // If the system has no more threads to give, the others do the work.
            let spawn =
                |_| std::thread::Builder::new().name("kopt-simulator".into()).spawn_scoped(scope, help).ok();
            let helpers = Vec::from_iter((0..unclaimed.min(workers - 1)).filter_map(spawn));
            let own = first.finish();
            let theirs = helpers.into_iter().map(|helper| helper.join().expect("a worker does not panic"));
            theirs.chain([own]).collect::<Result<Vec<_>, _>>()
        })?;
        let findings = match self.program.checks {
            true => outcomes.remove(0).distinct(&self.program.sites),
            false => Vec::from_iter(Findings::first(outcomes)),
        };
        if findings.is_empty() { Ok(()) } else { Err(Failure::Faults(findings)) }
    }

    /// The next `count` blocks that no worker has; fewer at the end of the grid.
    fn claim(&self, count: u64) -> Range<u64> {
        let first = self.next_block.fetch_add(count, Relaxed).min(self.blocks);
        first..(first + count).min(self.blocks)
    }

    fn poll_cancel(&self) -> Result<(), Failure> {
        if (self.launch.cancelled)() { Err(Failure::Cancelled) } else { Ok(()) }
    }

    pub fn block_threads(&self) -> usize {
        self.launch.block.iter().product::<u64>() as usize
    }

    pub fn block_id(&self, block: u64) -> [u64; 3] {
        coordinates(block, self.launch.grid)
    }

    /// The number of the last block in the cluster of the block with this id.
    fn last_of_cluster(&self, id: [u64; 3]) -> u64 {
        let Launch { grid, cluster, .. } = self.launch;
        (0..3)
            .rev()
            .fold(0, |outer, axis| outer * grid[axis] + (id[axis] + 1).next_multiple_of(cluster[axis]) - 1)
    }

    /// A thread, for messages.
    pub fn name(&self, block: u64, thread: usize) -> String {
        let narrow = |id: [u64; 3]| id.map(|along| along as u32);
        thread_name(narrow(self.block_id(block)), narrow(coordinates(thread as u64, self.launch.block)))
    }
}

/// x runs fastest.
fn coordinates(number: u64, [x, y, _]: [u64; 3]) -> [u64; 3] {
    [number % x, number / x % y, number / x / y]
}
