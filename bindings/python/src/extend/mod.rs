//! Python functions as passes.
//!
//! Python can keep a handle for longer than its pass runs, or give it to another thread. So each handle has the number of
//! the call that made it, and works only while that is the thread's innermost.
#![allow(unsafe_code)]

mod builder;
mod handles;

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kopt::extend::{self, Pass};
use pyo3::prelude::*;
use pyo3::types::PyString;

pub(crate) use self::builder::Builder;
pub(crate) use self::handles::{Attribute, Block, Op, Type, Value};
use crate::data::{self, a_type, invalid};

thread_local! {
    /// The call of a pass that is running; 0 for none.
    static CALL: Cell<u64> = const { Cell::new(0) };
}

/// A pipeline's text, or a function.
pub(crate) fn pass(object: &Bound<PyAny>) -> PyResult<Pass> {
    if let Ok(text) = object.cast::<PyString>() {
        return Ok(Pass::pipeline(&text.to_cow()?));
    }
    if !object.is_callable() {
        return Err(invalid(format!("a pass is a pipeline's text or a function, not {}", a_type(object))));
    }
    let name =
        object.getattr("__name__").or_else(|_| object.get_type().name().map(Bound::into_any))?.to_string();
    let (function, own_name) = (object.clone().unbind(), name.clone());
    Ok(Pass::new(&name, move |module| Python::attach(|py| call(function.bind(py), &own_name, module))))
}

fn call(function: &Bound<PyAny>, name: &str, module: extend::Op) -> extend::Result {
    /// Ends a call, even by a panic.
    struct Outer(u64);
    impl Drop for Outer {
        fn drop(&mut self) {
            CALL.set(self.0);
        }
    }
    static CALLS: AtomicU64 = AtomicU64::new(1);
    let _outer = Outer(CALL.replace(CALLS.fetch_add(1, Relaxed)));
    // SAFETY: `Handle::get` gives this, and all that is reached from it, only until `_outer` is dropped.
    let lasting = unsafe { std::mem::transmute::<extend::Op, extend::Op<'static>>(module) };
    function.call1((Op::from(lasting),)).map(drop).map_err(|error| {
        let message = format!("the pass '{name}' raised {error}");
        data::stand_in(message, error)
    })
}

#[derive(PartialEq, Hash)]
struct Handle<T> {
    call: u64,
    inner: T,
}

// SAFETY: only the thread of its call can get at what a handle holds, and comparing or hashing one follows no pointer.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

impl<T: Copy> Handle<T> {
    /// `inner` has come from a handle of the call that is running.
    fn new(inner: T) -> Self {
        Self { call: CALL.get(), inner }
    }

    fn get(&self) -> PyResult<T> {
        match self.call == CALL.get() {
            true => Ok(self.inner),
            false => {
                Err(invalid("a part of the IR can be used only in the call of the pass that was given it"))
            }
        }
    }

    fn unless_erased(&self, is_erased: fn(T) -> bool) -> PyResult<T> {
        Some(self.get()?).filter(|inner| !is_erased(*inner)).ok_or_else(|| invalid("the op has been erased"))
    }
}
