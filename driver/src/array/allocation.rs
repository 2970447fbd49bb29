//! The memory under an array and its views, and the work that may still be using it.
//!
//! Its *origin* is where it became ready: the clearing of new memory, or the work of the library that lent it. The
//! first use on each other stream waits for that. Uses do not wait for each other, which is the user's business, but
//! the memory is freed after all of them.
//!
//! New memory is cleared by its first use. So allocating puts no work on a stream, whose queue might be full.

use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, PoisonError};

use smallvec::SmallVec;

use crate::backend::{Memory, Owner};
use crate::order::{Point, Queue, SuspectId};
use crate::{Device, MemoryKind, Result, Stream, lock};

/// With uses on this many streams, it is time to look for those that have ended.
const MANY_USES: usize = 8;

pub(crate) struct Allocation {
    pub device: Device,
    pub addresses: Range<u64>,
    /// If it holds a tensor map, the array that the map describes.
    pub described: std::sync::OnceLock<crate::Array>,
    backing: Backing,
    /// Whether its address has been given out, so that work which kopt does not know of may use it.
    is_exposed: AtomicBool,
    /// The serial of its last use on the default stream, or 0. The history has only the first, so that the rest take no lock.
    last_on_default: AtomicU64,
    history: Mutex<History>,
}

enum Backing {
    Own(Box<dyn Memory>),
    Lent(Option<Owner>),
}

#[derive(Default)]
struct History {
    origin: Option<Point>,
    needs_clearing: bool,
    /// Whether the lender reuses the memory in the order of the origin's stream.
    is_origin_home: bool,
    /// The last on each stream.
    uses: SmallVec<[Point; 2]>,
    /// The launches among them that may fail.
    suspects: SmallVec<[SuspectId; 2]>,
}

impl Allocation {
    pub fn zeros(stream: &Stream, kind: MemoryKind, bytes: usize) -> Result<Self> {
        let (device, wanted) = (stream.device(), stream.queue());
        device.loans().settle();
        let queue = device.queues().for_memory(&wanted);
        let (address, memory) = device.backend().allocate(kind, bytes, queue.handle)?;
        let allocation = Self::new(device, address..address + bytes as u64, Backing::Own(memory));
        if kind == MemoryKind::Device {
            allocation.set_origin(queue, false)?;
            lock(&allocation.history).needs_clearing = true;
        }
        Ok(allocation)
    }

    pub fn lent(device: &Device, addresses: Range<u64>, owner: Option<Owner>) -> Self {
        Self::new(device, addresses, Backing::Lent(owner))
    }

    fn new(device: &Device, addresses: Range<u64>, backing: Backing) -> Self {
        let is_exposed = matches!(backing, Backing::Lent(_)).into();
        let (last_on_default, history) = Default::default();
        Self {
            device: device.clone(),
            addresses,
            described: Default::default(),
            backing,
            is_exposed,
            last_on_default,
            history,
        }
    }

    pub fn is_own(&self) -> bool {
        matches!(self.backing, Backing::Own(_))
    }

    /// Whether no work at all can have used it.
    pub fn is_untouched(&self) -> bool {
        !self.is_exposed.load(Relaxed) && lock(&self.history).uses.is_empty()
    }

    /// What a capture records has not run, and orders nothing outside its graph.
    pub fn set_origin(&self, queue: &Arc<Queue>, is_home: bool) -> Result<()> {
        if !queue.is_capturing() {
            let mut history = lock(&self.history);
            (history.origin, history.is_origin_home) = (Some(queue.point(queue.advance()?)), is_home);
        }
        Ok(())
    }

    /// Gives the address to someone who has [waited](Self::wait_event) for the uses so far, or needs none of them.
    pub fn expose(&self) -> Result<()> {
        self.is_exposed.store(true, Relaxed);
        if lock(&self.history).needs_clearing { self.expose_when_ready() } else { Ok(()) }
    }

    pub fn expose_when_ready(&self) -> Result<()> {
        self.is_exposed.store(true, Relaxed);
        let mut history = lock(&self.history);
        self.clear(&mut history, &self.device.queues().clearing)?;
        let origin = history.origin.clone();
        drop(history);
        origin.map_or(Ok(()), |origin| origin.wait())
    }

    /// Orders a use on the stream after the origin.
    pub fn prepare(&self, queue: &Arc<Queue>) -> Result<()> {
        if self.is_used_on_default(queue) {
            return Ok(());
        }
        let mut history = lock(&self.history);
        self.clear(&mut history, queue)?;
        history.follow_origin(queue)
    }

    /// Whether this is the default stream, and it has used the memory before.
    fn is_used_on_default(&self, queue: &Queue) -> bool {
        queue.handle == 0 && self.last_on_default.load(Acquire) > 0
    }

    fn clear(&self, history: &mut History, queue: &Arc<Queue>) -> Result<()> {
        if !history.needs_clearing {
            return Ok(());
        }
        let queue = if queue.is_capturing() { &self.device.queues().clearing } else { queue };
        history.follow_origin(queue)?;
        // SAFETY: the memory is freed after its origin.
        unsafe { self.device.backend().clear(self.addresses.clone(), queue.handle) }?;
        let origin = queue.point(queue.advance()?);
        // Other streams are to wait for the zeros, and not for the work that follows them on this one.
        if queue.handle != 0 {
            origin.event()?;
        }
        (history.origin, history.needs_clearing) = (Some(origin), false);
        Ok(())
    }

    pub fn note_use(&self, queue: &Arc<Queue>, serial: u64) {
        if queue.handle == 0 && self.last_on_default.fetch_max(serial, AcqRel) > 0 {
            return;
        }
        let History { origin, uses, .. } = &mut *lock(&self.history);
        if let Some(earlier) = uses.iter_mut().find(|earlier| earlier.is_on(queue)) {
            earlier.serial = earlier.serial.max(serial);
            return;
        }
        let is_crowded = uses.len() >= MANY_USES && uses.len() == uses.capacity();
        let before = uses.len();
        uses.retain(|earlier| !if is_crowded { earlier.poll() } else { earlier.has_ended() });
        if let Some(origin) = origin.as_ref().filter(|_| uses.len() < before) {
            origin.set_ended();
        }
        uses.push(queue.point(serial));
    }

    /// Orders the stream's later work after every use so far.
    pub fn wait_event(&self, queue: &Arc<Queue>) -> Result<()> {
        self.prepare(queue)?;
        let pending = self.pending(&lock(&self.history));
        pending.iter().try_for_each(|point| point.wait_event(queue))
    }

    /// Adds a suspect, and forgets those that the ledger no longer lists.
    pub fn implicate(&self, suspect: SuspectId, is_listed: impl Fn(SuspectId) -> bool) {
        let suspects = &mut lock(&self.history).suspects;
        if !suspects.contains(&suspect) {
            suspects.retain(|other| is_listed(*other));
            suspects.push(suspect);
        }
    }

    pub fn suspects(&self) -> SmallVec<[SuspectId; 2]> {
        lock(&self.history).suspects.clone()
    }

    /// The points that are not known to have ended. Any use follows the origin.
    fn pending(&self, history: &History) -> SmallVec<[Point; 2]> {
        let (default, serial) = (&self.device.queues().default, self.last_on_default.load(Acquire));
        let mut last = SmallVec::<[Point; 2]>::from(if history.uses.is_empty() {
            history.origin.as_slice()
        } else {
            &history.uses
        });
        if serial > 0 {
            last.retain(|point| !point.is_on(default));
            last.push(self.device.queues().default.point(serial));
        }
        last.retain(|point| !point.has_ended());
        last
    }

    /// A stream whose work so far follows all of these points, or `None` if a capture is in the way.
    fn stream_after<'a>(&'a self, pending: &'a [Point]) -> Option<&'a Queue> {
        let queues = self.device.queues();
        match pending {
            [] => Some(queues.for_memory(&queues.default)),
            [only] if only.queue.is_at_hand() => Some(&only.queue),
            _ => {
                for point in pending {
                    let event = point.event().ok()??;
                    self.device.backend().wait_event(queues.freeing.handle, &*event).ok()?;
                }
                Some(&queues.freeing)
            }
        }
    }
}

impl History {
    fn follow_origin(&self, queue: &Queue) -> Result<()> {
        let Some(origin) = &self.origin else { return Ok(()) };
        let follows = queue.follows(&origin.queue) || self.uses.iter().any(|earlier| earlier.is_on(queue));
        if follows { Ok(()) } else { origin.wait_event(queue) }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let history = std::mem::take(self.history.get_mut().unwrap_or_else(PoisonError::into_inner));
        match std::mem::replace(&mut self.backing, Backing::Lent(None)) {
            Backing::Own(memory) if !*self.is_exposed.get_mut() => {
                if let Some(queue) = self.stream_after(&self.pending(&history)) {
                    memory.free_after(queue.handle);
                }
            }
            Backing::Lent(Some(owner)) => {
                let (mut pending, home) =
                    (self.pending(&history), history.origin.filter(|_| history.is_origin_home));
                pending.retain(|point| home.as_ref().is_none_or(|home| !point.is_on(&home.queue)));
                self.device.loans().give_back_after(owner, &pending);
            }
            Backing::Own(_) | Backing::Lent(None) => {}
        }
    }
}
