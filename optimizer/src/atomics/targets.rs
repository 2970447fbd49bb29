//! Which atomic updates may be combined and reordered.

use indexmap::IndexMap;
use kopt_analysis::accesses::{Access, AliasAnalysis, Effect, Kind, Root, effect};
use kopt_dialects::ir::Op;
use kopt_dialects::ops::kernel::{self, AtomicKind, Scope};

use super::kinds::can_combine;
use crate::Kernel;

/// The updates of an array that nothing else touches.
pub(crate) struct Target<'c> {
    pub kind: AtomicKind,
    pub updates: Vec<Access<'c>>,
}

impl<'c> Target<'c> {
    /// Each array that the kernel updates, or the op at which to say why its updates must stay.
    pub fn all(
        aliases: &AliasAnalysis<'_, 'c>,
        kernel: &Kernel<'c>,
    ) -> Vec<Result<Self, (Op<'c>, &'static str)>> {
        let (mut arrays, mut is_observed) = (IndexMap::<Root, Vec<Access>>::new(), false);
        for op in kernel.descendants() {
            match effect(op) {
                Effect::Access(access) => arrays.entry(aliases.root(access.array)).or_default().push(access),
                Effect::Opaque => is_observed = true,
                Effect::Synchronizes => is_observed |= !op.is_convergent(),
                Effect::Pure | Effect::NonMemory => {}
            }
        }
        let target = |(root, accesses): (&Root<'c>, &Vec<Access<'c>>)| {
            let first = accesses
                .iter()
                .find_map(|access| access.op.cast::<kernel::AtomicOp>())
                .filter(|_| !aliases.is_shared(*root))?;
            let agrees = |access: &Access<'c>| {
                access.op.cast::<kernel::AtomicOp>().is_some_and(|op| op.kind() == first.kind())
            };
            let is_system = |access: &Access<'c>| {
                access.op.cast::<kernel::AtomicOp>().is_some_and(|op| op.scope() == Scope::System)
            };
            let refusal = match () {
                () if is_observed => {
                    "the kernel has a fence, an assertion, a call or an atomic op that could observe it"
                }
                () if arrays.keys().any(|other| other != root && aliases.may_overlap(*root, *other))
                    || *root == Root::Unknown =>
                {
                    "its array may overlap another"
                }
                () if !accesses.iter().all(|access| {
                    access.kind == Kind::Update && agrees(access) && access.array == accesses[0].array
                }) =>
                {
                    "its array is also used in another way"
                }
                () if accesses.iter().any(is_system) => "its scope is the system",
                () if !can_combine(first.kind(), first.value().ty()) => {
                    "updates of this kind and type do not commute"
                }
                () => return Some(Ok(Self { kind: first.kind(), updates: accesses.clone() })),
            };
            Some(Err((*first, refusal)))
        };
        arrays.iter().filter_map(target).collect()
    }
}
