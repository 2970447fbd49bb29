//! Builds the graph of what depends on what, across functions.

use kopt_dialects::Function;
use kopt_dialects::ir::{Block, Op, Region, Use, Value};
use kopt_dialects::ops::{func, scf};
use kopt_program::Program;
use rustc_hash::{FxHashMap, FxHashSet};

use super::branches::Branches;
use super::remaining_work::RemainingWork;
use super::role::{Role, Wait, role};
use super::{Edge, Graph, Node, Uniformity, idioms};

#[derive(Clone, Copy)]
pub(super) enum Goal<'a, 'c> {
    Proof,
    Evidence(&'a RemainingWork<'c>),
}

/// `definitions` are ops at the top of the program, among which is everything that they call.
pub(super) fn dependences<'c>(
    program: &Program<'c>,
    definitions: &[Op<'c>],
    goal: Goal<'_, 'c>,
) -> Graph<'c> {
    let mut builder = Builder {
        program,
        goal,
        graph: Graph::new(),
        sources: Default::default(),
        forwarded: Default::default(),
        copies: Default::default(),
        calls: Default::default(),
    };
    definitions.iter().flat_map(|op| op.descendants()).for_each(|op| builder.survey(op));
    definitions.iter().for_each(|op| builder.definition(*op));
    builder.graph
}

struct Builder<'a, 'c> {
    program: &'a Program<'c>,
    goal: Goal<'a, 'c>,
    graph: Graph<'c>,
    /// The operands that become each block argument, and each result of an op with regions.
    sources: FxHashMap<Value<'c>, Vec<Use<'c>>>,
    forwarded: FxHashSet<Use<'c>>,
    /// Those of them that receive one value by every way in, with that value.
    copies: FxHashMap<Value<'c>, Value<'c>>,
    /// How many ops call each function.
    calls: FxHashMap<&'c str, usize>,
}

impl<'c> Builder<'_, 'c> {
    fn survey(&mut self, op: Op<'c>) {
        for (operand, receiver) in op.forwarded_operands() {
            self.forwarded.insert(operand);
            self.sources.entry(receiver).or_default().push(operand);
            self.depend(Node::Value(receiver), Node::Value(operand.value()));
        }
        match func::Any::of(op) {
            Some(func::Any::Call(call)) => *self.calls.entry(call.callee()).or_default() += 1,
            Some(func::Any::Constant(address)) => {
                if let Some(function) = self.program.lookup::<Function>(address.value()) {
                    self.called_by_anyone(*function);
                }
            }
            _ => {}
        }
    }

    /// A function, or anything else at the top of the program.
    fn definition(&mut self, function: Op<'c>) {
        match function.cast::<Function>() {
            Some(kernel) if kernel.is_kernel() => {
                // Past the parameters, a `gpu.func` has arrays of the block and of the thread.
                let arguments = kernel.entry().into_iter().flat_map(Block::arguments);
                arguments.skip(kernel.signature().0.len()).for_each(|array| self.unknown(Node::Value(array)));
            }
            Some(private) if !private.is_export() => {}
            _ => self.called_by_anyone(function),
        }
        self.depend(Node::Memory(function), Node::Ordering(function));
        let ops = function.descendants();
        self.find_copies(function, &ops);
        function.regions().for_each(|region| self.region(region));
        for op in ops {
            if op.regions().next().is_some() {
                self.structured(op, function);
            } else {
                self.simple(op, function);
            }
        }
    }

    fn called_by_anyone(&mut self, function: Op<'c>) {
        self.unknown(Node::Memory(function));
        function.regions().for_each(|region| self.unknown_entry(region));
    }

    fn unknown_entry(&mut self, region: Region<'c>) {
        self.unknown(Node::Entered(region));
        region
            .entry()
            .into_iter()
            .flat_map(Block::arguments)
            .for_each(|value| self.unknown(Node::Value(value)));
    }

    fn simple(&mut self, op: Op<'c>, function: Op<'c>) {
        let control = Node::Control(op.block());
        if op.next().is_none() {
            self.decision(op);
        }
        // In a race-free program, threads that have passed the same barriers find the same value at one address.
        if self.is_proof() && op.cast::<Wait>().is_some_and(|wait| wait.group <= Uniformity::Block) {
            self.depend(Node::Ordering(function), control);
        }
        let operands = || op.operands().map(Node::Value);
        match role(self.program, op) {
            Role::Pure => {
                let edge = if self.is_proof() { Edge::Plain } else { Edge::AtMost(idioms::bound(op)) };
                self.results(op, operands(), edge);
            }
            Role::Read => self.results(op, operands().chain([Node::Memory(function)]), Edge::Plain),
            Role::Source { proved, evident } => self.raise_results(op, proved, evident),
            Role::Collective(group, agreed) => {
                self.raise_results(op, group, Uniformity::Grid);
                // A thread may leave a loop with the result of an earlier iteration than its neighbour's.
                let inputs = agreed.into_iter().map(Node::Value).chain([control]);
                self.results(op, inputs, Edge::AtMost(Uniformity::Grid));
            }
            Role::Exchange { evident } => {
                self.raise_results(op, Uniformity::Thread, evident);
                self.unknown(Node::Ordering(function));
            }
            Role::Call(callee) => self.call(op, function, callee),
        }
    }

    fn call(&mut self, call: Op<'c>, caller: Op<'c>, callee: Function<'c>) {
        let (down, up) = match self.calls[callee.symbol()] {
            1 => (Edge::Plain, Edge::Plain),
            _ => (Edge::IntoCall, Edge::OutOfCall),
        };
        let body = callee.region(0);
        self.depend(Node::Call(call), Node::Control(call.block()));
        self.graph.connect(Node::Call(call), Node::Entered(body), down);
        self.depend(Node::Ordering(caller), Node::Ordering(*callee));
        self.depend(Node::Memory(*callee), Node::Memory(caller));
        for (argument, parameter) in
            call.operands().zip(callee.entry().into_iter().flat_map(Block::arguments))
        {
            self.graph.connect(Node::Value(argument), Node::Value(parameter), down);
        }
        for (index, result) in call.results().enumerate() {
            self.graph.connect(Node::Exit(body), Node::Value(result), up);
            self.graph.connect(Node::Returned(body, index), Node::Value(result), up);
        }
    }

    /// An op with regions: all that it does not pass on decides which of them run, and how often.
    fn structured(&mut self, op: Op<'c>, function: Op<'c>) {
        let decision = Node::Decision(op);
        let is_understood = matches!(op.dialect(), "scf" | "affine");
        if !is_understood {
            self.unknown(decision);
            self.unknown(Node::Ordering(function));
        }
        self.decision(op);
        let splits = match self.goal {
            Goal::Proof => true,
            Goal::Evidence(remaining_work) => !remaining_work.is_last_guard(op),
        };
        for region in op.regions() {
            self.region(region);
            self.depend(Node::Entered(region), Node::Control(op.block()));
            if splits {
                self.depend(Node::Entered(region), decision);
            }
            if !is_understood {
                self.unknown_entry(region);
            }
            let ends = region.blocks().filter_map(Block::terminator);
            for end in ends.filter(|end| end.successors().next().is_none()) {
                self.depend(decision, Node::Decision(end));
            }
            // What no operand becomes is a counter.
            for (index, counter) in region.entry().into_iter().flat_map(Block::arguments).enumerate() {
                match op.cast::<scf::ForOp>() {
                    _ if self.sources.contains_key(&counter) => {}
                    Some(op) if index == 0 => {
                        self.depend(Node::Value(counter), Node::Value(op.lower_bound()));
                        self.depend(Node::Value(counter), Node::Value(op.step()));
                    }
                    _ => self.depend(Node::Value(counter), decision),
                }
            }
        }
        for result in op.results() {
            if !(is_understood && self.copies.contains_key(&result)) {
                self.depend(Node::Value(result), decision);
                op.regions().for_each(|region| self.depend(Node::Value(result), Node::Exit(region)));
            }
        }
    }

    fn decision(&mut self, op: Op<'c>) {
        let returns_from = op.parent().and_then(Op::cast::<Function>).filter(|_| is_return(op));
        for operand in op.operand_uses() {
            let value = Node::Value(operand.value());
            match returns_from {
                Some(function) => self.depend(Node::Returned(function.region(0), operand.index()), value),
                None if self.forwarded.contains(&operand) => {}
                None => self.depend(Node::Decision(op), value),
            }
        }
    }

    /// Ties the blocks of a region, and their arguments, to the branches among them.
    fn region(&mut self, region: Region<'c>) {
        let blocks = region.blocks_in_dominance_order();
        blocks.iter().for_each(|block| self.depend(Node::Control(*block), Node::Entered(region)));
        if blocks.len() < 2 {
            return;
        }
        let followed = match self.goal {
            Goal::Proof => blocks.clone(),
            Goal::Evidence(remaining_work) => remaining_work.without_early_returns(&blocks),
        };
        let Some(branches) = Branches::new(region, &followed) else {
            return self.irreducible(region, &blocks);
        };
        branches.connect(&mut self.graph);
        for (block, argument) in followed.iter().flat_map(|b| b.arguments().into_iter().map(move |a| (*b, a)))
        {
            let Some(sources) = self.sources.get(&argument).filter(|_| !self.copies.contains_key(&argument))
            else {
                continue;
            };
            let ways = sources.iter().map(|source| (source.owner().block(), self.original(source.value())));
            for choice in branches.choices(block, &Vec::from_iter(ways)) {
                self.depend(Node::Value(argument), choice);
            }
        }
    }

    /// Where a loop has several entries, any branch may decide anything.
    fn irreducible(&mut self, region: Region<'c>, blocks: &[Block<'c>]) {
        let (any, proof_only) = (Node::Exit(region), Edge::AtMost(Uniformity::Grid));
        for branch in blocks.iter().filter_map(|block| block.terminator()) {
            self.graph.connect(Node::Decision(branch), any, proof_only);
        }
        for block in &blocks[1..] {
            self.depend(Node::Control(*block), any);
            block.arguments().into_iter().for_each(|argument| self.depend(Node::Value(argument), any));
        }
    }

    /// Frontends pass variables through every block. Which way such a copy came by does not matter.
    fn find_copies(&mut self, function: Op<'c>, ops: &[Op<'c>]) {
        let regions = [function].into_iter().chain(ops.iter().copied()).flat_map(Op::regions);
        let arguments = regions.flat_map(Region::blocks_in_dominance_order).flat_map(Block::arguments);
        let values = Vec::from_iter(arguments.chain(ops.iter().flat_map(|op| op.results())));
        // The first round sees through a loop's body, so that the second can see through its header.
        for &value in values.iter().chain(&values) {
            let Some(sources) = self.sources.get(&value) else { continue };
            let mut others =
                sources.iter().map(|source| self.original(source.value())).filter(|v| *v != value);
            if let Some(first) = others.next()
                && others.all(|other| other == first)
                && outlives_iterations(first, value)
            {
                self.copies.insert(value, first);
            }
        }
    }

    fn original(&self, mut value: Value<'c>) -> Value<'c> {
        while let Some(source) = self.copies.get(&value) {
            value = *source;
        }
        value
    }

    fn results(&mut self, op: Op<'c>, inputs: impl Iterator<Item = Node<'c>>, edge: Edge) {
        for input in inputs {
            op.results().for_each(|result| self.graph.connect(input, Node::Value(result), edge));
        }
    }

    fn raise_results(&mut self, op: Op<'c>, proved: Uniformity, evident: Uniformity) {
        let level = if self.is_proof() { proved } else { evident };
        op.results().for_each(|result| self.graph.raise(Node::Value(result), level));
    }

    /// Nothing can be proved of the node, and there is no evidence against it.
    fn unknown(&mut self, node: Node<'c>) {
        if self.is_proof() {
            self.graph.raise(node, Uniformity::Thread);
        }
    }

    fn depend(&mut self, node: Node<'c>, on: Node<'c>) {
        self.graph.connect(on, node, Edge::Plain);
    }

    fn is_proof(&self) -> bool {
        matches!(self.goal, Goal::Proof)
    }
}

fn is_return(op: Op) -> bool {
    op.next().is_none() && op.successors().next().is_none()
}

/// A result is no copy of a value from inside its op, which may have had many instances.
fn outlives_iterations(source: Value, copy: Value) -> bool {
    let mut around = std::iter::successors(Some(source.block().parent()), |op| op.parent());
    copy.defining_op().is_none_or(|op| !around.any(|outer| outer == op))
}
