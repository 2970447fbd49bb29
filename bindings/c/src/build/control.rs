//! Builds variables, branches, loops and jumps.

use std::ffi::c_char;

use kopt::build::{Builder, Variable};

use super::builder::{gather, kopt_builder, kopt_value, parse_type, plain, step};
use crate::boundary::text;

/// A name that can be set any number of times, and so carries values out of arms and around loops.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct kopt_variable {
    /// 0 stands for nothing.
    pub bits: u64,
}

/// Declares a variable for the whole of the current function. The name is for debuggers, and may be empty.
/// It is zero until it is set; an array must be set before it is used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_variable(
    builder: Option<&kopt_builder>,
    name: *const c_char,
    value_type: *const c_char,
) -> kopt_variable {
    step(builder, |b| {
        Ok(kopt_variable { bits: b.variable(text(name, "name")?, parse_type(value_type)?).to_bits() })
    })
}

/// The value that the variable has here.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_build_get(builder: Option<&kopt_builder>, variable: kopt_variable) -> kopt_value {
    plain(builder, |b| b.get(Variable::from_bits(variable.bits)).into())
}

/// Assigns to the variable.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_build_set(builder: Option<&kopt_builder>, variable: kopt_variable, value: kopt_value) {
    plain(builder, |b| b.set(Variable::from_bits(variable.bits), value.into()))
}

/// Begins code that runs if `condition`, an i1, holds.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_build_begin_if(builder: Option<&kopt_builder>, condition: kopt_value) {
    plain(builder, |b| b.begin_if(condition.into()))
}

/// Goes on to the other arm of the innermost construct, an `if`. One `kopt_build_end` closes both.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_build_begin_else(builder: Option<&kopt_builder>) {
    plain(builder, Builder::begin_else)
}

/// Begins a loop over Python's `range(start, stop, stride)`, three signed integers of one type. Gives its counter.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_build_begin_for(
    builder: Option<&kopt_builder>,
    start: kopt_value,
    stop: kopt_value,
    stride: kopt_value,
) -> kopt_value {
    plain(builder, |b| b.begin_for(start.into(), stop.into(), stride.into()).into())
}

/// Begins the part of a `while` loop that computes its condition, before each round. No jump may leave it.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_build_begin_while(builder: Option<&kopt_builder>) {
    plain(builder, Builder::begin_while)
}

/// Ends that part, and begins the body, which runs if `condition` holds. One `kopt_build_end` closes the loop.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_build_begin_do(builder: Option<&kopt_builder>, condition: kopt_value) {
    plain(builder, |b| b.begin_do(condition.into()))
}

/// Closes the innermost `if`, loop or function. A function without results returns there.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_build_end(builder: Option<&kopt_builder>) {
    plain(builder, Builder::end)
}

/// Leaves the innermost loop. As after every jump, the rest of the current construct is dropped.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_build_break(builder: Option<&kopt_builder>) {
    plain(builder, Builder::break_)
}

/// Starts the next round of the innermost loop.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_build_continue(builder: Option<&kopt_builder>) {
    plain(builder, Builder::continue_)
}

/// Leaves the function with its results. In a kernel it ends the thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_return(
    builder: Option<&kopt_builder>,
    values: *const kopt_value,
    count: usize,
) {
    step(builder, |b| gather(values, count, "values").map(|values| b.return_(&values)))
}
