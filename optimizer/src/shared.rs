//! The shared arrays of a kernel, for the passes that reshape them or add more.

use indexmap::IndexMap;
use kopt_analysis::accesses::{Access, AliasAnalysis, Root};
use kopt_dialects::Function;
use kopt_dialects::ir::{Attr, Builder, Layout, MemRef, Op, Type, Value};
use kopt_dialects::ops::{kernel, memref};
use kopt_program::Program;
use kopt_program::space::{MAX_STATIC_SHARED_BYTES, Space};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Kernel, WIDEST_ACCESS};

/// A shared array that one kernel uses, through one op and by [plain](Access::is_plain) accesses alone.
pub struct SharedArray<'c> {
    pub global: memref::GlobalOp<'c>,
    pub handle: memref::GetGlobalOp<'c>,
    pub accesses: Vec<Access<'c>>,
}

impl<'c> SharedArray<'c> {
    /// The kernel's shared arrays, each as an error if it is used in some other way too.
    pub fn all(program: &Program<'c>, kernel: &Kernel<'c>) -> Vec<Result<Self, memref::GlobalOp<'c>>> {
        let (aliases, mut handles) =
            (AliasAnalysis::new(program, kernel.op, &kernel.facts), IndexMap::<_, Vec<_>>::new());
        for op in kernel.reachable::<memref::GetGlobalOp>(program) {
            if let root @ Root::Variable(global) = aliases.root(op.result())
                && aliases.is_shared(root)
            {
                handles.entry(global).or_default().push(op);
            }
        }
        let array = |(global, handles): (memref::GlobalOp<'c>, Vec<memref::GetGlobalOp<'c>>)| {
            let common = kernel.common.get_or_init(|| common_variables(program));
            let ([handle], false) = (&handles[..], common.contains(global.sym_name())) else {
                return Err(global);
            };
            let plain =
                |op: Op<'c>| Access::of(op).filter(|access| access.is_plain() && kernel.is_ancestor_of(op));
            let accesses =
                handle.result().uses().map(|operand| plain(operand.owner())).collect::<Option<_>>();
            Ok(Self { global, handle: *handle, accesses: accesses.ok_or(global)? })
        };
        handles.into_iter().map(array).collect()
    }

    pub fn ty(&self) -> MemRef<'c> {
        self.global.r#type().as_memref().expect("a variable is an array")
    }

    pub fn bytes(&self) -> u64 {
        bytes(self.global)
    }

    pub fn set_type(&self, ty: &MemRef<'c>) {
        self.global.set_type(ty.to_type());
        self.handle.result().set_type(ty.to_type());
    }

    /// Aligns the array for the widest access.
    pub fn align(&self) {
        self.global.set_alignment(self.global.alignment().unwrap_or(1).max(WIDEST_ACCESS));
    }
}

/// Adds a shared array to the program, with a name that starts with `stem`.
pub fn declare<'c>(
    program: &mut Program<'c>,
    b: Builder<'c>,
    stem: &str,
    element: Type<'c>,
    shape: &[i64],
) -> (memref::GlobalOp<'c>, Value<'c>) {
    let ty = array_type(element, shape, Some(Space::Shared.to_attr(*b)));
    let global = program.define(b.location, stem, |b, name| {
        memref::GlobalOp::build(b, name, ty).set_sym_visibility("private").set_initial_value(Attr::unit(*b))
    });
    (global, memref::get_global(b, ty, global.sym_name()))
}

pub fn array_type<'c>(element: Type<'c>, shape: &[i64], memory_space: Option<Attr<'c>>) -> Type<'c> {
    let shape = shape.iter().copied().map(Some).collect();
    MemRef { shape, element, layout: Layout::Identity, memory_space }.to_type()
}

/// The bytes that a kernel may still declare, and be sure to launch. Dynamic shared memory may take any of them.
pub fn free_shared_bytes<'c>(program: &Program<'c>, kernel: &Kernel<'c>) -> u64 {
    if !kernel.reachable::<kernel::DynamicSharedOp>(program).is_empty() {
        return 0;
    }
    let globals = SharedArray::all(program, kernel)
        .into_iter()
        .map(|array| array.map_or_else(|global| global, |array| array.global));
    let with_gap = |global: memref::GlobalOp| {
        bytes(global).saturating_add(global.alignment().unwrap_or(1).max(WIDEST_ACCESS) as u64)
    };
    globals.map(with_gap).fold(MAX_STATIC_SHARED_BYTES, u64::saturating_sub)
}

fn common_variables<'c>(program: &Program<'c>) -> FxHashSet<&'c str> {
    let mut users = FxHashMap::default();
    let handles = program.op.all::<memref::GetGlobalOp>().into_iter();
    let is_second_user = |handle: &memref::GetGlobalOp<'c>| {
        let user = handle.enclosing::<Function>();
        *users.entry(handle.name()).or_insert(user) != user
    };
    handles.filter(is_second_user).map(|handle| handle.name()).collect()
}

fn bytes(global: memref::GlobalOp) -> u64 {
    global.r#type().as_memref().and_then(|ty| ty.size_in_memory()).unwrap_or(u64::MAX).min(u32::MAX.into())
}
