//! Unrolls a nest of loops over copies, and interleaves the copies op by op.
//!
//! ```text
//! for c in copies(2):                        s = b[k]
//!     s = b[k]                         →     x0 = a[2 * i]; x1 = a[2 * i + 1]
//!     o[2 * i + c] = s * a[2 * i + c]        o[2 * i] = s * x0; o[2 * i + 1] = s * x1
//! ```
//!
//! Each copy still runs its own ops in their order, and the mark on the loops allows any interleaving.
//! - An op that is the same in several copies is done once. A load then serves them all, and so does a barrier.
//! - A branch or a loop that all copies take alike stays one, and carries the values of them all.
//! - A bounds test gets a fast path for when the copies agree. When they do not, they run one after another.
//!   The exception is a short test in a loop, which the GPU predicates; it counts as any other branch.
//! - Any other branch or loop is repeated for each copy in which it differs.

use std::ops::Range;

use kopt_analysis::accesses::is_pure;
use kopt_analysis::integers::{counter, parts, width};
use kopt_analysis::variance::{Variance, VaryingDims};
use kopt_dialects::ir::{Attr, Block, Builder, Mapping, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::scf;
use kopt_dialects::pass::Pass;
use kopt_program::attributes::LOOP_HINTS;
use kopt_program::edit::{body, branch, for_loop, index, inputs, mapped, statements, terminator};
use rustc_hash::FxHashMap;

use super::COPIES;
use super::interior::{interior, keep_general};
use crate::{COLD, is_loop, pass};

pub static PASS: Pass =
    pass!("kernel-jam", "Interleave the work of the threads that kernel-merge has merged", |_, kernel| {
        while let Some(nest) = kernel.descendants().into_iter().find_map(Nest::of) {
            nest.jam();
        }
    });

/// The most copies, and the most dimensions that they lie along.
pub const MAX_COPIES: i64 = 64;
pub const MAX_DIMENSIONS: usize = 8;
/// The most copies that one loop runs serially, since it selects their data from among all of them.
const MAX_SERIALIZED: usize = 16;
/// How far back a condition or an index is taken apart.
const MAX_DEPTH: usize = 8;
/// The ops of a branch that the assembler turns into predicated instructions.
const MAX_PREDICATED: usize = 12;

/// Whether the assembler turns a branch into predicated instructions.
pub fn is_predicated(op: scf::IfOp) -> bool {
    let inner = op.descendants();
    inner.len() <= MAX_PREDICATED && !inner.into_iter().any(is_loop)
}

/// Loops over copies, each of which holds only the next.
struct Nest<'c> {
    loops: Vec<scf::ForOp<'c>>,
    factors: Vec<usize>,
}

struct Jam<'c> {
    nest: Nest<'c>,
    variance: Variance<'c>,
    /// For each copy, what it has in place of the values in the loops.
    copies: Vec<Mapping<'c>>,
}

impl<'c> Nest<'c> {
    fn of(op: Op<'c>) -> Option<Self> {
        let (mut nest, mut next) = (Self { loops: Vec::new(), factors: Vec::new() }, Some(op));
        while let Some(op) = next
            .and_then(Op::cast::<scf::ForOp>)
            .filter(|op| op.attribute(COPIES).is_some() && op.init_args().is_empty())
        {
            let room = MAX_COPIES / nest.factors.iter().product::<usize>() as i64;
            match [op.lower_bound(), op.upper_bound(), op.step()].map(Value::as_constant) {
                [Some(0), Some(factor @ 1..), Some(1)]
                    if factor <= room && nest.loops.len() < MAX_DIMENSIONS =>
                {
                    nest.factors.push(factor as usize)
                }
                _ => break,
            }
            nest.loops.push(op);
            next = <[Op; 1]>::try_from(statements(body(op.region()))).ok().map(|[only]| only);
        }
        (!nest.loops.is_empty()).then_some(nest)
    }

    fn jam(self) {
        let (outermost, innermost) = (*self.loops[0], body(self.loops[self.loops.len() - 1].region()));
        let (b, counters) =
            (Builder::before(outermost), Vec::from_iter(self.loops.iter().map(|op| counter(*op))));
        let variance = Variance::new(
            outermost,
            counters.iter().enumerate().map(|(dimension, counter)| (*counter, VaryingDims::along(dimension))),
            &[],
        );
        let start = |copy: usize| {
            let numbered = counters.iter().enumerate();
            Mapping::from_iter(numbered.map(|(dimension, counter)| {
                (*counter, b.constant(counter.ty(), self.coordinate(copy, dimension) as i64))
            }))
        };
        let copies = (0..self.factors.iter().product()).map(start).collect();
        Jam { nest: self, variance, copies }.block(b, innermost);
        outermost.erase();
    }

    /// Copies are numbered with the last dimension running fastest.
    fn stride(&self, dimension: usize) -> usize {
        self.factors[dimension + 1..].iter().product()
    }

    fn coordinate(&self, copy: usize, dimension: usize) -> usize {
        copy / self.stride(dimension) % self.factors[dimension]
    }

    /// The first of the copies that agree with `copy` on anything that varies along `dims`.
    fn leader(&self, copy: usize, dims: VaryingDims) -> usize {
        let own = (0..self.factors.len()).filter(|&dimension| dims.varies_along(dimension));
        own.map(|dimension| self.coordinate(copy, dimension) * self.stride(dimension)).sum()
    }
}

/// Ops that the copies come to together.
impl<'c> Jam<'c> {
    fn block(&mut self, mut b: Builder<'c>, block: Block<'c>) {
        for op in statements(block) {
            b.location = op.location();
            let control = self.variance.of_control(op);
            let results = match scf::Any::of(op) {
                Some(scf::Any::If(op))
                    if control.varies() && !control.is_erratic && !self.is_predicated_in_loop(op) =>
                {
                    self.bounds_test(b, op, if interior(*op).is_some() { &[true] } else { &[true, false] })
                }
                _ if control.varies() => self.repeated(b, op),
                Some(scf::Any::If(op)) => {
                    branch(b, self.common(op.condition()), |b, taken| self.arm(b, op, taken))
                        .results()
                        .collect()
                }
                Some(scf::Any::For(op)) => self.for_loop(b, op),
                Some(scf::Any::While(op)) => self.while_loop(b, op),
                _ => {
                    self.plain(b, op);
                    continue;
                }
            };
            self.bind(op.results(), results);
        }
    }

    fn plain(&mut self, b: Builder<'c>, op: Op<'c>) {
        let dims = self.variance.of_op(op);
        for copy in 0..self.copies.len() {
            match self.nest.leader(copy, dims) {
                leader if leader == copy => _ = b.clone_op(op, &mut self.copies[copy]),
                leader => op.results().for_each(|result| self.follow(copy, leader, result)),
            }
        }
    }

    fn arm(&mut self, b: Builder<'c>, op: scf::IfOp<'c>, taken: bool) -> Vec<Value<'c>> {
        let Some(block) = op.region(usize::from(!taken)).entry() else { return Vec::new() };
        self.block(b, block);
        self.gather(terminator(block).operands(), op.results())
    }

    fn for_loop(&mut self, b: Builder<'c>, op: scf::ForOp<'c>) -> Vec<Value<'c>> {
        let (block, bounds) = (
            body(op.region()),
            [op.lower_bound(), op.upper_bound(), op.step()].map(|bound| self.common(bound)),
        );
        let new = for_loop(b, bounds, &self.gather(op.init_args(), op.results()), |b, counter, carried| {
            self.bind(block.arguments(), [&[counter], carried].concat());
            self.block(b, block);
            self.gather(terminator(block).operands(), op.results())
        });
        if op.unsigned_cmp() {
            new.set_unsigned_cmp();
        }
        op.attribute(LOOP_HINTS).into_iter().for_each(|hints| new.set_attribute(LOOP_HINTS, hints));
        new.results().collect()
    }

    fn while_loop(&mut self, b: Builder<'c>, op: scf::WhileOp<'c>) -> Vec<Value<'c>> {
        let (before, after) = (body(op.before()), body(op.after()));
        let initial = self.gather(op.inits(), before.arguments());
        let types = Vec::from_iter(
            op.results().flat_map(|result| self.leaders(result).into_iter().map(move |_| result.ty())),
        );
        let new = scf::WhileOp::build(b, &types, &initial);

        let first = new.before().add_block(&Value::types(&initial), b.location);
        let inner = Builder::at_end(first, b.location);
        self.bind(before.arguments(), first.arguments());
        self.block(inner, before);
        let end = terminator(before);
        scf::ConditionOp::build(
            inner,
            self.common(end.operand(0)),
            &self.gather(end.operands().skip(1), op.results()),
        );

        let second = new.after().add_block(&types, b.location);
        let inner = Builder::at_end(second, b.location);
        self.bind(after.arguments(), second.arguments());
        self.block(inner, after);
        scf::YieldOp::build(inner, &self.gather(terminator(after).operands(), before.arguments()));
        new.results().collect()
    }
}

/// Ops at which the copies may part.
impl<'c> Jam<'c> {
    /// The GPU predicates so short a branch, and overlaps the copies' loads. One after another, they would wait for each one, and a
    /// block at the edge would do so in every iteration of the loop.
    fn is_predicated_in_loop(&self, op: scf::IfOp<'c>) -> bool {
        op.ancestors().take_while(|op| op.attribute(COPIES).is_none()).any(is_loop) && is_predicated(op)
    }

    /// Tries a fast path for each of these arms that has work in it.
    fn bounds_test(&mut self, b: Builder<'c>, op: scf::IfOp<'c>, arms: &[bool]) -> Vec<Value<'c>> {
        let [taken, rest @ ..] = arms else {
            return if op.results().next().is_some() {
                self.repeated(b, *op)
            } else {
                self.serialize(b, *op)
            };
        };
        if op.region(usize::from(!taken)).entry().is_none_or(|block| statements(block).is_empty()) {
            return self.bounds_test(b, op, rest);
        }
        let agree = self.all(b, op.condition(), *taken, 0);
        branch(
            b,
            agree,
            |b, agree| if agree { self.arm(b, op, *taken) } else { self.bounds_test(b, op, rest) },
        )
        .results()
        .collect()
    }

    /// Whether `condition` is `holds` in every copy. Each comparison has its own chain, which then folds to one end.
    fn all(&self, b: Builder<'c>, condition: Value<'c>, holds: bool, depth: usize) -> Value<'c> {
        let terms = match parts(condition, holds).filter(|_| depth < MAX_DEPTH) {
            Some(parts) => {
                Vec::from_iter(parts.into_iter().map(|(part, holds)| self.all(b, part, holds, depth + 1)))
            }
            None => self
                .gather([condition], [condition])
                .into_iter()
                .map(|own| if holds { own } else { b.not(own) })
                .collect(),
        };
        // A select does not look at the operand that it passes over, which may be poison.
        let is_lazy = condition.defined_by::<arith::SelectOp>().is_some();
        let both = |all, term| {
            if is_lazy { arith::select(b, all, term, b.bool(false)) } else { arith::andi(b, all, term) }
        };
        terms.into_iter().reduce(both).expect("there is a copy")
    }

    fn repeated(&self, b: Builder<'c>, op: Op<'c>) -> Vec<Value<'c>> {
        let inputs = Vec::from_iter(inputs(op));
        let instance = |copy: &Mapping<'c>| {
            b.clone_op(op, &mut inputs.iter().map(|input| (*input, mapped(copy, *input))).collect())
        };
        let whole = self.variance.of_whole(op);
        let instances = FxHashMap::from_iter(
            self.leaders_of(whole).into_iter().map(|copy| (copy, instance(&self.copies[copy]))),
        );
        let mut results = Vec::new();
        for (position, result) in op.results().enumerate() {
            let owners =
                self.leaders(result).into_iter().map(|copy| instances[&self.nest.leader(copy, whole)]);
            results.extend(owners.filter_map(|owner| owner.results().nth(position)));
        }
        results
    }

    /// Runs an op that has no results in a loop over the copies, which keeps the rare path short.
    fn serialize(&self, b: Builder<'c>, op: Op<'c>) -> Vec<Value<'c>> {
        for first in (0..self.copies.len()).step_by(MAX_SERIALIZED) {
            let among = first..self.copies.len().min(first + MAX_SERIALIZED);
            let bounds = [among.start, among.end, 1].map(|number| index(b, number as i64));
            let cold = for_loop(b, bounds, &[], |b, copy, _| {
                let mut mapping = Mapping::default();
                inputs(op).for_each(|input| self.pick(b, (copy, &among), input, &mut mapping, 0));
                keep_general(b.clone_op(op, &mut mapping));
                Vec::new()
            });
            cold.set_attribute(COLD, Attr::unit(*b));
            if self.copies.len() > MAX_SERIALIZED {
                cold.set_attribute(LOOP_HINTS, Attr::no_unrolling(*b));
            }
        }
        Vec::new()
    }

    /// Maps a value to that of the copy whose number is `copy`: an index is computed again, and data is selected.
    fn pick(
        &self,
        b: Builder<'c>,
        (copy, among): (Value<'c>, &Range<usize>),
        value: Value<'c>,
        mapping: &mut Mapping<'c>,
        depth: usize,
    ) {
        if mapping.contains_key(&value) {
            return;
        }
        let dims = self.variance.of(value);
        let is_integer = width(value.ty()).is_some() || value.ty() == b.int(1);
        let recipe =
            value.defining_op().filter(|op| dims.varies() && is_integer && is_pure(*op) && depth < MAX_DEPTH);
        let picked = match (self.nest.loops.iter().position(|op| counter(*op) == value), recipe) {
            (Some(dimension), _) => {
                let [stride, factor] = [self.nest.stride(dimension), self.nest.factors[dimension]]
                    .map(|number| index(b, number as i64));
                b.resize(arith::remui(b, arith::divui(b, copy, stride), factor), value.ty())
            }
            (_, Some(op)) => {
                op.operands().for_each(|operand| self.pick(b, (copy, among), operand, mapping, depth + 1));
                b.clone_op(op, mapping);
                return;
            }
            _ => among
                .clone()
                .filter(|&other| self.nest.leader(other, dims) != self.nest.leader(among.start, dims))
                .fold(mapped(&self.copies[among.start], value), |earlier, other| {
                    arith::select(
                        b,
                        b.compare(copy, CmpIPredicate::Eq, other as i64),
                        mapped(&self.copies[other], value),
                        earlier,
                    )
                }),
        };
        mapping.insert(value, picked);
    }
}

/// The copies' values.
impl<'c> Jam<'c> {
    fn common(&self, value: Value<'c>) -> Value<'c> {
        mapped(&self.copies[0], value)
    }

    /// The copies that have an instance of their own of a value.
    fn leaders(&self, value: Value<'c>) -> Vec<usize> {
        self.leaders_of(self.variance.of(value))
    }

    fn leaders_of(&self, dims: VaryingDims) -> Vec<usize> {
        (0..self.copies.len()).filter(|&copy| self.nest.leader(copy, dims) == copy).collect()
    }

    /// The instances of `values`, as many of each as its target has.
    fn gather(
        &self,
        values: impl IntoIterator<Item = Value<'c>>,
        targets: impl IntoIterator<Item = Value<'c>>,
    ) -> Vec<Value<'c>> {
        let instances = |(value, target)| {
            self.leaders(target).into_iter().map(move |copy| mapped(&self.copies[copy], value))
        };
        values.into_iter().zip(targets).flat_map(instances).collect()
    }

    /// The inverse of [`Self::gather`].
    fn bind(&mut self, targets: impl IntoIterator<Item = Value<'c>>, instances: Vec<Value<'c>>) {
        let mut instances = instances.into_iter();
        for target in targets {
            for copy in 0..self.copies.len() {
                match self.nest.leader(copy, self.variance.of(target)) {
                    leader if leader == copy => {
                        self.copies[copy].extend(instances.next().map(|instance| (target, instance)))
                    }
                    leader => self.follow(copy, leader, target),
                }
            }
        }
    }

    fn follow(&mut self, copy: usize, leader: usize, value: Value<'c>) {
        let instance = mapped(&self.copies[leader], value);
        self.copies[copy].insert(value, instance);
    }
}
