//! Cuts a loop's body into the recurrence, which its owner must run in order, and the work that any thread can do.
//!
//! ```text
//! ahead     v = x[i, j]
//! before    e = exp(v)
//! fold      total += e
//! after     y[i, j] = e / total
//! ```
//!
//! A chunk of iterations then goes through one phase after another. That keeps each dependence within an iteration, since a
//! statement is in no earlier phase than what it uses or conflicts with. Dependences between iterations all stay in the fold.

use indexmap::{IndexMap, IndexSet};
use kopt_analysis::accesses::{Access, is_pure};
use kopt_analysis::dependence::{Dependences, may_conflict};
use kopt_analysis::integers::{counter, width};
use kopt_dialects::ir::{Builder, Mapping, Op, Value};
use kopt_dialects::ops::scf;
use kopt_program::edit::{body, inputs, is_defined_in, is_number, mapped, statements, terminator};
use rustc_hash::FxHashSet;

use crate::invariants::is_invariant;
use crate::plan::cooperate::nest_analysis::NestAnalysis;
use crate::plan::cooperate::operand::Operand;
use crate::plan::cooperate::values::{is_storable, stays_with_user};

/// The dependence test compares each pair.
const MAX_ACCESSES: usize = 48;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// Loads that can start a chunk early.
    Ahead,
    Before,
    Fold,
    After,
}

pub struct Phases<'c> {
    op: scf::ForOp<'c>,
    statements: IndexMap<Op<'c>, Phase>,
    /// The ops that each phase repeats if it needs them: indices, mostly.
    repeated: FxHashSet<Op<'c>>,
    /// What goes from `Ahead` to later phases, from `Before` to `After`, to the fold, and from it.
    pub loaded: Vec<Value<'c>>,
    pub kept: Vec<Value<'c>>,
    pub inward: Vec<Value<'c>>,
    pub outward: Vec<Value<'c>>,
    /// What the fold needs, and all owners have in common.
    pub common: Vec<Operand<'c>>,
    /// The values from outside the loop that the helpers need.
    pub context: IndexSet<Value<'c>>,
}

impl<'c> Phases<'c> {
    /// The owners lie along `axis`.
    pub fn of(analysis: &NestAnalysis<'_, 'c>, op: scf::ForOp<'c>, axis: usize) -> Option<Self> {
        let (mut statements, repeated) = assign(analysis, op)?;
        let ignores_axis = |value| analysis.recipes.of(value).filter(|inputs| inputs.axes >> axis & 1 == 0);
        let starts_alike = ignores_axis(op.lower_bound()).is_some_and(|inputs| !inputs.has_loads);
        let is_common = |value: Value<'c>| {
            starts_alike
                && is_defined_in(value, *op)
                && is_storable(value)
                && ignores_axis(value).is_some_and(|inputs| inputs.has_loads)
        };

        // What each phase needs, from the last statement back. One whose result comes from a common tile may be left unused.
        let (mut needs, mut common) = (<[IndexSet<Value>; 4]>::default(), IndexSet::new());
        let mut require =
            |needs: &mut [IndexSet<Value<'c>>; 4], phase: Phase, mut pending: Vec<Value<'c>>| {
                while let Some(value) = pending.pop() {
                    match value.defining_op().filter(|op| repeated.contains(op)) {
                        Some(op) => pending.extend(
                            needs[phase as usize].insert(value).then(|| op.operands()).into_iter().flatten(),
                        ),
                        None if phase == Phase::Fold && is_common(value) => _ = common.insert(value),
                        None => _ = needs[phase as usize].insert(value),
                    }
                }
            };
        require(&mut needs, Phase::Fold, terminator(body(op.region())).operands().collect());
        for (statement, phase) in statements.clone().into_iter().rev() {
            let is_needed = |result| needs.iter().any(|own| own.contains(&result));
            match statement.results().any(is_needed) || Access::all(statement).iter().any(Access::writes) {
                true => require(&mut needs, phase, inputs(statement).collect()),
                false => _ = statements.shift_remove(&statement),
            }
        }

        let source = |value: Value<'c>| match value.defining_op() {
            Some(op) => statements.get(&op).copied(),
            None => (is_defined_in(value, *op) && value != counter(op)).then_some(Phase::Fold),
        };
        let passed = |from: &[Phase], to: &[Phase]| {
            let needed =
                IndexSet::<_>::from_iter(to.iter().flat_map(|phase| &needs[*phase as usize]).copied());
            Vec::from_iter(
                needed.into_iter().filter(|value| source(*value).is_some_and(|phase| from.contains(&phase))),
            )
        };
        use Phase::*;
        let (loaded, kept) = (passed(&[Ahead], &[Before, Fold, After]), passed(&[Before], &[After]));
        let (inward, outward) = (passed(&[Ahead, Before], &[Fold]), passed(&[Fold], &[After]));
        let needed = [Ahead, Before, After]
            .into_iter()
            .flat_map(|phase| &needs[phase as usize])
            .copied()
            .chain([op.lower_bound()]);
        let context = IndexSet::from_iter(needed.filter(|value| !is_defined_in(*value, *op)));

        let published = context.iter().filter(|value| analysis.recipes.of_index(**value).is_none());
        let can_pass = inward.iter().chain(&outward).chain(published).all(|value| is_storable(*value))
            && loaded.iter().chain(&kept).all(|value| is_number(value.ty()));
        let common =
            common.into_iter().map(|value| Operand::new(analysis, op, value)).collect::<Option<_>>()?;
        can_pass.then_some(Self { op, statements, repeated, loaded, kept, inward, outward, common, context })
    }

    pub fn statements(&self, phase: Phase) -> impl Iterator<Item = Op<'c>> {
        self.statements.iter().filter(move |(_, own)| **own == phase).map(|(op, _)| *op)
    }

    pub fn has_fold(&self) -> bool {
        self.op.results().next().is_some() || self.statements(Phase::Fold).next().is_some()
    }

    /// Copies a phase of the iteration whose counter and inputs are in `mapping`.
    pub fn run(&self, b: Builder<'c>, phase: Phase, mapping: &mut Mapping<'c>) {
        for statement in self.statements(phase) {
            inputs(statement).for_each(|value| _ = self.get(b, value, mapping));
            b.clone_op(statement, mapping);
        }
    }

    pub fn get(&self, b: Builder<'c>, value: Value<'c>, mapping: &mut Mapping<'c>) -> Value<'c> {
        if let Some(op) =
            value.defining_op().filter(|op| self.repeated.contains(op) && !mapping.contains_key(&value))
        {
            op.operands().for_each(|operand| _ = self.get(b, operand, mapping));
            b.clone_op(op, mapping);
        }
        mapped(mapping, value)
    }
}

/// Each statement's phase, and the statements that have none.
fn assign<'c>(
    analysis: &NestAnalysis<'_, 'c>,
    op: scf::ForOp<'c>,
) -> Option<(IndexMap<Op<'c>, Phase>, FxHashSet<Op<'c>>)> {
    let (block, accesses, aliases) = (body(op.region()), Access::all(*op), analysis.aliases);
    (accesses.len() <= MAX_ACCESSES).then_some(())?;
    let dependences =
        Dependences { integers: analysis.integers, aliases, is_fixed: &|value| is_invariant(value, *op) };
    let crosses = |statement| {
        Access::all(statement)
            .iter()
            .any(|own| accesses.iter().any(|other| dependences.may_cross((own, op), (other, op))))
    };
    let conflict = |first: Op<'c>, second: Op<'c>| {
        Access::all(first)
            .iter()
            .any(|own| Access::all(second).iter().any(|other| may_conflict(aliases, own, other)))
    };

    let (mut phases, mut repeated) = (IndexMap::<Op, Phase>::new(), FxHashSet::default());
    for statement in statements(block) {
        let sources = inputs(statement).filter(|value| is_defined_in(*value, *op) && *value != counter(op));
        let mut earlier = Vec::from_iter(sources.filter_map(|value| match value.defining_op() {
            Some(op) => phases.get(&op).copied(),
            None => Some(Phase::Fold),
        }));
        let own = Access::all(statement);
        earlier.extend(
            phases
                .iter()
                .filter(|(other, _)| !own.is_empty() && conflict(statement, **other))
                .map(|(_, phase)| *phase),
        );
        let is_index = |value: Value| {
            width(value.ty()).is_some() || value.ty().bits() == Some(1) || is_invariant(value, *op)
        };
        let phase = match earlier[..] {
            _ if crosses(statement) => Phase::Fold,
            _ if earlier.contains(&Phase::Fold) || earlier.contains(&Phase::After) => Phase::After,
            [] if is_pure(statement) && statement.results().all(is_index) => {
                repeated.insert(statement);
                continue;
            }
            [] if !own.is_empty() && !own.iter().any(Access::writes) => Phase::Ahead,
            _ => Phase::Before,
        };
        phases.insert(statement, phase);
    }

    // What depends on the fold is a part of it, if it also leads back there.
    let mut fold = vec![terminator(block)];
    for (&statement, phase) in phases.iter_mut().rev() {
        let is_used_by = |later: Op<'c>| {
            statement
                .results()
                .flat_map(Value::uses)
                .any(|it| it.owner() == later || later.is_ancestor_of(it.owner()))
        };
        if *phase == Phase::Fold
            || *phase == Phase::After
                && fold.iter().any(|later| is_used_by(*later) || conflict(statement, *later))
        {
            *phase = Phase::Fold;
            fold.push(statement);
        }
    }
    repeated.extend(
        phases.extract_if(.., |op, _| is_pure(*op) && op.results().all(stays_with_user)).map(|(op, _)| op),
    );
    Some((phases, repeated))
}
