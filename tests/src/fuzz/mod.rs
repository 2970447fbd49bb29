//! Random race-free kernels, each run as written and as the optimiser leaves it.
//!
//! Seed N is the test `DEVICE::fuzz::N`. `KOPT_TEST_SEEDS=1000..21000` chooses other seeds than the first 300.
//! `DEVICE::raised::N` takes the same kernel through LLVM IR and LLVM's optimiser first.
//! `DEVICE::products::N` is a matrix product for the tensor cores.
//! Without a GPU, `cubin::fuzz::N` still shows that NVIDIA's tools take it.

mod accesses;
mod choices;
mod cooperation;
mod edges;
mod expressions;
mod lines;
mod plan;
pub mod products;
mod raised;
mod sample;
mod statements;
mod tally;
mod writer;

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use kopt::{Device, Diagnostic};
use libtest_mimic::Failed;

use self::choices::{Choices, Tree};
use self::sample::{Sample, Verdict};
pub use self::tally::report;

/// One fault fails many seeds, so only the first few are shrunk, each for this long at most.
const MAX_SHRUNK: usize = 6;
const PATIENCE: Duration = Duration::from_secs(60);

pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("KOPT_TEST_SEEDS") else { return usual };
    let range = text.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    range.expect("KOPT_TEST_SEEDS is a range, such as 0..1000")
}

/// The text of a random kernel.
pub fn kernel(seed: u64) -> String {
    Sample::new(Choices::at_random(seed)).0.to_string()
}

pub fn test(device: &Device, seed: u64) -> Result<(), Failed> {
    examine(seed, |sample| sample.judge(device), Sample::optimised).map(|remarks| tally::add(&remarks))
}

pub fn test_raised(device: &Device, seed: u64) -> Result<(), Failed> {
    examine(seed, |sample| sample.judge_raised(device), Sample::llvm_ir)
        .map(|remarks| tally::add_raised(&remarks))
}

/// Returns the optimiser's remarks. `show` gives the form of a kernel that is at fault.
fn examine(
    seed: u64,
    judge: impl Fn(&Sample) -> Verdict,
    show: fn(&Sample) -> kopt::Result<String>,
) -> Result<Vec<Diagnostic>, Failed> {
    static FAILURES: AtomicUsize = AtomicUsize::new(0);
    let (sample, tree) = Sample::new(Choices::at_random(seed));
    let fault = match judge(&sample) {
        Verdict::Same(remarks) => return Ok(remarks),
        Verdict::Invalid(why) => {
            return Err(format!("the kernel fails as it is written: {why}\n{sample}").into());
        }
        Verdict::Differs(fault) | Verdict::Ruined(fault) if FAILURES.fetch_add(1, Relaxed) >= MAX_SHRUNK => {
            return Err(format!("{fault}\nrun this seed alone to see its kernel").into());
        }
        Verdict::Ruined(fault) => {
            return Err(format!("{fault}\nunless another seed caused that, the kernel is:\n{sample}").into());
        }
        Verdict::Differs(fault) => fault,
    };
    let (sample, fault) = shrink(tree, fault, |sample| match judge(sample) {
        Verdict::Differs(fault) => Some(fault),
        _ => None,
    });
    let optimised = show(&sample).unwrap_or_else(|error| error.to_string());
    Err(format!("{fault}\nshrunk:\n{sample}\n\noptimised:\n{optimised}").into())
}

pub fn assemble(arch: &str, seed: u64) -> Result<(), Failed> {
    let (sample, _) = Sample::new(Choices::at_random(seed));
    sample.assemble(arch.parse()?).map_err(|error| format!("{error}\n{sample}").into())
}

/// The smallest kernel that is found to fail, and its fault.
fn shrink(tree: Tree, mut fault: String, fails: impl Fn(&Sample) -> Option<String>) -> (Sample, String) {
    let (start, hasher, mut passed) = (Instant::now(), RandomState::new(), HashSet::new());
    let tree = tree.shrink(|candidate| {
        let (sample, tree) =
            (start.elapsed() < PATIENCE).then(|| Sample::new(Choices::following(candidate)))?;
        let key = hasher.hash_one(&sample);
        if passed.contains(&key) || fails(&sample).is_none() {
            passed.insert(key);
            return None;
        }
        Some(tree)
    });
    let (sample, _) = Sample::new(Choices::following(tree));
    fault = fails(&sample).unwrap_or(fault);
    (sample, fault)
}

/// Any kernel that has a shuffle stands for one that fails.
pub fn a_failure_is_shrunk() -> Result<(), Failed> {
    let fails = |sample: &Sample| sample.to_string().contains("kernel.shuffle").then(String::new);
    let lines = |sample: &Sample| sample.to_string().lines().count();
    let mut samples = (0..).map(|seed| Sample::new(Choices::at_random(seed)));
    let (_, tree) =
        samples.find(|(sample, _)| fails(sample).is_some() && lines(sample) > 150).expect("seeds do not end");
    let (sample, _) = shrink(tree, String::new(), fails);
    assert!(fails(&sample).is_some() && lines(&sample) < 40, "{sample}");
    Ok(())
}
