//! Which arrays a memref may be a view of, and what is done to each.
//!
//! ```text
//! v = select(c, subview(a), g)    // the origins of v are the parameter a and the variable g
//! store x, v[i]                   // so both count as written
//! ```
//!
//! Origins are relative to a function: inside a device function, a parameter is an origin of its own. What the
//! function does to that parameter then counts, at each call, as done to the argument. So one function can
//! serve a constant table and a global array without the two being confused.

use std::ops::BitOr;

use kopt_dialects::Function;
use kopt_dialects::ir::{Layout, MemRef, Op, Use, Value};
use kopt_dialects::ops::{arith, func, kernel, memref, vector};
use kopt_program::Program;
use kopt_program::attributes;
use kopt_program::space::Space;
use rustc_hash::FxHashMap;

/// Where an array came from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin<'c> {
    /// This parameter of the enclosing function.
    Parameter(Value<'c>),
    Variable(memref::GlobalOp<'c>),
    /// An array that is private to the thread.
    Local,
    /// A `kernel.const_array` that is not yet a variable.
    Table,
    /// The launch's dynamic shared memory, or a `kernel.shared_array` that is not yet a variable.
    Shared,
    Unknown,
}

/// What may be done to an array, beyond reading it.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Effects {
    /// A store or an atomic update.
    pub stores: bool,
    /// An atomic op of any kind.
    pub atomics: bool,
    /// Its address goes where the analysis cannot follow.
    pub escapes: bool,
}

pub struct Arrays<'c> {
    origins: FxHashMap<Value<'c>, Vec<Origin<'c>>>,
    effects: FxHashMap<Origin<'c>, Effects>,
    /// For each array that a call passes, the parameter that receives it.
    receivers: FxHashMap<Use<'c>, Value<'c>>,
}

impl<'c> Arrays<'c> {
    pub fn new(program: &Program<'c>) -> Self {
        Self::within(program, &program.functions())
    }

    /// For some functions, among which is everything that they call.
    pub fn within(program: &Program<'c>, functions: &[Function<'c>]) -> Self {
        let mut arrays =
            Self { origins: Default::default(), effects: Default::default(), receivers: Default::default() };
        for &function in functions {
            arrays.trace_origins(program, function);
        }
        arrays.gather_effects();
        arrays
    }

    /// Every array that `view` may be a part of.
    pub fn origins(&self, view: Value<'c>) -> &[Origin<'c>] {
        self.origins.get(&view).map_or(&[], Vec::as_slice)
    }

    /// All that is done to an array through any view, in callees too.
    pub fn effects(&self, origin: Origin<'c>) -> Effects {
        self.effects.get(&origin).copied().unwrap_or_default()
    }

    /// What the op that has this operand does to it.
    pub fn effects_of(&self, operand: Use<'c>) -> Effects {
        match self.receivers.get(&operand) {
            Some(parameter) => self.effects(Origin::Parameter(*parameter)),
            None => direct_effects(operand),
        }
    }

    /// Floods each origin forward along the edges that pass an array on.
    fn trace_origins(&mut self, program: &Program<'c>, function: Function<'c>) {
        let parameters = function.entry().into_iter().flat_map(|entry| entry.arguments());
        let mut pending: Vec<_> =
            parameters.filter(is_array).map(|array| (array, Origin::Parameter(array))).collect();
        let mut edges = FxHashMap::<Value, Vec<Value>>::default();
        for op in function.descendants() {
            for (operand, receiver) in op.forwarded_operands().into_iter().filter(|(_, to)| is_array(to)) {
                edges.entry(operand.value()).or_default().push(receiver);
            }
            if op.regions().next().is_none() {
                for result in op.results().filter(is_array) {
                    op.operands()
                        .filter(is_array)
                        .for_each(|source| edges.entry(source).or_default().push(result));
                    pending.extend(origin(program, op).map(|origin| (result, origin)));
                }
            }
            let callee = op.cast::<func::CallOp>().and_then(|call| program.lookup::<Function>(call.callee()));
            if let Some(entry) = callee.and_then(Function::entry) {
                let pairs = op.operand_uses().zip(entry.arguments());
                self.receivers.extend(pairs.filter(|(_, parameter)| is_array(parameter)));
            }
        }
        while let Some((view, origin)) = pending.pop() {
            let known = self.origins.entry(view).or_default();
            if !known.contains(&origin) {
                known.push(origin);
                pending.extend(edges.get(&view).into_iter().flatten().map(|next| (*next, origin)));
            }
        }
    }

    /// Starts from every use, and revisits the calls of a function whenever it is found to do more.
    fn gather_effects(&mut self) {
        let mut callers = FxHashMap::<Origin, Vec<Use>>::default();
        for (argument, parameter) in &self.receivers {
            callers.entry(Origin::Parameter(*parameter)).or_default().push(*argument);
        }
        let mut pending: Vec<_> = self.origins.keys().flat_map(|view| view.uses()).collect();
        while let Some(operand) = pending.pop() {
            let more = self.effects_of(operand);
            for origin in self.origins.get(&operand.value()).into_iter().flatten() {
                let effects = self.effects.entry(*origin).or_default();
                if *effects != *effects | more {
                    *effects = *effects | more;
                    pending.extend(callers.get(origin).into_iter().flatten());
                }
            }
        }
    }
}

impl Origin<'_> {
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Variable(global) if global.constant()) || self.space() == Some(Space::Constant)
    }

    /// The address space, where it is known.
    pub fn space(self) -> Option<Space> {
        match self {
            Self::Variable(global) => Space::of(&global.r#type().as_memref()?),
            Self::Table => Some(Space::Constant),
            Self::Shared => Some(Space::Shared),
            _ => None,
        }
    }
}

impl Effects {
    pub fn may_write(self) -> bool {
        self.stores || self.escapes
    }
}

impl BitOr for Effects {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            stores: self.stores || other.stores,
            atomics: self.atomics || other.atomics,
            escapes: self.escapes || other.escapes,
        }
    }
}

/// The dimensions that a subview of type `ty` has of its source. It may leave out some of size 1, and which of several
/// it keeps makes no difference to any address.
pub fn kept_dimensions(op: memref::SubViewOp, ty: &MemRef) -> Vec<usize> {
    let mut wanted = ty.shape.iter().peekable();
    let sizes = op.static_sizes().into_iter().enumerate();
    sizes.filter_map(|(axis, size)| wanted.next_if_eq(&&MemRef::known(size)).map(|_| axis)).collect()
}

/// Whether `op` makes a view that may hold bytes that its source does not.
pub fn may_exceed_source(op: Op) -> bool {
    let Some(op) = op.cast::<kernel::ReinterpretOp>() else {
        return op.is::<memref::ReinterpretCastOp>() || op.is::<kernel::ArrayAtOp>();
    };
    let [source, view] =
        [op.array(), op.result()].map(|array| array.ty().as_memref().expect("it is an array"));
    let bytes = match &source.layout {
        Layout::Strided { strides, .. } if !matches!(strides[..], [] | [Some(1)]) => None,
        _ => source.size_in_memory(),
    };
    let start = op.offset().as_constant().and_then(|offset| u64::try_from(offset).ok());
    start.zip(bytes).is_none_or(|(start, bytes)| start + view.element.size_in_memory() > bytes)
}

fn is_array(value: &Value) -> bool {
    value.ty().is_memref()
}

/// The origin that an op's result has besides those of the op's operands.
fn origin<'c>(program: &Program<'c>, op: Op<'c>) -> Option<Origin<'c>> {
    match memref::Any::of(op) {
        Some(memref::Any::GetGlobal(op)) => {
            Some(program.lookup(op.name()).map_or(Origin::Unknown, Origin::Variable))
        }
        Some(memref::Any::Alloca(_)) => Some(Origin::Local),
        _ if op.is::<kernel::LocalArrayOp>() => Some(Origin::Local),
        _ if op.is::<kernel::ConstArrayOp>() => Some(Origin::Table),
        _ if op.is::<kernel::SharedArrayOp>() || op.is::<kernel::DynamicSharedOp>() => Some(Origin::Shared),
        Some(_) if op.operands().any(|operand| is_array(&operand)) => None,
        _ if op.is::<arith::SelectOp>() || op.is::<kernel::ReinterpretOp>() => None,
        _ => Some(Origin::Unknown),
    }
}

fn direct_effects(operand: Use) -> Effects {
    use {kernel::Any as K, memref::Any as M, vector::Any as V};
    const READS: Effects = Effects { stores: false, atomics: false, escapes: false };
    const STORES: Effects = Effects { stores: true, ..READS };
    const UPDATES: Effects = Effects { atomics: true, ..STORES };
    const ESCAPES: Effects = Effects { escapes: true, ..READS };

    let op = operand.owner();
    match (K::of(op), M::of(op), V::of(op)) {
        (Some(K::Atomic(_) | K::AtomicCas(_) | K::AtomicStore(_)), ..)
        | (_, Some(M::AtomicRMW(_) | M::GenericAtomicRMW(_)), _) => UPDATES,
        (Some(K::AtomicLoad(_)), ..) => Effects { atomics: true, ..READS },
        (Some(K::MatrixLoad(_) | K::HintedLoad(_) | K::Reinterpret(_)), ..) => READS,
        (Some(K::AsyncCopy(_)), ..) if operand.index() == 0 => READS,
        (Some(K::MatrixStore(_) | K::HintedStore(_) | K::AsyncCopy(_)), ..) => STORES,
        (Some(_), ..) | (_, Some(M::ExtractAlignedPointerAsIndex(_)), _) => ESCAPES,
        (_, Some(M::Store(_)), _) => STORES,
        (_, Some(M::Copy(_)), _) if operand.index() == 1 => STORES,
        (
            ..,
            Some(V::Store(_) | V::MaskedStore(_) | V::Scatter(_) | V::CompressStore(_) | V::TransferWrite(_)),
        ) => STORES,
        (_, Some(_), _) | (.., Some(_)) => READS,
        _ if attributes::request_number(op).is_some() => {
            if attributes::is_written(operand) {
                STORES
            } else {
                READS
            }
        }
        // An array that a function returns may be a variable, which the caller's view is not traced back to.
        _ if op.is::<func::ReturnOp>() => ESCAPES,
        _ if op.is::<arith::SelectOp>()
            || attributes::is_heap_cast(op)
            || matches!(op.dialect(), "cf" | "scf") =>
        {
            READS
        }
        _ => ESCAPES,
    }
}
