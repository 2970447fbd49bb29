//! Which functions each function may call.

use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use kopt_dialects::Function;
use kopt_dialects::ir::Op;
use kopt_dialects::ops::func;
use kopt_program::Program;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

/// The call graph. Taking a function's address counts as calling it.
pub struct Calls<'c> {
    callees: IndexMap<Function<'c>, IndexSet<Function<'c>>>,
}

impl<'c> Calls<'c> {
    pub fn new(program: &Program<'c>) -> Self {
        let functions = program.functions().into_iter();
        Self { callees: functions.map(|function| (function, callees(program, function))).collect() }
    }

    /// `root`, and every function that it calls at any depth.
    pub fn reachable(&self, root: Function<'c>) -> IndexSet<Function<'c>> {
        closure([root], |function| self.callees[&function].iter().copied())
    }

    /// The functions that call themselves, at any depth.
    pub fn recursive(&self) -> IndexSet<Function<'c>> {
        let number = |function| self.callees.get_index_of(function).expect("it is in the program") as u32;
        let edges =
            self.callees.iter().flat_map(|(from, all)| all.iter().map(move |to| (number(from), number(to))));
        let graph = DiGraph::<(), ()>::from_edges(edges);
        let cycles = kosaraju_scc(&graph)
            .into_iter()
            .filter(|nodes| nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]));
        cycles.flatten().map(|node| self.callees.keys()[node.index()]).collect()
    }

    /// Every op that a call of `root` may run.
    pub fn reachable_ops(&self, root: Function<'c>) -> Vec<Op<'c>> {
        self.reachable(root).into_iter().flat_map(|function| function.descendants()).collect()
    }
}

/// [`Calls::reachable`] for one root, at a cost that does not depend on the rest of the program.
pub fn reach<'c>(program: &Program<'c>, root: Function<'c>) -> Vec<Function<'c>> {
    Vec::from_iter(closure([root], |function| callees(program, function)))
}

fn callees<'c>(program: &Program<'c>, function: Function<'c>) -> IndexSet<Function<'c>> {
    let named = |op| match func::Any::of(op)? {
        func::Any::Call(call) => program.lookup::<Function>(call.callee()),
        func::Any::Constant(address) => program.lookup(address.value()),
        _ => None,
    };
    function.descendants().into_iter().filter_map(named).collect()
}

/// The `roots` and all that `successors` leads to from them, breadth first.
pub fn closure<T: Copy + Eq + Hash, I: IntoIterator<Item = T>>(
    roots: impl IntoIterator<Item = T>,
    successors: impl Fn(T) -> I,
) -> IndexSet<T> {
    let mut found = IndexSet::from_iter(roots);
    let mut next = 0;
    while let Some(&node) = found.get_index(next) {
        found.extend(successors(node));
        next += 1;
    }
    found
}
