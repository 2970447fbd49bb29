//! The places where compiled code calls the runtime.
//!
//! Whatever is known at compile time stays in a table. A call passes the site's number, and up to three words.

use kopt_dialects::ir::Location;
use kopt_dialects::ops::kernel::{Order, Scope, ShuffleMode};
use kopt_dialects::{Diagnostic, SourceLocation};
use kopt_program::fault;

/// A site's place in the table.
pub type SiteId = u32;

pub struct Site {
    /// The position in the source, and then that of each call that it was inlined through.
    frames: Vec<SourceLocation>,
    pub action: Action,
}

/// What a site asks of the runtime. The comments name the words that it passes, and then the answer.
pub enum Action {
    /// Ends the thread, whose `values` go into the message.
    Fail(fault::Site),
    /// Prints the thread's `values` in this format.
    Print(String),
    /// (format, buffer): CUDA's `vprintf`. → how many operands it has read.
    PrintFrom,
    /// Lets other threads run.
    Yield,
    /// (a digest of a cell's indices and value): yields if the thread keeps seeing the same.
    Poll,
    /// (mask, value, offset) for a warp op, and (predicate) for a barrier.
    Wait(Wait),
    /// (count) → the address of a new local array, of that many times these bytes.
    Local {
        bytes: u64,
        alignment: u64,
    },
    /// (address): frees the local arrays from there on.
    Release,
    Heap(HeapOp),
    /// (address, argument): ends the thread unless these bytes belong to an array, which is the argument's if that is not 0.
    Dereference {
        bytes: u64,
        alignment: u64,
    },
    /// (address, argument): answers with the start of the allocation that the argument is in, or else the address, and
    /// leaves its bytes in the first of the thread's values. It has none if there is no such allocation.
    Locate,
    /// (address, extra): tells the checker. A store's extra points to the new value, if that is known, and an
    /// atomic op's says whether it wrote.
    Access(Access),
    /// Tells the checker.
    Fence(Scope),
    Transfer(Transfer),
    /// (address): has a request of host code served. These bytes hold its operands, and then its results.
    Request {
        number: usize,
        bytes: u64,
    },
}

/// A use of the device's heap.
#[derive(Clone, Copy)]
pub enum HeapOp {
    /// (bytes) → the address of a new block, or 0.
    Allocate,
    /// (a block's address)
    Free,
    /// (address, bytes): ends the thread unless they lie in one of its blocks.
    Adopt,
}

/// An op that waits for other threads.
#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    /// → how many predicates hold in the low half of the word, and how many threads took part in the high.
    Barrier,
    GridSync,
    Cluster,
    /// (an mbarrier, the parity of a phase): until that has ended.
    Phase,
    Warp(WarpOp),
}

/// A step of an asynchronous copy.
#[derive(Clone, Copy)]
pub enum Transfer {
    /// (target, source), once the elements have been copied.
    Copied {
        bytes: u64,
    },
    Commit,
    Await {
        pending: u32,
    },
    /// (an mbarrier, the arrivals that each phase takes)
    Init,
    /// (an mbarrier, arrivals, further bytes to expect) → the parity of the phase.
    Arrive,
    /// (an mbarrier, the parity of a phase) → whether that has ended.
    Test {
        waits: bool,
    },
    /// (where the next tile starts along this axis)
    Corner {
        axis: usize,
    },
    /// (a tile in shared memory, a tensor map, for a load an mbarrier)
    Tile {
        rank: usize,
        is_load: bool,
    },
}

/// Where an answer is two numbers, the first is in the low half of the word.
#[derive(Clone, Copy, PartialEq)]
pub enum WarpOp {
    Sync,
    /// → the other lane's value.
    Shuffle {
        mode: ShuffleMode,
        width: u32,
    },
    /// → the members whose value is not 0, and all members.
    Ballot,
    /// → the members that have this lane's value, and all members.
    Match,
    /// → the lanes at this site, once no other lane can get here without a pause.
    ActiveMask,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub bytes: u64,
    pub reads: bool,
    pub writes: bool,
    pub atomic: Option<(Scope, Order)>,
}

impl Site {
    pub fn new(location: Location, action: Action) -> Self {
        Self { frames: location.frames(), action }
    }

    pub fn location(&self) -> Option<SourceLocation> {
        self.frames.first().cloned()
    }

    pub fn error(&self, message: String) -> Diagnostic {
        let error = Diagnostic::error(self.location(), message);
        let callers = self.frames.iter().skip(1);
        callers.fold(error, |error, caller| error.with_note(Some(caller.clone()), "called from here"))
    }
}

impl Access {
    pub fn plain(bytes: u64, writes: bool) -> Self {
        Self { bytes, reads: !writes, writes, atomic: None }
    }
}
