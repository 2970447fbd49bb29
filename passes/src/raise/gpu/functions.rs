//! A `gpu.func` that is a kernel, as a `kernel.func`: its attributions become arrays, and its bounds the op's own.

use kopt_dialects::ir::{Attr, Builder, Layout, Op, Value};
use kopt_dialects::ops::{gpu, kernel, memref};
use kopt_dialects::{Function, Result, check_array_type};
use kopt_program::attributes::{MAX_REGISTERS, MAX_THREADS, MIN_BLOCKS};

use crate::describe::check_parameter;

pub fn raise(function: Function) -> Result {
    bound_block(function);
    let Some(old) = function.cast::<gpu::GPUFuncOp>() else { return Ok(()) };
    attributions(old)?;
    if !function.is_kernel() {
        return Ok(());
    }
    function.entry().into_iter().flat_map(|entry| entry.arguments()).try_for_each(check_parameter)?;
    for op in function.returns() {
        kernel::ReturnOp::build(Builder::before(op));
        op.erase();
    }
    let new = kernel::FuncOp::build(Builder::before(*old), function.symbol(), old.function_type());
    new.body().take_body(old.body());
    old.copy_discardable_attributes(*new);
    old.arg_attrs().into_iter().for_each(|dictionaries| new.set_attribute("arg_attrs", dictionaries));
    old.erase();
    new.remove_attribute(Function::GPU_KERNEL);
    adopt_bound(*new, MAX_THREADS, "max_threads", 1024);
    adopt_bound(*new, MAX_REGISTERS, "max_registers", 255);
    if new.max_threads().is_some() {
        adopt_bound(*new, MIN_BLOCKS, "min_blocks", 32);
    }
    Ok(())
}

/// Renames one of upstream's bounds, if it is in the dialect's range. Of a block's sizes, PTX too takes only the product.
fn adopt_bound(kernel: Op, old: &str, new: &str, most: i32) {
    let product = |sizes: Vec<i32>| sizes.into_iter().try_fold(1, i32::checked_mul);
    let bound = kernel.attribute(old).and_then(|bound| bound.as_i32().or_else(|| product(bound.as_i32s()?)));
    if let Some(bound) = bound.filter(|bound| (1..=most).contains(bound)) {
        kernel.remove_attribute(old);
        kernel.set_attribute(new, Attr::i32(kernel.cx(), bound));
    }
}

/// Upstream takes a known size on trust, and another launch would compute nonsense. As a bound it is checked.
fn bound_block(function: Function) {
    for prefix in ["gpu.", ""] {
        let [block, grid] = ["block", "grid"].map(|what| format!("{prefix}known_{what}_size"));
        if let Some(sizes) =
            function.attribute(&block).and_then(Attr::as_i32s).filter(|_| function.is_kernel())
        {
            function.set_attribute(MAX_THREADS, Attr::i32s(function.cx(), &sizes));
        }
        [block, grid].iter().for_each(|name| function.remove_attribute(name));
    }
}

/// They are the entry block's arguments after the parameters: those of the workgroup, then the private ones.
fn attributions(function: gpu::GPUFuncOp) -> Result {
    const COUNT: &str = "workgroup_attributions";
    const DICTIONARIES: [&str; 2] = ["workgroup_attrib_attrs", "private_attrib_attrs"];
    let entry = function.body().entry().expect("a gpu.func has a body");
    let parameters = function.function_type().as_function().map_or(0, |(parameters, _)| parameters.len());
    let arguments = entry.arguments();
    let (shared, local) = arguments[parameters..]
        .split_at(function.attribute(COUNT).and_then(Attr::as_i64).unwrap_or(0) as usize);
    for (group, dictionaries, is_shared) in [(shared, DICTIONARIES[0], true), (local, DICTIONARIES[1], false)]
    {
        let dictionaries = function.attribute(dictionaries).and_then(Attr::as_array).unwrap_or_default();
        for (position, &argument) in group.iter().enumerate() {
            let b = Builder::at_start(entry, argument.location());
            let alignment = dictionaries.get(position).and_then(|all| all.entry("llvm.align")?.as_i32());
            argument.replace_uses(attribution(b, argument, is_shared, alignment)?);
            entry.erase_argument(argument);
        }
    }
    DICTIONARIES.into_iter().chain([COUNT]).for_each(|name| function.remove_attribute(name));
    Ok(())
}

fn attribution<'c>(
    b: Builder<'c>,
    argument: Value<'c>,
    is_shared: bool,
    alignment: Option<i32>,
) -> Result<'c, Value<'c>> {
    let ty = argument.ty();
    let array = check_array_type(ty).map_err(|reason| b.location.error(reason))?;
    let shape = array.static_shape().filter(|_| array.layout == Layout::Identity).ok_or_else(|| {
        b.location.error(format!("an attribution needs a static shape and the identity layout, unlike {ty}"))
    })?;
    let generic = array.element.memref(&shape, Attr::i64(*b, 0));
    let op = match is_shared {
        true => *kernel::SharedArrayOp::build(b, generic),
        false => *kernel::LocalArrayOp::build(b, generic),
    };
    alignment.into_iter().for_each(|bytes| op.set_attribute("alignment", Attr::i32(*b, bytes)));
    if !op.verify() {
        return Err(b.location.error("this attribution cannot be an array on the device"));
    }
    Ok(memref::memory_space_cast(b, ty, op.result()))
}
