//! Combines atomic updates before they reach global memory: in a register, across the warp and the block, or in a
//! private copy of a small array in shared memory.
//!
//! ```text
//! for k in …: atomic.add(s, 0, x[k])    →    t = 0; for k in …: t += x[k]
//!                                            t = the sum of t over the block
//!                                            if thread == 0: atomic.add(s, 0, t)
//! ```
//!
//! It applies to an array that overlaps no other and that the kernel only updates, with one commutative kind, relaxed,
//! and without using the results. No thread can then see the array, so it matters only that every update has arrived
//! when the kernel ends. A combined value starts as the kind's identity and is dropped if it still is one, so a cell
//! that no thread updates keeps its bits. The one visible change is the grouping of float sums.

mod kinds;
mod targets;

use indexmap::IndexMap;
use kopt_analysis::accesses::{Access, AliasAnalysis};
use kopt_dialects::ir::{Builder, Mapping, Op, Type, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel::{self, AtomicKind, Axis, Scope};
use kopt_dialects::ops::memref;
use kopt_dialects::pass::Pass;
use kopt_program::Program;
use kopt_program::edit::{bits, for_loop, index, mapped, terminator};

use self::kinds::{combine, identity, reduction};
pub(super) use self::targets::Target;
use super::shared::{array_type, declare, free_shared_bytes};
use super::slice::backward_slice;
use super::{COLD, Kernel, divergent_wait, is_loop, pass, remark};

pub static PASS: Pass =
    pass!("kernel-combine-atomics", "Combine atomic updates in registers and in shared memory", combine_all);

/// The most cells of one array that get a register each.
const MAX_REGISTERS: usize = 8;
/// The longest chain of ops that may compute such a cell's index.
const MAX_RECIPE_DEPTH: usize = 32;
/// The most bytes of a private copy.
const MAX_PRIVATE_BYTES: u64 = 16 << 10;

fn combine_all<'c>(program: &mut Program<'c>, kernel: &Kernel<'c>) {
    let targets = Target::all(&AliasAnalysis::new(program, kernel.op, &kernel.facts), kernel);
    if targets.is_empty() {
        return;
    }
    let can_meet = divergent_wait(program, **kernel).is_none() && kernel.facts.threads() > 1;
    let mut combiner = Combiner { free: free_shared_bytes(program, kernel), program, kernel, can_meet };
    for target in targets {
        let outcome = target.and_then(|target| {
            let op = target.updates[0].op;
            let location = op.location();
            let done = combiner.in_registers(&target).or_else(|| combiner.in_shared_memory(&target));
            let done = done
                .ok_or((op, "its cells vary, and are too many or too seldom updated for a private copy"))?;
            location
                .error(format!("combined these atomic updates {done}"))
                .emit(kopt_dialects::Severity::Remark);
            Ok(())
        });
        outcome.unwrap_or_else(|(op, why)| remark(op, format!("this atomic update is not combined: {why}")));
    }
}

struct Combiner<'a, 'c> {
    program: &'a mut Program<'c>,
    kernel: &'a Kernel<'c>,
    /// Whether all of a block's threads can meet at a barrier at the kernel's end.
    can_meet: bool,
    free: u64,
}

impl<'c> Combiner<'_, 'c> {
    fn start(&self, near: &Access<'c>) -> Builder<'c> {
        Builder::at_start(self.kernel.block(), near.op.location())
    }

    fn end(&self, near: &Access<'c>) -> Builder<'c> {
        let mut b = Builder::before(terminator(self.kernel.block()));
        b.location = near.op.location();
        b
    }

    /// For a few cells, each of which a thread can name from its position.
    fn in_registers(&mut self, target: &Target<'c>) -> Option<&'static str> {
        let mut cells = IndexMap::<&[Value], Vec<&Access>>::new();
        target.updates.iter().for_each(|update| cells.entry(&update.indices).or_default().push(update));
        let array = target.updates[0].array;
        let recipes: Vec<_> =
            cells.keys().map(|indices| recipe(&[&[array], *indices].concat())).collect::<Option<_>>()?;
        let is_common = |recipe: &Vec<Op>| {
            !recipe.iter().any(|op| {
                op.is::<kernel::ThreadIdOp>() || op.is::<kernel::LaneIdOp>() || op.is::<kernel::LaneMaskOp>()
            })
        };
        let bytes = 8 * 32 * cells.len() as u64;
        let across_block = self.can_meet && recipes.iter().all(is_common) && bytes <= self.free;
        if cells.len() > MAX_REGISTERS || !across_block && !target.updates.iter().any(is_in_loop) {
            return None;
        }
        for ((indices, updates), recipe) in cells.into_iter().zip(recipes) {
            let (start, end, ty) = (self.start(updates[0]), self.end(updates[0]), updates[0].value().ty());
            let register = kernel::local_array(start, array_type(ty, &[], None));
            memref::StoreOp::build(start, identity(start, target.kind, ty), register, &[]);

            let mut mapping = Mapping::default();
            recipe.into_iter().for_each(|op| _ = end.clone_op(op, &mut mapping));
            let at = |value: &Value<'c>| mapped(&mapping, *value);
            let (array, indices) = (at(&array), Vec::from_iter(indices.iter().map(at)));
            let (own, flush) =
                (memref::load(end, register, &[]), |b, total| flush(b, target.kind, total, array, &indices));
            if across_block {
                self.reduce_block(end, target.kind, own, flush)
            } else {
                flush(end, own)
            }

            for update in updates {
                let b = Builder::before(update.op);
                memref::StoreOp::build(
                    b,
                    combine(b, target.kind, memref::load(b, register, &[]), update.value()),
                    register,
                    &[],
                );
                update.op.erase();
            }
        }
        Some(if across_block { "in a register, and across the warp and the block" } else { "in a register" })
    }

    /// Gives `then`, in one thread, the combination of every thread's value.
    fn reduce_block(
        &mut self,
        b: Builder<'c>,
        kind: AtomicKind,
        own: Value<'c>,
        then: impl FnOnce(Builder<'c>, Value<'c>),
    ) {
        let (thread, warps) = (self.thread(b), i64::from(self.kernel.facts.threads().div_ceil(32)));
        let reduce = |b, value| kernel::warp_reduce(b, reduction(kind), Builder::i32(b, -1), value);
        let (of_warp, is_first) = (reduce(b, own), b.compare(thread, CmpIPredicate::Eq, 0));
        if warps == 1 {
            return b.if_then(is_first, |b| then(b, of_warp));
        }
        let partials = self.shared(b, own.ty(), &[warps]);
        b.if_then(b.compare(arith::andi(b, thread, index(b, 31)), CmpIPredicate::Eq, 0), |b| {
            memref::StoreOp::build(b, of_warp, partials, &[arith::divui(b, thread, index(b, 32))]);
        });
        kernel::BarrierOp::build(b);
        b.if_then(is_first, |b| {
            let partial = |warp| memref::load(b, partials, &[index(b, warp)]);
            then(b, (1..warps).fold(partial(0), |total, warp| combine(b, kind, total, partial(warp))));
        });
    }

    /// For a small array, which a block updates many times over.
    fn in_shared_memory(&mut self, target: &Target<'c>) -> Option<&'static str> {
        let first = &target.updates[0];
        let ty = first.array.ty().as_memref()?;
        let (shape, bytes) = (ty.static_shape()?, ty.size_in_memory()?);
        let (cells, threads) = (shape.iter().product::<i64>(), i64::from(self.kernel.facts.threads()));
        let each = target.updates.iter().map(|update| if is_in_loop(update) { 16 } else { 1 }).sum::<i64>();
        let is_whole = first.array.defining_op().is_none();
        if !self.can_meet
            || !is_whole
            || cells == 0
            || bytes > MAX_PRIVATE_BYTES.min(self.free)
            || each * threads < 2 * cells
        {
            return None;
        }
        let (start, end) = (self.start(first), self.end(first));
        let copy = self.shared(start, ty.element, &shape);
        self.for_each_cell(start, &shape, |b, indices| {
            memref::StoreOp::build(b, identity(b, target.kind, ty.element), copy, indices);
        });
        kernel::BarrierOp::build(start);
        kernel::BarrierOp::build(end);
        self.for_each_cell(end, &shape, |b, indices| {
            flush(b, target.kind, memref::load(b, copy, indices), first.array, indices)
        });
        for update in &target.updates {
            update.redirect(copy, &update.indices);
            // Shared memory has only the block's scope. This is the one whose address space libNVVM infers.
            let op = update
                .op
                .cast::<kernel::AtomicOp>()
                .expect("an update is an atomic op")
                .set_scope(Scope::Device);
            op.set_kind(if target.kind == AtomicKind::Sub { AtomicKind::Add } else { target.kind });
        }
        Some("in a private copy in shared memory")
    }

    /// Spreads an array's cells over the block's threads.
    fn for_each_cell(&self, b: Builder<'c>, shape: &[i64], visit: impl FnOnce(Builder<'c>, &[Value<'c>])) {
        let bounds =
            [self.thread(b), index(b, shape.iter().product()), index(b, self.kernel.facts.threads().into())];
        for_loop(b, bounds, &[], |b, cell, _| {
            let along = |axis: usize| {
                arith::remui(
                    b,
                    arith::divui(b, cell, index(b, shape[axis + 1..].iter().product())),
                    index(b, shape[axis]),
                )
            };
            visit(b, &Vec::from_iter((0..shape.len()).map(along)));
            Vec::new()
        });
    }

    /// The thread's number in its block.
    fn thread(&self, b: Builder<'c>) -> Value<'c> {
        [Axis::Y, Axis::X].into_iter().fold(kernel::thread_id(b, Axis::Z), |outer, axis| {
            let rows = arith::muli(b, outer, index(b, self.kernel.facts.block[axis as usize].into()));
            arith::addi(b, rows, kernel::thread_id(b, axis))
        })
    }

    fn shared(&mut self, b: Builder<'c>, element: Type<'c>, shape: &[i64]) -> Value<'c> {
        self.free =
            self.free.saturating_sub(shape.iter().product::<i64>() as u64 * element.size_in_memory() + 16);
        declare(self.program, b, "combined", element, shape).1
    }
}

fn is_in_loop(access: &Access) -> bool {
    access.op.ancestors().any(|op| is_loop(op) && op.attribute(COLD).is_none())
}

/// The ops, in order, that compute these values from the parameters and the thread's position, if any do.
fn recipe<'c>(values: &[Value<'c>]) -> Option<Vec<Op<'c>>> {
    let is_parameter =
        |value: Value| value.defining_op().is_none() && value.block().parent().is::<kernel::FuncOp>();
    backward_slice(values, &is_parameter, |depth, _| depth < MAX_RECIPE_DEPTH)
}

/// Applies a combined value, unless it changes nothing.
fn flush<'c>(b: Builder<'c>, kind: AtomicKind, total: Value<'c>, array: Value<'c>, indices: &[Value<'c>]) {
    let matters = arith::cmpi(b, CmpIPredicate::Ne, bits(b, total), bits(b, identity(b, kind, total.ty())));
    b.if_then(matters, |b| _ = kernel::AtomicOp::build(b, kind, total, array, indices));
}
