//! Runs an atomic update in global and shared memory, alone on each cell and under contention.
//!
//! Threads run in no set order, so the test is that some order explains every returned value and the cell's last.

use std::collections::BTreeMap;
use std::sync::Arc;

use libtest_mimic::Trial;

use crate::harness::{Case, Element, Module, Operands, random, tabulate};

const BLOCK: usize = 128;

/// What a cell becomes, from its old value, `%v` and `%w`; `None` where that is not specified.
type Rule<T> = Arc<dyn Fn(T, T, T) -> Option<T> + Send + Sync>;

/// Ways to write one update of `$cell` by `%v` and `%w`. Each defines `$old`.
#[derive(Clone)]
pub struct Update<T> {
    pub name: String,
    pub variants: Vec<String>,
    pub rule: Rule<T>,
    /// Whether threads may share a cell.
    pub indivisible: bool,
}

/// A thread's operands.
#[derive(Clone, Copy)]
struct Operand<T> {
    v: T,
    w: T,
}

impl<T: Element> Update<T> {
    pub fn new(
        name: &str,
        variants: Vec<String>,
        rule: impl Fn(T, T, T) -> Option<T> + Send + Sync + 'static,
    ) -> Self {
        Self { name: format!("{name}_{}", T::MLIR), variants, rule: Arc::new(rule), indivisible: true }
    }

    pub fn add_to(self, module: &mut Module) {
        let variants: String = self.variants.iter().enumerate().map(|(row, op)| variant(row, op)).collect();
        let replacements = [("$variants", &*variants), ("$name", &self.name), ("$T", T::MLIR)];
        module.instantiate(include_str!("update.mlir"), &replacements);
        for memory in ["global", "shared"] {
            let kernel = format!("{}_{memory}", self.name);
            let update = self.clone();
            module.case(&kernel, move |case| update.alone(case));
            if self.indivisible {
                let update = self.clone();
                module.case(format!("{kernel}_contended"), move |case| {
                    update.contended(case.kernel(&kernel), memory == "shared")
                });
            }
        }
    }

    /// Every pair of edge cases, each in a cell of its own.
    fn alone(&self, case: Case) -> Case {
        let w = T::whole(77);
        let mut pairs = <(T, T)>::samples();
        pairs.retain(|&(old, v)| (self.rule)(old, v, w).is_some());
        pairs.truncate(pairs.len() / BLOCK * BLOCK);
        let (cells, operands) = pairs.into_iter().map(|(old, v)| (old, Operand { v, w })).unzip();
        self.launch(case, cells, operands, |_, i| i)
    }

    /// All threads in the op's scope share four cells: one sees rising operands, one falling, and two random ones.
    fn contended(&self, case: Case, shared: bool) -> Case {
        let threads = 4 * BLOCK;
        let mut any = random::<T>(2 * threads);
        any.retain(|&v| (self.rule)(T::whole(1), v, v).is_some());
        let operands = tabulate(threads, |i| match (i % 4, (i / 4) as i64) {
            (0, n) => Operand { v: T::whole(n), w: T::whole(n + 1) },
            (1, n) => Operand { v: T::whole(-n), w: T::whole(-n - 1) },
            _ => Operand { v: any[i], w: any[i + 4] },
        });
        // The last edge case is a NaN, or the sign bit.
        let starts = [T::whole(0), T::whole(0), T::whole(-1), *T::edges().last().expect("a type has edges")];
        self.launch(case, tabulate(threads, |i| starts[i % 4]), operands, |op, i| {
            i % 4 + if shared || op.contains("scope(block)") { i / BLOCK * BLOCK } else { 0 }
        })
    }

    /// `target` gives the column that a thread updates with a variant.
    fn launch(
        &self,
        case: Case,
        cells: Vec<T>,
        operands: Vec<Operand<T>>,
        target: impl Fn(&str, usize) -> usize,
    ) -> Case {
        let (rows, threads) = (self.variants.len(), cells.len());
        let targets = tabulate(rows * threads, |i| target(&self.variants[i / threads], i % threads) as u64);
        let before = cells.repeat(rows);
        let (v, w): (Vec<T>, Vec<T>) = operands.iter().map(|operand| (operand.v, operand.w)).unzip();
        let case = case.grid([threads / BLOCK]).block([BLOCK]).scratch(&before).shape([rows, threads]);
        let case = case.input(&targets).shape([rows, threads]).input(&v).input(&w);
        let Self { variants, rule, .. } = self.clone();
        case.scratch(&vec![T::whole(-99); rows * threads]).shape([rows, threads]).verify(move |results| {
            let (after, olds) = (results.array::<T>(0), results.array::<T>(4));
            let mut steps = vec![Vec::new(); before.len()];
            for (i, (&old, &column)) in olds.iter().zip(&targets).enumerate() {
                let Operand { v, w } = operands[i % threads];
                let new = rule(old, v, w).unwrap_or_else(|| panic!("{old:?} cannot have met {v:?}"));
                steps[i / threads * threads + column as usize].push(Step { old, v, new });
            }
            for (i, steps) in steps.iter().enumerate() {
                let (first, last, op) = (before[i], after[i], &variants[i / threads]);
                let shown = Vec::from_iter(steps.iter().take(8).map(|step| (step.v, step.old)));
                assert!(
                    form_a_chain(first, steps, last),
                    "{op}: no order takes a cell from {first:?} to {last:?}; (operand, returned) start with {shown:?}"
                );
            }
        })
    }
}

fn variant(row: usize, op: &str) -> String {
    let op = op
        .replace("$cell", &format!("%cells[%row{row}, %column{row}]"))
        .replace("$old", &format!("%old{row}"));
    format!(
        "%row{row} = arith.constant {row} : index
         %target{row} = memref.load %targets[%row{row}, %i] : memref<?x?xindex>
         %column{row} = arith.andi %target{row}, %wrap : index
         {op}
         memref.store %old{row}, %olds[%row{row}, %i] : memref<?x?x$T>
        "
    )
}

/// One thread's update: the value that it got back, its operand, and what it must have left.
#[derive(Clone, Copy)]
struct Step<T> {
    old: T,
    v: T,
    new: T,
}

/// Whether the steps can be ordered so that each starts where the one before ended. By Euler, they can if every
/// value is left as often as it is entered, and every step can be reached.
fn form_a_chain<T: Element>(first: T, steps: &[Step<T>], last: T) -> bool {
    let is_nan = |value: T| T::TYPE.float_value.is_some_and(|float| float(value.bits()).is_nan());
    let key = |value: T| (!is_nan(value)).then(|| value.bits());
    let mut entered = Vec::from_iter(steps.iter().map(|step| step.new).chain([first]).map(key));
    let mut left = Vec::from_iter(steps.iter().map(|step| step.old).chain([last]).map(key));
    entered.sort_unstable();
    left.sort_unstable();

    let mut unreached = BTreeMap::<_, Vec<_>>::new();
    steps.iter().for_each(|step| unreached.entry(key(step.old)).or_default().push(key(step.new)));
    let mut frontier = vec![key(first)];
    while let Some(value) = frontier.pop() {
        frontier.extend(unreached.remove(&value).unwrap_or_default());
    }
    entered == left && unreached.is_empty()
}

/// A test of chains that accepted too much would let every atomic pass.
pub fn self_tests() -> Vec<Trial> {
    fn verdict(name: &str, steps: &'static [(i32, i32)], last: i32, accepted: bool) -> Trial {
        Trial::test(format!("harness::{name}"), move || {
            let steps = Vec::from_iter(steps.iter().map(|&(old, new)| Step { old, v: new, new }));
            assert_eq!(form_a_chain(0, &steps, last), accepted);
            Ok(())
        })
    }
    vec![
        verdict("updates_in_any_order", &[(1, 2), (1, 1), (0, 1)], 2, true),
        verdict("lost_update", &[(0, 1), (0, 1)], 1, false),
        verdict("wrong_last_value", &[(0, 1), (1, 2)], 1, false),
        verdict("value_that_the_cell_never_held", &[(0, 1), (7, 7)], 1, false),
    ]
}
