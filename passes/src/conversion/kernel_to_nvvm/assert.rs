//! `kernel.assert` as a write to the fault record, after which the thread ends.
//!
//! A trap would ruin the context for the whole process. Here the kernel ends as usual, and the host reads the record.

use kopt_dialects::ir::{Builder, Value};
use kopt_dialects::ops::arith::CmpIPredicate;
use kopt_dialects::ops::gpu::{self, Dimension};
use kopt_dialects::ops::{func, kernel, llvm, memref};
use kopt_program::Program;
use kopt_program::fault::{assertions, record};
use rustc_hash::FxHashMap;

use super::record::{Record, define_function, end_thread};

pub fn lower<'c>(program: &mut Program<'c>, record: Record<'c>) {
    // A function for each number of values.
    let mut functions = FxHashMap::default();
    for (site, op) in (1..).zip(assertions(program)) {
        let b = Builder::before(*op);
        b.if_then(b.not(op.condition()), |b| {
            let arguments = [&[b.i64(site)], &op.values()[..]].concat();
            let function = *functions.entry(arguments.len()).or_insert_with(|| {
                define_function(
                    program,
                    b.location,
                    "kopt_fail",
                    &Value::types(&arguments),
                    |b, parameters| {
                        fail(b, record, parameters[0], &parameters[1..]);
                    },
                )
            });
            func::CallOp::build(b, &[], function, &arguments);
        });
        op.erase();
    }
}

/// The thread that claims the site's word writes the others. The host reads them once the kernel has ended.
fn fail<'c>(b: Builder<'c>, record: Record<'c>, site: Value<'c>, values: &[Value<'c>]) {
    let (array, indices) = record.word(b, record::SITE);
    let earlier = kernel::atomic_cas(b, b.i64(0), site, array, &indices);
    b.if_then(b.compare(earlier, CmpIPredicate::Eq, 0), |b| {
        let axes = [Dimension::X, Dimension::Y, Dimension::Z];
        let block = (record::BLOCK..).zip(axes.map(|axis| gpu::block_id(b, axis)));
        let thread = (record::THREAD..).zip(axes.map(|axis| gpu::thread_id(b, axis)));
        for (position, value) in block.chain(thread).chain((record::VALUES..).zip(values.iter().copied())) {
            let (array, indices) = record.word(b, position);
            memref::StoreOp::build(b, b.resize(value, b.int(64)), array, &indices);
        }
        let (array, indices) = record.word(b, record::ALARM);
        let alarm = memref::load(b, array, &indices);
        b.if_then(b.compare(alarm, CmpIPredicate::Ne, 0), |b| {
            llvm::StoreOp::build(b, b.i32(1), llvm::inttoptr(b, b.pointer(), alarm)).set_alignment(4);
        });
    });
    end_thread(b);
}
