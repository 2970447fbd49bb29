//! A monotone dataflow solver: each node has a level, which propagates along the edges until no level rises.
//!
//! With the edges `a → b → c`, raising `a` to 2 and solving raises `b` and `c` to 2. The solver remembers which node raised
//! each one, so a diagnostic can follow `c` back to `a`.

use std::hash::Hash;
use std::iter::successors;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// Nodes `N` with a level `L` each, of which the default is the lowest, and edges labelled `E`.
///
/// A node's edges are followed once for each level that it takes, so with few levels the time is linear.
pub struct Dataflow<N, L, E> {
    nodes: IndexMap<N, State<L, E>, FxBuildHasher>,
}

struct State<L, E> {
    level: L,
    /// The node that raised this one to its level.
    cause: Option<usize>,
    edges: Vec<(usize, E)>,
}

impl<N: Copy + Eq + Hash, L: Copy + Default + Ord, E: Copy> Dataflow<N, L, E> {
    pub fn new() -> Self {
        Self { nodes: IndexMap::default() }
    }

    pub fn raise(&mut self, node: N, level: L) {
        let index = self.index(node);
        self.nodes[index].level = self.nodes[index].level.max(level);
    }

    pub fn connect(&mut self, from: N, to: N, edge: E) {
        let (from, to) = (self.index(from), self.index(to));
        self.nodes[from].edges.push((to, edge));
    }

    /// Spreads the levels. `carry` says what an edge makes of one, and is monotone.
    pub fn solve(&mut self, carry: impl Fn(E, L) -> L) {
        let mut pending =
            Vec::from_iter((0..self.nodes.len()).filter(|&i| self.nodes[i].level > L::default()));
        while let Some(from) = pending.pop() {
            for edge in 0..self.nodes[from].edges.len() {
                let (to, edge) = self.nodes[from].edges[edge];
                let level = carry(edge, self.nodes[from].level);
                if level > self.nodes[to].level {
                    (self.nodes[to].level, self.nodes[to].cause) = (level, Some(from));
                    pending.push(to);
                }
            }
        }
    }

    pub fn level(&self, node: N) -> L {
        self.nodes.get(&node).map_or_else(L::default, |state| state.level)
    }

    /// The way that a node's level came, from the node back to one that was raised directly.
    pub fn causes(&self, node: N) -> impl Iterator<Item = N> {
        let path = successors(self.nodes.get_index_of(&node), |&index| self.nodes[index].cause);
        path.filter_map(|index| Some(*self.nodes.get_index(index)?.0))
    }

    fn index(&mut self, node: N) -> usize {
        let entry = self.nodes.entry(node);
        let index = entry.index();
        entry.or_insert_with(|| State { level: L::default(), cause: None, edges: Vec::new() });
        index
    }
}
