//! A stack that compiled code runs on, and can stop on halfway.

use std::io;
use std::ops::Range;
use std::rc::Rc;

use corosensei::stack::StackPointer;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::thread::{Stop, Thread};
use super::worker::Core;
use crate::buffer::{Buffer, PAGE};

/// For the runtime's own calls, the C library's among them.
const RUNTIME_BYTES: u64 = 64 << 10;

pub struct Fiber<'a> {
    coroutine: Coroutine<u64, Stop, (), Stack>,
    thread: Rc<Thread<'a>>,
    /// It holds the local arrays, and above them the stack, which ends at `top`.
    slab: Rc<Buffer>,
    top: u64,
}

/// Memory for fibers. Mapping each one's on its own would take longer than a small launch does.
#[derive(Default)]
pub struct Slabs {
    /// The newest slab, and what is left of it.
    open: Option<(Rc<Buffer>, Range<u64>)>,
    taken: u64,
}

impl Slabs {
    /// Each slab holds as many fibers as all before it, up to this.
    const MAX_FIBERS: u64 = 256;

    fn take(&mut self, bytes: u64) -> io::Result<(Rc<Buffer>, Range<u64>)> {
        let (slab, left) = match self.open.take().filter(|(_, left)| !left.is_empty()) {
            Some(open) => open,
            None => {
                let slab = Buffer::sparse((bytes * self.taken.clamp(1, Self::MAX_FIBERS)) as usize)?;
                let all = slab.addresses();
                (Rc::new(slab), all)
            }
        };
        self.taken += 1;
        self.open = Some((Rc::clone(&slab), left.start + bytes..left.end));
        Ok((slab, left.start..left.start + bytes))
    }
}

/// It has no guard page: a process may have only 65,530 mappings, and a grid more threads than that. Instead the
/// lowering bounds what the frames can take, and any function that may recurse checks for that much room.
struct Stack(Range<u64>);

// SAFETY: the range is aligned, and lies in a buffer that outlives the coroutine. Code cannot overrun it, as above.
unsafe impl corosensei::stack::Stack for Stack {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.0.end as usize).expect("a mapping is not at 0")
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.0.start as usize).expect("a mapping is not at 0")
    }
}

impl<'a> Fiber<'a> {
    pub fn new(core: &mut Core<'a>) -> io::Result<Self> {
        let needs = &core.grid.program.needs;
        let reserve = (RUNTIME_BYTES + needs.frame_bytes).next_multiple_of(PAGE);
        let [locals, depth] =
            [needs.local_bytes, needs.recursion_bytes].map(|bytes| bytes.next_multiple_of(PAGE));
        let (slab, Range { start, end }) = core.slabs.take(locals + reserve + depth + PAGE)?;
        // Stacks that all began at a page's edge would compete for the same few cache sets.
        let stagger = core.slabs.taken * 320 % (PAGE / 2);
        let thread = Thread::new(core, start..start + locals, start + locals + reserve);
        Ok(Self::start(Rc::new(thread), slab, end - stagger))
    }

    fn start(thread: Rc<Thread<'a>>, slab: Rc<Buffer>, top: u64) -> Self {
        let (pointer, stack) = (Rc::as_ptr(&thread), Stack(thread.locals.end..top));
        // SAFETY: the fiber keeps the thread alive for as long as the coroutine, and outlives nothing that it borrows.
        let coroutine = unsafe {
            Coroutine::with_stack_unchecked(stack, move |yielder: &Yielder<u64, Stop>, _| {
                (*pointer).serve(yielder)
            })
        };
        Self { coroutine, thread, slab, top }
    }

    pub fn thread(&self) -> &Thread<'a> {
        &self.thread
    }

    /// Runs until the thread stops. `answer` is the result of the call that it last stopped in.
    pub fn resume(&mut self, answer: u64) -> Stop {
        match self.coroutine.resume(answer) {
            CoroutineResult::Yield(stop) => stop,
            CoroutineResult::Return(()) => unreachable!("a fiber serves for ever"),
        }
    }

    /// Discards the calls in progress.
    pub fn reset(self) -> Self {
        let (thread, slab, top) = (Rc::clone(&self.thread), Rc::clone(&self.slab), self.top);
        drop(self);
        Self::start(thread, slab, top)
    }
}

impl Drop for Fiber<'_> {
    fn drop(&mut self) {
        // SAFETY: compiled code has nothing to destroy, and the runtime holds nothing while it is stopped.
        unsafe { self.coroutine.force_reset() }
    }
}
