//! Frees what any stream of the process may still be using, without making the user wait.
//!
//! That is memory whose address another library has had, and code. It is kept until the whole device has next been
//! waited for: by the user, or else by a thread that lives while there is something to free. That thread also lets
//! the pool give back what stays idle.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use cudarc::driver::result as cuda;

use super::context::Context;
use super::memory::Block;
use super::open_contexts;
use crate::backend::Owner;
use crate::probe::process;
use crate::{Result, lock};

const PERIOD: Duration = Duration::from_secs(1);
/// A wait that ends this soon has found the device idle.
const AT_ONCE: Duration = Duration::from_millis(1);

pub(super) enum Garbage {
    Memory(Block),
    Module(usize),
    /// What a graph has kept. CUDA lets go of it on a thread that may not call CUDA.
    Kept(#[expect(dead_code, reason = "held only to be dropped")] Owner),
}

#[derive(Default)]
pub(super) struct Sweeper {
    heap: Mutex<Heap>,
    is_full: Condvar,
    /// Held while garbage is off the heap and not yet freed.
    sweeping: Mutex<()>,
}

#[derive(Default)]
struct Heap {
    garbage: Vec<Garbage>,
    bytes: usize,
    has_thread: bool,
    /// Whether the pool has had frees that the thread does not know of.
    has_frees: bool,
}

pub(super) fn discard(context: &Arc<Context>, garbage: Garbage) {
    // A thread of the parent may have held the lock.
    if process::is_forked() {
        return std::mem::forget(garbage);
    }
    let mut heap = lock(&context.sweeper.heap);
    heap.bytes += if let Garbage::Memory(block) = &garbage { block.bytes } else { 0 };
    heap.garbage.push(garbage);
    if heap.bytes > context.slack() {
        context.sweeper.is_full.notify_one();
    }
    drop(heap);
    start(context);
}

/// Sees that the thread is running. If none can be made, the next call tries again.
pub(super) fn start(context: &Arc<Context>) {
    let mut heap = lock(&context.sweeper.heap);
    heap.has_frees = true;
    if !heap.has_thread {
        let context = context.clone();
        heap.has_thread =
            thread::Builder::new().name("kopt sweeper".into()).spawn(move || run(&context)).is_ok();
    }
}

/// Calls `wait`, which waits for the whole device, and frees what was garbage before it.
pub(super) fn sweep_after(context: &Arc<Context>, wait: impl FnOnce() -> Result<()>) -> Result<()> {
    let garbage = take(context);
    let (outcome, has_garbage) = (wait(), !garbage.is_empty());
    free(context, garbage, |_| outcome.is_ok());
    // The pool can give back only the frees that the host has waited for.
    outcome.and_then(|()| if has_garbage { context.wait(context.chores) } else { Ok(()) })
}

/// Waits for the device, and gives back everything that is not in use.
pub(super) fn empty(context: &Arc<Context>) -> Result<()> {
    let _guard = lock(&context.sweeper.sweeping);
    // What graphs have kept becomes garbage in its turn.
    (0..2).try_for_each(|_| sweep_after(context, || context.drain()))?;
    context.call("empty the pool", || context.pool.as_ref().map_or(Ok(()), |pool| pool.shrink(0)))
}

fn run(context: &Arc<Context>) {
    let (sweeper, mut last_decay) = (&context.sweeper, Instant::now());
    loop {
        let (heap, period) = (lock(&sweeper.heap), PERIOD.saturating_sub(last_decay.elapsed()));
        let woken = sweeper.is_full.wait_timeout_while(heap, period, |heap| heap.bytes <= context.slack());
        let (mut heap, _) = woken.unwrap_or_else(PoisonError::into_inner);
        let (has_garbage, is_full) = (!heap.garbage.is_empty(), heap.bytes > context.slack());
        heap.has_frees = false;
        drop(heap);
        // A GPU that has failed frees nothing more, and so needs no other thread either.
        if process::is_exiting() || has_garbage && sweep(context, is_full).is_err() {
            return;
        }
        if last_decay.elapsed() < PERIOD {
            continue;
        }
        last_decay = Instant::now();
        let decay = || context.pool.as_ref().map_or(Ok(false), |pool| pool.decay());
        let Ok(has_idle) = context.call("trim the pool", decay) else { return };
        let mut heap = lock(&sweeper.heap);
        if !has_idle && !heap.has_frees && heap.garbage.is_empty() {
            heap.has_thread = false;
            return;
        }
    }
}

/// Freeing memory that is not pooled waits for the device, and stalls every thread's launches meanwhile. So that is
/// left for a moment when the device is idle, unless there is too much of it.
fn sweep(context: &Arc<Context>, is_full: bool) -> Result<()> {
    let _guard = lock(&context.sweeper.sweeping);
    let (garbage, before) = (take(context), Instant::now());
    let outcome = context.drain();
    let may_stall = before.elapsed() < AT_ONCE || is_full;
    let is_harmless =
        |garbage: &Garbage| !matches!(garbage, Garbage::Memory(block) if !block.is_pooled(context));
    free(context, garbage, |garbage| {
        outcome.is_ok() && !process::is_exiting() && (may_stall || is_harmless(garbage))
    });
    outcome
}

fn take(context: &Context) -> Vec<Garbage> {
    let mut heap = lock(&context.sweeper.heap);
    heap.bytes = 0;
    std::mem::take(&mut heap.garbage)
}

/// The device has been waited for since any of it was used. What is not `chosen` goes back on the heap.
fn free(context: &Arc<Context>, garbage: Vec<Garbage>, chosen: impl Fn(&Garbage) -> bool) {
    let (mut now, later): (Vec<_>, Vec<_>) = garbage.into_iter().partition(chosen);
    later.into_iter().for_each(|garbage| discard(context, garbage));
    // Every GPU can reach the other kinds of memory.
    if now.iter().any(|garbage| matches!(garbage, Garbage::Memory(block) if !block.is_pooled(context))) {
        open_contexts()
            .iter()
            .filter(|other| !Arc::ptr_eq(other, context))
            .for_each(|other| _ = other.drain());
    }
    // Unloading waits for the device again.
    now.sort_by_key(|garbage| matches!(garbage, Garbage::Module(_)));
    for garbage in now {
        // SAFETY: nothing has it any more, and the work that used it has ended.
        unsafe {
            match garbage {
                Garbage::Memory(block) => block.free(context, context.chores),
                Garbage::Module(handle) => context.release(|| cuda::module::unload(handle as _)),
                Garbage::Kept(_) => {}
            }
        }
    }
}
