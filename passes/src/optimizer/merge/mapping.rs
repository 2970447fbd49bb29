//! Writes a plan as loops over copies, in which each copy has the ids that the user's launch would have given it.

use kopt_dialects::Function;
use kopt_dialects::facts::MERGED;
use kopt_dialects::ir::{Attr, Builder, Mapping, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel::{self, Axis};
use kopt_dialects::ops::scf;

use super::legality::Freedom;
use super::{COPIES, Dimension, Remainder, Unit};
use crate::analysis::accesses::Kind;
use crate::facts::{Fact, Known};
use crate::optimizer::edit::{body, copy, for_loop, index, statements, terminator};
use crate::optimizer::shared::SharedArray;
use crate::optimizer::{Kernel, WIDEST_ACCESS};

/// A dimension, with the counter of its loop.
type Counted<'c> = (Dimension, Value<'c>);

/// A copy's place along one axis of the user's launch.
struct Position<'c> {
    block: Value<'c>,
    thread: Value<'c>,
    /// Whether that block is this copy's to run. The merged grid is rounded up.
    is_due: Value<'c>,
}

/// Turn `t` of the new loop does the turns from `t · factor` of the old.
pub fn merge_turns(op: scf::ForOp, factor: i64) {
    let b = Builder::before(*op);
    let [first, bound, step] =
        [op.lower_bound(), op.upper_bound(), op.step()].map(|value| b.resize_signed(value, b.index()));
    for_loop(b, [times(b, first, factor), bound, times(b, step, factor)], &[], |b, base, _| {
        over_copies(b, &[factor], &[], &mut |b, counters| {
            let turn = arith::addi(b, base, counters[0]);
            b.if_then(arith::cmpi(b, CmpIPredicate::Slt, turn, bound), |b| {
                copy(b, body(op.region()), &[b.resize_signed(turn, op.step().ty())], &mut Mapping::default());
            });
        });
        Vec::new()
    });
    op.erase();
}

pub fn merge_launch<'c>(
    kernel: &Kernel<'c>,
    dimensions: &[Dimension],
    remainder: Remainder,
    freedom: &Freedom<'c>,
) {
    let variance = freedom.variance(kernel, dimensions);
    let (work, ops) = (statements(kernel.block()), kernel.descendants());
    let shrink = Axis::ALL
        .iter()
        .map(|axis| dimensions.iter().filter(|d| d.axis == *axis).map(|d| d.factor).product());
    let shrink = Vec::from_iter(shrink);
    let grid = take_grid(kernel, &shrink);

    let mut b = Builder::before(terminator(kernel.block()));
    b.location = kernel.location();
    over_copies(
        b,
        &Vec::from_iter(dimensions.iter().map(|dimension| dimension.factor)),
        &[],
        &mut |b, counters| {
            let counted = Vec::from_iter(dimensions.iter().copied().zip(counters.iter().copied()));
            let mut has_common_array = false;
            for array in &freedom.shared {
                let spread = variance.of(array.handle.result());
                let own = Vec::from_iter(
                    (0..counted.len())
                        .filter(|&position| spread.varies_along(position))
                        .map(|position| counted[position]),
                );
                has_common_array |= own.len() < counted.len();
                replicate(array, &own);
            }

            let positions = Vec::from_iter(
                Axis::ALL
                    .iter()
                    .map(|&axis| position(b, kernel, &counted, remainder, axis, grid[axis as usize])),
            );
            let ragged = (0..3).filter(|&axis| kernel.facts.grid[axis].multiple % shrink[axis] != 0);
            let is_due = ragged.fold(b.bool(true), |all, axis| arith::andi(b, all, positions[axis].is_due));

            b.if_then(if remainder == Remainder::Skip { is_due } else { b.bool(true) }, |b| {
                work.iter().for_each(|op| b.take(*op));
                // The next copy must not write to the array while a thread of this one still reads it.
                if has_common_array {
                    kernel::BarrierOp::build(b);
                }
            });
            for write in freedom.outputs.iter().flatten().filter(|_| remainder == Remainder::Repeat) {
                Builder::after(*write).if_then(is_due, |b| b.take(*write));
            }
            for op in &ops {
                match kernel::Any::of(*op) {
                    Some(kernel::Any::BlockId(id)) => op.replace(&[positions[id.axis() as usize].block]),
                    Some(kernel::Any::ThreadId(id)) => op.replace(&[positions[id.axis() as usize].thread]),
                    Some(kernel::Any::GridDim(size)) => op.replace(&[grid[size.axis() as usize]]),
                    _ => {}
                }
            }
        },
    );
}

/// Adds the parameters that take the user's grid, and makes the facts those of the smaller one.
fn take_grid<'c>(kernel: &Kernel<'c>, shrink: &[i64]) -> [Value<'c>; 3] {
    let (block, cx, mut facts) = (kernel.block(), kernel.cx(), kernel.facts.clone());
    let grid =
        [(); 3].map(|()| block.insert_argument(block.arguments().len(), cx.index(), kernel.location()));
    kernel
        .cast::<Function>()
        .expect("a kernel is a function")
        .set_signature(&Value::types(&block.arguments()), &[]);
    facts.parameters.extend(facts.grid.map(Fact::Integer));
    for (blocks, factor) in facts.grid.iter_mut().zip(shrink) {
        let shrunk = |blocks: i64| (blocks - 1) / factor + 1;
        *blocks = Known::between(shrunk(blocks.min), shrunk(blocks.max));
    }
    facts.attach(kernel.op);
    kernel.set_attribute(MERGED, Attr::i64s(cx, shrink));
    grid
}

fn position<'c>(
    b: Builder<'c>,
    kernel: &Kernel<'c>,
    counted: &[Counted<'c>],
    remainder: Remainder,
    axis: Axis,
    blocks: Value<'c>,
) -> Position<'c> {
    let of = |unit| counted.iter().find(|(dimension, _)| (dimension.unit, dimension.axis) == (unit, axis));
    let (mut block, thread) = (kernel::block_id(b, axis), kernel::thread_id(b, axis));
    if let Some(&(dimension, counter)) = of(Unit::Blocks) {
        let first = times(b, block, dimension.factor);
        if remainder == Remainder::Repeat && kernel.facts.grid[axis as usize].multiple % dimension.factor != 0
        {
            let last_first = arith::subi(b, blocks, index(b, dimension.factor));
            let block = arith::addi(b, arith::minsi(b, first, last_first), counter);
            return Position { block, thread, is_due: arith::cmpi(b, CmpIPredicate::Sge, block, first) };
        }
        block = arith::addi(b, first, counter);
    }
    let Some(&(dimension, counter)) = of(Unit::Threads) else {
        return Position { block, thread, is_due: arith::cmpi(b, CmpIPredicate::Slt, block, blocks) };
    };
    let size = i64::from(kernel.facts.block[axis as usize]);
    let first = times(b, arith::addi(b, times(b, block, size), thread), dimension.factor);
    let global = arith::addi(b, first, counter);
    let block = arith::divui(b, global, index(b, size));
    // Where copies cannot straddle a block's end, the first answers for all.
    let tested = if size % dimension.factor == 0 { first } else { global };
    let is_due = arith::cmpi(b, CmpIPredicate::Slt, tested, times(b, blocks, size));
    Position { block, thread: arith::subi(b, global, times(b, block, size)), is_due }
}

/// Gives a shared array one more index for each of these dimensions.
///
/// The nearest copies' cells lie side by side if one wide access can then take them all.
fn replicate<'c>(array: &SharedArray<'c>, own: &[Counted<'c>]) {
    let mut ty = array.ty();
    let are_joined = own.last().is_some_and(|(dimension, _)| {
        let has_atomics = array.accesses.iter().any(|access| access.kind == Kind::Update);
        dimension.factor * ty.element.size_in_memory() as i64 <= WIDEST_ACCESS && !has_atomics
    });
    let (outer, inner) = own.split_at(own.len() - usize::from(are_joined));
    let sizes = |part: &[Counted]| Vec::from_iter(part.iter().map(|(dimension, _)| Some(dimension.factor)));
    let counters = |part: &[Counted<'c>]| Vec::from_iter(part.iter().map(|(_, counter)| *counter));
    ty.shape = [sizes(outer), ty.shape, sizes(inner)].concat();
    array.set_type(&ty);
    for access in &array.accesses {
        access.redirect(access.array, &[counters(outer), access.indices.clone(), counters(inner)].concat());
    }
}

/// A nest of marked loops, inside those whose counters are `outer`.
fn over_copies<'c>(
    b: Builder<'c>,
    factors: &[i64],
    outer: &[Value<'c>],
    turn: &mut dyn FnMut(Builder<'c>, &[Value<'c>]),
) {
    let [factor, inner @ ..] = factors else { return turn(b, outer) };
    let op = for_loop(b, [0, *factor, 1].map(|number| index(b, number)), &[], |b, counter, _| {
        over_copies(b, inner, &[outer, &[counter]].concat(), turn);
        Vec::new()
    });
    op.set_attribute(COPIES, Attr::unit(*b));
}

fn times<'c>(b: Builder<'c>, value: Value<'c>, factor: i64) -> Value<'c> {
    arith::muli(b, value, index(b, factor))
}
