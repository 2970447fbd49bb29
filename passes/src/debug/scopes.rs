//! Gives each location the scope that LLVM needs to keep it.
//!
//! It expects a module of the `llvm` dialect, and changes no code. Afterwards each op of a function is at one file
//! position, or at a chain of them if it was inlined. Upstream's `ensure-debug-info-scope-on-llvm-func` knows no
//! variables, and loses the names of inlined functions.

use kopt_dialects::SourceLocation;
use kopt_dialects::ir::{Block, Builder, DebugScope, Frame, Location, Op};
use kopt_dialects::ops::llvm;
use kopt_nvvm::nvvm_ir::DebugInfo;
use kopt_program::symbol;
use rustc_hash::FxHashMap;

use super::variables::Variable;

/// `file` stands for the source of a function in which nothing has a place.
pub fn attach_scopes(root: Op, file: &str, level: DebugInfo) {
    let is_due = |op: &Op| op.region(0).entry().is_some() && !DebugScope::is_on(*op);
    let mut scopes = None;
    for function in root.all::<llvm::LLVMFuncOp>().into_iter().map(|function| *function).filter(is_due) {
        // Records in a function that has lost its locations refer to a scope that is gone.
        let (stale, ops): (Vec<_>, Vec<_>) =
            function.descendants().into_iter().partition(|op| op.is_debug_record());
        stale.into_iter().for_each(Op::erase);
        let start = [function].iter().chain(&ops).find_map(|op| op.location().frames().pop());
        let start = start.unwrap_or_else(|| SourceLocation { file: file.to_owned(), line: 0, column: 0 });
        let scopes = scopes.get_or_insert_with(|| Scopes {
            unit: DebugScope::unit(root.cx(), &start.file, level == DebugInfo::Full),
            inlined: FxHashMap::default(),
        });
        let scope = scopes.unit.function(symbol(function).unwrap_or_default(), &start);
        let prologue = if level == DebugInfo::Full { prologue(function) } else { Vec::new() };
        function.set_location(scope.at(&start));

        // Line 0 is DWARF's word for code that belongs to no line.
        let nowhere = scope.at(&SourceLocation { line: 0, column: 0, ..start });
        let mut placed = FxHashMap::default();
        for op in ops {
            let old = op.location();
            if let Some(Variable { name, parameter, ty }) = Variable::take(op) {
                let mut b = Builder::after(op);
                b.location = old.source().map_or(nowhere, |place| scope.at(&place));
                scope.declare(b, op.result(), name, parameter, ty);
            }
            op.set_location(
                *placed.entry(old).or_insert_with(|| scopes.place(scope, old).unwrap_or(nowhere)),
            );
        }
        prologue.into_iter().for_each(|op| op.set_location(Location::unknown(root.cx())));
    }
}

/// The ops that put the parameters in their slots. A breakpoint on a function is at the first op that has a place.
fn prologue(function: Op) -> Vec<Op> {
    let ops = function.region(0).entry().into_iter().flat_map(Block::ops);
    ops.filter(|op| !op.is::<llvm::ConstantOp>())
        .take_while(|op| {
            op.location() == function.location() && op.next().is_some() && !op.is::<llvm::CallOp>()
        })
        .collect()
}

struct Scopes<'c> {
    unit: DebugScope<'c>,
    /// The functions that the frontend has inlined, by name and file.
    inlined: FxHashMap<(String, String), DebugScope<'c>>,
}

impl<'c> Scopes<'c> {
    fn place(&mut self, function: DebugScope<'c>, location: Location<'c>) -> Option<Location<'c>> {
        let mut frames = location.named_frames().into_iter().rev();
        let outermost = function.at(&frames.next()?.place);
        Some(frames.fold(outermost, |caller, Frame { name, place }| {
            let key = (name.unwrap_or_else(|| "inlined".into()), place.file.clone());
            let callee =
                self.inlined.entry(key).or_insert_with_key(|(name, _)| self.unit.function(name, &place));
            callee.at(&place).called_from(caller)
        }))
    }
}
