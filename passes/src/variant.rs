//! Variants: one kernel, compiled for the launches of which some [`Facts`] hold.
//!
//! A variant is a module of its own, so a copy of a device variable in it would be a second variable. It borrows the
//! general module's instead, each as one more array parameter.

use indexmap::{IndexMap, IndexSet};
use kopt_analysis::arrays::{Arrays, Origin};
use kopt_analysis::calls::Calls;
use kopt_dialects::facts::{LAUNCH, MERGED};
use kopt_dialects::ir::{Attr, Builder, MemRef, Op, Type, Value};
use kopt_dialects::ops::{func, kernel, memref};
use kopt_dialects::{Function, Result};
use kopt_program::facts::Facts;
use kopt_program::interface::{Candidate, Interface};
use kopt_program::launch::LaunchPlan;
use kopt_program::machine::Machine;
use kopt_program::variable::can_change;
use kopt_program::{Merge, Program, attributes};
use rustc_hash::FxHashMap;

/// What to compile in place of the whole module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub kernel: String,
    /// The variables that become parameters, after the kernel's own. The others stay in the module.
    pub borrowed: Vec<String>,
    /// They cover the borrowed variables too.
    pub facts: Facts,
    pub machine: Machine,
    pub merge: Merge,
}

/// The candidates among `kernels`, which were `kernel.func`s before the program was lowered to a `gpu.module`.
pub(crate) fn candidates(program: &Program, kernels: &[String], described: &Interface) -> Vec<Candidate> {
    // What the `llvm` dialect defines may hold state, and call anything.
    if !program.op.children().into_iter().all(|op| op.is::<Function>() || op.is::<memref::GlobalOp>()) {
        return Vec::new();
    }
    let (calls, arrays) = (Calls::new(program), Arrays::new(program));
    let signatures = FxHashMap::from_iter(described.kernels.iter().map(|kernel| (&kernel.name, kernel)));
    let candidate = |name: &String| {
        let kernel = program.lookup::<Function>(name)?;
        let ops = calls.reachable_ops(kernel);
        let globals = named_globals(&ops).into_iter().filter_map(|name| program.lookup(name));
        let variables = Vec::from_iter(globals.filter(|global| can_change(*global)).map(|global| {
            (global.sym_name().to_owned(), arrays.effects(Origin::Variable(global)).may_write())
        }));
        // A function whose address is taken must keep its type.
        let is_stuck = !variables.is_empty() && ops.iter().any(|op| op.is::<func::ConstantOp>());
        let made = ops
            .iter()
            .filter(|op| !op.is::<kernel::AddressOfOp>() && !attributes::manages_heap(**op))
            .flat_map(|op| op.results());
        let given = kernel.entry()?.arguments().into_iter().filter(|parameter| parameter.is_used());
        let has_pointers = made.chain(given).map(Value::ty).any(Type::is_pointer);
        let parameters = signatures.get(name)?.parameters.clone();
        (!is_stuck).then(|| Candidate { kernel: name.clone(), variables, has_pointers, parameters })
    };
    kernels.iter().filter_map(candidate).collect()
}

/// Makes the variables that variants borrow public, so that they have an address and libNVVM assumes nothing of them.
pub(crate) fn lend_variables(program: &Program, candidates: &[Candidate]) {
    let names = candidates.iter().flat_map(|candidate| &candidate.variables);
    for global in names.filter_map(|(name, _)| program.lookup::<memref::GlobalOp>(name)) {
        global.set_sym_visibility("public");
    }
}

/// The launch that the optimiser has planned for a variant's kernel, if it has. The mark is taken off.
pub(crate) fn take_plan(program: &Program) -> Option<LaunchPlan> {
    LaunchPlan::take(*program.functions().into_iter().find(|function| function.is_kernel())?)
}

impl Variant {
    /// Erases all but the kernel and what it reaches, none of which is then an export. The kernel gets the facts
    /// of its own parameters.
    pub(crate) fn isolate<'c>(&self, root: Op<'c>) -> Result<'c> {
        let program = Program::of(root)?;
        let (calls, kernel) = (Calls::new(&program), self.kernel(&program)?);
        let (functions, named) = (calls.reachable(kernel), named_globals(&calls.reachable_ops(kernel)));
        // A user's pass may yet name a variable.
        let globals =
            IndexSet::<&str>::from_iter(named.into_iter().chain(self.borrowed.iter().map(String::as_str)));
        for op in program.op.children() {
            match op.cast::<Function>() {
                Some(function) if functions.contains(&function) => {
                    if let Some(callee) = op.cast::<func::FuncOp>() {
                        callee.set_sym_visibility("private");
                    }
                }
                None if op.cast().is_some_and(|op: memref::GlobalOp| globals.contains(op.sym_name())) => {}
                _ => op.erase(),
            }
        }
        let own = self.facts.parameters[..self.facts.parameters.len() - self.borrowed.len()].to_vec();
        Facts { parameters: own, ..self.facts.clone() }
            .attach(kernel.cast().expect("it was looked up as one"));
        Ok(())
    }

    /// Gives the isolated kernel its borrowed variables and its facts.
    pub(crate) fn assume<'c>(&self, root: Op<'c>) -> Result<'c> {
        let program = Program::of(root)?;
        let (calls, kernel) = (Calls::new(&program), self.kernel(&program)?);
        let globals = self.borrowed.iter().filter_map(|name| program.lookup(name));
        borrow(&program, &calls, &Vec::from_iter(globals));
        // A source that the optimiser printed has such a mark, but is launched like any other.
        [LAUNCH, MERGED].into_iter().for_each(|mark| kernel.remove_attribute(mark));
        let kernel = kernel.cast().expect("it was looked up as one");
        self.facts.attach(kernel);
        self.machine.attach(kernel);
        Ok(())
    }

    fn kernel<'c>(&self, program: &Program<'c>) -> Result<'c, Function<'c>> {
        let found = program.lookup::<kernel::FuncOp>(&self.kernel).and_then(|kernel| kernel.cast());
        found.ok_or_else(|| program.op.error(format!("no kernel.func is named '{}'", self.kernel)))
    }
}

/// Replaces the variables with last parameters of each function that reaches them.
fn borrow<'c>(program: &Program<'c>, calls: &Calls<'c>, globals: &[memref::GlobalOp<'c>]) {
    if globals.is_empty() {
        return;
    }
    let mut added = IndexMap::new();
    for function in program.functions().into_iter().filter(|function| function.entry().is_some()) {
        let named = named_globals(&calls.reachable_ops(function));
        let own = globals.iter().copied().filter(|global| named.contains(global.sym_name()));
        added.insert(function.symbol(), (function, add_parameters(function, own)));
    }
    for (function, parameters) in added.values() {
        for call in function.all::<func::CallOp>() {
            let wanted = added.get(call.callee()).into_iter().flat_map(|(_, theirs)| theirs.keys());
            call.set_operands(&Vec::from_iter(
                Op::operands(*call).chain(wanted.map(|name| parameters[name])),
            ));
        }
        for op in function.all::<memref::GetGlobalOp>() {
            match (parameters.get(op.name()), op.result().ty()) {
                (None, _) => {}
                (Some(&parameter), own) if own == parameter.ty() => op.replace(&[parameter]),
                (Some(&parameter), own) => {
                    op.replace(&[memref::memory_space_cast(Builder::before(*op), own, parameter)])
                }
            }
        }
    }
    globals.iter().for_each(|global| global.erase());
}

/// Returns the new parameters by their variables' names.
fn add_parameters<'c>(
    function: Function<'c>,
    globals: impl Iterator<Item = memref::GlobalOp<'c>>,
) -> IndexMap<&'c str, Value<'c>> {
    let ((mut types, results), mut attributes) = (function.signature(), function.parameter_attributes());
    let (entry, mut parameters) = (function.entry().expect("it is defined"), IndexMap::new());
    for global in globals {
        let array = global.r#type().as_memref().expect("a variable is an array");
        let ty = MemRef { memory_space: None, ..array }.to_type();
        parameters.insert(global.sym_name(), entry.insert_argument(types.len(), ty, function.location()));
        types.push(ty);
        attributes.push(Attr::dictionary(function.cx(), &[]));
    }
    if !parameters.is_empty() {
        function.set_signature(&types, &results);
        function.set_parameter_attributes(&attributes);
    }
    parameters
}

fn named_globals<'c>(ops: &[Op<'c>]) -> IndexSet<&'c str> {
    ops.iter().filter_map(|op| Some(op.cast::<memref::GetGlobalOp>()?.name())).collect()
}
