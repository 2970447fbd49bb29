//! Puts a `kernel.assert` before each access, and before each view that must lie within its source.
//!
//! ```text
//! x = a[i]     →     assert unsigned(i) < dim(a, 0);  x = a[i]
//! ```
//!
//! It expects normalised code. An access is checked against the shape of the view that it goes through, so it
//! stays in its allocation as long as that view does. `subview`, `view` and `cast` are checked; `reinterpret_cast` and
//! the sizes given to `expand_shape` are taken on trust. A program that stays in bounds behaves as before.

use indexmap::IndexSet;
use kopt_analysis::accesses::adjacent_dimension;
use kopt_analysis::calls::Calls;
use kopt_dialects::Function;
use kopt_dialects::ir::{Attr, Builder, MemRef, Op, Type, TypeKind, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{kernel, memref, vector};
use kopt_dialects::pass::Pass;
use kopt_program::edit::Number;
use kopt_program::{Program, fault};

use super::size;

pub static PASS: Pass = Pass {
    name: "kernel-check-bounds",
    summary: "Assert that each access is within its array's shape",
    options: &[],
    run: |run| {
        let program = Program::of(run.root)?;
        let (calls, functions) = (Calls::new(&program), program.functions());
        // Whoever calls an export reads no fault record, and would only see threads vanish.
        let exports = functions.iter().filter(|function| function.is_export());
        let exported: IndexSet<_> = exports.flat_map(|export| calls.reachable(*export)).collect();
        functions.into_iter().filter(|function| !exported.contains(function)).for_each(check_bounds);
        Ok(())
    },
};

fn check_bounds(function: Function) {
    function.descendants().into_iter().for_each(check);
}

fn check(op: Op) {
    use {kernel::Any as K, memref::Any as M, vector::Any as V};
    let b = Builder::before(op);
    match (K::of(op), M::of(op), V::of(op)) {
        (Some(K::Atomic(op)), ..) => access(b, op.array(), &op.indices(), 1),
        (Some(K::AtomicCas(op)), ..) => access(b, op.array(), &op.indices(), 1),
        (Some(K::AtomicLoad(op)), ..) => access(b, op.array(), &op.indices(), 1),
        (Some(K::AtomicStore(op)), ..) => access(b, op.array(), &op.indices(), 1),
        (Some(K::HintedLoad(op)), ..) => access(b, op.array(), &op.indices(), 1),
        (Some(K::AsyncCopy(op)), ..) => {
            access(b, op.target(), &op.target_indices(), op.count().into());
            match op.valid() {
                Some(valid) => b.if_then(b.compare(valid, CmpIPredicate::Sgt, 0), |b| {
                    access(b, op.source(), &op.source_indices(), 1)
                }),
                None => access(b, op.source(), &op.source_indices(), op.count().into()),
            }
        }
        (_, Some(M::Load(op)), _) => access(b, op.memref(), &op.indices(), 1),
        (_, Some(M::Store(op)), _) => access(b, op.memref(), &op.indices(), 1),
        (.., Some(V::Load(op))) => access(b, op.base(), &op.indices(), elements(op.base(), op.result().ty())),
        (.., Some(V::Store(op))) => {
            access(b, op.base(), &op.indices(), elements(op.base(), op.value_to_store().ty()));
        }
        (_, Some(M::SubView(op)), _) => subview(b, op),
        (_, Some(M::View(op)), _) => view(b, op),
        (_, Some(M::Cast(op)), _) => cast(b, op),
        _ => {}
    }
}

/// How many of the array's elements a vector covers.
fn elements(array: Value, vector: Type) -> i64 {
    match vector.kind() {
        TypeKind::Vector(shape, _) if type_of(array).element != vector => shape.iter().product(),
        _ => 1,
    }
}

/// An access of `count` elements along the last dimension.
fn access<'c>(b: Builder<'c>, array: Value<'c>, indices: &[Value<'c>], count: i64) {
    let sizes: Vec<_> = (0..indices.len()).map(|dimension| size(b, array, dimension)).collect();
    let mut conditions: Vec<_> =
        indices.iter().zip(&sizes).map(|(index, size)| below(b, *index, *size)).collect();
    let list = vec!["{}"; indices.len()].join(", ");
    let message = match indices.iter().zip(&sizes).nth(adjacent_dimension(array)) {
        Some((first, size)) if count > 1 => {
            conditions.push(below(b, arith::addi(b, *first, b.constant(b.index(), count - 1)), *size));
            format!("a vector of {count} at index [{list}] is out of bounds for shape [{list}]")
        }
        _ => format!("index [{list}] is out of bounds for shape [{list}]"),
    };
    if let Some(all) = conditions.into_iter().reduce(|all, next| arith::andi(b, all, next)) {
        require(b, all, &message, &[indices, &sizes].concat());
    }
}

fn subview<'c>(b: Builder<'c>, op: memref::SubViewOp<'c>) {
    let offsets = Number::stored(op.static_offsets(), op.offsets());
    let counts = Number::stored(op.static_sizes(), op.sizes());
    let steps = Number::stored(op.static_strides(), op.strides());
    let [zero, one] = [0, 1].map(|value| b.constant(b.index(), value));
    for dimension in 0..offsets.len() {
        let [first, count, step] = [&offsets, &counts, &steps].map(|numbers| numbers[dimension].value(b));
        let size = size(b, op.source(), dimension);
        // Dividing the room by the step cannot overflow, as multiplying the count by it could.
        let backwards = b.compare(step, CmpIPredicate::Slt, 0);
        let room = arith::select(b, backwards, first, arith::subi(b, arith::subi(b, size, one), first));
        let distance = arith::select(b, backwards, arith::subi(b, zero, step), step);
        let further = arith::divui(b, room, arith::maxui(b, distance, one));
        let ends_inside = arith::cmpi(b, CmpIPredicate::Ule, arith::subi(b, count, one), further);
        let repeats =
            arith::andi(b, b.compare(step, CmpIPredicate::Eq, 0), b.compare(count, CmpIPredicate::Sgt, 0));
        let inside = arith::andi(b, below(b, first, size), arith::ori(b, ends_inside, repeats));
        let message = format!(
            "a view of {{}} elements from {{}} in steps of {{}} is out of bounds for dimension {dimension}, of size {{}}"
        );
        let fits = arith::ori(b, b.compare(count, CmpIPredicate::Eq, 0), inside);
        require(b, fits, &message, &[count, first, step, size]);
    }
}

fn view<'c>(b: Builder<'c>, op: memref::ViewOp<'c>) {
    let ty = type_of(op.result());
    let element = Number::Static(ty.element.size_in_memory() as i64);
    // A product that overflows stays the greatest number.
    let times = |all: Number<'c>, size: Number<'c>| match (all, size) {
        (Number::Static(all), Number::Static(size)) => Number::Static(all.saturating_mul(size)),
        _ => {
            let product =
                Vec::from_iter(arith::MulUIExtendedOp::build(b, all.value(b), size.value(b)).results());
            let fits = b.compare(product[1], CmpIPredicate::Eq, 0);
            Number::Dynamic(arith::select(b, fits, product[0], b.constant(b.index(), i64::MAX)))
        }
    };
    let bytes = Number::mixed(ty.shape, op.sizes()).into_iter().fold(element, times).value(b);
    let (first, size) = (op.byte_shift(), size(b, op.source(), 0));
    let starts_inside = arith::cmpi(b, CmpIPredicate::Ule, first, size);
    let ends_inside = arith::cmpi(b, CmpIPredicate::Ule, bytes, arith::subi(b, size, first));
    let message = "a view of {} bytes from {} is out of bounds for an array of {}";
    require(b, arith::andi(b, starts_inside, ends_inside), message, &[bytes, first, size]);
}

/// Later accesses are checked against the sizes that the cast claims.
fn cast<'c>(b: Builder<'c>, op: memref::CastOp<'c>) {
    let shapes = type_of(op.source()).shape.into_iter().zip(type_of(op.result()).shape);
    for (dimension, sizes) in shapes.enumerate() {
        if let (None, Some(claimed)) = sizes {
            let size = size(b, op.source(), dimension);
            let message =
                format!("a cast to size {claimed} is out of bounds for dimension {dimension}, of size {{}}");
            require(b, b.compare(size, CmpIPredicate::Sge, claimed), &message, &[size]);
        }
    }
}

/// Unsigned, so a negative index fails too.
fn below<'c>(b: Builder<'c>, index: Value<'c>, size: Value<'c>) -> Value<'c> {
    arith::cmpi(b, CmpIPredicate::Ult, index, size)
}

fn require<'c>(b: Builder<'c>, condition: Value<'c>, message: &str, values: &[Value<'c>]) {
    let assertion = match values.len() <= kernel::AssertOp::MAX_VALUES {
        true => kernel::AssertOp::build(b, condition, message, values),
        false => kernel::AssertOp::build(b, condition, "an index is out of bounds", &[]),
    };
    assertion.set_attribute(fault::CHECK, Attr::unit(*b));
}

fn type_of(array: Value) -> MemRef {
    array.ty().as_memref().expect("kernel-check-program has refused arrays without a rank")
}
