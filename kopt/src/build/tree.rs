//! What a builder records: a tree of statements over mutable variables, and which of those are live where.

use std::collections::{BTreeMap, BTreeSet};

use super::{Type, Value, Variable};
use crate::SourceLocation;

pub type Variables = BTreeSet<Variable>;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub place: SourceLocation,
    /// The inlined function that the place is in, and the location of its call.
    pub call: Option<(String, usize)>,
}

#[derive(Debug)]
pub struct ValueData {
    pub ty: Type,
    pub function: usize,
    pub scope: usize,
    pub location: usize,
    pub name: Option<String>,
    pub known: Known,
}

/// What is known of an integer, which lets a loop or a view take its simplest form.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Known {
    Nothing,
    Positive,
    Constant(i64),
}

#[derive(Debug)]
pub struct VariableData {
    pub name: String,
    pub ty: Type,
    pub function: usize,
}

#[derive(Debug)]
pub struct Symbol {
    pub name: String,
    pub location: usize,
    pub definition: Definition,
}

#[derive(Debug)]
pub enum Definition {
    Function(FunctionData),
    Global { ty: Type, contents: String },
}

#[derive(Debug)]
pub struct FunctionData {
    pub linkage: Linkage,
    pub parameters: Vec<Type>,
    pub results: Vec<Type>,
    pub bounds: BTreeMap<Bound, u32>,
    pub arguments: Vec<Value>,
    pub body: Block,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Linkage {
    Kernel,
    Private,
    Export,
    Import,
}

/// A construct that is still open.
#[derive(Debug)]
pub struct Scope {
    pub id: usize,
    pub function: usize,
    pub location: usize,
    pub kind: ScopeKind,
    pub block: Block,
    /// The variables that have been set since the last construct in the block.
    pub recent: BTreeMap<Variable, Value>,
}

#[derive(Debug)]
pub enum ScopeKind {
    Function,
    Then { condition: Value },
    Else { condition: Value, then: Block },
    Condition,
    Body(Head),
}

impl ScopeKind {
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Function => "function",
            Self::Then { .. } | Self::Else { .. } => "if",
            Self::Condition | Self::Body(_) => "loop",
        }
    }
}

#[derive(Debug)]
pub enum Statement {
    Op(Op),
    Get(Variable, Value),
    Set(Variable, Value),
    If { condition: Value, then: Block, otherwise: Block, location: usize },
    Loop { head: Head, body: Block, location: usize },
    Break(usize),
    Continue(usize),
    Return(Vec<Value>, usize),
}

/// An op without regions, in the parts of MLIR's generic form. Only a verifier can find fault with that form, and
/// it points at the op's location, where the parser would point into the text.
#[derive(Debug)]
pub struct Op {
    pub name: String,
    pub properties: String,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    pub signature: String,
    pub location: usize,
}

#[derive(Debug)]
pub enum Head {
    /// The step is positive.
    For {
        counter: Value,
        start: Value,
        stop: Value,
        step: Value,
    },
    While {
        test: Block,
        condition: Value,
    },
}

/// Statements that can all be reached, and a summary of them.
#[derive(Debug, Default)]
pub struct Block {
    pub statements: Vec<Statement>,
    pub assigned: Variables,
    /// Whether some path leaves the block in each of these ways.
    pub breaks: bool,
    pub continues: bool,
    pub returns: bool,
    /// Whether every path does, so that its end is not reached.
    pub always_jumps: bool,
}

impl Block {
    pub fn push(&mut self, statement: Statement) {
        if self.always_jumps {
            return;
        }
        match &statement {
            Statement::Op(_) | Statement::Get(..) => {}
            Statement::Set(variable, _) => _ = self.assigned.insert(*variable),
            Statement::If { then, otherwise, .. } => {
                self.assigned.extend(&then.assigned | &otherwise.assigned);
                self.breaks |= then.breaks | otherwise.breaks;
                self.continues |= then.continues | otherwise.continues;
                self.returns |= then.returns | otherwise.returns;
                self.always_jumps = then.always_jumps && otherwise.always_jumps;
            }
            Statement::Loop { head, body, .. } => {
                self.assigned.extend(head.assigned_with(body));
                self.returns |= body.returns;
            }
            Statement::Break(_) => (self.breaks, self.always_jumps) = (true, true),
            Statement::Continue(_) => (self.continues, self.always_jumps) = (true, true),
            Statement::Return(..) => (self.returns, self.always_jumps) = (true, true),
        }
        self.statements.push(statement);
    }

    pub fn jumps(&self) -> bool {
        self.breaks || self.continues || self.returns
    }

    /// The variables that may be read before they are set, given those at the block's end and at its loop's head.
    fn live_before(&self, mut live: Variables, in_loop: &Variables) -> Variables {
        self.statements.iter().rev().for_each(|statement| statement.step_back(&mut live, in_loop));
        live
    }
}

impl Head {
    pub fn assigned_with(&self, body: &Block) -> Variables {
        match self {
            Self::For { .. } => body.assigned.clone(),
            Self::While { test, .. } => &test.assigned | &body.assigned,
        }
    }

    /// One set that covers the loop's head, the start of its body, and its exit.
    pub fn live_with(&self, body: &Block, after: &Variables) -> Variables {
        let none = Variables::new();
        let mut live = after | &body.live_before(none.clone(), &none);
        if let Self::While { test, .. } = self {
            live.extend(test.live_before(none.clone(), &none));
        }
        live
    }
}

impl Statement {
    /// Turns the variables that are live after the statement into those that are live before it.
    pub fn step_back(&self, live: &mut Variables, in_loop: &Variables) {
        match self {
            Self::Op(_) => {}
            Self::Get(variable, _) => _ = live.insert(*variable),
            Self::Set(variable, _) => _ = live.remove(variable),
            Self::If { then, otherwise, .. } => {
                *live =
                    &then.live_before(live.clone(), in_loop) | &otherwise.live_before(live.clone(), in_loop);
            }
            Self::Loop { head, body, .. } => *live = head.live_with(body, live),
            Self::Break(_) | Self::Continue(_) => live.clone_from(in_loop),
            Self::Return(..) => live.clear(),
        }
    }
}

/// A promise about a kernel's launches, or a limit on what it may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Bound {
    /// The most threads in a block, from 1 to 1024. A larger launch is refused.
    MaxThreads,
    /// How many blocks must fit a multiprocessor. It needs `MaxThreads`.
    MinBlocks,
    /// The most registers for each thread, from 1 to 255.
    MaxRegisters,
}
