//! What went wrong in a launch, once for each place in the source.

use indexmap::{IndexMap, IndexSet};
use kopt_dialects::{Diagnostic, SourceLocation};

use crate::site::{Site, SiteId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A thread has ended with an error.
    Fault,
    Deadlock,
    Race,
    Uninitialised,
    DivergentBarrier,
    ShuffleOutsideMask,
}

/// The first finding of each kind at each site or pair of sites, with the block that it arose in.
#[derive(Default)]
pub struct Findings(IndexMap<(Kind, [SiteId; 2]), (u64, Diagnostic)>);

impl Findings {
    /// `describe` runs only if the finding is new.
    pub fn add(
        &mut self,
        kind: Kind,
        mut sites: [SiteId; 2],
        block: u64,
        describe: impl FnOnce() -> Diagnostic,
    ) {
        sites.sort_unstable();
        self.0.entry((kind, sites)).or_insert_with(|| (block, describe()));
    }

    /// The earliest finding of the lowest block, so that it does not matter which core was faster.
    pub fn first(all: impl IntoIterator<Item = Self>) -> Option<Diagnostic> {
        let findings = all.into_iter().flat_map(|findings| findings.0.into_values());
        findings.min_by_key(|(block, _)| *block).map(|(_, diagnostic)| diagnostic)
    }

    /// Every finding in order. One line of source may have become several sites, and counts once.
    pub fn distinct(self, sites: &[Site]) -> Vec<Diagnostic> {
        let races = self.0.keys().filter(|(kind, _)| *kind == Kind::Race);
        let racing: IndexSet<SiteId> = races.flat_map(|(_, pair)| *pair).collect();
        let mut distinct = IndexMap::<(Kind, [Result<SourceLocation, SiteId>; 2]), _>::new();
        for ((kind, pair), (_, diagnostic)) in self.0 {
            // A read that races with the first write may well come before it. The race says it all.
            if kind != Kind::Uninitialised || !racing.contains(&pair[0]) {
                let mut places = pair.map(|site| sites[site as usize].location().ok_or(site));
                places.sort();
                distinct.entry((kind, places)).or_insert(diagnostic);
            }
        }
        distinct.into_values().collect()
    }
}
