//! Unroll-and-jam: several iterations of an outer loop share one run of its inner loop, and so that loop's common loads.
//!
//! ```text
//! for c in range(5):                       for j in range(n):
//!     for j in range(n):            →          t0 += f(x[j], y[0, j]); …; t4 += f(x[j], y[4, j])
//!         t += f(x[j], y[c, j])            use(0, t0); …; use(4, t4)
//!     use(c, t)
//! ```
//!
//! The inner loop, and all that it is computed from, moves before the rest of the earlier iterations. That is legal if
//! it writes nothing, reads nothing that the outer loop may write, and needs none of the values that the outer carries.

use indexmap::IndexSet;
use kopt_analysis::accesses::{Access, AliasAnalysis, Effect, effect};
use kopt_analysis::integers::{Integers, counter};
use kopt_analysis::variance::{Variance, VaryingDims};
use kopt_dialects::ir::{Builder, Mapping, Op, Value};
use kopt_dialects::ops::{arith, scf};
use kopt_dialects::pass::Pass;
use kopt_program::Program;
use kopt_program::edit::{body, captures, copy, for_loop, is_defined_in, mapped, statements, terminator};

use super::{COLD, Kernel, SPREAD, is_loop, pass, remark};
use crate::invariants::{hoist, is_invariant};

pub static PASS: Pass =
    pass!("kernel-unroll-and-jam", "Unroll an outer loop, and fuse the copies of its inner loop", jam_all);

/// An outer loop of no more iterations than this is jammed whole, and any other so many at a time.
const MAX_WHOLE: i64 = 8;
const FACTOR: i64 = 4;
/// A shorter inner loop is unrolled instead.
const MIN_INNER_TRIPS: i64 = 8;
const MAX_OPS: usize = 512;

struct Nest<'c> {
    outer: scf::ForOp<'c>,
    inner: scf::ForOp<'c>,
    /// The ops of the outer body that the inner loop needs.
    early: IndexSet<Op<'c>>,
    factor: i64,
    has_remainder: bool,
}

fn jam_all<'c>(program: &mut Program<'c>, kernel: &Kernel<'c>) {
    let candidates = Vec::from_iter(
        kernel.all::<scf::ForOp>().into_iter().filter_map(|outer| Some((outer, only_loop(outer)?))),
    );
    if candidates.is_empty() {
        return;
    }
    let (integers, aliases) = (kernel.integers(), AliasAnalysis::new(program, kernel.op, &kernel.facts));
    let nests = Vec::from_iter(
        candidates.into_iter().filter_map(|(outer, inner)| Nest::of(&integers, &aliases, outer, inner)),
    );
    for nest in nests {
        remark(
            *nest.outer,
            format!("jammed {} iterations of this loop into the loop inside it", nest.factor),
        );
        nest.jam();
    }
}

fn only_loop(outer: scf::ForOp) -> Option<scf::ForOp> {
    let [inner] = Vec::from_iter(outer.descendants().into_iter().filter(|op| is_loop(*op)))[..] else {
        return None;
    };
    inner.cast().filter(|_| {
        inner.parent() == Some(*outer) && [SPREAD, COLD].iter().all(|mark| outer.attribute(mark).is_none())
    })
}

impl<'c> Nest<'c> {
    fn of(
        integers: &Integers<'_, 'c>,
        aliases: &AliasAnalysis<'_, 'c>,
        outer: scf::ForOp<'c>,
        inner: scf::ForOp<'c>,
    ) -> Option<Self> {
        let trips =
            integers.trips(outer).filter(|trips| trips.max > 1 && outer.step().as_constant() == Some(1))?;
        let factor = trips.exact().filter(|trips| *trips <= MAX_WHOLE).unwrap_or(FACTOR);
        let is_long = integers.trips(inner).is_some_and(|trips| trips.max >= MIN_INNER_TRIPS);
        let is_regular = (0..3).all(|bound| is_invariant(inner.operand(bound), *outer));
        (is_long && is_regular && outer.descendants().len() * factor as usize <= MAX_OPS).then_some(())?;

        let early = inputs(outer, inner)?;
        let moved = Vec::from_iter(
            early.iter().chain([&*inner]).flat_map(|op| op.descendants().into_iter().chain([*op])),
        );
        let loads = Vec::from_iter(moved.iter().copied().filter_map(Access::of));
        let is_passed = |op: Op<'c>| match effect(op) {
            Effect::Access(write) if write.writes() => !loads
                .iter()
                .any(|load| aliases.may_overlap(aliases.root(load.array), aliases.root(write.array))),
            Effect::Pure | Effect::Access(_) => true,
            _ => false,
        };
        outer.descendants().into_iter().all(is_passed).then_some(())?;

        let variance = Variance::new(*outer, [(counter(outer), VaryingDims::along(0))], &[]);
        let is_common =
            |load: &Access<'c>| inner.is_ancestor_of(load.op) && !variance.of_op(load.op).varies();
        let has_remainder = trips.exact().unwrap_or(trips.multiple) % factor != 0;
        loads.iter().any(is_common).then_some(Self { outer, inner, early, factor, has_remainder })
    }

    fn jam(&self) {
        let (outer, b) = (self.outer, Builder::before(*self.outer));
        let bounds = [0, 1, 2].map(|bound| hoist(self.inner.operand(bound), *outer));
        let (lower, factor) = (outer.lower_bound(), b.constant(outer.step().ty(), self.factor));
        // The counter cannot wrap, so nor can this.
        let upper = arith::maxsi(b, lower, outer.upper_bound());
        let end = match self.has_remainder {
            true => arith::subi(b, upper, arith::remui(b, arith::subi(b, upper, lower), factor)),
            false => outer.upper_bound(),
        };
        let jammed = for_loop(b, [lower, end, factor], &outer.init_args(), |b, first, carried| {
            self.together(b, bounds, first, carried)
        });
        let mut results = Vec::from_iter(jammed.results());
        if self.has_remainder {
            let rest = for_loop(b, [end, upper, outer.step()], &results, |b, counter, carried| {
                copy(b, body(outer.region()), &[&[counter], carried].concat(), &mut Mapping::default())
            });
            results = rest.results().collect();
        }
        outer.replace(&results);
    }

    /// Builds the iterations from `first`, and returns what the last one carries.
    fn together(
        &self,
        b: Builder<'c>,
        bounds: [Value<'c>; 3],
        first: Value<'c>,
        carried: &[Value<'c>],
    ) -> Vec<Value<'c>> {
        let (block, inner) = (body(self.outer.region()), self.inner);
        let (early, mut late): (Vec<_>, Vec<_>) =
            statements(block).into_iter().partition(|op| self.early.contains(op));
        late.retain(|op| *op != *inner);
        let mut copies = Vec::from_iter((0..self.factor).map(|number| {
            let mut mapping = Mapping::from_iter([(
                counter(self.outer),
                arith::addi(b, first, b.constant(first.ty(), number)),
            )]);
            early.iter().for_each(|op| _ = b.clone_op(*op, &mut mapping));
            mapping
        }));

        let each = inner.init_args().len();
        let initial = Vec::from_iter(
            copies
                .iter()
                .flat_map(|mapping| inner.init_args().into_iter().map(|value| mapped(mapping, value))),
        );
        let joint = for_loop(b, bounds, &initial, |b, counter, carried| {
            let run = |(number, mapping): (usize, &mut Mapping<'c>)| {
                copy(
                    b,
                    body(inner.region()),
                    &[&[counter], &carried[number * each..][..each]].concat(),
                    mapping,
                )
            };
            copies.iter_mut().enumerate().flat_map(run).collect()
        });

        let mut results = joint.results();
        copies.into_iter().fold(carried.to_vec(), |carried, mut mapping| {
            mapping.extend(Op::results(*inner).zip(results.by_ref().take(each)));
            mapping.extend(block.arguments().into_iter().skip(1).zip(carried));
            late.iter().for_each(|op| _ = b.clone_op(*op, &mut mapping));
            terminator(block).operands().map(|value| mapped(&mapping, value)).collect()
        })
    }
}

/// The ops of the outer body that the inner loop is computed from, unless it needs a value that the outer loop carries.
fn inputs<'c>(outer: scf::ForOp<'c>, inner: scf::ForOp<'c>) -> Option<IndexSet<Op<'c>>> {
    let (mut found, mut pending) = (IndexSet::new(), vec![*inner]);
    while let Some(op) = pending.pop() {
        for value in op
            .operands()
            .chain(captures(op))
            .filter(|value| is_defined_in(*value, *outer) && *value != counter(outer))
        {
            let source = value.defining_op()?;
            pending.extend(found.insert(source).then_some(source));
        }
    }
    Some(found)
}
