//! Writes the tree as MLIR, and turns its variables into SSA values on the way.
//!
//! A construct that no jump leaves becomes an `scf` op, and any other becomes `cf` blocks. A jump is never replaced by
//! a flag, which would put a later barrier under a condition. Where paths meet, the variables that some path has set,
//! and that are still to be read, become results or block arguments.

use std::collections::BTreeMap;

use super::literal;
use super::text::{list, quote};
use super::tree::{Block, Definition, FunctionData, Head, Known, Linkage, Op, Statement, Symbol, Variables};
use super::{Bound, Builder, Type, Value, Variable};

pub fn module(b: &Builder) -> String {
    let mut printer = Printer {
        b,
        text: String::new(),
        numbers: (0..b.values.len()).collect(),
        next: b.values.len(),
        current: BTreeMap::new(),
        in_scf: false,
        terminator: "",
    };
    for (index, location) in b.locations.iter().enumerate() {
        let place =
            format!("{}:{}:{}", quote(&location.place.file), location.place.line, location.place.column);
        printer.line(match &location.call {
            None => format!("#l{index} = loc({place})"),
            Some((callee, caller)) => {
                format!("#l{index} = loc(callsite({}({place}) at #l{caller}))", quote(callee))
            }
        });
    }
    printer.line("module {".into());
    b.symbols.iter().for_each(|symbol| printer.symbol(symbol));
    printer.line("} loc(#l0)".into());
    printer.text
}

struct Printer<'a> {
    b: &'a Builder,
    text: String,
    /// The SSA number of each value. One that was read from a variable shares that of the value that was set.
    numbers: Vec<usize>,
    /// The next free number, for values and blocks.
    next: usize,
    /// The SSA number that each variable has, if it has been set.
    current: BTreeMap<Variable, usize>,
    /// Whether the region may have only one block.
    in_scf: bool,
    /// The op that returns from the function.
    terminator: &'static str,
}

/// An SSA value.
#[derive(Clone, Copy)]
struct Ssa<'a> {
    number: usize,
    ty: &'a Type,
    name: Option<&'a str>,
}

/// The innermost loop.
#[derive(Default)]
struct Loop {
    live: Variables,
    carried: Variables,
    /// The blocks that `continue` and `break` go to.
    latch: usize,
    exit: usize,
}

impl<'a> Printer<'a> {
    fn symbol(&mut self, Symbol { name, location, definition }: &'a Symbol) {
        let name = quote(name);
        match definition {
            Definition::Function(function) => self.function(&name, function, *location),
            Definition::Global { ty, contents } => {
                self.line(format!("memref.global @{name} : {ty} = {contents} loc(#l{location})"));
            }
        }
    }

    fn function(&mut self, name: &str, function: &'a FunctionData, at: usize) {
        let (op, terminator) = match function.linkage {
            Linkage::Kernel => ("kernel.func", "kernel.return"),
            _ => ("func.func", "func.return"),
        };
        let (parameters, results) = (list(&function.parameters), list(&function.results));
        let mut properties = format!("sym_name = {name}, function_type = ({parameters}) -> ({results})");
        if matches!(function.linkage, Linkage::Private | Linkage::Import) {
            properties += ", sym_visibility = \"private\"";
        }
        for (bound, limit) in &function.bounds {
            let name = match bound {
                Bound::MaxThreads => "max_threads",
                Bound::MinBlocks => "min_blocks",
                Bound::MaxRegisters => "max_registers",
            };
            properties += &format!(", {name} = {limit} : i32");
        }
        self.line(format!("\"{op}\"() <{{{properties}}}> ({{"));
        if function.linkage != Linkage::Import {
            self.terminator = terminator;
            self.current.clear();
            let entry = self.fresh();
            self.label(entry, &self.values(&function.arguments), at);
            self.block(&function.body, &Variables::new(), &Loop::default());
        }
        self.line(format!("}}) : () -> () loc(#l{at})"));
    }

    fn block(&mut self, block: &'a Block, live_after: &Variables, within: &Loop) {
        let (mut live, mut after_constructs) = (live_after.clone(), Vec::new());
        for statement in block.statements.iter().rev() {
            if matches!(statement, Statement::If { .. } | Statement::Loop { .. }) {
                after_constructs.push(live.clone());
            }
            statement.step_back(&mut live, &within.live);
        }
        let mut live_after = || after_constructs.pop().expect("each construct has a set");
        for statement in &block.statements {
            match statement {
                Statement::If { condition, then, otherwise, location } => {
                    self.branch(self.value(*condition), [then, otherwise], &live_after(), within, *location);
                }
                Statement::Loop { head, body, location } => self.repeat(head, body, &live_after(), *location),
                Statement::Op(op) => self.op(op),
                Statement::Get(variable, value) => {
                    let location = self.b.values[value.index()].location;
                    self.numbers[value.index()] = self.read(*variable, location).number;
                }
                Statement::Set(variable, value) => {
                    _ = self.current.insert(*variable, self.value(*value).number)
                }
                Statement::Break(at) => self.jump(within.exit, &[], &within.carried, *at),
                Statement::Continue(at) => self.jump(within.latch, &[], &within.carried, *at),
                Statement::Return(values, at) => {
                    self.terminate(self.terminator, "", &self.values(values), *at)
                }
            }
        }
    }

    fn op(&mut self, Op { name, properties, operands, results, signature, location }: &'a Op) {
        let (operands, results) = (names(&self.values(operands)), self.values(results));
        let properties = if properties.is_empty() { String::new() } else { format!(" <{{{properties}}}>") };
        let location = locate(*location, if let [result] = results[..] { result.name } else { None });
        self.line(format!("{}\"{name}\"({operands}){properties} : {signature} {location}", define(&results)));
    }

    fn branch(
        &mut self,
        condition: Ssa<'a>,
        arms: [&'a Block; 2],
        live: &Variables,
        within: &Loop,
        at: usize,
    ) {
        let merged = &(&arms[0].assigned | &arms[1].assigned) & live;
        if !arms.iter().any(|arm| arm.jumps()) {
            return self.structured("scf.if", &[condition], &merged, at, |p| {
                let before = p.current.clone();
                p.block(arms[0], live, within);
                p.yield_(&merged, at);
                p.line("}, {".into());
                if !arms[1].statements.is_empty() || !merged.is_empty() {
                    p.current = before;
                    p.block(arms[1], live, within);
                    p.yield_(&merged, at);
                }
            });
        }
        let (labels, join, before) = ([self.fresh(), self.fresh()], self.fresh(), self.current.clone());
        self.line(format!("cf.cond_br %{}, ^b{}, ^b{} loc(#l{at})", condition.number, labels[0], labels[1]));
        for (label, arm) in labels.into_iter().zip(arms) {
            self.label(label, &[], at);
            self.block(arm, live, within);
            if !arm.always_jumps {
                self.jump(join, &[], &merged, at);
            }
            self.current.clone_from(&before);
        }
        if !arms.iter().all(|arm| arm.always_jumps) {
            self.meet(join, &[], &merged, at);
        }
    }

    fn repeat(&mut self, head: &'a Head, body: &'a Block, live_after: &Variables, at: usize) {
        let live = head.live_with(body, live_after);
        let this = Loop {
            carried: &head.assigned_with(body) & &live,
            live,
            latch: self.fresh(),
            exit: self.fresh(),
        };
        match (body.breaks || body.returns, self.in_scf) {
            (false, _) => self.scf_loop(head, body, &this, at),
            (true, false) => self.cf_loop(head, body, &this, at),
            (true, true) => self.with_blocks(&this.carried, at, |p| p.cf_loop(head, body, &this, at)),
        }
    }

    fn scf_loop(&mut self, head: &'a Head, body: &'a Block, this: &Loop, at: usize) {
        let (carried, initial) = (&this.carried, self.read_all(&this.carried, at));
        let (name, operands) = match *head {
            Head::For { start, stop, step, .. } => {
                ("scf.for", [self.values(&[start, stop, step]), initial].concat())
            }
            Head::While { .. } => ("scf.while", initial),
        };
        self.structured(name, &operands, carried, at, |p| {
            let (first, second, before) = (p.fresh(), p.fresh(), p.current.clone());
            match head {
                Head::For { counter, .. } => p.meet(first, &[p.value(*counter)], carried, at),
                Head::While { test, condition } => {
                    p.meet(first, &[], carried, at);
                    p.block(test, &this.live, this);
                    let operands = [vec![p.value(*condition)], p.read_all(carried, at)].concat();
                    p.terminate("scf.condition", "", &operands, at);
                    p.line("}, {".into());
                    p.current = before;
                    p.meet(second, &[], carried, at);
                }
            }
            match body.continues {
                true => p.with_blocks(carried, at, |p| p.round(body, this, at)),
                false => p.block(body, &this.live, this),
            }
            p.yield_(carried, at);
        });
    }

    fn cf_loop(&mut self, head: &'a Head, body: &'a Block, this: &Loop, at: usize) {
        let (top, first, before, carried) = (self.fresh(), self.fresh(), self.current.clone(), &this.carried);
        let condition = match *head {
            Head::For { counter, start, stop, .. } => {
                self.jump(top, &[self.value(start)], carried, at);
                self.meet(top, &[self.value(counter)], carried, at);
                self.compute("arith.cmpi slt,", counter, stop, at)
            }
            Head::While { ref test, condition } => {
                self.jump(top, &[], carried, at);
                self.meet(top, &[], carried, at);
                self.block(test, &this.live, this);
                self.value(condition).number
            }
        };
        let leaving = self.read_all(carried, at);
        let arguments = if leaving.is_empty() {
            String::new()
        } else {
            format!("({} : {})", names(&leaving), types(&leaving))
        };
        self.line(format!("cf.cond_br %{condition}, ^b{first}, ^b{}{arguments} loc(#l{at})", this.exit));
        self.label(first, &[], at);
        if body.continues || !body.always_jumps {
            self.round(body, this, at);
            let next = match *head {
                Head::For { counter, stop, step, .. } => vec![self.advance(counter, stop, step, at)],
                Head::While { .. } => Vec::new(),
            };
            self.jump(top, &next, carried, at);
        } else {
            self.block(body, &this.live, this);
        }
        self.current = before;
        self.meet(this.exit, &[], carried, at);
    }

    /// The counter's next value, or `stop` if that would wrap.
    fn advance(&mut self, counter: Value, stop: Value, step: Value, at: usize) -> Ssa<'a> {
        let sum = Ssa { number: self.compute("arith.addi", counter, step, at), ..self.value(counter) };
        if matches!(self.b.known(step), Known::Constant(1)) {
            return sum;
        }
        let (wraps, next, ty) = (self.fresh(), self.fresh(), sum.ty);
        let (old, stop) = (self.value(counter), self.value(stop));
        self.line(format!("%{wraps} = arith.cmpi slt, {} : {ty} loc(#l{at})", names(&[sum, old])));
        self.line(format!("%{next} = arith.select %{wraps}, {} : {ty} loc(#l{at})", names(&[stop, sum])));
        Ssa { number: next, ..sum }
    }

    /// A loop's body, up to where its end and its `continue`s meet.
    fn round(&mut self, body: &'a Block, this: &Loop, at: usize) {
        let before = self.current.clone();
        self.block(body, &this.live, this);
        if body.continues {
            if !body.always_jumps {
                self.jump(this.latch, &[], &this.carried, at);
            }
            self.current = before;
            self.meet(this.latch, &[], &this.carried, at);
        }
    }

    /// An `scf` op whose results are the new values of `changed`.
    fn structured(
        &mut self,
        name: &str,
        operands: &[Ssa],
        changed: &Variables,
        at: usize,
        regions: impl FnOnce(&mut Self),
    ) {
        let results = self.renew(changed);
        let (before, was_in_scf) = (self.current.clone(), std::mem::replace(&mut self.in_scf, true));
        self.line(format!("{}\"{name}\"({}) ({{", define(&results), names(operands)));
        regions(self);
        self.line(format!("}}) : ({}) -> ({}) loc(#l{at})", types(operands), types(&results)));
        (self.current, self.in_scf) = (before, was_in_scf);
        self.assign(changed, &results);
    }

    /// Makes room for several blocks in a region that may have only one.
    fn with_blocks(&mut self, changed: &Variables, at: usize, blocks: impl FnOnce(&mut Self)) {
        self.structured("scf.execute_region", &[], changed, at, |p| {
            p.in_scf = false;
            blocks(p);
            p.yield_(changed, at);
        });
    }

    fn yield_(&mut self, variables: &Variables, at: usize) {
        let values = self.read_all(variables, at);
        self.terminate("scf.yield", "", &values, at);
    }

    fn jump(&mut self, label: usize, leading: &[Ssa<'a>], variables: &Variables, at: usize) {
        let values = [leading, &self.read_all(variables, at)].concat();
        self.terminate("cf.br", &format!("[^b{label}]"), &values, at);
    }

    /// Starts a block that takes `leading`, and then new values of `variables`.
    fn meet(&mut self, label: usize, leading: &[Ssa<'a>], variables: &Variables, at: usize) {
        let values = self.renew(variables);
        self.assign(variables, &values);
        self.label(label, &[leading, &values].concat(), at);
    }

    fn label(&mut self, label: usize, arguments: &[Ssa], at: usize) {
        let argument = |value: &Ssa| format!("%{}: {} {}", value.number, value.ty, locate(at, value.name));
        self.line(format!("^b{label}({}):", list(arguments.iter().map(argument))));
    }

    fn terminate(&mut self, name: &str, successor: &str, operands: &[Ssa], at: usize) {
        self.line(format!(
            "\"{name}\"({}){successor} : ({}) -> () loc(#l{at})",
            names(operands),
            types(operands)
        ));
    }

    fn compute(&mut self, op: &str, lhs: Value, rhs: Value, at: usize) -> usize {
        let (result, operands) = (self.fresh(), self.values(&[lhs, rhs]));
        self.line(format!("%{result} = {op} {} : {} loc(#l{at})", names(&operands), operands[0].ty));
        result
    }

    fn read(&mut self, variable: Variable, at: usize) -> Ssa<'a> {
        if let Some(&number) = self.current.get(&variable) {
            return self.version(variable, number);
        }
        let number = self.fresh();
        let value = self.version(variable, number);
        let (name, properties) = literal::initial(value.ty);
        self.line(format!("%{number} = \"{name}\"() {{{properties}}} : () -> {} loc(#l{at})", value.ty));
        value
    }

    fn read_all(&mut self, variables: &Variables, at: usize) -> Vec<Ssa<'a>> {
        variables.iter().map(|&variable| self.read(variable, at)).collect()
    }

    fn renew(&mut self, variables: &Variables) -> Vec<Ssa<'a>> {
        let first = self.next;
        self.next += variables.len();
        variables.iter().zip(first..).map(|(&variable, number)| self.version(variable, number)).collect()
    }

    fn assign(&mut self, variables: &Variables, values: &[Ssa]) {
        self.current.extend(variables.iter().copied().zip(values.iter().map(|value| value.number)));
    }

    fn version(&self, variable: Variable, number: usize) -> Ssa<'a> {
        let data = &self.b.variables[variable.index()];
        Ssa { number, ty: &data.ty, name: Some(data.name.as_str()).filter(|name| !name.is_empty()) }
    }

    fn value(&self, value: Value) -> Ssa<'a> {
        let data = &self.b.values[value.index()];
        Ssa { number: self.numbers[value.index()], ty: &data.ty, name: data.name.as_deref() }
    }

    fn values(&self, values: &[Value]) -> Vec<Ssa<'a>> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn fresh(&mut self) -> usize {
        self.next += 1;
        self.next - 1
    }

    fn line(&mut self, line: String) {
        self.text += &line;
        self.text.push('\n');
    }
}

fn names(values: &[Ssa]) -> String {
    list(values.iter().map(|value| format!("%{}", value.number)))
}

fn types(values: &[Ssa]) -> String {
    list(values.iter().map(|value| value.ty))
}

fn define(results: &[Ssa]) -> String {
    if results.is_empty() { String::new() } else { names(results) + " = " }
}

fn locate(location: usize, name: Option<&str>) -> String {
    match name {
        Some(name) => format!("loc({}(#l{location}))", quote(name)),
        None => format!("loc(#l{location})"),
    }
}
