//! Gives values other types, once their ops have been rewritten to suit.

use kopt_dialects::Function;
use kopt_dialects::ir::{Op, Type};

/// Changes each type that `convert` has another for, in all results, blocks and signatures.
pub fn retype<'c>(root: Op<'c>, convert: impl Fn(Type<'c>) -> Option<Type<'c>>) {
    let all = |types: Vec<Type<'c>>| Vec::from_iter(types.into_iter().map(|ty| convert(ty).unwrap_or(ty)));
    for op in root.descendants() {
        for value in op.definitions() {
            convert(value.ty()).into_iter().for_each(|ty| value.set_type(ty));
        }
        if let Some(function) = op.cast::<Function>() {
            let (parameters, results) = function.signature();
            function.set_signature(&all(parameters), &all(results));
        }
    }
}
