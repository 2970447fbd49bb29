//! Writes a kernel's text: ops, and branches and loops as either `scf` or `cf`.

use std::collections::HashSet;
use std::fmt::{self, Display, Write};

use super::choices::{Choices, Chooser};
use super::plan::{Plan, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value {
    number: usize,
    pub ty: Type,
}

/// A word from 0 up to, but not including, `limit`.
#[derive(Clone, Copy)]
pub struct Bounded {
    pub value: Value,
    pub limit: usize,
}

pub struct Writer<'a> {
    pub plan: &'a Plan,
    choices: &'a mut Choices,
    text: String,
    names: usize,
    prefers_cf: bool,
    pub scalars: Vec<Value>,
    pub scope: Scope,
    /// The values of scopes that something has read.
    pub used: HashSet<Value>,
    /// Whether some of a block's threads may have returned.
    pub has_returned: bool,
    pub shared_bytes: usize,
}

/// What holds at one place in the kernel.
#[derive(Clone, Default)]
pub struct Scope {
    pub values: Vec<Value>,
    pub counters: Vec<Bounded>,
    /// The first coordinates of a cell of the domain. With all of them, the cell is the thread's own.
    pub cell: Vec<Bounded>,
    /// Whether only some of a block's threads may be here.
    pub is_divergent: bool,
    /// Whether a loop around this place may hold ops that need all threads.
    pub is_in_common_loop: bool,
    /// How often the grid's threads come here, at most.
    pub work: usize,
    /// How many statements are around it.
    pub depth: usize,
    /// How many `scf` regions are around it.
    pub regions: usize,
    /// The branch that leaves the innermost loop, if there can be one.
    pub exit: Option<String>,
}

/// How a loop's counter goes on.
#[derive(Clone, Copy)]
pub enum Turns {
    UpTo { end: Value, step: Value },
    Halving,
}

/// Appends a line, as `format!` would make it.
macro_rules! emit {
    ($w:expr, $($text:tt)*) => {{ let text = format!($($text)*); $w.line(&text) }};
}

/// Appends an op that has one result of this type, and gives that.
macro_rules! op {
    ($w:expr, $ty:expr, $($text:tt)*) => {{ let text = format!($($text)*); $w.define($ty, &text) }};
}

pub(super) use {emit, op};

/// A frontend's negative indices count from the end.
const WRAP: &str = "func.func private @wrap(%i: WORD, %n: WORD) -> WORD {
  %zero = arith.constant 0 : WORD
  %is_negative = arith.cmpi slt, %i, %zero : WORD
  cf.cond_br %is_negative, ^negative, ^natural
^negative:
  %wrapped = arith.addi %i, %n : WORD
  return %wrapped : WORD
^natural:
  return %i : WORD
}

";

impl<'a> Writer<'a> {
    /// The text of a module whose kernel `k` takes the plan's arguments.
    pub fn kernel(plan: &'a Plan, choices: &'a mut Choices, body: impl FnOnce(&mut Self)) -> String {
        let mut w = Self {
            plan,
            prefers_cf: choices.one_in(2),
            choices,
            text: String::new(),
            names: 0,
            scalars: Vec::new(),
            scope: Scope { work: plan.all_threads(), ..Scope::default() },
            used: HashSet::new(),
            has_returned: false,
            shared_bytes: 0,
        };
        w.scalars = w.fresh(&vec![plan.word; plan.scalars.len()]);
        body(&mut w);
        let arrays = plan.arrays.iter().enumerate().map(|(n, array)| format!("%a{n}: {}", array.mlir_type()));
        let helper = if w.text.contains("@wrap") {
            WRAP.replace("WORD", &plan.word.to_string())
        } else {
            String::new()
        };
        format!(
            "{helper}kernel.func @k({}, {}) {{\n{}  kernel.return\n}}\n",
            list(arrays),
            declared(&w.scalars),
            w.text
        )
    }

    pub fn line(&mut self, text: &str) {
        let indent = self.scope.regions + usize::from(!text.starts_with('^'));
        writeln!(self.text, "{}{}", "  ".repeat(indent), text.trim()).expect("a string takes any text");
    }

    pub fn define(&mut self, ty: Type, text: &str) -> Value {
        let result = self.fresh(&[ty])[0];
        emit!(self, "{result} = {text}");
        result
    }

    /// A number for a label or an array.
    pub fn name(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    pub fn constant(&mut self, ty: Type, number: i64) -> Value {
        op!(self, ty, "arith.constant {number}{} : {ty}", if ty.is_float() { ".0" } else { "" })
    }

    pub fn word(&mut self, number: usize) -> Value {
        self.constant(self.plan.word, number as i64)
    }

    /// One of the `arith` ops whose operands and result have one type.
    pub fn arith(&mut self, name: &str, left: Value, right: Value) -> Value {
        op!(self, left.ty, "arith.{name} {left}, {right} : {}", left.ty)
    }

    pub fn arith_with(&mut self, name: &str, left: Value, right: usize) -> Value {
        let right = self.constant(left.ty, right as i64);
        self.arith(name, left, right)
    }

    pub fn compare(&mut self, predicate: &str, left: Value, right: Value) -> Value {
        let name = if left.ty.is_float() { "cmpf" } else { "cmpi" };
        op!(self, Type::I1, "arith.{name} {predicate}, {left}, {right} : {}", left.ty)
    }

    pub fn compare_with(&mut self, predicate: &str, left: Value, right: usize) -> Value {
        let right = self.constant(left.ty, right as i64);
        self.compare(predicate, left, right)
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        op!(self, yes.ty, "arith.select {condition}, {yes}, {no} : {}", yes.ty)
    }

    /// `arm` is told whether the condition holds, and gives values of these types.
    pub fn branch(
        &mut self,
        condition: Value,
        types: &[Type],
        mut arm: impl FnMut(&mut Self, bool) -> Vec<Value>,
    ) -> Vec<Value> {
        let results = self.fresh(types);
        if self.uses_cf() {
            let label = self.name();
            emit!(self, "cf.cond_br {condition}, ^true{label}, ^false{label}");
            for holds in [true, false] {
                emit!(self, "^{holds}{label}:");
                let values = self.scoped(|w| arm(w, holds));
                emit!(self, "cf.br ^end{label}{}", passed(&values));
            }
            emit!(self, "^end{label}({}):", declared(&results));
        } else {
            emit!(self, "{}scf.if {condition} -> ({}) {{", assigned(&results), list(types));
            self.region(|w| arm(w, true));
            emit!(self, "}} else {{");
            self.region(|w| arm(w, false));
            emit!(self, "}}");
        }
        results
    }

    pub fn when(&mut self, condition: Value, mut then: impl FnMut(&mut Self)) {
        self.branch(condition, &[], |w, holds| {
            if holds {
                then(w);
            }
            Vec::new()
        });
    }

    /// Jumps away if the condition holds, which is possible only outside `scf` regions. Without a target, it returns.
    pub fn leave_if(&mut self, condition: Value, target: Option<&str>) {
        let label = self.name();
        emit!(self, "cf.cond_br {condition}, {}, ^stay{label}", target.unwrap_or(&format!("^leave{label}")));
        if target.is_none() {
            emit!(self, "^leave{label}:");
            emit!(self, "kernel.return");
        }
        emit!(self, "^stay{label}:");
    }

    /// A loop of at most `most` turns, whose body takes the counter and the carried values, and gives the next of those.
    pub fn repeat(
        &mut self,
        first: Value,
        turns: Turns,
        most: usize,
        initial: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let start = [&[first], initial].concat();
        let types = Vec::from_iter(start.iter().map(|value| value.ty));
        let (state, results) = (self.fresh(&types), self.fresh(&types));
        let inside = |w: &mut Self, state: &[Value]| {
            w.scope.work *= most.max(1);
            w.scope.is_in_common_loop |= !w.scope.is_divergent;
            body(w, state[0], &state[1..])
        };
        let test = |w: &mut Self| match turns {
            Turns::UpTo { end, .. } => w.compare("slt", state[0], end),
            Turns::Halving => w.compare_with("sgt", state[0], 0),
        };
        let advance = |w: &mut Self, counter, carried: Vec<Value>| {
            let next = match turns {
                Turns::UpTo { step, .. } => w.arith("addi", counter, step),
                Turns::Halving => w.arith_with("divsi", counter, 2),
            };
            [vec![next], carried].concat()
        };
        let bindings = |from: usize| {
            list(state.iter().zip(&start).skip(from).map(|(name, value)| format!("{name} = {value}")))
        };

        if self.uses_cf() {
            let label = self.name();
            let exit = format!("^end{label}{}", passed(&state[1..]));
            emit!(self, "cf.br ^test{label}{}", passed(&start));
            emit!(self, "^test{label}({}):", declared(&state));
            let goes_on = test(self);
            emit!(self, "cf.cond_br {goes_on}, ^body{label}, {exit}");
            emit!(self, "^body{label}:");
            let carried = self.scoped(|w| {
                w.scope.exit = w.scope.is_divergent.then_some(exit);
                inside(w, &state)
            });
            let next = advance(self, state[0], carried);
            emit!(self, "cf.br ^test{label}{}", passed(&next));
            emit!(self, "^end{label}({}):", declared(&results[1..]));
        } else if let (Turns::UpTo { end, step }, false) = (turns, self.one_in(4)) {
            let carried = if initial.is_empty() {
                String::new()
            } else {
                format!("iter_args({}) -> ({}) ", bindings(1), list(&types[1..]))
            };
            emit!(
                self,
                "{}scf.for {} = {first} to {end} step {step} {carried}: {} {{",
                assigned(&results[1..]),
                state[0],
                first.ty
            );
            self.region(|w| inside(w, &state));
            emit!(self, "}}");
        } else {
            let (again, types) = (self.fresh(&types), list(&types));
            emit!(self, "{}scf.while ({}) : ({types}) -> ({types}) {{", assigned(&results), bindings(0));
            let goes_on = test(self);
            emit!(self, "scf.condition({goes_on}) {}", typed(&state));
            emit!(self, "}} do {{");
            emit!(self, "^body({}):", declared(&again));
            self.region(|w| {
                let carried = inside(w, &again);
                advance(w, again[0], carried)
            });
            emit!(self, "}}");
        }
        results[1..].into()
    }

    /// Whatever `work` learns of the scope is forgotten after it.
    pub fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = work(self);
        self.scope = outer;
        result
    }

    fn region(&mut self, body: impl FnOnce(&mut Self) -> Vec<Value>) {
        self.scoped(|w| {
            (w.scope.regions, w.scope.exit) = (w.scope.regions + 1, None);
            let values = body(w);
            emit!(w, "scf.yield {}", typed(&values));
        });
    }

    fn uses_cf(&mut self) -> bool {
        self.prefers_cf && self.scope.regions == 0 && !self.one_in(8)
    }

    fn fresh(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| Value { number: self.name(), ty }).collect()
    }
}

impl Chooser for Writer<'_> {
    fn choices(&mut self) -> &mut Choices {
        self.choices
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "%{}", self.number)
    }
}

pub fn list(items: impl IntoIterator<Item: Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

fn declared(values: &[Value]) -> String {
    list(values.iter().map(|value| format!("{value}: {}", value.ty)))
}

fn typed(values: &[Value]) -> String {
    if values.is_empty() {
        String::new()
    } else {
        format!("{} : {}", list(values), list(values.iter().map(|value| value.ty)))
    }
}

fn passed(values: &[Value]) -> String {
    if values.is_empty() { String::new() } else { format!("({})", typed(values)) }
}

fn assigned(values: &[Value]) -> String {
    if values.is_empty() { String::new() } else { format!("{} = ", list(values)) }
}
