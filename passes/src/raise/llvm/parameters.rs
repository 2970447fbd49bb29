//! A `byval` parameter, which is a pointer to the function's own copy of a struct.
//!
//! A kernel takes the struct's bytes as an array of words, which unlike the struct's own type keeps what a union has in
//! the padding. Fields that are only read come straight from the words.

use kopt_dialects::Function;
use kopt_dialects::ir::{Attr, Builder, Value};
use kopt_dialects::ops::{arith, llvm};
use kopt_program::edit::reinterpret;

use super::addresses::{base_of, only_accesses};
use super::functions::argument_attribute;
use super::memory::{PointerAccess, WIDEST_ELEMENT, alignment_at, store};

/// Also takes LLVM's other promises off the parameters. A variant has better ones, from the launch.
pub fn unpack_copies(function: Function) {
    let Some(entry) = function.entry() else { return };
    for (position, parameter) in entry.arguments().into_iter().enumerate() {
        let attribute = |name| argument_attribute(*function, position, name);
        let Some(layout) = attribute("llvm.byval").and_then(|ty| ty.as_ty()?.llvm_layout()) else { continue };
        let alignment =
            attribute("llvm.align").and_then(Attr::as_i64).unwrap_or(1).max(layout.align() as i64);
        let copy = Copy { parameter, bytes: layout.size() as u64, alignment };
        let b = Builder::at_start(entry, function.location());
        if function.is_kernel() { copy.take_as_words(b) } else { copy.make_in_callee(b) }
    }
    let is_ours = |(name, _): &(&str, Attr)| !name.starts_with("llvm.");
    let own =
        |all: Attr<'_>| Vec::from_iter(all.as_dictionary().into_iter().flatten().filter(is_ours)).is_empty();
    if !function.is_export() && function.parameter_attributes().into_iter().all(own) {
        function.remove_attribute("arg_attrs");
    }
    function.set_signature(&Value::types(&entry.arguments()), &function.signature().1);
}

struct Copy<'c> {
    parameter: Value<'c>,
    bytes: u64,
    alignment: i64,
}

impl<'c> Copy<'c> {
    fn make_in_callee(&self, b: Builder<'c>) {
        let operands = [self.allocate(b), self.parameter, b.i64(self.bytes as i64), b.bool(false)];
        llvm::CallIntrinsicOp::build(b, None, "llvm.memcpy", &operands, &[], &[]);
    }

    fn take_as_words(&self, b: Builder<'c>) {
        let size = alignment_at(WIDEST_ELEMENT, self.bytes as i64);
        let loads = only_accesses(self.parameter).filter(|all| all.iter().all(|it| self.reads_a_field(it)));
        let loads =
            loads.map(|all| Vec::from_iter(all.into_iter().map(|it| (it, base_of(it.pointer()).1 as u64))));
        let local = self.allocate(b);
        self.parameter.set_type(b.integer_array(self.bytes / size, 8 * size));
        let word = |b: Builder<'c>, at: u64| {
            llvm::extractvalue(b, b.int(8 * size as u32), self.parameter, &[at as i64])
        };
        let Some(loads) = loads else {
            for at in 0..self.bytes / size {
                let offset = (at * size) as i64;
                let place =
                    (b.offset(local, b.int(8), b.i64(offset)), alignment_at(self.alignment as u64, offset));
                store(b, word(b, at), place);
            }
            return;
        };
        for (load, offset) in loads {
            let (b, bytes) = (Builder::before(load.op), load.bytes());
            let ty = b.int(8 * bytes as u32);
            let part = |at: u64| match (at * size).checked_sub(offset) {
                Some(0) => b.resize(word(b, at), ty),
                Some(after) => arith::shli(b, b.resize(word(b, at), ty), b.constant(ty, 8 * after as i64)),
                None => {
                    let (word, before) = (word(b, at), 8 * (offset - at * size) as i64);
                    b.resize(arith::shrui(b, word, b.constant(word.ty(), before)), ty)
                }
            };
            let parts = (offset / size..(offset + bytes).div_ceil(size)).map(part);
            let bits = parts.reduce(|low, high| arith::ori(b, low, high)).expect("a field has a byte");
            load.op.replace(&[reinterpret(b, bits, load.ty)]);
        }
    }

    fn reads_a_field(&self, access: &PointerAccess<'c>) -> bool {
        let (base, offset) = base_of(access.pointer());
        access.op.is::<llvm::LoadOp>()
            && access.granule().is_some()
            && access.bytes() <= WIDEST_ELEMENT
            && base == self.parameter
            && (0..=self.bytes as i64 - access.bytes() as i64).contains(&offset)
    }

    /// A local variable, which takes the parameter's place.
    fn allocate(&self, b: Builder<'c>) -> Value<'c> {
        let local = llvm::AllocaOp::build(b, b.pointer(), b.i64(self.bytes as i64), b.int(8));
        let local = local.set_alignment(self.alignment).result();
        let ty = self.parameter.ty();
        self.parameter.replace_uses(if ty == local.ty() { local } else { llvm::addrspacecast(b, ty, local) });
        local
    }
}
