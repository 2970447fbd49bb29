//! How far each stream has come, by counting the work that kopt puts on it.
//!
//! Counting costs a launch nothing. An event is recorded only when someone must wait for a point, or at once on another
//! library's stream, which may be gone by then.

use std::collections::HashMap;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, ThreadId};

use crate::backend::{Backend, Event, Owner, RawStream};
use crate::{Result, lock};

/// CUDA's other name for the default stream, and its one name for a stream of each thread.
const LEGACY: RawStream = 1;
pub(super) const PER_THREAD: RawStream = 2;

/// A handle, and its thread if it means another stream on each.
type Key = (RawStream, Option<ThreadId>);

/// A stream, however many [`Stream`](super::Stream)s name it.
pub(crate) struct Queue {
    backend: Arc<dyn Backend>,
    pub handle: RawStream,
    kind: Kind,
    _owner: Option<Owner>,
    /// How many pieces of work have been started, and how many are known to have ended.
    started: AtomicU64,
    ended: AtomicU64,
    /// An event, and how many pieces precede it.
    mark: Mutex<Option<(Arc<dyn Event>, u64)>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Default,
    /// The user's from kopt, which CUDA orders with the default one.
    Blocking,
    /// kopt's own, which waits for no other.
    Private,
    Foreign,
}

/// The end of one piece of work, and so of all before it on its stream.
#[derive(Clone)]
pub(crate) struct Point {
    pub queue: Arc<Queue>,
    pub serial: u64,
}

/// All of a device's.
pub(crate) struct Queues {
    pub default: Arc<Queue>,
    /// Allocates and clears new arrays, where the default stream would hold up the others.
    pub clearing: Arc<Queue>,
    /// Frees an array that several streams have used, so that none of them waits for another.
    pub freeing: Arc<Queue>,
    others: Mutex<HashMap<Key, Weak<Queue>>>,
    is_default_in_use: AtomicBool,
}

impl Queues {
    pub fn new(backend: &Arc<dyn Backend>) -> Result<Self> {
        let private = || -> Result<_> {
            let (handle, owner) = backend.stream(false)?;
            Ok(Queue::new(backend, handle, Kind::Private, Some(owner)))
        };
        Ok(Self {
            default: Queue::new(backend, 0, Kind::Default, None),
            clearing: private()?,
            freeing: private()?,
            others: Mutex::default(),
            is_default_in_use: true.into(),
        })
    }

    pub fn create(&self) -> Result<Arc<Queue>> {
        let backend = &self.default.backend;
        let (handle, owner) = backend.stream(true)?;
        let queue = Queue::new(backend, handle, Kind::Blocking, Some(owner));
        self.register((handle, None), |_| queue.clone());
        Ok(queue)
    }

    /// The one that a handle means on this thread.
    pub fn find(&self, handle: RawStream) -> Arc<Queue> {
        if handle == 0 || handle == LEGACY {
            return self.default.clone();
        }
        let key = (handle, (handle == PER_THREAD).then(|| thread::current().id()));
        let foreign = || Queue::new(&self.default.backend, handle, Kind::Foreign, None);
        self.register(key, |known| known.unwrap_or_else(foreign))
    }

    fn register(&self, key: Key, choose: impl FnOnce(Option<Arc<Queue>>) -> Arc<Queue>) -> Arc<Queue> {
        let mut others = lock(&self.others);
        if others.len() == others.capacity() {
            others.retain(|_, queue| queue.strong_count() > 0);
        }
        let slot = others.entry(key).or_default();
        let queue = choose(slot.upgrade());
        *slot = Arc::downgrade(&queue);
        queue
    }

    /// The end of each one's work so far.
    pub fn ends(&self) -> Vec<Point> {
        let others = Vec::from_iter(lock(&self.others).values().filter_map(Weak::upgrade));
        [&self.default, &self.clearing].into_iter().chain(&others).map(Queue::end).collect()
    }

    pub fn note_use(&self, queue: &Queue) {
        let is_default = queue.kind == Kind::Default;
        if self.is_default_in_use.load(Relaxed) != is_default {
            self.is_default_in_use.store(is_default, Relaxed);
        }
    }

    /// Where to allocate an array that is `wanted` on some stream.
    ///
    /// A stream can reuse at once what it has freed, so that one is best. But work on the default stream holds up all
    /// blocking ones, so it serves only while the program is using it anyway.
    pub fn for_memory<'a>(&'a self, wanted: &'a Arc<Queue>) -> &'a Arc<Queue> {
        let would_hold_up = wanted.kind == Kind::Default && !self.is_default_in_use.load(Relaxed);
        if would_hold_up || wanted.is_capturing() { &self.clearing } else { wanted }
    }
}

impl Queue {
    fn new(backend: &Arc<dyn Backend>, handle: RawStream, kind: Kind, owner: Option<Owner>) -> Arc<Self> {
        let (started, ended, mark) = Default::default();
        Arc::new(Self { backend: backend.clone(), handle, kind, _owner: owner, started, ended, mark })
    }

    pub fn is_capturing(&self) -> bool {
        self.kind != Kind::Private && self.backend.is_capturing(self.handle)
    }

    /// Whether kopt can put work on it without being asked to, as it frees an array.
    pub fn is_at_hand(&self) -> bool {
        self.kind != Kind::Foreign && !self.is_capturing()
    }

    /// Whether its later work waits for the other's earlier work by itself.
    pub fn follows(&self, other: &Self) -> bool {
        use Kind::*;
        std::ptr::eq(self, other)
            || matches!((self.kind, other.kind), (Default, Blocking) | (Blocking, Default))
    }

    /// Counts a piece of work that has just been put on the stream, and returns its serial number.
    pub fn advance(&self) -> Result<u64> {
        let serial = self.started.fetch_add(1, AcqRel) + 1;
        if self.kind == Kind::Foreign {
            self.mark(serial)?;
        }
        Ok(serial)
    }

    pub fn point(self: &Arc<Self>, serial: u64) -> Point {
        Point { queue: self.clone(), serial }
    }

    /// The end of the work so far.
    pub fn end(self: &Arc<Self>) -> Point {
        self.point(self.started.load(Acquire))
    }

    /// An event that follows that piece, and stays where it is while it is held. During a capture there may be none.
    fn mark(&self, serial: u64) -> Result<Option<Arc<dyn Event>>> {
        let mut mark = lock(&self.mark);
        if let Some((event, _)) = mark.as_ref().filter(|(_, preceding)| *preceding >= serial) {
            return Ok(Some(event.clone()));
        }
        if self.is_capturing() {
            return Ok(None);
        }
        let event = match mark.take() {
            Some((event, _)) if Arc::strong_count(&event) == 1 => event,
            _ => self.backend.event(false)?,
        };
        let preceding = self.started.load(Acquire);
        event.record(self.handle)?;
        *mark = Some((event.clone(), preceding));
        Ok(Some(event))
    }
}

impl Point {
    pub fn is_on(&self, queue: &Queue) -> bool {
        std::ptr::eq(&*self.queue, queue)
    }

    /// Whether the host has seen the device pass it.
    pub fn has_ended(&self) -> bool {
        self.queue.ended.load(Acquire) >= self.serial
    }

    pub fn set_ended(&self) {
        self.queue.ended.fetch_max(self.serial, AcqRel);
    }

    /// An event at the point or after it, unless a capture forbids one.
    pub fn event(&self) -> Result<Option<Arc<dyn Event>>> {
        self.queue.mark(self.serial)
    }

    /// As [`Point::has_ended`], after asking the device.
    pub fn poll(&self) -> bool {
        if !self.has_ended() && matches!(self.event(), Ok(Some(event)) if event.is_done() == Ok(true)) {
            self.set_ended();
        }
        self.has_ended()
    }

    pub fn wait(&self) -> Result<()> {
        if !self.has_ended() {
            self.event()?.map_or_else(|| self.queue.backend.drain(), |event| event.wait())?;
            self.set_ended();
        }
        Ok(())
    }

    /// Makes a stream's later work wait for the point. Where a capture is in the way, the host waits instead.
    pub fn wait_event(&self, queue: &Queue) -> Result<()> {
        if self.has_ended() || self.is_on(queue) {
            return Ok(());
        }
        match self.event()? {
            Some(event) if !queue.is_capturing() => queue.backend.wait_event(queue.handle, &*event),
            _ => self.wait(),
        }
    }
}
