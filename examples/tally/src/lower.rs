//! Turns a program into one kernel, which takes its inputs and then its outputs.

use std::collections::HashMap;

use kopt::build::{Builder, Type, Value, Variable};
use kopt::{Module, Result, ScalarType};

use crate::syntax::{Expression, Program, Word};

pub const KERNEL: &str = "tally";

pub fn lower(file: &str, program: &Program) -> Result<Module> {
    let names = program.inputs.iter().chain(program.outputs.iter().map(|output| &output.name));
    let parameters = Vec::from_iter(names.map(|name| (name.text, Type::array(ScalarType::F32, &[None]))));
    let mut b = Builder::new(file);
    let arrays = b.begin_kernel(KERNEL, &parameters);
    let (inputs, outputs) = arrays.split_at(program.inputs.len());
    let sums = Vec::from_iter(
        program.outputs.iter().map(|output| output.is_sum.then(|| b.variable(output.name.text, Type::F32))),
    );

    // Stepping by the size of the grid covers arrays of any length.
    let Some(&first_input) = inputs.first() else {
        b.fail("a program needs an input, as in 'in x'");
        return b.finish();
    };
    let length = b.dim(first_input, 0);
    let (first, threads) = (b.op("kernel.global_id x", &[]), b.op("kernel.grid_size x", &[]));
    b.for_(first, length, threads, |b, i| {
        let mut scope = Scope { b, i, length, names: HashMap::from([("i", Meaning::Position)]) };
        for (&name, &array) in program.inputs.iter().zip(inputs) {
            scope.define(name, Meaning::Input(array));
        }
        for ((output, &array), sum) in program.outputs.iter().zip(outputs).zip(&sums) {
            let value = scope.number(&output.value);
            scope.define(output.name, if sum.is_some() { Meaning::Sum } else { Meaning::Element(value) });
            match *sum {
                Some(sum) => accumulate(scope.b, sum, value),
                None => scope.b.store(value, array, &[i]),
            }
        }
    });
    for (&array, sum) in outputs.iter().zip(sums) {
        sum.into_iter().for_each(|sum| add_across_grid(&mut b, sum, array));
    }
    b.end();
    b.finish()
}

fn accumulate(b: &mut Builder, sum: Variable, value: Value) {
    let old = b.get(sum);
    let new = b.op("arith.addf", &[old, value]);
    b.set(sum, new);
}

/// One atomic for each warp, not 32.
fn add_across_grid(b: &mut Builder, sum: Variable, total: Value) {
    let (every_lane, zero, of_thread) = (b.constant(-1), b.index(0), b.get(sum));
    let of_warp = b.op("kernel.warp_reduce add", &[every_lane, of_thread]);
    let lane = b.op("kernel.lane_id", &[]);
    let leads = b.op("arith.cmpi eq", &[lane, zero]);
    b.if_(leads, |b| {
        b.op("kernel.atomic add", &[of_warp, total, zero]);
    });
}

/// One round of the loop, which computes element `i` of each output.
struct Scope<'a> {
    b: &'a mut Builder,
    i: Value,
    length: Value,
    names: HashMap<&'a str, Meaning>,
}

#[derive(Clone, Copy)]
enum Meaning {
    Position,
    Input(Value),
    Element(Value),
    Sum,
}

impl<'a> Scope<'a> {
    fn define(&mut self, name: Word<'a>, meaning: Meaning) {
        self.at(name);
        if self.names.insert(name.text, meaning).is_some() {
            self.b.fail(format!("'{}' is defined already", name.text));
        }
    }

    fn number(&mut self, expression: &Expression) -> Value {
        self.typed(expression, Type::F32, "expected a number, not a comparison")
    }

    fn typed(&mut self, expression: &Expression, ty: Type, complaint: &str) -> Value {
        let value = self.expression(expression);
        if self.b.type_of(value) == Some(&ty) { value } else { self.at(expression.word).fail(complaint) }
    }

    fn expression(&mut self, Expression { word, operands }: &Expression) -> Value {
        let op = match (word.text, &operands[..]) {
            (_, []) => return self.leaf(*word),
            ("if", [condition, then, otherwise]) => return self.choose(*word, condition, then, otherwise),
            ("[", [array, index]) => return self.gather(*word, array.word, index),
            ("+", _) => "arith.addf",
            ("-", [_]) => "arith.negf",
            ("-", _) => "arith.subf",
            ("*", _) => "arith.mulf",
            ("/", _) => "arith.divf",
            ("<", _) => "arith.cmpf olt",
            ("abs", _) => "math.absf",
            ("exp", _) => "math.exp",
            ("log", _) => "math.log",
            ("sqrt", _) => "math.sqrt",
            (name, _) => {
                return self.at(*word).fail(format!("'{name}' is not one of abs, exp, log and sqrt"));
            }
        };
        let operands = Vec::from_iter(operands.iter().map(|operand| self.number(operand)));
        self.at(*word).op(op, &operands)
    }

    fn leaf(&mut self, word: Word) -> Value {
        let (meaning, i, name) = (self.names.get(word.text).copied(), self.i, word.text);
        let b = self.at(word);
        match (meaning, name.parse::<f32>()) {
            (Some(Meaning::Position), _) => {
                let i = b.convert("arith.index_cast", i, Type::I64);
                b.convert("arith.sitofp", i, Type::F32)
            }
            (Some(Meaning::Input(array)), _) => b.load(array, &[i]),
            (Some(Meaning::Element(value)), _) => value,
            (Some(Meaning::Sum), _) => b.fail(format!("'{name}' is a sum, which is not known until the end")),
            (None, Ok(number)) => b.constant(number),
            (None, Err(_)) => b.fail(format!("'{name}' is not defined")),
        }
    }

    /// Only the arm that is chosen runs. A variable carries its value out.
    fn choose(
        &mut self,
        word: Word,
        condition: &Expression,
        then: &Expression,
        otherwise: &Expression,
    ) -> Value {
        let condition = self.typed(condition, Type::I1, "expected a comparison, not a number");
        let result = self.b.variable("", Type::F32);
        self.at(word).begin_if(condition);
        let value = self.number(then);
        self.b.set(result, value);
        self.b.begin_else();
        let value = self.number(otherwise);
        self.b.set(result, value);
        self.b.end();
        self.b.get(result)
    }

    fn gather(&mut self, bracket: Word, array: Word, index: &Expression) -> Value {
        let Some(&Meaning::Input(array)) = self.names.get(array.text) else {
            return self.at(array).fail("only an input can be indexed");
        };
        let (index, length) = (self.number(index), self.length);
        let b = self.at(bracket);
        let index = b.convert("arith.fptosi", index, Type::I64);
        let index = b.convert("arith.index_cast", index, Type::Index);
        let inside = b.op("arith.cmpi ult", &[index, length]);
        b.assert(inside, "there is no element {} among {}", &[index, length]);
        b.load(array, &[index])
    }

    fn at(&mut self, word: Word) -> &mut Builder {
        self.b.set_location(word.file, word.line, word.column);
        self.b
    }
}
