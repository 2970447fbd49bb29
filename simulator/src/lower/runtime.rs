//! How compiled code reaches its thread: it reads and writes registers, and calls the runtime at sites.

use kopt_dialects::ir::{Attr, Builder, Op, TypeKind, Value};
use kopt_dialects::ops::{func, kernel, llvm};
use kopt_program::fault;

use crate::site::{Access, Action, Site};

/// The symbol of [`act`](crate::run::thread::act).
pub const ACT: &str = "kopt.act";
/// The same function, for the sites that it does not return to.
pub const FAIL: &str = "kopt.fail";
/// The symbols of [`access`](crate::run::thread::access).
pub const LOAD: &str = "kopt.load";
pub const STORE: &str = "kopt.store";

/// The offset of a field of [`Registers`](crate::run::thread::Registers), or of one of its words.
macro_rules! register {
    ($field:ident $([$word:expr])?) => {
        std::mem::offset_of!(crate::run::thread::Registers, $field) $(+ size_of::<u64>() * $word)?
    };
}
pub(super) use register;

#[derive(Default)]
pub struct Runtime<'c> {
    pub sites: Vec<Site>,
    /// Ops that stand for the thread parameter, until functions have one.
    pub placeholders: Vec<Op<'c>>,
}

impl<'c> Runtime<'c> {
    /// A register, as an i64.
    pub fn get(&mut self, b: Builder<'c>, register: usize) -> Value<'c> {
        llvm::load(b, b.int(64), self.address(b, register))
    }

    pub fn set(&mut self, b: Builder<'c>, register: usize, value: Value<'c>) {
        llvm::StoreOp::build(b, word(b, value), self.address(b, register));
    }

    /// Fills the thread's `values`.
    pub fn set_values(&mut self, b: Builder<'c>, values: &[Value<'c>]) {
        values.iter().enumerate().for_each(|(index, value)| self.set(b, register!(values[index]), *value));
    }

    /// Makes a site here. The answer is an i64.
    pub fn act(&mut self, b: Builder<'c>, action: Action, words: &[Value<'c>]) -> Value<'c> {
        let mut arguments = vec![self.thread(b), b.i64(self.sites.len() as i64)];
        arguments.extend(words.iter().map(|value| word(b, *value)));
        arguments.resize(5, b.i64(0));
        let callee = match action {
            Action::Fail(_) => FAIL,
            Action::Access(Access { bytes, writes, atomic: None, .. }) => {
                arguments[4] = b.i64(bytes as i64);
                if writes { STORE } else { LOAD }
            }
            _ => ACT,
        };
        self.sites.push(Site::new(b.location, action));
        func::CallOp::build(b, &[b.int(64)], callee, &arguments).result()
    }

    pub fn thread(&mut self, b: Builder<'c>) -> Value<'c> {
        let placeholder = llvm::ZeroOp::build(b, b.pointer());
        self.placeholders.push(*placeholder);
        placeholder.result()
    }

    fn address(&mut self, b: Builder<'c>, register: usize) -> Value<'c> {
        b.offset(self.thread(b), b.int(8), b.i64(register as i64))
    }
}

/// Ends the thread with this message unless the condition holds.
pub fn require<'c>(b: Builder<'c>, condition: Value<'c>, message: &str, values: &[Value<'c>]) {
    let values = &values[..values.len().min(kernel::AssertOp::MAX_VALUES)];
    kernel::AssertOp::build(b, condition, message, values).set_attribute(fault::CHECK, Attr::unit(*b));
}

/// The bits of a number or a pointer, as an i64.
pub fn word<'c>(b: Builder<'c>, value: Value<'c>) -> Value<'c> {
    match value.ty().kind() {
        TypeKind::Pointer(_) => llvm::ptrtoint(b, b.int(64), value),
        TypeKind::Float(_) => word(b, b.bitcast(value, b.int(8 * value.ty().size_in_memory() as u32))),
        _ => b.resize(value, b.int(64)),
    }
}
