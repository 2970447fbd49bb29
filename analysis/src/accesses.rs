//! What each op of a kernel does to memory, where, and whether two accesses can meet.

use kopt_dialects::ir::{Layout, Op, TypeKind, Value};
use kopt_dialects::ops::kernel::{self, CacheHint, Order, Scope};
use kopt_dialects::ops::{arith, func, llvm, memref, vector};
use kopt_program::facts::{ArrayFacts, Fact, Facts, Known, WIDEST_ACCESS};
use kopt_program::intrinsics::is_pure_intrinsic;
use kopt_program::space::Space;
use kopt_program::variable::Variable;
use kopt_program::{Program, libdevice};

use super::arrays::{Arrays, Origin, may_exceed_source};
use super::calls;
use super::integers::{Integers, LinearExpr};
use super::waits::is_exchange;

/// What an op does, leaving aside its regions.
pub enum Effect<'c> {
    /// Its results follow from its operands and the thread's position.
    Pure,
    Access(Access<'c>),
    /// It must stay, but neither touches arrays nor orders accesses: a shuffle, or a `printf`.
    NonMemory,
    /// Other threads may see and change memory here, or the thread may end.
    Synchronizes,
    /// It may do anything, to any array.
    Opaque,
}

#[derive(Clone)]
pub struct Access<'c> {
    pub op: Op<'c>,
    pub array: Value<'c>,
    pub indices: Vec<Value<'c>>,
    pub kind: Kind,
    /// The elements that it covers.
    pub count: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Load,
    Store,
    /// A relaxed update whose result is unused, through which no thread learns anything.
    Update,
}

/// The allocation behind an array.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Root<'c> {
    Parameter(usize),
    Variable(memref::GlobalOp<'c>),
    Local(Value<'c>),
    DynamicShared,
    Unknown,
}

/// An element, as far as forms can say. Two places that differ only in `offset`'s constant are that far apart.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place<'c> {
    pub array: Value<'c>,
    /// The indices of the dimensions whose strides are not static.
    pub rows: Vec<LinearExpr>,
    /// The elements that the other dimensions add.
    pub offset: LinearExpr,
}

pub fn effect(op: Op) -> Effect {
    use {kernel::Any as K, memref::Any as M, vector::Any as V};
    let access = |array, indices, kind, value: Value| {
        let is_element = Value::ty(array).as_memref().is_some_and(|ty| ty.element == value.ty());
        let count = match value.ty().kind() {
            TypeKind::Vector(shape, _) if !is_element => shape.iter().product(),
            _ => 1,
        };
        Effect::Access(Access { op, array, indices, kind, count })
    };
    match op.dialect() {
        "arith" | "math" | "complex" | "index" | "scf" => Effect::Pure,
        "kernel" => match K::of(op) {
            Some(K::Atomic(op)) if op.order() == Order::Relaxed && !op.result().is_used() => {
                access(op.array(), op.indices(), Kind::Update, op.value())
            }
            Some(K::ActiveMask(_) | K::Printf(_) | K::LocalArray(_)) => Effect::NonMemory,
            _ if is_exchange(op) => Effect::NonMemory,
            Some(K::DynamicShared(_)) => Effect::Pure,
            Some(K::Atomic(_) | K::AtomicCas(_) | K::AtomicLoad(_) | K::AtomicStore(_)) => Effect::Opaque,
            Some(K::HintedLoad(op)) if op.hint() == CacheHint::Volatile => Effect::Opaque,
            _ if op.is_memory_effect_free() => Effect::Pure,
            _ => Effect::Synchronizes,
        },
        "memref" | "vector" | "ub" => match (M::of(op), V::of(op)) {
            (Some(M::Load(op)), _) => access(op.memref(), op.indices(), Kind::Load, op.result()),
            (Some(M::Store(op)), _) => access(op.memref(), op.indices(), Kind::Store, op.value()),
            (_, Some(V::Load(op))) => access(op.base(), op.indices(), Kind::Load, op.result()),
            (_, Some(V::Store(op))) => access(op.base(), op.indices(), Kind::Store, op.value_to_store()),
            (Some(M::Alloca(_)), _) => Effect::NonMemory,
            _ if op.is_memory_effect_free() => Effect::Pure,
            _ => Effect::Opaque,
        },
        "llvm" => {
            let is_number =
                op.results().next().is_some_and(|it| it.ty().bits().is_some() && !it.ty().is_pointer());
            let reads_parameter = op.is::<llvm::ExtractValueOp>() && op.operand(0).defining_op().is_none();
            if is_number && (reads_parameter || is_pure_intrinsic(op)) {
                Effect::Pure
            } else {
                Effect::Opaque
            }
        }
        _ => {
            let signature = op.cast::<func::CallOp>().and_then(|call| libdevice::signature(call.callee()));
            let is_pure = signature.is_some() && !op.operands().any(|operand| operand.ty().is_pointer());
            if is_pure { Effect::Pure } else { Effect::Opaque }
        }
    }
}

/// Whether the thread may see, after this op, what the host or another kernel has written since the launch began.
fn may_acquire(op: Op) -> bool {
    use kernel::Any::*;
    let (order, scope) = match kernel::Any::of(op) {
        Some(Fence(op)) => (Order::Acquire, op.scope()),
        Some(Atomic(op)) => (op.order(), op.scope()),
        Some(AtomicCas(op)) => (op.order(), op.scope()),
        Some(AtomicLoad(op)) => (op.order(), op.scope()),
        Some(HintedLoad(op)) => return op.hint() == CacheHint::Volatile,
        Some(_) => return false,
        None => {
            return matches!(effect(op), Effect::Opaque)
                && !op.is_memory_effect_free()
                && !op.is_convergent();
        }
    };
    matches!(order, Order::Acquire | Order::AcqRel) && scope != Scope::Block
}

pub fn is_local_array(op: Op) -> bool {
    op.is::<kernel::LocalArrayOp>() || op.is::<memref::AllocaOp>()
}

/// Whether an op is a function of its operands, and has no regions.
pub fn is_pure(op: Op) -> bool {
    op.dialect() != "scf" && op.results().next().is_some() && matches!(effect(op), Effect::Pure)
}

/// Whether it is also harmless to run where the source does not. Only a division can fault.
pub fn is_speculatable(op: Op) -> bool {
    use arith::Any::*;
    match arith::Any::of(op) {
        Some(DivSI(_) | DivUI(_) | RemSI(_) | RemUI(_) | FloorDivSI(_) | CeilDivSI(_) | CeilDivUI(_)) => {
            op.operand(1).as_constant().is_some_and(|divisor| divisor > 0)
        }
        // The simulator checks a view where it is made.
        _ => is_pure(op) && !(op.result().ty().is_memref() && op.operand_count() > 0),
    }
}

impl<'c> Access<'c> {
    pub fn of(op: Op<'c>) -> Option<Self> {
        if let Effect::Access(access) = effect(op) { Some(access) } else { None }
    }

    /// The op, if it is an access, or those within it.
    pub fn all(op: Op<'c>) -> Vec<Self> {
        op.descendants().into_iter().chain([op]).filter_map(Self::of).collect()
    }

    pub fn writes(&self) -> bool {
        self.kind != Kind::Load
    }

    /// Whether it takes one element, and says nothing of the address that another access or layout might not keep.
    pub fn is_plain(&self) -> bool {
        self.op.dialect() != "vector" && self.op.attribute("alignment").is_none()
    }

    /// The value that is loaded, stored or combined.
    pub fn value(&self) -> Value<'c> {
        if self.writes() { self.op.operand(0) } else { self.op.result() }
    }

    pub fn element_bytes(&self) -> i64 {
        self.array.ty().as_memref().expect("it is an array").element.size_in_memory() as i64
    }

    /// Makes the op use another element.
    pub fn redirect(&self, array: Value<'c>, indices: &[Value<'c>]) {
        let stored = self.writes().then(|| self.value());
        self.op
            .set_operands(&Vec::from_iter(stored.into_iter().chain([array]).chain(indices.iter().copied())));
    }

    pub fn place(&self, integers: &Integers<'_, 'c>) -> Place<'c> {
        let mut place = Place { array: self.array, rows: Vec::new(), offset: LinearExpr::default() };
        for (index, stride) in self.indices.iter().zip(static_strides(self.array)) {
            match stride {
                Some(stride) => place.offset = &place.offset + &(integers.form(*index) * stride),
                None => place.rows.push(integers.form(*index).clone()),
            }
        }
        place
    }
}

impl Place<'_> {
    /// The place from which this one is a constant distance.
    pub fn origin(&self) -> Self {
        Self { offset: self.offset.with_constant(0), ..self.clone() }
    }

    /// Whether `count` elements from here share none with `other_count` from there.
    pub fn is_disjoint(&self, count: i64, other: &Self, other_count: i64) -> bool {
        let distance = other.offset.constant.wrapping_sub(self.offset.constant);
        (self.array, &self.rows, &self.offset.terms) == (other.array, &other.rows, &other.offset.terms)
            && (distance >= count || distance <= -other_count)
    }
}

/// The strides that an array's type fixes.
pub fn static_strides(array: Value) -> Vec<Option<i64>> {
    let ty = array.ty().as_memref().expect("it is an array");
    match ty.layout {
        Layout::Strided { strides, .. } => strides,
        _ => (0..ty.shape.len())
            .map(|axis| ty.shape[axis + 1..].iter().try_fold(1i64, |all, size| all.checked_mul((*size)?)))
            .collect(),
    }
}

/// The last dimension along which elements are adjacent in memory, or else the last.
pub fn adjacent_dimension(array: Value) -> usize {
    let strides = static_strides(array);
    strides.iter().rposition(|stride| *stride == Some(1)).unwrap_or(strides.len().saturating_sub(1))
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
