//! Atomics: every kind, type, scope and order, by the table in the op's description.

use half::{bf16, f16};

use super::update::Update;
use crate::harness::{Case, Element, Float, Module, random, tabulate};

const SCOPES: [&str; 3] = ["block", "device", "system"];
const ORDERS: [&str; 4] = ["relaxed", "acquire", "release", "acq_rel"];

pub fn modules() -> [Module; 5] {
    [integers(), floats(), words(), upstream(), uses()]
}

fn integers() -> Module {
    let mut module = Module::new("atomic::integers", "");
    macro_rules! kinds {
        ($($S:ty, $U:ty);*) => {$(
            kind(&mut module, "add", <$U>::wrapping_add);
            kind(&mut module, "sub", <$U>::wrapping_sub);
            kind(&mut module, "and", |old: $U, v| old & v);
            kind(&mut module, "or", |old: $U, v| old | v);
            kind(&mut module, "xor", |old: $U, v| old ^ v);
            kind(&mut module, "smax", <$S>::max);
            kind(&mut module, "smin", <$S>::min);
            kind(&mut module, "umax", <$U>::max);
            kind(&mut module, "umin", <$U>::min);
            kind(&mut module, "inc", |old: $U, v| if old >= v { 0 } else { old + 1 });
            kind(&mut module, "dec", |old: $U, v| if old == 0 || old > v { v } else { old - 1 });
        )*};
    }
    kinds!(i32, u32; i64, u64);
    module
}

fn floats() -> Module {
    let mut module = Module::new("atomic::floats", "");
    macro_rules! sums {
        ($($F:ty),*) => {$(
            partial_kind(&mut module, "add", |old: $F, v| unless_flushed(old, v, old + v));
            partial_kind(&mut module, "sub", |old: $F, v| unless_flushed(old, v, old - v));
        )*};
    }
    macro_rules! extremes {
        ($($F:ty),*) => {$(
            kind(&mut module, "max", |old: $F, v| if old < v { v } else { old });
            kind(&mut module, "min", |old: $F, v| if old > v { v } else { old });
            kind(&mut module, "nanmax", |old: $F, v| if old < v || old.is_nan() { v } else { old });
            kind(&mut module, "nanmin", |old: $F, v| if old > v || old.is_nan() { v } else { old });
        )*};
    }
    sums!(f16, bf16, f32, f64);
    extremes!(f32, f64);
    module
}

/// The hardware may flush an f32 sum's subnormals.
fn unless_flushed<F: Float>(old: F, v: F, sum: F) -> Option<F> {
    let flushed = |value: F| F::MLIR == "f32" && (value.wide() as f32).is_subnormal();
    (![old, v, sum].into_iter().any(flushed)).then_some(sum)
}

/// The ops that move bits.
fn words() -> Module {
    fn ops<T: Element>(module: &mut Module) {
        kind(module, "exch", |_: T, v| v);
        let cas = |old: T, v: T, w| Some(if old.bits() == v.bits() { w } else { old });
        Update::new("cas", variants("kernel.atomic_cas %v, %w"), cas).add_to(module);

        let load_and_store = |scope| {
            [("relaxed", "relaxed"), ("acquire", "release")].map(|(load, store)| {
                format!(
                    "$old = kernel.atomic_load $cell scope({scope}) order({load}) : memref<?x?x$T>
                     kernel.atomic_store %v, $cell scope({scope}) order({store}) : memref<?x?x$T>"
                )
            })
        };
        let update = Update::new("load_and_store", SCOPES.map(load_and_store).concat(), |_: T, v, _| Some(v));
        Update { indivisible: false, ..update }.add_to(module);
    }
    let mut module = Module::new("atomic::words", "");
    [ops::<i32>, ops::<i64>, ops::<f32>, ops::<f64>].iter().for_each(|add| add(&mut module));
    module
}

fn kind<T: Element>(module: &mut Module, kind: &str, rule: fn(T, T) -> T) {
    partial_kind(module, kind, move |old, v| Some(rule(old, v)));
}

fn partial_kind<T: Element>(
    module: &mut Module,
    kind: &str,
    rule: impl Fn(T, T) -> Option<T> + Send + Sync + 'static,
) {
    Update::new(kind, variants(&format!("kernel.atomic {kind} %v")), move |old, v, _| rule(old, v))
        .add_to(module);
}

fn variants(op: &str) -> Vec<String> {
    let variant = |scope, order| format!("$old = {op}, $cell scope({scope}) order({order}) : memref<?x?x$T>");
    SCOPES.map(|scope| ORDERS.map(|order| variant(scope, order))).concat()
}

/// `memref.atomic_rmw` and `memref.generic_atomic_rmw`.
fn upstream() -> Module {
    let mut module = Module::new("atomic::upstream", "");
    macro_rules! integers {
        ($($S:ty, $U:ty);*) => {$(
            rmw(&mut module, "assign", |_: $U, v| Some(v));
            rmw(&mut module, "addi", |old: $U, v| Some(old.wrapping_add(v)));
            rmw(&mut module, "muli", |old: $U, v| Some(old.wrapping_mul(v)));
            rmw(&mut module, "andi", |old: $U, v| Some(old & v));
            rmw(&mut module, "ori", |old: $U, v| Some(old | v));
            rmw(&mut module, "xori", |old: $U, v| Some(old ^ v));
            rmw(&mut module, "maxs", |old: $S, v| Some(old.max(v)));
            rmw(&mut module, "mins", |old: $S, v| Some(old.min(v)));
            rmw(&mut module, "maxu", |old: $U, v| Some(old.max(v)));
            rmw(&mut module, "minu", |old: $U, v| Some(old.min(v)));
            generic(&mut module, "arith.subi", |old: $U, v| v.wrapping_sub(old));
        )*};
    }
    macro_rules! floats {
        ($($F:ty),*) => {$(
            rmw(&mut module, "assign", |_: $F, v| Some(v));
            rmw(&mut module, "addf", |old: $F, v| unless_flushed(old, v, old + v));
            rmw(&mut module, "mulf", |old: $F, v| Some(old * v));
            rmw(&mut module, "maximumf", |old: $F, v| Some(super::arith::maximum(old, v)));
            rmw(&mut module, "minimumf", |old: $F, v| Some(super::arith::minimum(old, v)));
            rmw(&mut module, "maxnumf", super::arith::max_number::<$F>);
            rmw(&mut module, "minnumf", super::arith::min_number::<$F>);
            generic(&mut module, "arith.subf", |old: $F, v| v - old);
        )*};
    }
    integers!(i32, u32; i64, u64);
    floats!(f32, f64);
    rmw(&mut module, "addf", |old: f16, v| Some(old + v));
    rmw(&mut module, "addf", |old: bf16, v| Some(old + v));
    module
}

fn rmw<T: Element>(module: &mut Module, kind: &str, rule: fn(T, T) -> Option<T>) {
    let op = format!("$old = memref.atomic_rmw {kind} %v, $cell : ($T, memref<?x?x$T>) -> $T");
    Update::new(kind, vec![op], move |old, v, _| rule(old, v)).add_to(module);
}

/// A loop that compared floats, and not their bits, would never end on the cell that holds a NaN.
fn generic<T: Element>(module: &mut Module, op: &str, rule: fn(T, T) -> T) {
    let op = format!(
        "$old = memref.generic_atomic_rmw $cell : memref<?x?x$T> {{
         ^bb0(%current: $T):
           %next = {op} %v, %current : $T
           memref.atomic_yield %next : $T
         }}"
    );
    Update::new("generic", vec![op], move |old, v, _| Some(rule(old, v))).add_to(module);
}

/// Atomics as programs use them.
fn uses() -> Module {
    let mut module = Module::new("atomic::uses", include_str!("atomic.mlir"));
    module.case("histogram_through_shared_memory", |case| {
        let x = random::<u8>(6 * 256);
        let counts = tabulate(256, |bin| x.iter().filter(|&&x| usize::from(x) == bin).count() as i32);
        case.grid([6]).block([256]).input(&x).inout(&[0i32; 256], &counts)
    });
    module.case("tickets", |case| {
        let case = case.grid([8]).block([200]).inout(&[0i32], &[1600]).shape([]);
        case.output(&tabulate(1600, |i| i as i32)).in_any_order()
    });
    module.case("in_a_view", |case| {
        // Thread (x, y) of five blocks works at [y, x] of rows 3 and 1, columns 1, 3 and 5.
        let after =
            |touched: i32| tabulate(24, |i| if [19, 21, 23, 7, 9, 11].contains(&i) { touched } else { 0 });
        let view = |case: Case, touched| case.inout(&[0; 24], &after(touched)).view(19, [2, 3], [-12, 2]);
        [5, 1, 1, 5].into_iter().fold(case.grid([5]).block([3, 2]), view)
    });
    module.case("loop_of_compare_and_swap", |case| {
        let case = case.grid([4]).block([96]).inout(&[0.5f64], &[384.5]).shape([]);
        case.output(&tabulate(384, |i| i as f64 + 0.5)).in_any_order()
    });
    module.case("memory_chosen_at_run_time", |case| {
        case.block([96]).inout(&[0f32], &[48.0]).shape([]).output(&[48f32]).shape([])
    });
    module.case("shared_sums_keep_subnormals", |case| {
        case.block([64]).scalar(f32::from_bits(3)).output(&[f32::from_bits(3 * 64)]).shape([])
    });
    module
}
