//! Gives each shared array, and each distinct constant table, a symbol.
//!
//! ```text
//! %t = kernel.shared_array : memref<32xf32>     →     memref.global @shared …;  %t = memref.get_global @shared
//! ```
//!
//! A `kernel.shared_array` stands for one array however often it runs, so a copy of the op would be a second
//! array. Afterwards the op is a `memref.get_global`, which may be inlined and unrolled freely.
//!
//! A `kernel.local_array` is likewise one array for each call of its function. The pass moves it to the function's
//! first block, so that it keeps its contents from one iteration of a loop to the next when the loop's body is copied.
//!
//! Tables fill the constant bank in source order. Nothing writes to one, so equal ones may be the same memory.

use kopt_dialects::ir::{Attr, Builder, Op};
use kopt_dialects::ops::{kernel, memref};
use kopt_dialects::pass::Pass;
use kopt_dialects::{Result, Severity, lift_arrays};
use kopt_program::Program;
use kopt_program::space::Space;
use kopt_program::variable::Variable;
use rustc_hash::FxHashMap;

/// The bytes of constant memory that a module may have.
const CONSTANT_BANK: u64 = 64 * 1024;

pub static PASS: Pass = Pass {
    name: "kernel-hoist-arrays",
    summary: "Turn shared and constant arrays into memref.global symbols, and move local ones out of loops",
    options: &[],
    run: |run| {
        hoist_arrays(&mut Program::of(run.root)?)?;
        lift_arrays(run.root);
        Ok(())
    },
};

pub fn hoist_arrays<'c>(program: &mut Program<'c>) -> Result<'c> {
    for op in program.op.all::<kernel::SharedArrayOp>() {
        let global =
            define(program, *op, "shared_array", Space::Shared).set_initial_value(Attr::unit(op.cx()));
        if let Some(alignment) = op.alignment() {
            global.set_alignment(alignment.into());
        }
        replace_with_global(*op, global);
    }
    hoist_tables(program)
}

fn hoist_tables<'c>(program: &mut Program<'c>) -> Result<'c> {
    let mut free = CONSTANT_BANK;
    for global in program.op.children().into_iter().filter_map(Op::cast::<memref::GlobalOp>) {
        if global.r#type().as_memref().and_then(|ty| Space::of(&ty)) == Some(Space::Constant) {
            let variable = Variable::of(global)?;
            free = free.saturating_sub(variable.bytes.next_multiple_of(variable.alignment.max(16)));
        }
    }
    let may_hold_records = program
        .op
        .descendants()
        .into_iter()
        .any(|op| op.is::<kernel::ReinterpretOp>() || op.is::<kernel::ArrayAtOp>());
    let mut globals = FxHashMap::default();
    for op in program.op.all::<kernel::ConstArrayOp>() {
        let global = *globals.entry(op.value()).or_insert_with(|| define_table(program, op, &mut free));
        if may_hold_records {
            global.set_alignment(16);
        }
        replace_with_global(*op, global);
    }
    Ok(())
}

/// `free` is what is left of the constant bank.
fn define_table<'c>(
    program: &mut Program<'c>,
    op: kernel::ConstArrayOp<'c>,
    free: &mut u64,
) -> memref::GlobalOp<'c> {
    let array = op.result().ty().as_memref().expect("the op makes an array");
    let (shape, bytes) =
        array.static_shape().zip(array.size_in_memory()).expect("the verifier wants a static shape");
    // The table after this one may be aligned to 16 bytes.
    let space = match free.checked_sub(bytes.next_multiple_of(16)) {
        Some(left) => {
            *free = left;
            Space::Constant
        }
        None => {
            let remark = format!(
                "this table of {bytes} bytes goes to read-only global memory, as the constant bank has {free} of its {CONSTANT_BANK} left"
            );
            op.error(remark).emit(Severity::Remark);
            Space::Global
        }
    };
    define(program, *op, "const_array", space)
        .set_constant()
        .set_initial_value(op.value().reshape(array.element.tensor(&shape)))
}

/// A private global with the shape and the elements of the array that `op` makes.
fn define<'c>(program: &mut Program<'c>, op: Op<'c>, stem: &str, space: Space) -> memref::GlobalOp<'c> {
    let array = op.result().ty().as_memref().expect("the op makes an array");
    let ty = array
        .element
        .memref(&array.static_shape().expect("the verifier wants a static shape"), space.to_attr(op.cx()));
    program.define(op.location(), stem, |b, name| {
        memref::GlobalOp::build(b, name, ty).set_sym_visibility("private")
    })
}

fn replace_with_global<'c>(op: Op<'c>, global: memref::GlobalOp<'c>) {
    let b = Builder::before(op);
    let array = memref::get_global(b, global.r#type(), global.sym_name());
    op.replace(&[memref::memory_space_cast(b, op.result().ty(), array)]);
}
