//! Uniformity analysis: which threads agree on each value, and which threads run each op together.
//!
//! Values are compared within one *instance* of their definition: the same call, and the same iteration of each loop
//! around it. So the counter of `for k in 0..thread_id` is uniform, and that loop's results are not.
//!
//! There are two questions, and one graph of dependences serves both. [`Uniformities`] is a proof, for rewrites: when
//! in doubt, a value differs. [`Divergence`] is evidence, for warnings: when in doubt, it does not.
//!
//! ```text
//!                      proved     evident
//! a parameter          grid       grid
//! block_id             block      block
//! ballot(all, …)       warp       grid
//! thread_id x          thread     thread
//! thread_id x / 32     thread     warp        // a row of the block need not be whole warps
//! ```
//!
//! Each column gives the largest group of threads that agree on the value.
//!
//! The graph has an edge for each operand, and for each entry of a block's dominance frontiers.

mod branches;
mod dependences;
mod idioms;
mod remaining_work;
mod role;

use kopt_dialects::ir::{Block, Op, Region, Value};
use kopt_program::Program;

use self::dependences::{Goal, dependences};
use self::remaining_work::RemainingWork;
pub use self::role::Wait;
use super::calls;
use super::dataflow::Dataflow;
pub use super::waits::Uniformity;
use super::waits::is_barrier;

/// Uniformity that holds in every launch of a program that has no data race and uses no undefined value.
///
/// A device function's values get one answer for all of its calls. Nothing is assumed of the block's shape, so
/// `thread_id x / 32` may differ within a warp, as it does in a block of 48 × 2.
pub struct Uniformities<'c>(Graph<'c>);

impl<'c> Uniformities<'c> {
    pub fn new(program: &Program<'c>) -> Self {
        Self::within(program, &program.op.children())
    }

    /// For some of the program's definitions, among which is everything that they call.
    pub fn within(program: &Program<'c>, definitions: &[Op<'c>]) -> Self {
        let mut graph = dependences(program, definitions, Goal::Proof);
        graph.solve(|_, level| level);
        Self(graph)
    }

    /// The threads that agree on `value`, at any of its uses. Two arrays agree if they are the same memory.
    pub fn of(&self, value: Value<'c>) -> Uniformity {
        self.0.level(Node::Value(value))
    }

    /// The threads of which all or none run each instance of `op`, unless an assertion has ended them.
    pub fn of_control(&self, op: Op<'c>) -> Uniformity {
        self.0.level(Node::Control(op.block()))
    }
}

/// Evidence that threads diverge before an op that waits. Threads that only go on to return do not count.
pub struct Divergence<'c>(Graph<'c>);

/// Why only some threads come to an op.
pub struct Split<'c> {
    /// The threads that still seem to keep together.
    pub together: Uniformity,
    /// The branch or loop, and the operand that steers it.
    pub branch: Op<'c>,
    pub condition: Value<'c>,
    /// The calls from there to the op, innermost first.
    pub calls: Vec<Op<'c>>,
}

impl<'c> Divergence<'c> {
    pub fn new(program: &Program<'c>) -> Self {
        let mut graph =
            dependences(program, &program.op.children(), Goal::Evidence(&RemainingWork::new(program)));
        // First out of calls, then into them: what one caller passes never comes back to another.
        for closed in [Edge::IntoCall, Edge::OutOfCall] {
            graph.solve(|edge, level| match edge {
                Edge::AtMost(bound) => level.min(bound),
                _ if edge == closed => Uniformity::Grid,
                _ => level,
            });
        }
        Self(graph)
    }

    /// What splits the threads before `op`, which is a [`Wait`].
    pub fn before(&self, op: Op<'c>) -> Option<Split<'c>> {
        let control = Node::Control(op.block());
        let (mut calls, mut branch) = (Vec::new(), None);
        for node in self.0.causes(control) {
            match node {
                Node::Call(call) => calls.push(call),
                Node::Decision(op) => branch = branch.or(Some(op)),
                Node::Value(condition) => {
                    return Some(Split {
                        together: self.0.level(control),
                        branch: branch?,
                        condition,
                        calls,
                    });
                }
                _ => {}
            }
        }
        None
    }
}

type Graph<'c> = Dataflow<Node<'c>, Uniformity, Edge>;

/// Something that may differ between threads.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node<'c> {
    Value(Value<'c>),
    /// Which way a branch, or an op with regions, goes.
    Decision(Op<'c>),
    /// Whether a thread runs an instance of the block.
    Control(Block<'c>),
    /// The same for a region, and for a call.
    Entered(Region<'c>),
    Call(Op<'c>),
    /// By which terminator a thread leaves a region.
    Exit(Region<'c>),
    /// A function's result of that number.
    Returned(Region<'c>, usize),
    /// A fact about a point of a region's control flow.
    Point(Region<'c>, branches::Fact),
    /// Which writes of other threads a function, with its callees, lets a thread see.
    Ordering(Op<'c>),
    /// What a function's threads find at one address: the ordering of its callers counts too.
    Memory(Op<'c>),
}

/// How evidence passes along an edge. For a proof, all edges are plain.
#[derive(Clone, Copy, PartialEq)]
enum Edge {
    Plain,
    AtMost(Uniformity),
    /// To and from a function that has several calls.
    IntoCall,
    OutOfCall,
}

/// An op that waits for threads which may not come, because they are on their way to the kernel's end.
/// `within` is a kernel, or the whole program.
///
/// Such a kernel counts on those threads ending, so they must be given nothing more to wait for.
pub fn divergent_wait<'c>(program: &Program<'c>, within: Op<'c>) -> Option<Op<'c>> {
    let waits =
        Vec::from_iter(within.descendants().into_iter().filter(|op| op.is_convergent() || is_barrier(*op)));
    let uniformities = (!waits.is_empty()).then(|| match within.cast() {
        Some(kernel) => Uniformities::within(
            program,
            &Vec::from_iter(calls::reach(program, kernel).iter().map(|op| **op)),
        ),
        None => Uniformities::new(program),
    })?;
    waits.into_iter().find(|op| {
        uniformities.of_control(*op) > if is_barrier(*op) { Uniformity::Block } else { Uniformity::Warp }
    })
}
