//! A trial run of one thread, which lists the cells of shared memory that it touches between two waits.
//!
//! The thread runs at compile time, on plausible numbers for whatever the launch decides. It follows integers, views
//! and local arrays; what it loads from other memory is unknown. For lane 3 of
//!
//! ```text
//! for (step = 2; step > 0; step /= 2) s[t] += s[t + step]
//! ```
//!
//! it lists a load of cells 3 and 5, a store to 3, a load of 3 and 4, and a store to 3. So it gives evidence and no
//! proof, but it does not care how an index, a loop or a call is written.

mod numbers;
mod views;

use std::rc::Rc;

use kopt_dialects::Function;
use kopt_dialects::ir::{Block, Op, Region, Value};
use kopt_dialects::ops::kernel::{self, AtomicKind, Order};
use kopt_dialects::ops::{cf, func, scf};
use kopt_program::Program;
use kopt_program::facts::{Fact, Facts, Known};
use rustc_hash::FxHashMap;

use self::views::{Cell, Home, View};
use super::accesses::{Access, is_foreign};
use super::waits;

/// The size of the block along each axis, of each array's dynamic dimensions, and every integer argument, as far as
/// facts allow.
const GUESS: i64 = 256;
/// A loop is left after this many iterations, which halve any block down to one thread.
const MAX_ITERATIONS: usize = 12;
/// A loop whose iterations have taken this many ops is left earlier, so that what follows it is reached too.
const MAX_OPS_IN_LOOP: usize = 2000;
const MAX_OPS: usize = 100_000;
const MAX_CALL_DEPTH: usize = 16;

/// What a thread has done.
#[derive(Default)]
pub struct Trace<'c> {
    pub touches: Vec<Touch<'c>>,
    /// The axes along which it has asked for its position.
    pub axes: [bool; 3],
    /// Whether it has come to a branch on something unknown.
    pub has_guessed: bool,
}

/// A plain load or store of shared memory.
pub struct Touch<'c> {
    pub op: Op<'c>,
    pub cell: Cell<'c>,
    pub writes: bool,
    pub phase: Phase,
}

/// How many barriers a thread has passed, and how many other waits since the last.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Phase(u32, u32);

#[derive(Clone, Default)]
enum Datum<'c> {
    #[default]
    Unknown,
    /// Sign-extended from its type, so a true i1 is −1.
    Integer(i64),
    Float(f64),
    Array(Rc<View<'c>>),
}

type Data<'c> = Vec<Datum<'c>>;

struct Thread<'a, 'c> {
    program: &'a Program<'c>,
    block: [i64; 3],
    id: [i64; 3],
    /// What an unknown condition is taken to be.
    guess: bool,
    values: FxHashMap<Value<'c>, Datum<'c>>,
    locals: FxHashMap<Cell<'c>, Datum<'c>>,
    calls: Vec<Function<'c>>,
    ops_run: usize,
    phase: Phase,
    /// Whether it may have taken a lock since the last barrier, which would order what it does next.
    may_hold_lock: bool,
    trace: Trace<'c>,
}

/// Runs the thread with this id in the first block. `guess` decides each branch on something unknown.
pub fn run<'c>(
    program: &Program<'c>,
    kernel: Function<'c>,
    facts: Option<&Facts>,
    id: [i64; 3],
    guess: bool,
) -> Trace<'c> {
    let mut thread = Thread {
        program,
        block: facts.map_or([GUESS; 3], |facts| facts.block.map(i64::from)),
        id,
        guess,
        values: FxHashMap::default(),
        locals: FxHashMap::default(),
        calls: Vec::new(),
        ops_run: 0,
        phase: Phase::default(),
        may_hold_lock: false,
        trace: Trace::default(),
    };
    let plausible = |known: &Known| GUESS.min(known.max).max(known.min);
    let argument = |(position, ty)| match facts.map(|facts| &facts.parameters[position]) {
        Some(Fact::Integer(known)) => Datum::integer(ty, plausible(known)),
        Some(Fact::Array(array)) => View::argument(ty, array.sizes.iter().map(plausible).collect()),
        _ => View::whole(Home::Elsewhere, ty).unwrap_or_else(|| Datum::integer(ty, GUESS)),
    };
    thread.region(kernel.region(0), kernel.signature().0.into_iter().enumerate().map(argument).collect());
    thread.trace
}

/// Each method gives `None` once the trial has to end.
impl<'c> Thread<'_, 'c> {
    /// Returns the operands of the terminator that leaves the region.
    fn region(&mut self, region: Region<'c>, arguments: Data<'c>) -> Option<Data<'c>> {
        let Some(mut block) = region.entry() else { return Some(Vec::new()) };
        let arguments = arguments.into_iter().chain(std::iter::repeat(Datum::Unknown));
        self.values.extend(block.arguments().into_iter().zip(arguments));
        let mut visits = FxHashMap::<Block, usize>::default();
        loop {
            let end = block.terminator()?;
            block.ops().filter(|op| *op != end).try_for_each(|op| self.op(op))?;
            if end.successors().next().is_none() {
                return Some(self.data(end.operands()));
            }
            block = self.successor(end, &visits)?;
            *visits.entry(block).or_default() += 1;
            let passed = end.forwarded_operands().into_iter().filter(|(_, to)| to.block() == block);
            let passed = Vec::from_iter(passed.map(|(from, to)| (to, self.datum(from.value()))));
            self.values.extend(passed);
        }
    }

    fn successor(&mut self, branch: Op<'c>, visits: &FxHashMap<Block<'c>, usize>) -> Option<Block<'c>> {
        self.spend()?;
        let takes_first = match branch.cast::<cf::CondBranchOp>() {
            Some(branch) => self.holds(&self.datum(branch.condition())),
            None => branch.is::<cf::BranchOp>() || self.holds(&Datum::Unknown),
        };
        let chosen = if takes_first { branch.successors().next() } else { branch.successors().next_back() }?;
        let count = |block: &Block| visits.get(block).copied().unwrap_or(0);
        if count(&chosen) < MAX_ITERATIONS { Some(chosen) } else { branch.successors().min_by_key(count) }
    }

    fn op(&mut self, op: Op<'c>) -> Option<()> {
        self.spend()?;
        // What an earlier iteration has left must not stand in for an unknown result.
        op.results().for_each(|result| drop(self.values.remove(&result)));
        let results = match op.dialect() {
            "scf" => self.structured(op)?,
            "func" => self.call(op)?,
            "arith" | "math" => vec![numbers::evaluate(op, &self.data(op.operands())).unwrap_or_default()],
            _ => vec![self.other(op).unwrap_or_default()],
        };
        self.values.extend(op.results().zip(results));
        Some(())
    }

    fn structured(&mut self, op: Op<'c>) -> Option<Data<'c>> {
        match scf::Any::of(op)? {
            scf::Any::If(op) => {
                let holds = self.holds(&self.datum(op.condition()));
                self.region(op.region(usize::from(!holds)), Vec::new())
            }
            scf::Any::IndexSwitch(op) => {
                let selector = self.datum(op.arg()).as_integer();
                let case = op.cases().into_iter().position(|case| Some(case) == selector);
                self.region(op.region(case.map_or(0, |case| case + 1)), Vec::new())
            }
            scf::Any::ExecuteRegion(op) => self.region(op.region(), Vec::new()),
            scf::Any::For(op) => self.counted_loop(op),
            scf::Any::While(op) => self.conditional_loop(op),
            _ => Some(Vec::new()),
        }
    }

    fn counted_loop(&mut self, op: scf::ForOp<'c>) -> Option<Data<'c>> {
        let [mut counter, upper, step] =
            [op.lower_bound(), op.upper_bound(), op.step()].map(|bound| self.datum(bound).as_integer());
        let (mut carried, start) = (self.data(op.init_args()), self.ops_run);
        for iteration in 0.. {
            if counter.zip(upper).is_some_and(|(counter, upper)| counter >= upper) {
                return Some(carried);
            }
            if self.has_seen_enough(iteration, start) {
                break;
            }
            carried.insert(0, counter.map_or(Datum::Unknown, Datum::Integer));
            carried = self.region(op.region(), carried)?;
            counter = counter.zip(step).map(|(counter, step)| counter.saturating_add(step));
        }
        Some(Vec::new())
    }

    fn conditional_loop(&mut self, op: scf::WhileOp<'c>) -> Option<Data<'c>> {
        let (mut state, start) = (self.data(op.inits()), self.ops_run);
        for iteration in 0.. {
            let mut passed = self.region(op.before(), state)?;
            if !self.holds(&passed.remove(0)) {
                return Some(passed);
            }
            if self.has_seen_enough(iteration, start) {
                break;
            }
            state = self.region(op.after(), passed)?;
        }
        Some(Vec::new())
    }

    fn has_seen_enough(&self, iterations: usize, start: usize) -> bool {
        iterations == MAX_ITERATIONS || self.ops_run - start > MAX_OPS_IN_LOOP
    }

    fn call(&mut self, op: Op<'c>) -> Option<Data<'c>> {
        let callee =
            op.cast::<func::CallOp>().and_then(|call| self.program.lookup::<Function>(call.callee()));
        let is_followed =
            |callee: &Function<'c>| !self.calls.contains(callee) && self.calls.len() < MAX_CALL_DEPTH;
        let Some(callee) = callee.filter(is_followed) else { return Some(Vec::new()) };
        self.calls.push(callee);
        let results = self.region(callee.region(0), self.data(op.operands()));
        self.calls.pop();
        results
    }

    /// An op that deals with positions, memory or other threads. `None` is an unknown result.
    fn other(&mut self, op: Op<'c>) -> Option<Datum<'c>> {
        if let Some(access) = Access::of(op) {
            return self.access(&access).filter(|_| access.is_plain());
        }
        if waits::is_barrier(op) {
            (self.phase, self.may_hold_lock) = (Phase(self.phase.0 + 1, 0), false);
        } else if op.is::<kernel::SyncWarpOp>() || is_foreign(op) {
            self.phase.1 += 1;
        }
        self.may_hold_lock |= may_lock(op);
        self.position(op).or_else(|| self.view(op))
    }

    fn access(&mut self, access: &Access<'c>) -> Option<Datum<'c>> {
        let Datum::Array(view) = self.datum(access.array) else { return None };
        let (op, writes) = (access.op, access.writes());
        let cell = view.cell(&self.integers(access.indices.iter().copied())?)?;
        match cell.home {
            Home::Local(_) if writes => self.locals.insert(cell, self.datum(access.value())),
            Home::Local(_) => self.locals.get(&cell).cloned(),
            Home::Shared(_) if op.dialect() != "kernel" && !self.may_hold_lock => {
                self.trace.touches.push(Touch { op, cell, writes, phase: self.phase });
                None
            }
            _ => None,
        }
    }

    fn spend(&mut self) -> Option<()> {
        self.ops_run += 1;
        (self.ops_run < MAX_OPS).then_some(())
    }

    fn holds(&mut self, condition: &Datum) -> bool {
        let known = condition.as_integer();
        self.trace.has_guessed |= known.is_none();
        known.map_or(self.guess, |truth| truth != 0)
    }

    fn datum(&self, value: Value<'c>) -> Datum<'c> {
        self.values.get(&value).cloned().unwrap_or_default()
    }

    fn data(&self, values: impl IntoIterator<Item = Value<'c>>) -> Data<'c> {
        values.into_iter().map(|value| self.datum(value)).collect()
    }

    fn integers(&self, values: impl IntoIterator<Item = Value<'c>>) -> Option<Vec<i64>> {
        values.into_iter().map(|value| self.datum(value).as_integer()).collect()
    }
}

/// Whether an op is of the kinds with which threads take a lock or wait for a flag.
fn may_lock(op: Op) -> bool {
    match kernel::Any::of(op) {
        Some(kernel::Any::Atomic(op)) => {
            op.order() != Order::Relaxed
                || op.kind() == AtomicKind::Exch
                || op.value().as_constant() == Some(0)
        }
        view => matches!(view, Some(kernel::Any::AtomicCas(_) | kernel::Any::AtomicLoad(_))),
    }
}
