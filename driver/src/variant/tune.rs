//! Choosing among the ways to compile a variant by timing them, and remembering the choice.

use std::hash::Hash;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kopt_dialects::{Diagnostic, Severity};
use kopt_program::Merge;
use kopt_program::facts::Facts;

use super::{Outcome, Variant, Variants};
use crate::array::Copies;
use crate::backend::Entry;
use crate::{Argument, Error, Launch, Options, Result, cache, lock, toolkit};

/// How to merge; `None` for the general kernel.
pub(super) type Choice = Option<Merge>;

/// The first is what runs without tuning.
const CANDIDATES: [(Choice, &str); 8] = [
    (Some(Merge::Auto), "the default"),
    (Some(Merge::Ranked(1)), "the second plan"),
    (Some(Merge::Ranked(2)), "the third plan"),
    (Some(Merge::Ranked(3)), "the fourth plan"),
    (Some(Merge::Scaled(50)), "half the merging"),
    (Some(Merge::Scaled(200)), "twice the merging"),
    (Some(Merge::Off), "no merging"),
    (None, "the general kernel"),
];

/// Each candidate runs at least twice, and then as often as these allow.
const MAX_ROUNDS: usize = 15;
const PATIENCE: Duration = Duration::from_secs(1);
/// A candidate must beat the default by more than the clock's noise.
const MARGIN: f64 = 1.02;

impl Variants {
    /// Makes the fastest candidate the variant's code, unless the variant has been tuned before.
    pub fn tune(
        &self,
        general: &Arc<dyn Entry>,
        variant: &Variant,
        launch: &Launch,
        arguments: &[Argument],
    ) -> Result<()> {
        let name = &self.candidate.kernel;
        self.module.require_source("tuned")?;
        if self.candidate.has_pointers {
            return Err(Error::invalid(format!(
                "cannot tune '{name}': what its pointers reach cannot be copied"
            )));
        }
        let _guard = lock(&self.compiling);
        if variant.tuned.get().is_some() {
            return Ok(());
        }
        let facts = self.facts(&variant.assumptions);
        let mut entrants = Vec::from(
            CANDIDATES.map(|(choice, name)| (choice, name, self.compile(&**general, &facts, choice))),
        );
        // The general kernel cannot be given copies of the variables.
        entrants.retain(|(choice, _, outcome)| match &outcome.code {
            Some(code) => self.has_room(code, launch),
            None => self.borrowed.is_empty() && matches!(choice, None | Some(Merge::Auto)),
        });
        let outcomes = Vec::from_iter(entrants.iter().map(|(.., outcome)| outcome));
        let times = self.race(general, &outcomes, launch, arguments)?;
        let score = |&position: &usize| times[position].mul_f64(if position == 0 { 1.0 } else { MARGIN });
        let Some(best) = (0..entrants.len()).min_by_key(score) else { return Ok(()) };

        let results = entrants.iter().zip(&times).map(|((_, name, _), time)| format!("{name} {time:.1?}"));
        let results = Vec::from_iter(results).join(", ");
        let (choice, winner, mut outcome) = entrants.swap_remove(best);
        let note = format!("tuned '{name}' to {winner}, among {results}");
        outcome.diagnostics.push(Diagnostic::new(Severity::Note, None, note));
        cache::remember(self.key(&facts), &choice);
        variant.tuned.get_or_init(|| outcome);
        Ok(())
    }

    /// What an earlier tuning chose, in any process.
    pub(super) fn remembered(&self, facts: &Facts) -> Option<(Choice, Diagnostic)> {
        let choice = cache::recall(self.key(facts))?;
        let (_, name) = CANDIDATES.into_iter().find(|(candidate, _)| *candidate == choice)?;
        let remark = format!("'{}' was tuned to {name} earlier", self.candidate.kernel);
        Some((choice, Diagnostic::new(Severity::Remark, None, remark)))
    }

    fn key(&self, facts: &Facts) -> impl Hash {
        let options = Options { remarks: false, ..self.options.clone() };
        (
            "tuned",
            self.module.source(),
            &self.candidate.kernel,
            facts,
            options,
            self.device.name(),
            toolkit::stamps(),
        )
    }

    /// The least time of each. They take turns, so that a change in the device's speed tells on all alike.
    fn race(
        &self,
        general: &Arc<dyn Entry>,
        outcomes: &[&Outcome],
        launch: &Launch,
        arguments: &[Argument],
    ) -> Result<Vec<Duration>> {
        let originals = Vec::from_iter(self.with_borrowed(arguments.iter().copied()));
        self.device.synchronize()?;
        let copies =
            Copies::of(self.parameters().zip(&originals).filter_map(
                |(parameter, argument)| match argument {
                    Argument::Array(array) => Some((*array, parameter.is_written())),
                    _ => None,
                },
            ))?;
        let mut arrays = copies.arrays.iter();
        let all = Vec::from_iter(originals.iter().map(|argument| match argument {
            Argument::Array(_) => arrays.next().expect("each array has a copy").into(),
            other => *other,
        }));

        let stream = self.device.default_stream();
        let (start, mut times) = (Instant::now(), vec![Duration::MAX; outcomes.len()]);
        for _ in (0..MAX_ROUNDS).take_while(|&round| round < 2 || start.elapsed() < PATIENCE) {
            for (outcome, least) in outcomes.iter().zip(&mut times) {
                copies.restore()?;
                *least = (*least).min(self.device.time(|| match &outcome.code {
                    Some(code) => code.launch(&stream, launch, all.iter().copied()),
                    None => stream.launch(general, *launch, &all, &[]),
                })?);
            }
        }
        Ok(times)
    }
}
