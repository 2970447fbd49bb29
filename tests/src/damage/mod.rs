//! Mutation fuzzing: good input is damaged at random, and given to the command as a user would give it.
//!
//! Seed N is the test `damage::TARGET::N`. `KOPT_TEST_SEEDS=1000..9000` chooses other seeds than the first few, and
//! `KOPT_TEST_SAMPLES` adds `.mlir` and `.ll` files, separated by white space, to the corpus that is damaged.

mod command;
mod data;
mod mutate;
mod programs;

use fastrand::Rng;
use libtest_mimic::{Failed, Trial};

use self::command::Folder;

type Target = fn(&mut Rng, &Folder) -> Result<(), Failed>;

const TARGETS: &[(&str, Target)] = &[
    ("mlir", programs::mlir),
    ("llvm", programs::llvm),
    ("host", programs::host),
    ("bundle", data::bundle),
    ("npy", data::npy),
    ("literal", data::literal),
    ("cache", data::cache),
    ("manifest", data::manifest),
];

pub fn trials() -> Vec<Trial> {
    let trial = |(name, target): (&str, Target), seed| {
        Trial::test(format!("damage::{name}::{seed}"), move || {
            target(&mut Rng::with_seed(seed), &Folder::new()?)
        })
    };
    TARGETS
        .iter()
        .flat_map(|&target| crate::fuzz::seeds(0..12).map(move |seed| trial(target, seed)))
        .collect()
}
