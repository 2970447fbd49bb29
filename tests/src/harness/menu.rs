//! Many elementwise ops in few kernels, which compile far sooner than one for each.
//!
//! The ops that have the same types share a kernel, and its first argument chooses among them.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::element::Element;
use super::elementwise::{Operands, Outcome, Reference};
use super::module::Module;

pub struct Menu {
    pub module: Module,
    /// For the types of the operands and then of the result: the kernel's name, and each op's text.
    kernels: BTreeMap<Vec<String>, (String, Vec<String>)>,
}

/// Text that defines `%result` from `%a`, `%b` and `%c`. `$A` is the type of `%a`, and `$R` the result's.
pub struct Choice {
    name: String,
    body: String,
    lanes: Option<usize>,
    ulps: u64,
    absolute_error: Option<f64>,
}

impl Choice {
    pub fn new(name: impl Into<String>, body: impl Into<String>) -> Self {
        Self { name: name.into(), body: body.into(), lanes: None, ulps: 0, absolute_error: None }
    }

    /// Works on vectors, if there are `lanes`.
    pub fn lanes(self, lanes: Option<usize>) -> Self {
        Self { lanes, ..self }
    }

    pub fn within_ulps(self, ulps: u64) -> Self {
        Self { ulps, ..self }
    }

    pub fn within(self, error: f64) -> Self {
        Self { absolute_error: Some(error), ..self }
    }
}

impl Menu {
    pub fn new(module: Module) -> Self {
        Self { module, kernels: BTreeMap::new() }
    }

    /// Checks an op against `reference`, on every combination of edge cases and on random operands.
    ///
    /// In `op`, the operands are `%a`, `%b` and `%c`; `$A` is the type of `%a`, and `$R` the result's.
    /// The case is named after the text: `arith.cmpi slt, %a, %b : $A` gives `cmpi_slt_i32`.
    pub fn op<A: Operands, R: Outcome>(&mut self, op: &str, reference: impl Reference<A, R>) {
        self.inexact_op(op, 0, reference);
    }

    /// As [`Self::op`], allowing an error of `ulps`.
    pub fn inexact_op<A: Operands, R: Outcome>(
        &mut self,
        op: &str,
        ulps: u64,
        reference: impl Reference<A, R>,
    ) {
        self.add(Choice::new(name::<A, R>(op), format!("%result = {op}")).within_ulps(ulps), reference);
    }

    /// As [`Self::inexact_op`], on vectors: `reference` gives each of the `lanes`.
    pub fn vector_op<A: Operands, R: Outcome>(
        &mut self,
        lanes: usize,
        op: &str,
        ulps: u64,
        reference: impl Reference<A, R>,
    ) {
        let choice = Choice::new(format!("{}x{lanes}", name::<A, R>(op)), format!("%result = {op}"));
        self.add(choice.lanes(Some(lanes)).within_ulps(ulps), reference);
    }

    /// As [`Self::op`], for several ops that define `%result`. The name may hold `$A` and `$R` too.
    pub fn ops<A: Operands, R: Outcome>(&mut self, title: &str, body: &str, reference: impl Reference<A, R>) {
        self.add(Choice::new(name::<A, R>(title), body), reference);
    }

    /// Checks a choice on the usual samples.
    pub fn add<A: Operands, R: Outcome>(&mut self, choice: Choice, reference: impl Reference<A, R>) {
        self.add_on(choice, A::samples, reference);
    }

    pub fn add_on<A: Operands, R: Outcome>(
        &mut self,
        choice: Choice,
        samples: impl Fn() -> Vec<A> + Send + Sync + 'static,
        reference: impl Reference<A, R>,
    ) {
        let Choice { name, body, lanes, ulps, absolute_error } = choice;
        let widen = |t: &&str| lanes.map_or(t.to_string(), |lanes| format!("vector<{lanes}x{t}>"));
        let types = Vec::from_iter(A::TYPES.iter().chain([&R::Value::MLIR]).map(widen));
        let body = body.replace("$A", &types[0]).replace("$R", &types[A::TYPES.len()]);
        let fresh = format!("menu_{}", self.kernels.len());
        let (kernel, bodies) = self.kernels.entry(types).or_insert((fresh, Vec::new()));
        let (kernel, chosen) = (kernel.clone(), bodies.len() as i32);
        bodies.push(body);
        self.module.case(name, move |case| {
            let defined = |operands| Some((operands, reference(operands).defined()?));
            let mut rows = Vec::from_iter(samples().into_iter().filter_map(defined));
            assert!(!rows.is_empty(), "the reference is defined for none of the samples");
            // Whole blocks, so that the kernel needs no test of its index.
            let per_block = BLOCK * lanes.unwrap_or(1);
            rows.resize(rows.len().next_multiple_of(per_block), rows[0]);
            let (operands, results): (Vec<A>, Vec<_>) = rows.into_iter().unzip();
            let case = case.kernel(&kernel).grid([results.len() / per_block]).block([BLOCK]).scalar(chosen);
            let case = A::pass(case, &operands).output(&results).within_ulps(ulps);
            let case = if let Some(error) = absolute_error { case.within(error) } else { case };
            if let Some(lanes) = lanes { case.all_vectors(lanes) } else { case }
        });
    }

    pub fn finish(mut self) -> Module {
        for (types, (name, bodies)) in &self.kernels {
            self.module.define(kernel(name, types, bodies));
        }
        self.module
    }
}

const BLOCK: usize = 64;

fn kernel(name: &str, types: &[String], bodies: &[String]) -> String {
    let (result, operands) = types.split_last().expect("there is a result");
    let (mut parameters, mut loads, mut cases) = (String::new(), String::new(), String::new());
    for (operand, t) in ('a'..).zip(operands) {
        _ = write!(parameters, "%all_{operand}: memref<?x{t}>, ");
        _ = writeln!(loads, "%{operand} = memref.load %all_{operand}[%i] : memref<?x{t}>");
    }
    for (number, body) in bodies.iter().enumerate() {
        _ = writeln!(cases, "case {number} {{\n{body}\nscf.yield %result : {result}\n}}");
    }
    format!(
        "kernel.func @{name}(%chosen: i32, {parameters}%results: memref<?x{result}>) {{
           %i = kernel.global_id x
           {loads}
           %choice = arith.index_cast %chosen : i32 to index
           %outcome = scf.index_switch %choice -> {result}
           {cases}
           default {{
             %unchanged = memref.load %results[%i] : memref<?x{result}>
             scf.yield %unchanged : {result}
           }}
           memref.store %outcome, %results[%i] : memref<?x{result}>
           kernel.return
         }}"
    )
}

fn name<A: Operands, R: Outcome>(op: &str) -> String {
    let op = op.replace("$A", A::TYPES[0]).replace("$R", R::Value::MLIR);
    let (_dialect, rest) = op.split_once('.').unwrap_or(("", &op));
    let words = rest.split(|c: char| !c.is_alphanumeric() && c != '%');
    words.filter(|word| !word.is_empty() && !word.starts_with('%')).collect::<Vec<_>>().join("_")
}
