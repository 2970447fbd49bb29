//! How many kernels get each of the optimiser's remarks. A rewrite that seldom fires is not being tested.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use kopt::Diagnostic;

/// How the remark of each rewrite starts, with `N` for a number.
const REWRITES: &[&str] = &[
    "turned branches into loops and conditions",
    "inlined",
    "found that this loop counts",
    "reused a value",
    "split the thread's id",
    "exchanged the axes",
    "reshaped the block",
    "merged N adjacent threads",
    "merged N adjacent iterations",
    "merged N blocks",
    "unrolled this loop",
    "jammed N iterations",
    "carried this value",
    "narrowed this loop's extremum",
    "spared the threads",
    "staged the stores",
    "kept this cell in a register",
    "kept this thread's own cell in a register",
    "started this load before the barriers",
    "combined these atomic updates in a register",
    "combined these atomic updates in a private copy",
    "padded this shared array",
    "the block is one warp",
    "joined N accesses",
    "computed adjacent halves in pairs",
    "did the index arithmetic that fits",
    "marked argument N as read-only",
];

/// The same for the strategies that give a thread's loop to other threads.
pub const STRATEGIES: &[&str] = &["tiled this loop", "staged this loop", "spread this loop"];

/// Each of the two kinds must fire in one kernel of so many, to within a standard deviation.
const RAREST: [usize; 2] = [40, 20];
/// Among fewer kernels, a rate means little.
const ENOUGH: usize = 200;

/// Each kernel's remarks.
static KERNELS: Mutex<Vec<BTreeSet<String>>> = Mutex::new(Vec::new());

/// How many raised kernels were left as written, and how many got a variant.
static RAISED: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

pub fn add(remarks: &[Diagnostic]) {
    let kinds = remarks.iter().map(|remark| kind(&remark.message)).collect();
    KERNELS.lock().unwrap_or_else(PoisonError::into_inner).push(kinds);
}

pub fn add_raised(remarks: &[Diagnostic]) {
    RAISED[usize::from(!remarks.is_empty())].fetch_add(1, Relaxed);
}

/// Prints the counts if any random kernels have run, and says whether every rewrite fired often enough.
pub fn report() -> bool {
    report_raised() & report_rewrites()
}

fn report_raised() -> bool {
    let [left, optimised] = RAISED.each_ref().map(|count| count.load(Relaxed));
    if left + optimised > 0 {
        println!("{optimised} random kernels in LLVM IR got a variant, and {left} did not; most should");
    }
    left < 10 || optimised > left
}

fn report_rewrites() -> bool {
    let (kernels, mut counts) = (KERNELS.lock().unwrap_or_else(PoisonError::into_inner), BTreeMap::new());
    if kernels.is_empty() {
        return true;
    }
    kernels.iter().flatten().for_each(|kind| *counts.entry(kind).or_insert(0) += 1);
    println!("the optimiser's remarks, by the number of the {} random kernels that got them:", kernels.len());
    counts.iter().for_each(|(kind, count)| println!("{count:7}  {kind}"));

    let count =
        |start: &str| kernels.iter().filter(|kinds| kinds.iter().any(|kind| kind.starts_with(start))).count();
    let all = [REWRITES, STRATEGIES]
        .into_iter()
        .zip(RAREST)
        .flat_map(|(starts, rate)| starts.iter().map(move |start| (start, rate)));
    let rare = Vec::from_iter(all.filter(|(start, rate)| {
        kernels.len() >= ENOUGH && (count(start) + count(start).isqrt()) * rate < kernels.len()
    }));
    rare.iter().for_each(|(start, rate)| println!("error: fewer than 1 in {rate} got the remark '{start}'"));
    rare.is_empty()
}

/// The message without its particulars.
fn kind(message: &str) -> String {
    let plan = ["merged", "exchanged", "tiled"].iter().any(|start| message.starts_with(start));
    let message = if plan { message.split(" along ").next().unwrap_or(message) } else { message };
    let words =
        message.split(' ').map(|word| if word.contains(|c: char| c.is_ascii_digit()) { "N" } else { word });
    let mut words = Vec::from_iter(words);
    words.dedup();
    words.join(" ")
}
