//! Which branches decide whether a block runs, and by which edge a thread comes to it.
//!
//! Post-dominance alone would call two threads reunited when they come to a block in different iterations. So the
//! control flow is first made acyclic. Each loop gets two more points: its back edges go to its *latch*; the latch
//! and all edges out of the loop go to its *end*; and the end branches to wherever those edges led. The way by which
//! a thread comes to the end then says whether it stays for another iteration.
//!
//! For `while c: if d: break; work`, followed by `rest`:
//!
//! ```text
//! head → test, rest           head  → test, end
//! test → work, rest     →     test  → work, end
//! work → head                 work  → latch
//!                             latch → end
//!                             end   → rest
//! ```

use std::iter::successors;

use kopt_dialects::ir::{Block, Region, Value};
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graph::{DiGraph, NodeIndex as Point};
use petgraph::visit::Reversed;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Edge, Graph, Node};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Fact {
    /// Whether a thread comes to the point, in one iteration of the loops around it.
    Reached(Point),
    /// By which edge it does, if any, once it has come to the point's immediate dominator.
    Way(Point),
    /// How many iterations it makes, of the loop with this header and of those around that.
    Iterations(usize),
}

/// The acyclic control flow of a region. Blocks are known by their position, and loops by their header's.
pub(super) struct Branches<'c> {
    region: Region<'c>,
    blocks: Vec<Block<'c>>,
    positions: FxHashMap<Block<'c>, usize>,
    loops: Loops,
    flow: DiGraph<(), ()>,
}

impl<'c> Branches<'c> {
    /// The flow among `blocks`, which are in dominance order. `None` if a loop has several entries.
    pub fn new(region: Region<'c>, blocks: &[Block<'c>]) -> Option<Self> {
        let mut reachable = FxHashSet::from_iter(region.entry());
        let mut blocks = blocks.to_vec();
        blocks.retain(|block| {
            let is_reachable = reachable.contains(block);
            reachable.extend(block.successors().into_iter().filter(|_| is_reachable));
            is_reachable
        });
        let positions: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let mut edges = Vec::new();
        for (from, block) in blocks.iter().enumerate() {
            edges.extend(block.successors().iter().filter_map(|to| Some((from, *positions.get(to)?))));
        }
        let loops = Loops::find(blocks.len(), &edges)?;
        let mut branches = Self { region, blocks, positions, loops, flow: DiGraph::new() };
        branches.lay_out(&edges);
        Some(branches)
    }

    fn lay_out(&mut self, edges: &[(usize, usize)]) {
        let count = self.blocks.len();
        (0..=3 * count).for_each(|_| _ = self.flow.add_node(()));
        for &(from, to) in edges {
            let (target, within) =
                if to <= from { (self.latch(to), Some(to)) } else { (Point::new(to), self.loops.around[to]) };
            let left = self.loops.of(from).take_while(|header| Some(*header) != within);
            let path =
                [Point::new(from)].into_iter().chain(left.map(|header| self.end(header))).chain([target]);
            for step in Vec::from_iter(path).windows(2) {
                self.flow.add_edge(step[0], step[1], ());
            }
        }
        for header in (0..count).filter(|block| self.loops.is_header[*block]) {
            self.flow.add_edge(self.latch(header), self.end(header), ());
        }
        for point in (0..3 * count).map(Point::new) {
            if self.flow.neighbors(point).next().is_none() {
                self.flow.add_edge(point, self.exit(), ());
            }
        }
    }

    /// Makes each block's control, and the region's exit, depend on the branches that decide them.
    pub fn connect(&self, graph: &mut Graph<'c>) {
        let mut depend = |node, on| graph.connect(on, node, Edge::Plain);
        let above = simple_fast(&self.flow, Point::new(0));
        let below = simple_fast(Reversed(&self.flow), self.exit());
        let is_used = |point: &Point| above.dominators(*point).is_some();
        let is_certain = |point| {
            above.immediate_dominator(point).and_then(|top| below.immediate_dominator(top)) == Some(point)
        };

        for point in self.flow.node_indices().filter(is_used) {
            let (way, reached) = (self.node(Fact::Way(point)), self.node(Fact::Reached(point)));
            let before = Vec::from_iter(self.flow.neighbors_directed(point, Incoming).filter(is_used));
            before.iter().filter_map(|from| self.decision(*from)).for_each(|decision| depend(way, decision));
            for passed in between(&above, before, point).into_iter().filter(|passed| !is_certain(*passed)) {
                depend(way, self.node(Fact::Way(passed)));
            }
            if let Some(decision) = self.decision(point) {
                for decided in between(&below, self.flow.neighbors_directed(point, Outgoing), point) {
                    depend(self.node(Fact::Reached(decided)), decision);
                    depend(self.node(Fact::Reached(decided)), reached);
                }
            }
        }
        for (position, block) in self.blocks.iter().enumerate() {
            depend(Node::Control(*block), self.node(Fact::Reached(Point::new(position))));
            if let Some(header) = self.loops.of(position).next() {
                depend(Node::Control(*block), self.node(Fact::Iterations(header)));
            }
            if self.loops.is_header[position] {
                let iterations = self.node(Fact::Iterations(position));
                depend(iterations, self.node(Fact::Way(self.end(position))));
                if let Some(outer) = self.loops.around[position] {
                    depend(iterations, self.node(Fact::Iterations(outer)));
                }
            }
        }
        depend(Node::Exit(self.region), self.node(Fact::Way(self.exit())));
    }

    /// What chooses among the values that come to an argument of `block`, each from some block.
    pub fn choices(&self, block: Block<'c>, sources: &[(Block<'c>, Value<'c>)]) -> Vec<Node<'c>> {
        let Some(&position) = self.positions.get(&block) else { return Vec::new() };
        let differ = |back: bool| {
            let comes_so = |from| self.positions.get(from).is_some_and(|from| (*from >= position) == back);
            let mut values = sources.iter().filter(|(from, _)| comes_so(from)).map(|(_, value)| value);
            values.next().is_some_and(|first| values.any(|value| value != first))
        };
        // What changes from one iteration to the next differs after the loop, if threads leave it apart.
        let points = [
            (differ(false), Point::new(position)),
            (differ(true), self.latch(position)),
            (self.loops.is_header[position], self.end(position)),
        ];
        points
            .into_iter()
            .filter(|(matters, _)| *matters)
            .map(|(_, point)| self.node(Fact::Way(point)))
            .collect()
    }

    /// Which edge a thread takes from the point, if there are several.
    fn decision(&self, point: Point) -> Option<Node<'c>> {
        self.flow.neighbors(point).nth(1)?;
        match self.blocks.get(point.index()) {
            Some(block) => block.terminator().map(Node::Decision),
            None => Some(self.node(Fact::Way(point))),
        }
    }

    fn node(&self, fact: Fact) -> Node<'c> {
        Node::Point(self.region, fact)
    }

    fn latch(&self, header: usize) -> Point {
        Point::new(self.blocks.len() + header)
    }

    fn end(&self, header: usize) -> Point {
        Point::new(2 * self.blocks.len() + header)
    }

    fn exit(&self) -> Point {
        Point::new(3 * self.blocks.len())
    }
}

/// The points on the way up the tree from each of `starts`, short of the parent of `point`.
fn between(tree: &Dominators<Point>, starts: impl IntoIterator<Item = Point>, point: Point) -> Vec<Point> {
    let mut seen = FxHashSet::from_iter(tree.immediate_dominator(point));
    let mut found = Vec::new();
    for start in starts {
        found.extend(tree.dominators(start).into_iter().flatten().take_while(|passed| seen.insert(*passed)));
    }
    found
}

/// How a region's loops nest.
struct Loops {
    is_header: Vec<bool>,
    /// The innermost loop around each block, but for the one that it heads.
    around: Vec<Option<usize>>,
}

impl Loops {
    /// Walks back from each loop's latches to its header, inner loops first.
    fn find(count: usize, edges: &[(usize, usize)]) -> Option<Self> {
        let (mut forward, mut back) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        for &(from, to) in edges {
            if to <= from { back[to].push(from) } else { forward[to].push(from) }
        }
        let is_header = back.iter().map(|latches| !latches.is_empty()).collect();
        let mut around = vec![None; count];
        for (header, mut pending) in back.into_iter().enumerate().rev() {
            while let Some(block) = pending.pop() {
                let outermost = successors(Some(block), |block| around[*block]).last()?;
                if outermost < header {
                    return None;
                }
                if outermost > header {
                    around[outermost] = Some(header);
                    pending.extend(&forward[outermost]);
                }
            }
        }
        Some(Self { is_header, around })
    }

    /// The loops that hold a block, innermost first.
    fn of(&self, block: usize) -> impl Iterator<Item = usize> {
        successors(Some(block), |block| self.around[*block]).filter(|block| self.is_header[*block])
    }
}
