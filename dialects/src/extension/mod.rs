//! Users' own passes, and the part of the IR layer that they see.
//!
//! Each handle here wraps one of [`crate::ir`] together with the module that the pass was given. It checks that it is still
//! in that module before each use, and offers only edits that free no memory. So no use of it is undefined.

mod builder;
mod handles;
mod types;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

pub use self::builder::Builder;
pub use self::handles::{Block, Op, Value};
pub use self::types::{Attribute, Type};
use crate::{Diagnostic, internal, ir, pass};

/// The outcome of a pass, or of an edit. An edit that is refused changes nothing.
pub type Result<T = ()> = std::result::Result<T, Diagnostic>;

type Body = dyn for<'p> Fn(Op<'p>) -> Result + Send + Sync;

/// A function over a module, or a pipeline of passes that are known by name. Clones are cheap, and equal.
#[derive(Clone)]
pub struct Pass {
    /// A function's name, or a pipeline's text.
    name: Arc<str>,
    body: Option<Arc<Body>>,
}

impl Pass {
    /// A pass that calls `body` with the `builtin.module`. What it leaves is verified.
    ///
    /// One compilation may call it several times, and it must make the same change to the same IR each time.
    pub fn new(name: &str, body: impl for<'p> Fn(Op<'p>) -> Result + Send + Sync + 'static) -> Self {
        Self { name: name.into(), body: Some(Arc::new(body)) }
    }

    /// Passes as `--pass-pipeline` takes them, such as `canonicalize,cse`. The outer `builtin.module(…)` may be left out.
    pub fn pipeline(text: &str) -> Self {
        Self { name: text.trim().into(), body: None }
    }

    /// A function's name, or a pipeline's text.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Makes a function known by its name to the whole process, as [`pass::Pass::register`] does.
    #[doc(hidden)]
    pub fn register(&self) {
        static REGISTERED: Mutex<Vec<Pass>> = Mutex::new(Vec::new());
        fn run<'c>(run: &pass::Run<'c>) -> crate::Result<'c> {
            let all = REGISTERED.lock().unwrap_or_else(PoisonError::into_inner).clone();
            all.iter().find(|pass| pass.name() == run.name()).expect("it is registered").call(run.root)
        }
        REGISTERED.lock().unwrap_or_else(PoisonError::into_inner).push(self.clone());
        let (name, summary) = (self.name().to_owned().leak(), "A pass of this command's own");
        Box::leak(Box::new(pass::Pass { name, summary, options: &[], run })).register();
    }

    /// Without the outer `builtin.module(…)`.
    pub(crate) fn as_pipeline(&self) -> Option<&str> {
        let inner = self.name.strip_prefix("builtin.module(").and_then(|rest| rest.strip_suffix(')'));
        self.body.is_none().then(|| inner.unwrap_or(&self.name))
    }

    /// A panic is the pass's own fault, and not kopt's.
    pub(crate) fn call<'c>(&self, root: ir::Op<'c>) -> crate::Result<'c> {
        let body = self.body.as_ref().ok_or_else(|| root.error("a pipeline cannot be given a name"))?;
        match catch_unwind(AssertUnwindSafe(|| body(Op::root(root)))) {
            Ok(outcome) => outcome.map_err(|error| crate::Error::of(&error, root.location())),
            Err(panic) => {
                Err(root.error(format!("the pass '{}' has failed: {}", self.name, internal::cause(&*panic))))
            }
        }
    }

    fn identity(&self) -> (&str, Option<*const ()>) {
        (&self.name, self.body.as_ref().map(|body| Arc::as_ptr(body).cast()))
    }
}

impl PartialEq for Pass {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Pass {}

/// Two functions may have one name, so this does not say what a pass does.
impl Hash for Pass {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Pass").field(&self.name).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Context;

    #[test]
    fn using_an_erased_op_fails_the_pass() {
        let pass = Pass::new("stale", |module| {
            let [kernel, inner, ..] = module.walk()[..] else { unreachable!("there are three ops") };
            kernel.erase()?;
            inner.remark("still here");
            Ok(())
        });
        let context = Context::new();
        let mut module =
            context.parse("k.mlir", b"kernel.func @k() { kernel.barrier  kernel.return }").unwrap();
        assert!(module.run_extension(&pass).is_none());
        let message = &context.take_diagnostics()[0].message;
        assert_eq!(message, "the pass 'stale' has failed: 'kernel.barrier' is used after it was erased");
    }
}
