//! Spreads a loop whose iterations are independent over the launch, as one more axis.
//!
//! ```text
//! for i in range(64): out[t, i] = 0                     for i in range(64):      # an axis
//! for u in range(n):                             →          out[t, i] = 0
//!     for i in range(64): out[t, i] += f(u, i)              for u in range(n): out[t, i] += f(u, i)
//! ```
//!
//! The loop may be a *family* of loops with the same bounds. That is legal if the family holds all the kernel's writes and
//! all that may read them, and if no two of its accesses [meet in different iterations](Dependences::may_cross). The rest
//! of the kernel then has no effects, and each iteration repeats it.
//!
//! The result is one marked loop around the whole kernel, which is a correct program as it stands. The
//! [space](super::axes) takes it as an axis.

use kopt_analysis::accesses::{Access, AliasAnalysis, Kind};
use kopt_analysis::dependence::{Dependences, may_conflict};
use kopt_analysis::integers::{Integers, counter};
use kopt_analysis::strides::{DIMENSIONS, StrideAnalysis, Strides, typical};
use kopt_dialects::Severity;
use kopt_dialects::ir::{Attr, Block, Builder, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::scf;
use kopt_dialects::pass::Pass;
use kopt_program::Program;
use kopt_program::edit::{body, for_loop, index, splice, statements, terminator};
use kopt_program::machine::Machine;

use super::ids::{MAX_SPREAD_LOOPS, spread_loops};
use super::legality::Legality;
use super::policy::Policy;
use super::traffic::SECTOR;
use super::{OPTION, each_unplanned};
use crate::invariants::{hoist, is_invariant};
use crate::{Kernel, SPREAD, is_loop, remark, simplify};

pub static PASS: Pass = Pass {
    name: "kernel-spread",
    summary: "Parallelise a loop with independent iterations, as one more axis of the launch",
    options: &[OPTION],
    run: |run| each_unplanned(run, spread_all),
};

/// The test compares each pair of accesses.
const MAX_ACCESSES: usize = 256;
/// A loop that is no longer than this is better unrolled, or jammed.
const SHORT: i64 = 8;
/// The axis has as many iterations as the loop ever may, which must not be many more than it is likely to have.
const MAX_SLACK: f64 = 8.0;
const MAX_ITERATIONS: f64 = (1u64 << 34) as f64;

struct Family<'c> {
    loops: Vec<scf::ForOp<'c>>,
    extent: i64,
    /// The counter at the start of the axis, if all threads count from there. Otherwise each starts at its own bound.
    origin: Option<i64>,
    /// Two accesses that may touch one element in different iterations. A family that has them cannot be spread.
    dependence: Option<[Access<'c>; 2]>,
}

fn spread_all<'c>(program: &mut Program<'c>, kernel: &Kernel<'c>, policy: Policy) {
    if !policy.tries_spreading() {
        return;
    }
    while spread_loops(kernel).0.len() < MAX_SPREAD_LOOPS
        && let Some(family) = choose(program, kernel, policy)
    {
        remark(*family.loops[0], "spread this loop's iterations over the launch");
        family.spread(spread_loops(kernel).1);
        simplify::simplify(kernel);
    }
}

/// The outermost family that may be spread, and gains by it.
fn choose<'c>(program: &Program<'c>, kernel: &Kernel<'c>, policy: Policy) -> Option<Family<'c>> {
    let accesses = Access::all(**kernel);
    let mut candidates = Vec::from_iter(own_loops(accesses.iter().find(|access| access.writes())?.op));
    candidates.retain(|op| op.init_args().is_empty());
    if candidates.is_empty()
        || accesses.len() > MAX_ACCESSES
        || accesses.iter().any(|it| it.kind == Kind::Update)
    {
        return None;
    }
    let (integers, aliases) = (kernel.integers(), AliasAnalysis::new(program, kernel.op, &kernel.facts));
    let legality = Legality::of(program, kernel, &integers, &aliases);
    legality.may_reshape.then_some(())?;

    let steps = StrideAnalysis::in_block(&integers, kernel.op, kernel.facts.block);
    let axes = spread_loops(kernel).0.into_iter().map(|op| steps.trips(*op));
    let blocks = kernel.facts.grid.map(|blocks| typical(blocks).max(1.0));
    let threads = f64::from(kernel.facts.threads()) * axes.chain(blocks).product::<f64>();
    let machine = Machine::read(kernel.op);
    let is_small = 2.0 * threads < f64::from(machine.multiprocessors * machine.threads);

    let pays = |family: &Family<'c>| {
        let op = family.loops[family.loops.len() - 1];
        let is_nested = own_loops(*op).next().is_some() || op.descendants().into_iter().any(is_loop);
        let is_grid_stride = integers.known(op.step()).min > SHORT;
        let dimension = (3 + op.ancestors().filter(|op| is_loop(*op)).count()).min(DIMENSIONS - 1);
        let would_coalesce = accesses.iter().filter(|access| op.is_ancestor_of(access.op)).any(|access| {
            let Strides { steps, .. } = steps.address(&aliases, access);
            steps[0].abs() > SECTOR && steps[dimension].abs() == access.element_bytes() as f64
        });
        // A triangle's typical thread may be near its tip.
        let [lower, upper, step] =
            [op.lower_bound(), op.upper_bound(), op.step()].map(|bound| steps.of(bound));
        let at_first = if lower.is_scattered() || upper.is_scattered() {
            0.0
        } else {
            upper.origin.max(0.0) / step.typical
        };
        let gains = match family.extent {
            _ if is_grid_stride => is_small || is_nested || legality.grid_stride_loop.is_none(),
            ..=SHORT => is_small && is_nested,
            _ => is_small || is_nested || would_coalesce,
        };
        // Whatever is repeated must be cheap, so it has no loop but those around the family.
        let is_related = |other: Op<'c>| {
            family
                .loops
                .iter()
                .any(|op| other == **op || op.is_ancestor_of(other) || other.is_ancestor_of(**op))
        };
        gains
            && family.extent as f64 <= MAX_SLACK * steps.trips(*op).max(at_first)
            && kernel.descendants().into_iter().filter(|op| is_loop(*op)).all(is_related)
    };
    let families =
        candidates.into_iter().rev().filter_map(|op| Family::of(&integers, &aliases, &accesses, op));
    let fits = |family: &Family| {
        threads * family.extent as f64 <= if policy.ignores_cost() { 1e6 } else { MAX_ITERATIONS }
    };
    // A drawn plan would otherwise seldom get to merge a grid-stride loop's iterations.
    let is_wanted = |family: &Family<'c>| {
        if policy.ignores_cost() { legality.grid_stride_loop.is_none() } else { pays(family) }
    };
    let mut refused = None;
    for family in families.filter(fits).filter(is_wanted) {
        if family.dependence.is_none() {
            return Some(family);
        }
        refused.get_or_insert(family);
    }
    if let Some(family) = refused.filter(|_| policy.explains_refusals()) {
        family.explain_dependence();
    }
    None
}

/// The counted loops around an op that are still the thread's own, from the inside out.
fn own_loops(op: Op<'_>) -> impl Iterator<Item = scf::ForOp<'_>> {
    op.ancestors().filter(|op| op.attribute(SPREAD).is_none()).filter_map(Op::cast)
}

impl<'c> Family<'c> {
    fn of(
        integers: &Integers<'_, 'c>,
        aliases: &AliasAnalysis<'_, 'c>,
        accesses: &[Access<'c>],
        first: scf::ForOp<'c>,
    ) -> Option<Self> {
        let is_own_loop = |op: Op| is_loop(op) && op.attribute(SPREAD).is_none();
        let is_fixed = |value: Value<'c>| {
            let holder = value.block().parent();
            let outermost =
                [holder].into_iter().chain(holder.ancestors()).filter(|op| is_own_loop(*op)).last();
            outermost.is_none_or(|op| is_invariant(value, op))
        };
        let bounds = |op: scf::ForOp<'c>| {
            [op.lower_bound(), op.upper_bound(), op.step()].map(|bound| integers.form(bound))
        };
        let trips = integers.trips(first).filter(|trips| trips.max > 1)?;
        bounds(first)
            .iter()
            .flat_map(|form| form.atoms())
            .all(|atom| is_fixed(integers.value(atom)))
            .then_some(())?;

        let dependences = Dependences { integers, aliases, is_fixed: &is_fixed };
        let is_member = |op: &scf::ForOp<'c>| {
            op.init_args().is_empty() && integers.is_counted(*op) && bounds(*op) == bounds(first)
        };
        let member = |op: Op<'c>| match first.is_ancestor_of(op) {
            true => Some(first),
            false => own_loops(op).filter(is_member).last().filter(|other| !other.is_ancestor_of(*first)),
        };
        let has_conflict =
            |access: &&Access<'c>| accesses.iter().any(|other| may_conflict(aliases, access, other));
        let sites: Vec<_> = accesses
            .iter()
            .filter(has_conflict)
            .map(|access| Some((access, member(access.op)?)))
            .collect::<Option<_>>()?;
        let crossing = |(at, site): (usize, &(&Access<'c>, _))| {
            let other = sites[at..].iter().find(|other| dependences.may_cross(*site, **other))?;
            Some([site.0.clone(), other.0.clone()])
        };
        let dependence = sites.iter().enumerate().find_map(crossing);

        let mut loops = Vec::from_iter(sites.iter().map(|(_, op)| *op));
        loops.dedup();
        // Threads that agree on the counter have loads in common, so a triangle is worth its empty half.
        let [lower, upper, step] =
            [first.lower_bound(), first.upper_bound(), first.step()].map(|it| integers.known(it));
        let whole = upper.max.checked_sub(lower.min).filter(|whole| step.max == 1 && *whole / 2 <= trips.max);
        Some(Self { loops, extent: whole.unwrap_or(trips.max), origin: whole.map(|_| lower.min), dependence })
    }

    /// Nobody expects a reduction into one element to be spread, so that gets no remark.
    fn explain_dependence(&self) {
        let Some([first, second]) = &self.dependence else { return };
        let Some(op) = self.loops.iter().find(|op| op.is_ancestor_of(first.op)) else { return };
        let write = if first.writes() { first } else { second };
        if write.indices.iter().all(|index| is_invariant(*index, **op)) {
            return;
        }
        op.error("this loop is not spread over the launch: its iterations may depend on each other")
            .with_note(first.op.location(), "this access may touch an element in one iteration")
            .with_note(second.op.location(), "and this one the same element in another")
            .emit(Severity::Remark);
    }

    fn spread(&self, block: Block<'c>) {
        let (work, mut b) = (statements(block), Builder::before(terminator(block)));
        b.location = self.loops[0].location();
        let axis = for_loop(b, [0, self.extent, 1].map(|number| index(b, number)), &[], |b, _, _| {
            work.iter().for_each(|op| b.take(*op));
            Vec::new()
        });
        axis.set_attribute(SPREAD, Attr::unit(*b));
        for (at, op) in self.loops.iter().enumerate() {
            self.run_once(*op, &self.loops[at + 1..], counter(axis));
        }
    }

    /// Leaves one iteration of a loop. Its guard goes around the loops that hold none of the `later` ones.
    fn run_once(&self, op: scf::ForOp<'c>, later: &[scf::ForOp<'c>], place: Value<'c>) {
        let bounds = [op.lower_bound(), op.upper_bound(), op.step()];
        let can_guard = |outer: &scf::ForOp<'c>| {
            outer.results().next().is_none()
                && bounds.iter().all(|bound| is_invariant(*bound, **outer))
                && !later.iter().any(|other| outer.is_ancestor_of(**other))
        };
        let outer = own_loops(*op).take_while(can_guard).last().map_or(*op, |outer| *outer);
        let b = Builder::before(outer);
        let [lower, upper, step] = bounds.map(|bound| b.resize_signed(hoist(bound, outer), b.index()));
        let own =
            arith::addi(b, self.origin.map_or(lower, |origin| index(b, origin)), arith::muli(b, place, step));
        let is_active = arith::andi(
            b,
            arith::cmpi(b, CmpIPredicate::Sle, lower, own),
            arith::cmpi(b, CmpIPredicate::Slt, own, upper),
        );
        Builder::after(outer).if_then(is_active, |b| b.take(outer));

        let b = Builder::before(*op);
        counter(op).replace_uses(b.resize_signed(own, op.step().ty()));
        splice(b, body(op.region()));
        op.erase();
    }
}
