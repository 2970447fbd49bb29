//! LLVM's and NVVM's intrinsics: calling one for which the `kernel` dialect has no op, and recognising one.

use kopt_dialects::ir::{Builder, Op, Type, Value};
use kopt_dialects::ops::{kernel, llvm, nvvm};

/// `name` is without its prefix, `llvm.nvvm.`.
pub fn call<'c>(b: Builder<'c>, name: &str, results: &[Type<'c>], operands: &[Value<'c>]) -> Vec<Value<'c>> {
    let ty = if results.len() > 1 { Some(b.structure(results)) } else { results.first().copied() };
    let op = llvm::CallIntrinsicOp::build(b, ty, &format!("llvm.nvvm.{name}"), operands, &[], &[]);
    match results.len() {
        0 | 1 => op.results().collect(),
        count => (0..count).map(|field| b.field(op.result(), field)).collect(),
    }
}

/// The address of an element, in an address space that its array is known to be in.
pub fn pointer_into<'c>(b: Builder<'c>, space: u32, array: Value<'c>, indices: &[Value<'c>]) -> Value<'c> {
    llvm::addrspacecast(b, b.pointer_into(space), kernel::address_of(b, array, indices))
}

pub fn shared_pointer<'c>(b: Builder<'c>, array: Value<'c>, indices: &[Value<'c>]) -> Value<'c> {
    pointer_into(b, 3, array, indices)
}

/// The first words of the intrinsics that stay, and are functions of their operands alone.
const PURE: &str = "bitreverse bswap convert exp10 fptosi fptoui frexp fshl fshr is ldexp llrint llround lrint lround modf ptrmask \
    sadd scmp sincos smul sshl ssub uadd ucmp umul ushl usub vector";

const PURE_NVVM: &str = "add ceil cos d2f d2i d2ll d2ui d2ull div ex2 f2h f2i f2ll f2ui f2ull fabs floor fma fmax fmin i2d \
    i2f lg2 ll2d ll2f lohi mul mul24 mulhi prmt rcp round rsqrt sad saturate sin sqrt trunc ui2d ui2f ull2d ull2f";

/// LLVM's name for the intrinsic that an op stands for. It may go on with types.
pub fn intrinsic_name(op: Op) -> Option<String> {
    let nvvm = |name: String| Some(format!("llvm.nvvm.{name}"));
    match (llvm::Any::of(op), nvvm::Any::of(op)) {
        (Some(llvm::Any::CallIntrinsic(op)), _) => Some(op.intrin().into()),
        (Some(llvm::Any::Call(op)), _) => {
            op.callee().filter(|name| name.starts_with("llvm.")).map(Into::into)
        }
        (_, Some(nvvm::Any::Shfl(op))) => nvvm(format!("shfl.sync.{}", op.kind())),
        (_, Some(nvvm::Any::VoteSync(op))) => nvvm(format!("vote.{}.sync", op.kind())),
        (_, Some(nvvm::Any::MatchSync(op))) => nvvm(format!("match.{}.sync", op.kind())),
        (_, Some(nvvm::Any::Redux(op))) => nvvm(format!("redux.sync.{}", op.kind())),
        _ if op.name() == "nvvm.memory.barrier" => {
            nvvm(format!("membar.{}", op.attribute("scope")?.to_string().split(['<', '>']).nth(1)?))
        }
        _ if op.dialect() == "nvvm" => Some(format!("llvm.{}", op.name())),
        _ => op.name().strip_prefix("llvm.intr.").map(|name| format!("llvm.{name}")),
    }
}

pub fn is_pure_intrinsic(op: Op) -> bool {
    let Some(name) = intrinsic_name(op).filter(|_| op.dialect() == "llvm") else { return false };
    match name.split('.').collect::<Vec<_>>()[..] {
        ["llvm", "nvvm", word, ..] => PURE_NVVM.split_whitespace().any(|pure| pure == word),
        ["llvm", word, ..] => PURE.split_whitespace().any(|pure| pure == word),
        _ => false,
    }
}
