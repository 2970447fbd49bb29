//! A file's device code, gathered into one `gpu.module`.
//!
//! Upstream outlines each launch into a module of its own, so names repeat. A symbol whose name is taken gets its
//! module's in front, as a launch spells it: `second::kernel`.

use kopt_dialects::ir::{Attr, Builder, Op};
use kopt_dialects::ops::{func, gpu, llvm};
use kopt_dialects::{Function, Result};
use kopt_program::symbol;
use rustc_hash::{FxHashMap, FxHashSet};

/// For each module's name and a symbol's in it, the name that the symbol has in the joined module.
type Names = FxHashMap<(String, String), String>;

/// Moves the contents of every `gpu.module` into the first. The launches still have the old names.
pub fn join(root: Op) -> Result<Names> {
    let (modules, host): (Vec<_>, Vec<_>) =
        root.children().into_iter().partition(|op| op.is::<gpu::GPUModuleOp>());
    let Some(&first) = modules.first() else { return Ok(Names::default()) };
    let on_host = FxHashSet::from_iter(host.into_iter().filter_map(symbol));
    // An import must keep its name, so the imports choose first.
    let mut taken = FxHashSet::from_iter(join_imports(&modules)?.into_iter().map(str::to_owned));
    let mut names = Names::default();
    for &module in &modules {
        let prefix = symbol(module).expect("a gpu.module has a name");
        let own = FxHashSet::from_iter(module.children().into_iter().filter_map(symbol));
        for op in module.children().into_iter().filter(|op| !is_import(*op)) {
            let Some(old) = symbol(op) else { continue };
            // Outlining copies the functions that a launch calls, and they are no exports.
            if let Some(copy) = op.cast::<func::FuncOp>().filter(|_| on_host.contains(old)) {
                copy.set_sym_visibility("private");
            }
            let mut new = old.to_owned();
            while taken.contains(&new) || new != old && own.contains(&*new) {
                new = format!("{prefix}::{new}");
            }
            if new != old {
                module.replace_symbol_uses(old, &new);
                op.set_attribute("sym_name", Attr::string(op.cx(), &new));
            }
            taken.insert(new.clone());
            names.insert((prefix.into(), old.into()), new);
        }
    }
    let end = Builder::at_end(first.region(0).entry().expect("a module has a body"), first.location());
    for module in &modules[1..] {
        module.children().into_iter().for_each(|op| end.take(op));
        module.erase();
    }
    Ok(names)
}

/// Keeps the first declaration of each function from outside, and returns their names.
fn join_imports<'c>(modules: &[Op<'c>]) -> Result<'c, Vec<&'c str>> {
    let mut imports = FxHashMap::<_, Op>::default();
    for op in modules.iter().flat_map(|module| module.children()).filter(|op| is_import(*op)) {
        let name = symbol(op).expect("a function has a name");
        let first = *imports.entry(name).or_insert(op);
        if first.attribute("function_type") != op.attribute("function_type") {
            let error = op.error(format!("two gpu.modules declare '{name}' with different types"));
            return Err(error.with_note(first.location(), "the other declaration is here"));
        }
        if first != op {
            op.erase();
        }
    }
    Ok(imports.into_keys().collect())
}

fn is_import(op: Op) -> bool {
    (op.is::<Function>() || op.is::<llvm::LLVMFuncOp>()) && op.region(0).entry().is_none()
}
