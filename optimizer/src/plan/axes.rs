//! Recovers the iteration space that a launch names, and writes the kernel as a loop nest over it.
//!
//! ```text
//! t = grid(1); y, x = t // 100, t % 100; …    →    for y in range(⌈threads / 100⌉): for x in range(100): …
//! ```
//!
//! Block and thread ids that the kernel joins into a global id are one axis, and a global id that it divides is several.
//! An axis ends where the launch does, or earlier if a bounds test leaves the later threads nothing to do.
//! The user's ids are computed back from the axes, so any choice of axes is correct; a good one makes addresses linear.
//! The nest lasts only until [the plan](super::mapping) has said which threads run its iterations.

use kopt_analysis::integers::{Integers, LinearExpr, counter, width};
use kopt_analysis::strides::{Strides, typical};
use kopt_dialects::ir::{Block, Builder, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{kernel, scf};
use kopt_program::edit::{body, for_loop, index, splice, statements, terminator};
use kopt_program::facts::{Facts, Known};
use kopt_program::launch::Factor;
use rustc_hash::FxHashMap;

use super::guards;
use super::ids::{split_global_id, spread_loops};
use super::legality::Legality;
use crate::{Kernel, is_loop};

/// A set of axes is a byte.
pub const MAX_AXES: usize = 8;

#[derive(Clone, Copy)]
pub struct Axis {
    /// The axis of the user's launch that it is a part of.
    pub of: kernel::Axis,
    pub part: Part,
    pub extent: Factor,
    /// A typical extent, the least, and a number that divides any.
    pub typical: f64,
    pub least: i64,
    pub multiple: i64,
    /// The most that it is likely to be.
    pub large: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Thread,
    Block,
    Global(Digits),
    /// One of the loops that have been [spread](super::spread), counted from the outside.
    Loop(usize),
}

/// `id % to / from`, of a global id.
#[derive(Clone, Copy, PartialEq)]
pub struct Digits {
    pub from: i64,
    pub to: Option<i64>,
}

const WHOLE: Digits = Digits { from: 1, to: None };

/// The axes, in the order in which they vary in the user's launch: the fastest first.
pub struct Space<'c> {
    pub axes: Vec<Axis>,
    /// The ops that take digits of a global id.
    divisions: Vec<(Op<'c>, kernel::Axis, Digits)>,
    loops: Vec<scf::ForOp<'c>>,
}

/// The kernel as a loop over each axis, around its body.
pub struct Nest<'c> {
    pub outermost: Op<'c>,
    pub body: Block<'c>,
    /// In the order of the axes.
    pub counters: Vec<Value<'c>>,
}

impl<'c> Space<'c> {
    pub fn recover(kernel: &Kernel<'c>, integers: &Integers<'_, 'c>, legality: &Legality<'c>) -> Self {
        let loops = if legality.may_reshape { spread_loops(kernel).0 } else { Vec::new() };
        let (facts, mut space) = (&kernel.facts, Self { axes: Vec::new(), divisions: Vec::new(), loops });
        let mut blocks = Vec::new();
        for &of in kernel::Axis::ALL {
            if legality.may_remap_threads && is_joined(kernel, integers, of) {
                let room =
                    MAX_AXES - space.loops.len() - space.axes.len() - blocks.len() - 2 * (2 - of as usize);
                space.add_global(kernel, integers, legality, of, room);
            } else {
                space.axes.push(Axis::new(facts, of, Part::Thread));
                blocks.push(Axis::new(facts, of, Part::Block));
            }
        }
        space.axes.extend(blocks);
        let extents = space.loops.iter().filter_map(|op| op.upper_bound().as_constant());
        space.axes.extend(extents.enumerate().map(|(at, extent)| Axis::fixed(Part::Loop(at), extent)));
        // A block that must keep its shape keeps all three of its axes, and a nest needs one loop.
        let is_needed = |(position, axis): &(usize, &Axis)| {
            axis.extent.of(facts.grid.map(|blocks| blocks.max)) > 1
                || *position == 0
                || !legality.may_remap_threads && *position < 3
        };
        space.axes = space.axes.iter().enumerate().filter(is_needed).map(|(_, axis)| *axis).collect();
        space
    }

    /// Adds a global id, cut wherever the kernel divides it, unless that would make more axes than there is `room` for.
    fn add_global(
        &mut self,
        kernel: &Kernel<'c>,
        integers: &Integers<'_, 'c>,
        legality: &Legality<'c>,
        of: kernel::Axis,
        room: usize,
    ) {
        let whole = Axis::new(&kernel.facts, of, Part::Global(WHOLE));
        if legality.grid_stride_loop.is_some() {
            return self.axes.push(whole);
        }
        let mut divisions = divisions(kernel, integers, of);
        // A plain id's guard is as good as a tile's, unless the tile can step back from it.
        let may_step_back = legality.global_writes.is_some() && kernel.descendants().into_iter().any(is_loop);
        let end = busy_threads(kernel, integers, of, &divisions)
            .filter(|end| (2..=whole.least).contains(end) && (may_step_back || !divisions.is_empty()));
        let mut cuts =
            Vec::from_iter(divisions.iter().flat_map(|(_, digits)| [Some(digits.from), digits.to]).flatten());
        cuts.push(1);
        cuts.sort_unstable();
        cuts.dedup();
        let least = end.unwrap_or(whole.least);
        if cuts.len() > room || cuts.windows(2).any(|pair| pair[1] % pair[0] != 0 || pair[1] >= least) {
            (cuts, divisions) = (vec![1], Vec::new());
        }
        let digits =
            cuts.iter().enumerate().map(|(at, &from)| Digits { from, to: cuts.get(at + 1).copied() });
        self.axes.extend(digits.map(|digits| Axis::new(&kernel.facts, of, Part::Global(digits))));
        if let (Some(end), Some(last)) = (end, self.axes.last_mut()) {
            let extent = Factor { axis: None, times: end, ..last.extent };
            *last = Axis { of, extent, ..Axis::fixed(last.part, extent.of([1; 3])) };
        }
        self.divisions.extend(divisions.into_iter().map(|(op, digits)| (op, of, digits)));
    }

    /// Moves the kernel's statements into a nest, and computes their ids from its counters.
    pub fn wrap(&self, kernel: &Kernel<'c>) -> Nest<'c> {
        let (work, ops) = (statements(kernel.block()), kernel.descendants());
        let mut b = Builder::before(terminator(kernel.block()));
        b.location = kernel.location();
        let grid = [0, 1, 2].map(|axis| kernel::grid_dim(b, kernel::Axis::ALL[axis]));
        let extents = Vec::from_iter(self.axes.iter().map(|axis| evaluate(b, axis.extent, grid)));
        let (mut loops, [zero, one]) = (Vec::<scf::ForOp>::new(), [0, 1].map(|number| index(b, number)));
        for &extent in extents.iter().rev() {
            loops.push(for_loop(b, [zero, extent, one], &[], |_, _, _| Vec::new()));
            b = Builder::before(terminator(counter(loops[loops.len() - 1]).block()));
        }
        let counters = Vec::from_iter(loops.iter().rev().map(|op| counter(*op)));

        let mut is_launched = b.bool(true);
        let ids = [0, 1, 2].map(|position| {
            let (of, size) = (kernel::Axis::ALL[position], index(b, kernel.facts.block[position].into()));
            let own = |part| {
                self.axes.iter().position(|axis| (axis.of, axis.part) == (of, part)).map(|at| counters[at])
            };
            if !self.axes.iter().any(|axis| axis.of == of && matches!(axis.part, Part::Global(_))) {
                return [Part::Block, Part::Thread].map(|part| own(part).unwrap_or(zero));
            }
            let id = self.digits(b, &counters, of, WHOLE);
            // The last row of a divided id may be short.
            if own(Part::Global(WHOLE)).is_none() {
                let threads = arith::muli(b, grid[position], size);
                is_launched = arith::andi(b, is_launched, arith::cmpi(b, CmpIPredicate::Slt, id, threads));
            }
            let block = arith::divui(b, id, size);
            [block, arith::subi(b, id, arith::muli(b, block, size))]
        });
        for &(op, of, digits) in &self.divisions {
            op.result().replace_uses(b.resize(self.digits(b, &counters, of, digits), op.result().ty()));
        }
        match is_launched.as_constant() {
            Some(_) => work.iter().for_each(|op| b.take(*op)),
            None => b.if_then(is_launched, |b| work.iter().for_each(|op| b.take(*op))),
        }
        for op in ops {
            match kernel::Any::of(op) {
                Some(kernel::Any::BlockId(id)) => op.replace(&[ids[id.axis() as usize][0]]),
                Some(kernel::Any::ThreadId(id)) => op.replace(&[ids[id.axis() as usize][1]]),
                _ => {}
            }
        }
        for (axis, &own) in self.axes.iter().zip(&counters) {
            let Part::Loop(at) = axis.part else { continue };
            let op = self.loops[at];
            counter(op).replace_uses(own);
            splice(Builder::before(*op), body(op.region()));
            op.erase();
        }
        Nest { outermost: *loops[0], body: counters[0].block(), counters }
    }

    fn digits(&self, b: Builder<'c>, counters: &[Value<'c>], of: kernel::Axis, wanted: Digits) -> Value<'c> {
        self.axes.iter().zip(counters).fold(index(b, 0), |sum, (axis, &counter)| match axis.part {
            Part::Global(Digits { from, .. })
                if axis.of == of && (wanted.from..wanted.to.unwrap_or(i64::MAX)).contains(&from) =>
            {
                arith::addi(b, sum, arith::muli(b, counter, index(b, from / wanted.from)))
            }
            _ => sum,
        })
    }
}

impl<'c> Nest<'c> {
    /// The seeds from which to follow steps along the axes.
    pub fn coordinates(&self, axes: &[Axis]) -> Vec<(Value<'c>, Strides)> {
        let numbered = self.counters.iter().zip(axes).enumerate();
        numbered.map(|(at, (counter, axis))| (*counter, Strides::coordinate(at, axis.typical))).collect()
    }
}

impl Axis {
    fn fixed(part: Part, length: i64) -> Self {
        let extent = Factor { axis: None, times: length, over: 1 };
        Self {
            of: kernel::Axis::X,
            part,
            extent,
            typical: length as f64,
            least: length,
            multiple: length,
            large: length as f64,
        }
    }

    fn new(facts: &Facts, of: kernel::Axis, part: Part) -> Self {
        let (threads, blocks) = (i64::from(facts.block[of as usize]), facts.grid[of as usize]);
        let (axis, times, over) = match part {
            Part::Thread => (None, threads, 1),
            Part::Block => (Some(of as usize), 1, 1),
            Part::Loop(_) => unreachable!("a loop has its own extent"),
            Part::Global(Digits { from, to: Some(to) }) => (None, to / from, 1),
            Part::Global(Digits { from, to: None }) => (Some(of as usize), threads, from),
        };
        let extent = Factor { axis, times, over };
        let [least, usual] =
            [blocks.min.max(1), typical(blocks).max(1.0) as i64].map(|blocks| extent.of([blocks; 3]));
        let multiple = match blocks.multiple * times {
            _ if axis.is_none() || blocks.exact().is_some() => least,
            whole if whole % over == 0 => whole / over,
            _ => 1,
        };
        let large = extent.of([blocks.max.min(blocks.min.max(1).saturating_mul(16)); 3]).max(usual) as f64;
        Self { of, part, extent, typical: usual as f64, least, multiple, large }
    }

    /// Its coordinate in the user's own launch. A remainder is a difference, so that the digits add up to the id again.
    pub fn in_users_launch<'c>(&self, b: Builder<'c>, facts: &Facts) -> Value<'c> {
        let (block, thread) = (kernel::block_id(b, self.of), kernel::thread_id(b, self.of));
        match self.part {
            Part::Thread => thread,
            Part::Block => block,
            Part::Loop(_) => unreachable!("a launch with a spread loop is never kept"),
            Part::Global(Digits { from, to }) => {
                let id = arith::addi(
                    b,
                    arith::muli(b, block, index(b, facts.block[self.of as usize].into())),
                    thread,
                );
                let above = |cut| arith::divui(b, id, index(b, cut));
                to.map_or(above(from), |to| {
                    arith::subi(b, above(from), arith::muli(b, above(to), index(b, to / from)))
                })
            }
        }
    }
}

/// A factor's value, for the user's `grid`.
pub fn evaluate<'c>(b: Builder<'c>, Factor { axis, times, over }: Factor, grid: [Value<'c>; 3]) -> Value<'c> {
    let whole = arith::muli(b, axis.map_or(index(b, 1), |axis| grid[axis]), index(b, times));
    arith::divui(b, arith::addi(b, whole, index(b, over - 1)), index(b, over))
}

/// Whether the kernel uses the global id along an axis, or does not tell blocks from threads there anyway.
fn is_joined<'c>(kernel: &Kernel<'c>, integers: &Integers<'_, 'c>, of: kernel::Axis) -> bool {
    let has_id = |value: Value<'c>| {
        let split =
            width(value.ty()).and_then(|_| split_global_id(kernel, integers, integers.form(value), of));
        split.is_some_and(|(step, _)| step != 0)
    };
    kernel.facts.block[of as usize] == 1
        || kernel.facts.grid[of as usize].max == 1
        || kernel.descendants().into_iter().flat_map(Op::results).any(has_id)
}

/// Forms wrap round, so its type must also have room for every id.
fn is_global_id<'c>(
    kernel: &Kernel<'c>,
    integers: &Integers<'_, 'c>,
    value: Value<'c>,
    of: kernel::Axis,
) -> bool {
    let threads = kernel.facts.grid[of as usize].max * i64::from(kernel.facts.block[of as usize]);
    split_global_id(kernel, integers, integers.form(value), of) == Some((1, LinearExpr::default()))
        && width(value.ty()).is_some_and(|bits| threads - 1 <= Known::of_width(bits).max)
}

/// The global id from which on the kernel's guards leave a thread nothing to do.
fn busy_threads<'c>(
    kernel: &Kernel<'c>,
    integers: &Integers<'_, 'c>,
    of: kernel::Axis,
    divisions: &[(Op<'c>, Digits)],
) -> Option<i64> {
    let end = |(value, end): (Value<'c>, i64)| {
        let form = integers.form(value);
        match divisions.iter().find(|(op, _)| integers.form(op.result()) == form) {
            Some((_, Digits { from, to })) => end.checked_mul(*from).filter(|_| to.is_none()),
            None => is_global_id(kernel, integers, value, of).then_some(end),
        }
    };
    guards::bounds(integers, spread_loops(kernel).1).into_iter().filter_map(end).min()
}

/// The quotients and remainders by constants of a global id, and of each other.
fn divisions<'c>(
    kernel: &Kernel<'c>,
    integers: &Integers<'_, 'c>,
    of: kernel::Axis,
) -> Vec<(Op<'c>, Digits)> {
    let mut found = FxHashMap::<Value, Digits>::default();
    let mut divide = |op: Op<'c>| {
        use arith::Any::*;
        let view =
            arith::Any::of(op).filter(|_| op.operand_count() == 2 && width(op.operand(0).ty()).is_some())?;
        let (dividend, number) = (integers.form(op.operand(0)), integers.form(op.operand(1)).as_number()?);
        let Digits { from, to } = match dividend.as_atom().and_then(|atom| found.get(&integers.value(atom))) {
            Some(digits) => *digits,
            None => is_global_id(kernel, integers, op.operand(0), of).then_some(WHOLE)?,
        };
        let (divisor, is_quotient) = match view {
            DivUI(_) | DivSI(_) | FloorDivSI(_) => (number, true),
            ShRUI(_) | ShRSI(_) if (0..31).contains(&number) && width(op.result().ty()) >= Some(32) => {
                (1 << number, true)
            }
            RemUI(_) | RemSI(_) => (number, false),
            AndI(_) if (number as u64).wrapping_add(1).is_power_of_two() => (number.checked_add(1)?, false),
            _ => return None,
        };
        let cut = from.checked_mul(divisor).filter(|cut| divisor > 1 && to.is_none_or(|to| to % cut == 0))?;
        integers.known(op.operand(0)).is_within(Known::between(0, i64::MAX)).then_some(())?;
        let digits = if is_quotient { Digits { from: cut, to } } else { Digits { from, to: Some(cut) } };
        found.insert(op.result(), digits);
        Some((op, digits))
    };
    kernel.descendants().into_iter().filter_map(&mut divide).collect()
}
