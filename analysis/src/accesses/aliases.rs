//! Which allocation an array belongs to, and what the launch facts say about that allocation.

use kopt_dialects::ir::{Layout, Value};
use kopt_dialects::ops::kernel::{self};
use kopt_dialects::ops::memref;
use kopt_program::Program;
use kopt_program::facts::{ArrayFacts, Fact, Facts, Known, WIDEST_ACCESS};
use kopt_program::space::Space;
use kopt_program::variable::Variable;

use super::effects::may_acquire;
use super::{Place, static_strides};
use crate::arrays::{Arrays, Origin, may_exceed_source};
use crate::calls;
use crate::integers::Integers;

/// The allocation behind an array.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Root<'c> {
    Parameter(usize),
    Variable(memref::GlobalOp<'c>),
    Local(Value<'c>),
    DynamicShared,
    Unknown,
}

/// The arrays of one kernel.
pub struct AliasAnalysis<'a, 'c> {
    program: &'a Program<'c>,
    facts: &'a Facts,
    parameters: Vec<Value<'c>>,
    /// For each parameter, whether this kernel may write to it, or may see what is written to it from outside.
    may_change: Vec<bool>,
}

impl<'a, 'c> AliasAnalysis<'a, 'c> {
    pub fn new(program: &'a Program<'c>, kernel: kernel::FuncOp<'c>, facts: &'a Facts) -> Self {
        let functions = calls::reach(program, kernel.cast().expect("a kernel is a function"));
        let arrays = Arrays::within(program, &functions);
        let parameters = kernel.body().entry().expect("a kernel has a body").arguments();
        let listens = kernel.descendants().into_iter().any(may_acquire);
        let may_write = |origin| arrays.effects(origin).may_write() || arrays.effects(origin).atomics;
        // Such a view may reach past its argument, into any other.
        let mut views =
            functions.iter().flat_map(|function| function.descendants()).filter(|op| may_exceed_source(*op));
        let exceeds_source = views.any(|view| {
            let mut origins = arrays.origins(view.result()).iter();
            origins
                .any(|&origin| matches!(origin, Origin::Parameter(_) | Origin::Unknown) && may_write(origin))
        });
        let may_change = parameters
            .iter()
            .map(|&parameter| listens || exceeds_source || may_write(Origin::Parameter(parameter)))
            .collect();
        Self { program, facts, parameters, may_change }
    }

    pub fn root(&self, mut array: Value<'c>) -> Root<'c> {
        while let Some(op) = array.defining_op() {
            match (memref::Any::of(op), kernel::Any::of(op)) {
                (Some(memref::Any::GetGlobal(op)), _) => {
                    return self.program.lookup(op.name()).map_or(Root::Unknown, Root::Variable);
                }
                (Some(memref::Any::Alloca(_)), _) | (_, Some(kernel::Any::LocalArray(_))) => {
                    return Root::Local(array);
                }
                (_, Some(kernel::Any::DynamicShared(_))) => return Root::DynamicShared,
                // A view that exceeds its source may reach past what the driver has measured.
                (Some(_), _) | (_, Some(kernel::Any::Reinterpret(_)))
                    if !may_exceed_source(op)
                        && op.operands().next().is_some_and(|source| source.ty().is_memref()) =>
                {
                    array = op.operand(0);
                }
                _ => return Root::Unknown,
            }
        }
        self.parameters
            .iter()
            .position(|parameter| *parameter == array)
            .map_or(Root::Unknown, Root::Parameter)
    }

    /// Whether the two can share a byte, given that one of them is written.
    pub fn may_overlap(&self, a: Root<'c>, b: Root<'c>) -> bool {
        let is_open = |root| match root {
            Root::Parameter(_) => !self.is_exclusive(root),
            Root::Variable(global) => !global.constant() && !self.is_shared(root),
            _ => false,
        };
        let are_variables = matches!((a, b), (Root::Variable(_), Root::Variable(_)));
        a == b || a == Root::Unknown || b == Root::Unknown || is_open(a) && is_open(b) && !are_variables
    }

    pub fn is_exclusive(&self, root: Root<'c>) -> bool {
        self.facts_of(root).is_some_and(|facts| facts.exclusive)
    }

    /// Whether nothing changes the memory while the kernel runs.
    pub fn is_read_only(&self, root: Root<'c>) -> bool {
        match root {
            Root::Parameter(position) => self.is_exclusive(root) && !self.may_change[position],
            Root::Variable(global) => global.constant(),
            _ => false,
        }
    }

    pub fn is_shared(&self, root: Root<'c>) -> bool {
        match root {
            Root::Variable(global) => Origin::Variable(global).space() == Some(Space::Shared),
            _ => root == Root::DynamicShared,
        }
    }

    /// The bytes that the address of a place is a multiple of, if it is in a whole parameter or variable.
    pub fn alignment(&self, integers: &Integers<'_, 'c>, place: &Place<'c>) -> Option<i64> {
        let (base, ty) = (self.start_alignment(place.array)?, place.array.ty().as_memref()?);
        let size =
            |axis| integers.size(place.array, axis).map_or(1, |known| known.multiple.min(WIDEST_ACCESS));
        let stride = |axis: usize| match ty.layout {
            Layout::Identity => {
                (axis + 1..ty.rank()).fold(1, |all, inner| (all * size(inner)).min(WIDEST_ACCESS))
            }
            _ => self.stride(place.array, axis).map_or(1, |known| known.multiple.min(WIDEST_ACCESS)),
        };
        let dynamic =
            static_strides(place.array).into_iter().enumerate().filter(|(_, stride)| stride.is_none());
        let rows =
            dynamic.zip(&place.rows).map(|((axis, _), row)| integers.known_of(row).multiple * stride(axis));
        let elements = rows.fold(integers.known_of(&place.offset).multiple, i64::min);
        Some(Known::exactly(base).multiple.min(elements * ty.element.size_in_memory() as i64))
    }

    /// The bytes that the address of a whole parameter or variable is a multiple of.
    pub fn start_alignment(&self, array: Value<'c>) -> Option<i64> {
        match self.root(array) {
            root @ Root::Parameter(position) if self.parameters[position] == array => {
                Some(self.facts_of(root)?.alignment.into())
            }
            Root::Variable(global) if array.defined_by::<memref::GetGlobalOp>().is_some() => {
                Some(Variable::of(global).ok()?.alignment as i64)
            }
            _ => None,
        }
    }

    /// What the facts say of a parameter's stride.
    pub fn stride(&self, array: Value<'c>, axis: usize) -> Option<Known> {
        let position = self.parameters.iter().position(|parameter| *parameter == array)?;
        self.facts_of(Root::Parameter(position))?.strides.get(axis).copied()
    }

    fn facts_of(&self, root: Root<'c>) -> Option<&'a ArrayFacts> {
        let Root::Parameter(position) = root else { return None };
        if let Fact::Array(facts) = &self.facts.parameters[position] { Some(facts) } else { None }
    }
}
