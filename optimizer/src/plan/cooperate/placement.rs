//! Gives each block its tile of the space, for a plan under which the block's threads work together.

use kopt_dialects::ir::{Builder, Mapping, Type, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel;
use kopt_program::Program;
use kopt_program::edit::{index, splice, statements, terminator, times};
use kopt_program::launch::LaunchPlan;

use super::super::axes::{Axis, Nest, evaluate};
use super::super::mapping::{counters_along, over_copies, places, take_grid, within_tile};
use super::super::shape::Plan;
use crate::shared::declare;
use crate::{Kernel, WIDEST_ACCESS};

pub struct Placement<'c> {
    pub plan: Plan,
    launch: LaunchPlan,
    /// For each axis: the nest's counter, where the block's tile starts, where the axis ends, and this thread's lane.
    pub counters: Vec<Value<'c>>,
    pub starts: Vec<Value<'c>>,
    extents: Vec<Value<'c>>,
    pub lanes: Vec<Value<'c>>,
    /// The thread's number in its block.
    pub thread: Value<'c>,
}

/// The shared arrays so far. Loops that run one after another use the same ones.
pub struct Pool<'a, 'c> {
    program: &'a mut Program<'c>,
    start: Builder<'c>,
    /// With their elements and lengths, and whether the present loop has them.
    arrays: Vec<(Value<'c>, (Type<'c>, i64), bool)>,
}

impl<'c> Placement<'c> {
    /// If the block has more `threads` than the plan, the others run no iteration of their own.
    pub fn open(axes: &[Axis], nest: &Nest<'c>, plan: &Plan, threads: i64) -> Self {
        let (b, mut launch) = (Builder::before(nest.outermost), plan.launch(axes, false));
        let grid = [0, 1, 2].map(|axis| kernel::grid_dim(b, kernel::Axis::ALL[axis]));
        let (tiles, lanes): (Vec<_>, Vec<_>) =
            places(b, axes, plan, false, grid).into_iter().map(<(_, _)>::from).unzip();
        launch.block[0] *= (threads / plan.threads()) as usize;
        let [x, y] = [kernel::Axis::X, kernel::Axis::Y].map(|axis| kernel::thread_id(b, axis));
        let placement = Self {
            plan: plan.clone(),
            counters: nest.counters.clone(),
            starts: tiles
                .into_iter()
                .zip(&plan.splits)
                .map(|(tile, split)| times(b, tile, split.tile()))
                .collect(),
            extents: axes.iter().map(|axis| evaluate(b, axis.extent, grid)).collect(),
            lanes,
            thread: arith::addi(b, times(b, y, launch.block[0] as i64), x),
            launch,
        };

        let (work, b) = (statements(nest.body), Builder::before(terminator(nest.body)));
        let mut is_active = b.bool(true);
        for (at, (axis, split)) in axes.iter().zip(&plan.splits).enumerate() {
            if threads > plan.threads() && split.threads > 1 {
                is_active = arith::andi(
                    b,
                    is_active,
                    b.compare(placement.local(b, at), CmpIPredicate::Slt, split.tile()),
                );
            }
            if axis.multiple % split.tile() != 0 {
                is_active = arith::andi(
                    b,
                    is_active,
                    arith::cmpi(b, CmpIPredicate::Slt, nest.counters[at], placement.extents[at]),
                );
            }
        }
        b.if_then(is_active, |b| work.iter().for_each(|op| b.take(*op)));
        placement
    }

    pub fn threads(&self) -> i64 {
        self.launch.block.iter().product::<usize>() as i64
    }

    /// The axes' counters at the start of the block's tile.
    pub fn first_iteration(&self) -> Mapping<'c> {
        self.counters.iter().copied().zip(self.starts.iter().copied()).collect()
    }

    /// An iteration's place in its tile.
    pub fn local(&self, b: Builder<'c>, axis: usize) -> Value<'c> {
        arith::subi(b, self.counters[axis], self.starts[axis])
    }

    /// The tile's last coordinate that the axis has.
    pub fn last(&self, b: Builder<'c>, axis: usize) -> Value<'c> {
        let end = arith::addi(b, self.starts[axis], index(b, self.plan.splits[axis].tile()));
        arith::subi(b, arith::minsi(b, end, self.extents[axis]), index(b, 1))
    }

    /// Replaces the nest by the loops over a thread's copies.
    pub fn close(self, kernel: &Kernel<'c>, nest: &Nest<'c>) {
        let copies = self.plan.copies();
        let factors = Vec::from_iter(copies.iter().map(|copies| copies.count));
        over_copies(Builder::before(nest.outermost), &factors, &[], &mut |b, counters| {
            for (axis, &split) in self.plan.splits.iter().enumerate() {
                let [strided, adjacent] = counters_along(b, &copies, counters, axis);
                let first =
                    arith::addi(b, self.starts[axis], within_tile(b, split, self.lanes[axis], strided));
                self.counters[axis].replace_uses(arith::addi(b, first, adjacent));
            }
            splice(b, nest.body);
        });
        nest.outermost.erase();
        take_grid(kernel, &self.launch);
    }

    /// The same, but each strided copy gets code of its own, where what it takes from a vector is at a constant position.
    /// `own` gives a copy's value for `stand_in`, from its strided number and its adjacent counter along each axis.
    pub fn close_apart(
        self,
        kernel: &Kernel<'c>,
        nest: &Nest<'c>,
        stand_in: Value<'c>,
        own: impl Fn(Builder<'c>, &[i64], &[Value<'c>]) -> Value<'c>,
    ) {
        let splits = &self.plan.splits;
        let adjacent = Vec::from_iter(splits.iter().map(|split| i64::from(split.adjacent)));
        let all = splits.iter().fold(vec![Vec::new()], |all, split| {
            let extend =
                |outer: Vec<i64>| (0..split.strided.into()).map(move |at| [&outer[..], &[at]].concat());
            all.into_iter().flat_map(extend).collect()
        });
        for numbers in all {
            over_copies(Builder::before(nest.outermost), &adjacent, &[], &mut |b, counters| {
                let mut mapping = Mapping::from_iter([(stand_in, own(b, &numbers, counters))]);
                for (axis, &split) in splits.iter().enumerate() {
                    let first = within_tile(b, split, self.lanes[axis], index(b, numbers[axis]));
                    let first = arith::addi(b, self.starts[axis], first);
                    mapping.insert(self.counters[axis], arith::addi(b, first, counters[axis]));
                }
                statements(nest.body).into_iter().for_each(|op| _ = b.clone_op(op, &mut mapping));
            });
        }
        nest.outermost.erase();
        take_grid(kernel, &self.launch);
    }
}

impl<'a, 'c> Pool<'a, 'c> {
    /// The bytes of the arrays that serve some loops, each of which takes those with these elements and lengths.
    pub fn bytes(loops: impl IntoIterator<Item = Vec<(Type<'c>, i64)>>) -> f64 {
        let mut all = Vec::new();
        for own in loops {
            let mut free = all.clone();
            for kind in own {
                match free.iter().position(|other| *other == kind) {
                    Some(at) => _ = free.swap_remove(at),
                    None => all.push(kind),
                }
            }
        }
        all.iter()
            .map(|(element, length)| (element.size_in_memory() as i64 * length + WIDEST_ACCESS) as f64)
            .sum()
    }

    pub fn new(program: &'a mut Program<'c>, nest: &Nest<'c>) -> Self {
        Self { program, start: Builder::before(nest.outermost), arrays: Vec::new() }
    }

    /// An array that the present loop has no other use for.
    pub fn take(&mut self, element: Type<'c>, length: i64) -> Value<'c> {
        let free = self.arrays.iter_mut().find(|(_, kind, is_taken)| *kind == (element, length) && !is_taken);
        if let Some((array, _, is_taken)) = free {
            *is_taken = true;
            return *array;
        }
        let (global, array) = declare(self.program, self.start, "tile", element, &[length]);
        global.set_alignment(WIDEST_ACCESS);
        self.arrays.push((array, (element, length), true));
        array
    }

    /// The loop has ended with a barrier.
    pub fn release(&mut self) {
        self.arrays.iter_mut().for_each(|(.., is_taken)| *is_taken = false);
    }
}
