//! Every function of libdevice that the simulator has: exact ones bit for bit, the rest within CUDA's errors.

mod bits;
mod real;
mod rounded;

use crate::harness::{Choice, Element, Menu, Module, Operands, Outcome, Reference};

pub fn modules() -> [Module; 3] {
    let mut exact = Menu::new(Module::new("libdevice_exact", ""));
    bits::add(&mut exact);
    rounded::add(&mut exact);
    let mut single = Menu::new(Module::new("libdevice_f32", ""));
    real::add_single(&mut single);
    real::add_fast(&mut single);
    let mut double = Menu::new(Module::new("libdevice_f64", ""));
    real::add_double(&mut double);
    [exact, single, double].map(Menu::finish)
}

/// Checks a function bit for bit.
fn exact<A: Operands + 'static, R: Outcome>(menu: &mut Menu, name: &str, reference: impl Reference<A, R>) {
    inexact(menu, name, 0, reference);
}

fn inexact<A: Operands + 'static, R: Outcome>(
    menu: &mut Menu,
    name: &str,
    ulps: u64,
    reference: impl Reference<A, R>,
) {
    let choice = call::<A, R::Value>(menu, name).within_ulps(ulps);
    menu.add(choice, reference);
}

/// Calls a function with the operands as they are.
fn call<A: Operands, R: Element>(menu: &mut Menu, name: &str) -> Choice {
    let operands = ["%a", "%b", "%c"][..A::TYPES.len()].join(", ");
    let call = import(menu, name, &operands, &format!("({}) -> {}", A::TYPES.join(", "), R::MLIR));
    Choice::new(name, format!("%result = {call}"))
}

/// Declares a function, and returns the text of a call.
fn import(menu: &mut Menu, name: &str, operands: &str, ty: &str) -> String {
    menu.module.define(format!("func.func private @__nv_{name}{ty}"));
    format!("func.call @__nv_{name}({operands}) : {ty}")
}
