//! Copies between a GPU and the host's ordinary memory, through pinned chunks.
//!
//! The bus is several times as fast as one core's `memcpy`, which is what the driver's own staging runs at. So a large
//! copy is cut into chunks, and several threads each fill one chunk while their other one is on the bus.

use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;

use cudarc::driver::result as cuda;

use super::context::Context;
use super::memory::{PINNED_FLAGS, known_range};
use super::stream::Stream;
use crate::backend::RawStream;
use crate::walk::{End, Walk};
use crate::{Result, lock};

/// With these, 512 MiB come from an H100 in 12 to 25 ms, depending on the host. Eight threads took 1 to 4 ms longer. Other sizes
/// of chunk, and stores that bypass the cache, gain little on a fast host and lose on a slow one.
const CHUNK: usize = 2 << 20;
const MAX_THREADS: usize = 12;
/// Below this, starting threads costs more than it saves.
const MIN_STAGED_BYTES: usize = 8 << 20;

/// The lanes that no copy is using. They are kept, since pinning memory is slower than copying it.
#[derive(Default)]
pub(super) struct Lanes(Mutex<Vec<Lane>>);

/// One thread's means: two chunks, each with a stream for its copies.
struct Lane([(u64, Stream); 2]);

impl Lanes {
    /// # Safety
    /// As for [`Backend::transfer`](crate::backend::Backend::transfer).
    pub unsafe fn transfer(
        &self,
        context: &Arc<Context>,
        walk: &Walk,
        gpu: End,
        stream: RawStream,
    ) -> Result<()> {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
        let (bytes, host) = (walk.bytes(), walk.starts[1 - gpu as usize]);
        if walk.is_one_run() {
            // The driver refuses a range that starts in pinned memory and leaves it.
            let pinned = known_range(context, host)?;
            if if pinned.is_empty() { bytes < MIN_STAGED_BYTES } else { host + bytes as u64 <= pinned.end } {
                // SAFETY: the caller vouches for both ends.
                unsafe { context.copy(walk.starts[0], walk.starts[1], bytes, stream) }?;
                return context.wait(stream);
            }
        }
        context.wait(stream)?;
        let next = AtomicUsize::new(0);
        let chunks = || {
            Some(next.fetch_add(CHUNK, Relaxed)).filter(|at| *at < bytes).map(|at| at..bytes.min(at + CHUNK))
        };
        // SAFETY: as above.
        let work = || self.with_lane(context, |lane| unsafe { lane.transfer(context, walk, gpu, chunks) });
        thread::scope(|scope| {
            let threads = (bytes / CHUNK).min(*CORES).min(MAX_THREADS);
            let helpers =
                Vec::from_iter((1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)));
            work()?;
            helpers.into_iter().try_for_each(|helper| helper.join().expect("a copy does not panic"))
        })
    }

    fn with_lane(&self, context: &Arc<Context>, work: impl FnOnce(&Lane) -> Result<()>) -> Result<()> {
        let idle = lock(&self.0).pop();
        let lane = idle.map_or_else(|| Lane::new(context), Ok)?;
        work(&lane).map(|()| lock(&self.0).push(lane))
    }
}

impl Lane {
    fn new(context: &Arc<Context>) -> Result<Self> {
        // SAFETY: each chunk is filled before it is read.
        let start = context
            .call("pin memory for a copy", || unsafe { cuda::malloc_host(2 * CHUNK, PINNED_FLAGS) })?;
        let start = start as u64;
        Ok(Self([
            (start, Stream::new(context, false)?),
            (start + CHUNK as u64, Stream::new(context, false)?),
        ]))
    }

    /// Copies the walk's bytes in each range that `chunks` gives.
    unsafe fn transfer(
        &self,
        context: &Context,
        walk: &Walk,
        gpu: End,
        chunks: impl Fn() -> Option<Range<usize>>,
    ) -> Result<()> {
        let copy_on_host = |chunk: u64, range: Range<usize>| {
            let mut walk = walk.clone();
            walk.starts[gpu as usize] = chunk.wrapping_sub(range.start as u64);
            // SAFETY: the GPU's end is dense, so the chunk can stand for that range of it.
            unsafe { walk.copy_on_host(range) };
        };
        // What each chunk has on the bus.
        let mut in_flight = [None, None];
        for slot in (0..2).cycle() {
            let (chunk, stream) = &self.0[slot];
            if let Some(range) = in_flight[slot].take() {
                context.wait(stream.handle)?;
                if gpu == End::From {
                    copy_on_host(*chunk, range);
                }
            }
            if let Some(range) = chunks() {
                let mut ends = [*chunk; 2];
                ends[gpu as usize] = walk.starts[gpu as usize] + range.start as u64;
                if gpu == End::To {
                    copy_on_host(*chunk, range.clone());
                }
                // SAFETY: the chunk is not touched again until its stream has been waited for.
                unsafe { context.copy(ends[0], ends[1], range.len(), stream.handle) }?;
                in_flight[slot] = Some(range);
            } else if in_flight[1 - slot].is_none() {
                break;
            }
        }
        Ok(())
    }
}
