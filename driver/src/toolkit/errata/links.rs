//! Which of a function's names follow from which.

use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct Links<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Links<'a> {
    pub fn add(&mut self, from: &'a str, to: &'a str) {
        self.0.entry(from).or_default().push(to);
    }

    /// The names, and all that their links lead to.
    pub fn reached(&self, names: impl IntoIterator<Item = &'a str>) -> HashSet<&'a str> {
        let (mut found, mut pending) = (HashSet::new(), Vec::from_iter(names));
        while let Some(name) = pending.pop() {
            if found.insert(name) {
                pending.extend(self.0.get(name).into_iter().flatten());
            }
        }
        found
    }
}
