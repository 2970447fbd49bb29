//! Builds a [`Module`] from a frontend, with no MLIR in sight.
//!
//! ```
//! use kopt::build::{Builder, Type};
//! use kopt::{Array, Device, Launch, Options, ScalarType};
//!
//! # kopt::cache::set_folder(None);
//! let mut b = Builder::new("sums");
//! b.kernel("triangles", [("out", Type::array(ScalarType::I64, &[None]))], |b, [out]| {
//!     let i = b.op("kernel.global_id x", &[]);
//!     let (zero, one) = (b.index(0), b.index(1));
//!     let total = b.variable("total", Type::Index);
//!     b.for_(zero, i, one, |b, k| {
//!         let old = b.get(total);
//!         let new = b.op("arith.addi", &[old, k]);
//!         b.set(total, new);
//!     });
//!     let total = b.get(total);
//!     let total = b.convert("arith.index_cast", total, Type::I64);
//!     b.store(total, out, &[i]);
//! });
//! let module = b.finish()?;
//!
//! let device = Device::open("auto")?;
//! let out = Array::from_slice(&device, &[0i64; 5])?;
//! let triangles = device.load(&module, &Options::default())?.kernel("triangles")?;
//! triangles.launch(Launch::new(1, 5), &[(&out).into()])?;
//! assert_eq!(out.to_vec::<i64>()?, [0, 0, 1, 3, 6]);
//! # Ok::<(), kopt::Error>(())
//! ```
//!
//! - **Errors are sticky.** After the first misuse every call does nothing, and [`Builder::finish`] returns it.
//! - **Constructs nest.** Each `begin_…` opens one, and [`Builder::end`] closes the innermost. A function may begin in
//!   the middle of another, which goes on when it ends. The forms with closures do both.
//! - **A [`Value`] lives until the end of the construct that it was made in.** A [`Variable`] lives as long as its
//!   function, and carries values out of arms and around loops. It takes no memory.
//! - **Ops are named as in MLIR**, with their keywords: [`Builder::apply`] lists them.

mod arrays;
mod closures;
mod control;
mod literal;
mod ops;
mod print;
mod symbols;
mod text;
mod tree;
mod types;

use std::sync::atomic::{AtomicU32, Ordering};

use indexmap::IndexSet;

pub use self::tree::Bound;
use self::tree::{Known, Location, Scope, Statement, Symbol, ValueData, VariableData};
pub use self::types::Type;
use crate::{Diagnostic, Error, Module, Result, SourceLocation};

/// A module under construction. It is plain data, and may move between threads.
#[derive(Debug)]
pub struct Builder {
    id: u32,
    name: String,
    symbols: Vec<Symbol>,
    values: Vec<ValueData>,
    variables: Vec<VariableData>,
    locations: IndexSet<Location>,
    /// The location that new ops get.
    here: usize,
    /// The open constructs, innermost last.
    scopes: Vec<Scope>,
    scopes_opened: usize,
    error: Option<Error>,
}

/// The outcome of one step. A refusal is a message, to which [`Builder::attempt`] adds the location.
type Step<T = ()> = Result<T, String>;

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        ///
        /// The default stands for nothing, and is what a call that failed returns.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(Handle);

        impl $name {
            /// The handle as a number, to pass through another language.
            pub fn to_bits(self) -> u64 {
                u64::from(self.0.builder) << 32 | u64::from(self.0.index)
            }

            /// The reverse of [`to_bits`](Self::to_bits). A builder refuses any number that it did not give out.
            pub fn from_bits(bits: u64) -> Self {
                Self(Handle { builder: (bits >> 32) as u32, index: bits as u32 })
            }
        }
    )*};
}

handles! {
    /// A number, a pointer or an array, which never changes.
    Value
    /// A name that can be [`set`](Builder::set) any number of times.
    Variable
    /// Something to [`call`](Builder::call).
    Function
    /// A device variable.
    Global
}

impl Value {
    fn index(self) -> usize {
        self.0.index as usize
    }
}

impl Variable {
    fn index(self) -> usize {
        self.0.index as usize
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Handle {
    /// The builder's id plus a [`Sort`], so that one sort of handle cannot pass for another.
    builder: u32,
    index: u32,
}

#[derive(Clone, Copy)]
enum Sort {
    Value,
    Variable,
    Function,
    Global,
}

impl Builder {
    /// An empty module. Diagnostics give `name` until [`set_location`](Self::set_location) is called.
    pub fn new(name: impl Into<String>) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(4);
        let name = name.into();
        let place = SourceLocation { file: name.clone(), line: 0, column: 0 };
        Self {
            id: NEXT_ID.fetch_add(4, Ordering::Relaxed),
            name,
            symbols: Vec::new(),
            values: Vec::new(),
            variables: Vec::new(),
            locations: IndexSet::from([Location { place, call: None }]),
            here: 0,
            scopes: Vec::new(),
            scopes_opened: 0,
            error: None,
        }
    }

    /// Verifies the module, or returns the first misuse of the builder.
    pub fn finish(self) -> Result<Module> {
        // These endings would have the text read as LLVM IR.
        let ending = if kopt_passes::Source::names_llvm_ir(&self.name) { ".mlir" } else { "" };
        Module::parse(format!("{}{ending}", self.name), self.to_mlir()?)
    }

    /// The text that [`finish`](Self::finish) would verify. Equal calls give equal text.
    pub fn to_mlir(&self) -> Result<String> {
        match (&self.error, self.scopes.last()) {
            (Some(error), _) => Err(error.clone()),
            (None, Some(open)) => {
                Err(self.error_at(open.location, format!("this {} never ends; call end", open.kind.noun())))
            }
            // Printing recurses over the nest, and the caller's stack may be small.
            (None, None) => Ok(stacker::grow(8 << 20, || print::module(self))),
        }
    }

    /// The first misuse so far. Only [`finish`](Self::finish) checks all of an op's rules.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// Reports the frontend's own error at the current location, unless there has been one already.
    /// The result stands in for the value that the frontend could not make.
    ///
    /// ```
    /// let mut b = kopt::build::Builder::new("model");
    /// b.set_location("model.py", 3, 9);
    /// b.fail("strings are not supported");
    /// assert_eq!(b.finish().unwrap_err().to_string(), "model.py:3:9: error: strings are not supported");
    /// ```
    pub fn fail(&mut self, message: impl Into<String>) -> Value {
        if self.error.is_none() {
            self.error = Some(self.error_at(self.here, message.into()));
        }
        Value::default()
    }

    /// Says where in the frontend's source the next ops come from. Lines and columns count from 1.
    ///
    /// Diagnostics, faults, debuggers and profilers all point there.
    pub fn set_location(&mut self, file: &str, line: u32, column: u32) {
        let place = SourceLocation { file: file.to_owned(), line, column };
        let call = self.locations[self.here].call.clone();
        self.here = self.locations.insert_full(Location { place, call }).0;
    }

    /// Says that the next ops are those of `callee`, which the frontend inlines at the current location.
    pub fn push_call_site(&mut self, callee: &str) {
        let place = self.locations[self.here].place.clone();
        self.here =
            self.locations.insert_full(Location { place, call: Some((callee.to_owned(), self.here)) }).0;
    }

    /// Goes back to the location of the last [`push_call_site`](Self::push_call_site).
    pub fn pop_call_site(&mut self) {
        match self.locations[self.here].call {
            Some((_, caller)) => self.here = caller,
            None => _ = self.fail("there is no call site to pop"),
        }
    }

    /// The type of `value`; `None` if this builder did not make it, as when the call that returned it failed.
    pub fn type_of(&self, value: Value) -> Option<&Type> {
        self.find(&self.values, value.0, Sort::Value).ok().map(|value| &value.ty)
    }

    /// Runs `step` unless something has failed, and keeps its refusal.
    fn attempt<T: Default>(&mut self, step: impl FnOnce(&mut Self) -> Step<T>) -> T {
        if self.error.is_some() {
            return T::default();
        }
        step(self).unwrap_or_else(|message| {
            self.fail(message);
            T::default()
        })
    }

    fn error_at(&self, location: usize, message: String) -> Error {
        let mut at = &self.locations[location];
        let mut diagnostic = Diagnostic::error(Some(at.place.clone()), message);
        while let Some((_, caller)) = at.call {
            at = &self.locations[caller];
            diagnostic = diagnostic.with_note(Some(at.place.clone()), "called from here");
        }
        diagnostic.into()
    }

    fn handle(&self, sort: Sort, index: usize) -> Handle {
        Handle { builder: self.id + sort as u32, index: index as u32 }
    }

    fn find<'a, T>(&self, items: &'a [T], handle: Handle, sort: Sort) -> Step<&'a T> {
        let noun = ["value", "variable", "function", "device variable"][sort as usize];
        let item = items.get(handle.index as usize).filter(|_| handle.builder == self.id + sort as u32);
        item.ok_or_else(|| format!("this builder made no such {noun}"))
    }

    fn scope(&mut self) -> Step<&mut Scope> {
        self.scopes.last_mut().ok_or_else(|| "no function is open; begin a kernel or a function first".into())
    }

    /// The type of a value that may be used here.
    fn operand(&self, value: Value) -> Step<&Type> {
        let data = self.find(&self.values, value.0, Sort::Value)?;
        let made = &self.locations[data.location].place;
        if self.scopes.last().is_none_or(|scope| scope.function != data.function) {
            return Err(format!(
                "the value made at {made} belongs to another function; pass it as an argument"
            ));
        }
        if !self.scopes.iter().any(|scope| scope.id == data.scope) {
            return Err(format!(
                "the value made at {made} is used after its construct has ended; carry it out in a variable"
            ));
        }
        Ok(&data.ty)
    }

    fn operands(&self, values: &[Value]) -> Step<Vec<Type>> {
        values.iter().map(|&value| self.operand(value).cloned()).collect()
    }

    fn new_value(&mut self, ty: Type) -> Step<Value> {
        let &mut Scope { id: scope, function, .. } = self.scope()?;
        let location = self.here;
        self.values.push(ValueData { ty, function, scope, location, name: None, known: Known::Nothing });
        Ok(Value(self.handle(Sort::Value, self.values.len() - 1)))
    }

    fn push(&mut self, statement: Statement) -> Step {
        self.scope()?.block.push(statement);
        Ok(())
    }
}
