//! Assigns the iterations of the nest to threads, as a plan says. A thread's copies become marked loops.
//!
//! With 256 threads and 2 adjacent copies:
//!
//! ```text
//! for i in range(n): work(i)    →    for c in copies(2):
//!                                        i = 512 * block + 2 * thread + c
//!                                        if i < n: work(i)
//! ```

use kopt_analysis::accesses::{Access, Kind};
use kopt_dialects::Function;
use kopt_dialects::ir::{Attr, Builder, Mapping, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{kernel, scf};
use kopt_program::edit::{body, copy, for_loop, index, splice, times};
use kopt_program::facts::{Fact, Known, LARGEST_GRID};
use kopt_program::launch::LaunchPlan;

use super::COPIES;
use super::axes::{Axis, Nest, evaluate};
use super::legality::Legality;
use super::shape::{Copies, Plan, Split};
use crate::shared::SharedArray;
use crate::{Kernel, WIDEST_ACCESS};

/// A loop over copies, with its counter.
type Counted<'c> = (Copies, Value<'c>);

/// Leaves the user's launch as it is.
pub fn keep<'c>(kernel: &Kernel<'c>, axes: &[Axis], nest: Nest<'c>) {
    let b = Builder::before(nest.outermost);
    axes.iter()
        .zip(&nest.counters)
        .for_each(|(axis, counter)| counter.replace_uses(axis.in_users_launch(b, &kernel.facts)));
    splice(b, nest.body);
    nest.outermost.erase();
}

/// Iteration `t` of the new loop does the iterations from `t · factor` of the old.
pub fn coarsen_loop(op: scf::ForOp, factor: i64) {
    let b = Builder::before(*op);
    let [first, bound, step] =
        [op.lower_bound(), op.upper_bound(), op.step()].map(|value| b.resize_signed(value, b.index()));
    for_loop(b, [times(b, first, factor), bound, times(b, step, factor)], &[], |b, base, _| {
        over_copies(b, &[factor], &[], &mut |b, counters| {
            let iteration = arith::addi(b, base, counters[0]);
            b.if_then(arith::cmpi(b, CmpIPredicate::Slt, iteration, bound), |b| {
                copy(
                    b,
                    body(op.region()),
                    &[b.resize_signed(iteration, op.step().ty())],
                    &mut Mapping::default(),
                );
            });
        });
        Vec::new()
    });
    op.erase();
}

/// Where a tile does not divide its axis, the last one leaves out the iterations past the end. If it `steps_back`, it ends
/// with the axis instead, and repeats some iterations without their writes; its copies then never part.
pub fn distribute<'c>(
    kernel: &Kernel<'c>,
    axes: &[Axis],
    nest: Nest<'c>,
    plan: &Plan,
    legality: &Legality<'c>,
    steps_back: bool,
) {
    let (copies, b) = (plan.copies(), Builder::before(nest.outermost));
    let variance = legality.variance(kernel, copies.iter().map(|copies| nest.counters[copies.axis]));
    let grid = take_grid(kernel, &plan.launch(axes, !legality.may_remap_threads));
    let places = places(b, axes, plan, !legality.may_remap_threads, grid);

    over_copies(b, &Vec::from_iter(copies.iter().map(|copies| copies.count)), &[], &mut |b, counters| {
        let counted = Vec::from_iter(copies.iter().copied().zip(counters.iter().copied()));
        let mut has_common_array = false;
        for array in &legality.shared {
            let dims = variance.of(array.handle.result());
            let own =
                Vec::from_iter((0..counted.len()).filter(|&at| dims.varies_along(at)).map(|at| counted[at]));
            has_common_array |= own.len() < counted.len();
            replicate(array, &own);
        }

        let mut is_active = b.bool(true);
        for (position, (axis, &split)) in axes.iter().zip(&plan.splits).enumerate() {
            let (extent, counters) =
                (evaluate(b, axis.extent, grid), counters_along(b, &copies, counters, position));
            let (coordinate, is_own) =
                coordinate(b, axis, split, extent, places[position], counters, steps_back);
            nest.counters[position].replace_uses(coordinate);
            is_active = is_own.map_or(is_active, |is_own| arith::andi(b, is_active, is_own));
        }
        b.if_then(if steps_back { b.bool(true) } else { is_active }, |b| {
            splice(b, nest.body);
            // The next copy must not write to the array while a thread of this one still reads it.
            if has_common_array {
                kernel::BarrierOp::build(b);
            }
        });
        for write in legality.global_writes.iter().flatten().filter(|_| steps_back) {
            Builder::after(*write).if_then(is_active, |b| b.take(*write));
        }
    });
    nest.outermost.erase();
}

/// For each axis, this block's tile and this thread's lane.
pub fn places<'c>(
    b: Builder<'c>,
    axes: &[Axis],
    plan: &Plan,
    keeps_block: bool,
    grid: [Value<'c>; 3],
) -> Vec<[Value<'c>; 2]> {
    let mut places = vec![[index(b, 0); 2]; axes.len()];
    for ((axis, _), &hardware) in plan.thread_axes(keeps_block).zip(kernel::Axis::ALL) {
        places[axis][1] = kernel::thread_id(b, hardware);
    }
    for (along, &hardware) in plan.grid_axes(axes).iter().zip(kernel::Axis::ALL) {
        let Some((&last, earlier)) = along.split_last() else { continue };
        let mut rest = kernel::block_id(b, hardware);
        for &axis in earlier {
            let tiles = evaluate(b, plan.tiles(axes, axis), grid);
            (places[axis][0], rest) = (arith::remui(b, rest, tiles), arith::divui(b, rest, tiles));
        }
        places[last][0] = rest;
    }
    places
}

/// Among the counters of the loops over `copies`, the strided and the adjacent one along an axis.
pub fn counters_along<'c>(
    b: Builder<'c>,
    copies: &[Copies],
    counters: &[Value<'c>],
    axis: usize,
) -> [Value<'c>; 2] {
    [false, true].map(|is_adjacent| {
        let own = copies.iter().position(|copies| (copies.axis, copies.is_adjacent) == (axis, is_adjacent));
        own.map_or(index(b, 0), |at| counters[at])
    })
}

/// Where in its tile a run of adjacent copies starts.
pub fn within_tile<'c>(b: Builder<'c>, split: Split, lane: Value<'c>, strided: Value<'c>) -> Value<'c> {
    times(b, arith::addi(b, times(b, strided, split.threads.into()), lane), split.adjacent.into())
}

/// A copy's coordinate along an axis, and whether that iteration is its to run, unless all are.
fn coordinate<'c>(
    b: Builder<'c>,
    axis: &Axis,
    split: Split,
    extent: Value<'c>,
    [tile, lane]: [Value<'c>; 2],
    [strided, adjacent]: [Value<'c>; 2],
    steps_back: bool,
) -> (Value<'c>, Option<Value<'c>>) {
    let (start, is_ragged) = (times(b, tile, split.tile()), axis.multiple % split.tile() != 0);
    let moved = match is_ragged && steps_back {
        true => arith::minsi(b, start, arith::subi(b, extent, index(b, split.tile()))),
        false => start,
    };
    let first = arith::addi(b, moved, within_tile(b, split, lane, strided));
    let own = arith::addi(b, first, adjacent);
    // Where adjacent copies cannot straddle the end, the first answers for all.
    let tested = if axis.multiple % i64::from(split.adjacent) == 0 { first } else { own };
    let (predicate, bound) =
        if steps_back { (CmpIPredicate::Sge, start) } else { (CmpIPredicate::Slt, extent) };
    (own, is_ragged.then(|| arith::cmpi(b, predicate, tested, bound)))
}

/// Adds the parameters that take the user's grid, and makes the facts those of the new launch.
pub fn take_grid<'c>(kernel: &Kernel<'c>, launch: &LaunchPlan) -> [Value<'c>; 3] {
    let (block, mut facts) = (kernel.block(), kernel.facts.clone());
    let grid = [(); 3]
        .map(|()| block.insert_argument(block.arguments().len(), kernel.cx().index(), kernel.location()));
    kernel
        .cast::<Function>()
        .expect("a kernel is a function")
        .set_signature(&Value::types(&block.arguments()), &[]);
    kernel
        .all::<kernel::GridDimOp>()
        .into_iter()
        .for_each(|op| Op::replace(*op, &[grid[op.axis() as usize]]));

    facts.parameters.extend(facts.grid.map(Fact::Integer));
    let [least, most] =
        [facts.grid.map(|it| it.min.max(1)), facts.grid.map(|it| it.max)].map(|ends| launch.sizes(ends));
    facts.grid = [0, 1, 2].map(|axis| {
        let limit = i64::from(LARGEST_GRID[axis]);
        Known::between(least[axis].min(limit), most[axis].min(limit))
    });
    facts.block = launch.block.map(|size| size as u32);
    facts.attach(kernel.op);
    kernel.op.set_max_threads(facts.threads() as i32);
    launch.attach(**kernel);
    grid
}

/// Gives a shared array one more index for each of these loops.
///
/// The nearest copies' cells lie side by side if one wide access can then take them all.
fn replicate<'c>(array: &SharedArray<'c>, own: &[Counted<'c>]) {
    let mut ty = array.ty();
    let are_joined = own.last().is_some_and(|(copies, _)| {
        let has_atomics = array.accesses.iter().any(|access| access.kind == Kind::Update);
        copies.count * ty.element.size_in_memory() as i64 <= WIDEST_ACCESS && !has_atomics
    });
    let (outer, inner) = own.split_at(own.len() - usize::from(are_joined));
    let sizes = |part: &[Counted]| Vec::from_iter(part.iter().map(|(copies, _)| Some(copies.count)));
    let counters = |part: &[Counted<'c>]| Vec::from_iter(part.iter().map(|(_, counter)| *counter));
    ty.shape = [sizes(outer), ty.shape, sizes(inner)].concat();
    array.set_type(&ty);
    // Their indices have changed since they were listed.
    for access in array.accesses.iter().filter_map(|access| Access::of(access.op)) {
        access.redirect(access.array, &[counters(outer), access.indices.clone(), counters(inner)].concat());
    }
}

/// A nest of marked loops, inside those whose counters are `outer`.
pub fn over_copies<'c>(
    b: Builder<'c>,
    factors: &[i64],
    outer: &[Value<'c>],
    build: &mut dyn FnMut(Builder<'c>, &[Value<'c>]),
) {
    let [factor, inner @ ..] = factors else { return build(b, outer) };
    let op = for_loop(b, [0, *factor, 1].map(|number| index(b, number)), &[], |b, counter, _| {
        over_copies(b, inner, &[outer, &[counter]].concat(), build);
        Vec::new()
    });
    op.set_attribute(COPIES, Attr::unit(*b));
}
