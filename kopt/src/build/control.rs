//! Variables, branches, loops and jumps.

use super::text::list;
use super::tree::{Block, Head, Known, Scope, ScopeKind, Statement, VariableData};
use super::{Builder, Sort, Step, Type, Value, Variable};

/// The printer, MLIR's parser and its walks all recurse, on the caller's stack.
const MAX_DEPTH: usize = 200;

impl Builder {
    /// Declares a variable for the whole of the current function. The name is for debuggers, and may be empty.
    ///
    /// It is zero until it is set; an array must be set before it is used.
    pub fn variable(&mut self, name: &str, ty: Type) -> Variable {
        self.attempt(|b| {
            ty.check()?;
            let function = b.scope()?.function;
            b.variables.push(VariableData { name: name.to_owned(), ty, function });
            Ok(Variable(b.handle(Sort::Variable, b.variables.len() - 1)))
        })
    }

    /// The value that `variable` has here.
    pub fn get(&mut self, variable: Variable) -> Value {
        self.attempt(|b| {
            let ty = b.local(variable)?.ty.clone();
            if let Some(&value) = b.scope()?.recent.get(&variable) {
                return Ok(value);
            }
            let value = b.new_value(ty)?;
            b.push(Statement::Get(variable, value))?;
            Ok(value)
        })
    }

    /// Assigns to `variable`. An array may have a more precise type than the variable.
    pub fn set(&mut self, variable: Variable, value: Value) {
        self.attempt(|b| {
            let VariableData { name, ty, .. } = b.local(variable)?;
            let (name, ty) = (name.clone(), ty.clone());
            let value = b.coerce(&format!("the variable '{name}' holds"), &[value], &[ty])?[0];
            b.name_newest(value, &name);
            b.scope()?.recent.insert(variable, value);
            b.push(Statement::Set(variable, value))
        });
    }

    /// Begins code that runs if `condition`, an i1, holds.
    pub fn begin_if(&mut self, condition: Value) {
        self.attempt(|b| {
            b.coerce("a condition is", &[condition], &[Type::I1])?;
            b.nest(ScopeKind::Then { condition })
        });
    }

    /// Goes on to the other arm of the innermost construct, an `if`. One [`end`](Self::end) closes both.
    pub fn begin_else(&mut self) {
        self.attempt(|b| match b.scopes.pop() {
            Some(Scope { kind: ScopeKind::Then { condition }, block: then, function, location, .. }) => {
                b.open(ScopeKind::Else { condition, then }, function, location)
            }
            _ => Err("an else must follow the first arm of an if".into()),
        });
    }

    /// Begins a loop over Python's `range(start, stop, step)`, and returns its counter.
    ///
    /// The three are signed integers of one type. The step may be negative; one that turns out to be 0 runs no
    /// round.
    pub fn begin_for(&mut self, start: Value, stop: Value, step: Value) -> Value {
        self.attempt(|b| {
            let types = b.operands(&[start, stop, step])?;
            let ty = types[0].clone();
            let Some(bits @ 8..) = ty.integer_bits().filter(|_| types.iter().all(|other| *other == ty))
            else {
                return Err(format!(
                    "a loop's start, stop and step are integers of one type, not ({})",
                    list(types)
                ));
            };
            let known = b.known(step);
            let may_overflow = match (b.known(stop), known) {
                (_, Known::Constant(0)) => return Err("a loop's step cannot be 0".into()),
                _ if bits == 64 => false,
                (_, Known::Constant(1 | -1)) => false,
                (Known::Constant(stop), Known::Constant(step)) => stop.abs() + step.abs() >= 1 << (bits - 1),
                _ => true,
            };
            if !may_overflow {
                return Ok(b.count([start, stop, step], known, ty));
            }
            // The optimiser then sees that the counter cannot wrap.
            let wide = [start, stop, step].map(|bound| b.convert("arith.extsi", bound, Type::I64));
            let counter = b.count(wide, known, Type::I64);
            Ok(b.convert("arith.trunci", counter, ty))
        })
    }

    /// Begins the part of a `while` loop that computes its condition, before each round. No jump may leave it.
    ///
    /// ```
    /// # use kopt::{ScalarType, build::*};
    /// # kopt::cache::set_folder(None);
    /// # let mut b = Builder::new("example");
    /// b.function("strip_zeros", [("x", Type::I32)], &[Type::I32], |b, _, [x]| {
    ///     let (rest, zero, one) = (b.variable("rest", Type::I32), b.constant(0), b.constant(1));
    ///     b.set(rest, x);
    ///     b.begin_while();
    ///     let bits = b.get(rest);
    ///     let any = b.op("arith.cmpi ne", &[bits, zero]);
    ///     b.begin_do(any);
    ///     let bits = b.get(rest);
    ///     let odd = b.convert("arith.trunci", bits, Type::I1);
    ///     b.if_(odd, |b| b.break_());
    ///     let half = b.op("arith.shrui", &[bits, one]);
    ///     b.set(rest, half);
    ///     b.end();
    ///     let bits = b.get(rest);
    ///     b.return_(&[bits]);
    /// });
    /// # b.finish()?;
    /// # Ok::<(), kopt::Error>(())
    /// ```
    pub fn begin_while(&mut self) {
        self.attempt(|b| b.nest(ScopeKind::Condition));
    }

    /// Ends that part, and begins the body, which runs if `condition` holds. One [`end`](Self::end) closes the loop.
    pub fn begin_do(&mut self, condition: Value) {
        self.attempt(|b| {
            b.coerce("a condition is", &[condition], &[Type::I1])?;
            match b.scopes.pop() {
                Some(Scope { kind: ScopeKind::Condition, block: test, function, location, .. }) => {
                    b.open(ScopeKind::Body(Head::While { test, condition }), function, location)
                }
                _ => Err("begin_do must follow begin_while".into()),
            }
        });
    }

    /// Closes the innermost `if`, loop or function. A function without results returns there.
    pub fn end(&mut self) {
        self.attempt(|b| {
            if matches!(b.scopes.last().ok_or("there is nothing to end")?.kind, ScopeKind::Function) {
                return b.end_function();
            }
            let Scope { kind, block, location, .. } = b.scopes.pop().expect("a scope is open");
            let statement = match kind {
                ScopeKind::Then { condition } => {
                    Statement::If { condition, then: block, otherwise: Block::default(), location }
                }
                ScopeKind::Else { condition, then } => {
                    Statement::If { condition, then, otherwise: block, location }
                }
                ScopeKind::Body(head) => Statement::Loop { head, body: block, location },
                _ => return Err("a while loop needs a body; call begin_do with its condition".into()),
            };
            b.scope()?.recent.clear();
            b.push(statement)
        });
    }

    /// Leaves the innermost loop. As after every jump, the rest of the current construct is dropped.
    pub fn break_(&mut self) {
        self.attempt(|b| b.jump_in_loop("break", Statement::Break(b.here)));
    }

    /// Starts the next round of the innermost loop.
    pub fn continue_(&mut self) {
        self.attempt(|b| b.jump_in_loop("continue", Statement::Continue(b.here)));
    }

    /// Leaves the function with its results. In a kernel it ends the thread.
    pub fn return_(&mut self, values: &[Value]) {
        self.attempt(|b| {
            let results = b.current_function()?.results.clone();
            if b.enclosing().any(|kind| matches!(kind, ScopeKind::Condition)) {
                return Err("a return cannot leave the condition of a while loop".into());
            }
            let values = b.coerce("this function returns", values, &results)?;
            b.push(Statement::Return(values, b.here))
        });
    }

    /// Opens a loop that counts up. Complementing every bit reverses the order of integers and cannot overflow, so a
    /// loop that counts down is one that counts up between the complements of its bounds. Its step is unsigned.
    fn count(&mut self, [mut start, mut stop, mut step]: [Value; 3], known: Known, ty: Type) -> Value {
        let flip = match known {
            Known::Positive | Known::Constant(1..) => None,
            Known::Constant(negative) => {
                step = self.integer(ty.clone(), negative.wrapping_neg());
                Some(self.integer(ty.clone(), -1))
            }
            Known::Nothing => {
                let [minus_one, zero, one] = [-1, 0, 1].map(|number| self.integer(ty.clone(), number));
                let (stuck, down) =
                    (self.op("arith.cmpi eq", &[step, zero]), self.op("arith.cmpi slt", &[step, zero]));
                stop = self.op("arith.select", &[stuck, start, stop]);
                let (negated, positive) =
                    (self.op("arith.subi", &[zero, step]), self.op("arith.maxsi", &[step, one]));
                step = self.op("arith.select", &[down, negated, positive]);
                Some(self.op("arith.select", &[down, minus_one, zero]))
            }
        };
        if let Some(flip) = flip {
            [start, stop] = [start, stop].map(|bound| self.op("arith.xori", &[bound, flip]));
        }
        let counter = self.attempt(|b| {
            // The counter is the next value, which must be made inside the loop.
            let counter = Value(b.handle(Sort::Value, b.values.len()));
            b.nest(ScopeKind::Body(Head::For { counter, start, stop, step }))?;
            b.new_value(ty)
        });
        flip.map_or(counter, |flip| self.op("arith.xori", &[counter, flip]))
    }

    fn end_function(&mut self) -> Step {
        if !self.scope()?.block.always_jumps {
            let results = &self.current_function()?.results;
            if !results.is_empty() {
                return Err(format!("this function returns ({}), but can reach its end", list(results)));
            }
            self.push(Statement::Return(Vec::new(), self.here))?;
        }
        self.current_function()?.body = std::mem::take(&mut self.scope()?.block);
        // The function that this one interrupted goes on where it was.
        self.here = self.scopes.pop().expect("the function is open").location;
        Ok(())
    }

    fn jump_in_loop(&mut self, word: &str, jump: Statement) -> Step {
        let innermost = self.enclosing().find(|kind| kind.noun() == "loop");
        match innermost {
            Some(ScopeKind::Body(_)) => self.push(jump),
            Some(_) => Err(format!("a {word} cannot leave the condition of a while loop")),
            None => Err(format!("a {word} must be in a loop")),
        }
    }

    /// The open constructs of the current function, innermost first.
    fn enclosing(&self) -> impl Iterator<Item = &ScopeKind> {
        self.scopes
            .iter()
            .rev()
            .map(|scope| &scope.kind)
            .take_while(|kind| !matches!(kind, ScopeKind::Function))
    }

    fn nest(&mut self, kind: ScopeKind) -> Step {
        let function = self.scope()?.function;
        if self.enclosing().count() == MAX_DEPTH {
            return Err(format!(
                "branches and loops nest at most {MAX_DEPTH} deep; move some into a function"
            ));
        }
        self.open(kind, function, self.here)
    }

    pub(super) fn open(&mut self, kind: ScopeKind, function: usize, location: usize) -> Step {
        self.scopes_opened += 1;
        let (id, block, recent) = (self.scopes_opened, Block::default(), Default::default());
        self.scopes.push(Scope { id, function, location, kind, block, recent });
        Ok(())
    }

    fn local(&mut self, variable: Variable) -> Step<&VariableData> {
        let function = self.scope()?.function;
        let data = self.find(&self.variables, variable.0, Sort::Variable)?;
        match data.function == function {
            true => Ok(data),
            false => Err(format!("the variable '{}' belongs to another function", data.name)),
        }
    }

    /// A debugger sees a variable change where a value of its name is made, so an older value must not take the name.
    pub(super) fn name_newest(&mut self, value: Value, name: &str) {
        if value.index() + 1 == self.values.len() && !name.is_empty() {
            self.values[value.index()].name.get_or_insert_with(|| name.to_owned());
        }
    }

    pub(super) fn known(&self, value: Value) -> Known {
        self.values[value.index()].known
    }
}
