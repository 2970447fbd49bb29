//! Ops at the edges of their ranges, with constant operands too, since it is folding that would lose the result.

use half::{bf16, f16};

use crate::harness::{Element, Float, Menu, Module};

pub fn modules() -> [Module; 3] {
    [constants(), loops_and_lanes(), divisions()]
}

/// What numba-cuda gives on an H100 for a cast to `bits` bits, before it is truncated to those.
pub fn to_integer<F: Float>(value: F, bits: u32, signed: bool) -> i128 {
    let bits = bits.max(if F::MLIR == "f16" { 8 } else { 16 });
    let (least, greatest) =
        if signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
    match value.wide() {
        number if number.is_nan() && (F::MLIR == "f64" || bits == 64) => 1 << (bits - 1),
        number => (number as i128).clamp(least, greatest),
    }
}

/// A case whose kernel stores the result of each op, all of whose operands are constants.
fn stores<T: Element>(module: &mut Module, name: String, results: Vec<(String, T)>) {
    let (ops, expected): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    let array = format!("memref<{}x{}>", ops.len(), T::MLIR);
    let store = |(i, ops): (usize, &String)| {
        let text = format!("{ops}\n%i = arith.constant {i} : index\nmemref.store %r, %out[%i] : {array}\n");
        ["%a", "%b", "%r", "%i"].iter().fold(text, |text, name| text.replace(name, &format!("{name}{i}")))
    };
    let body = String::from_iter(ops.iter().enumerate().map(store));
    module.define(format!("kernel.func @{name}(%out: {array}) {{\n{body}kernel.return\n}}"));
    module.case(name, move |case| case.output(&expected));
}

fn constants() -> Module {
    let mut module = Module::new("edges::constants", "");
    macro_rules! each {
        ($($I:ty),*) => {$(
            casts::<f16, $I>(&mut module);
            casts::<bf16, $I>(&mut module);
            casts::<f32, $I>(&mut module);
            casts::<f64, $I>(&mut module);
            let shift = |op: &str, count: i64| {
                let t = <$I>::MLIR;
                format!("%a = arith.constant -5 : {t}\n%b = arith.constant {count} : {t}\n%r = arith.{op} %a, %b : {t}")
            };
            let counts = [<$I>::BITS.into(), 100, -1];
            let shifts = counts.map(|n| [(shift("shli", n), 0), (shift("shrui", n), 0), (shift("shrsi", n), -1)]);
            stores::<$I>(&mut module, format!("shifts_{}", <$I>::MLIR), shifts.concat());
        )*};
    }
    each!(i8, i16, i32, i64);
    module
}

fn casts<F: Float, I: Element>(module: &mut Module) {
    let numbers = [300.5, -1.5, 70000.0, 3e9, -3e9, 1e19, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let (from, to, bits) = (F::MLIR, I::MLIR, 8 * I::TYPE.size as u32);
    let cast = |value: F, op: &str| {
        let text =
            format!("%a = arith.constant {:#x} : {from}\n%r = arith.{op} %a : {from} to {to}", value.bits());
        (text, I::with_bits(to_integer(value, bits, op == "fptosi") as u64))
    };
    let results = numbers.map(F::nearest).map(|value| [cast(value, "fptosi"), cast(value, "fptoui")]);
    stores(module, format!("casts_{from}_{to}"), results.concat());
}

fn loops_and_lanes() -> Module {
    let mut menu = Menu::new(Module::new("edges::loops_and_lanes", ""));
    let count = |kind| {
        format!(
            "%zero = arith.constant 0 : i32
             %one = arith.constant 1 : i32
             %result = scf.for {kind} %counter = %a to %b step %c iter_args(%n = %zero) -> i32 : $A {{
               %next = arith.addi %n, %one : i32
               scf.yield %next : i32
             }}"
        )
    };
    menu.ops("iterations $A", &count(""), |(a, b, c): (i8, i8, i8)| {
        (c > 0).then(|| (a..b).step_by(c as usize).count() as i32)
    });
    menu.ops("unsigned_iterations $A", &count("unsigned"), |(a, b, c): (u16, u16, u16)| {
        (c > 0).then(|| (a..b).step_by(c.into()).count() as i32)
    });
    menu.ops("iterations $A", &count(""), |(a, b, c): (i64, i64, i64)| {
        let count = (c > 0).then(|| (a..b).step_by(c as usize).take(1000).count() as i32);
        count.filter(|&count| count < 1000)
    });

    let lanes = "%lanes = arith.constant dense<[10, 20, 30, 40]> : vector<4xi32>
                 %lane = arith.index_cast %a : i64 to index\n";
    let extract = "%result = vector.extract %lanes[%lane] : i32 from vector<4xi32>";
    menu.ops("extract", &format!("{lanes}{extract}"), |a: i64| {
        if (0..4).contains(&a) { 10 * (a as i32 + 1) } else { 10 }
    });
    let insert = "%zero = arith.constant 0 : i32
                  %changed = vector.insert %zero, %lanes[%lane] : i32 into vector<4xi32>
                  %result = vector.reduction <add>, %changed : vector<4xi32> into i32";
    menu.ops("insert", &format!("{lanes}{insert}"), |a: i64| {
        if (0..4).contains(&a) { 90 - 10 * a as i32 } else { 100 }
    });
    menu.finish()
}

/// These are faults on the simulator.
fn divisions() -> Module {
    let mut menu = Menu::new(Module::new("edges::divisions", "").gpu_only());
    macro_rules! each {
        ($($S:ty, $U:ty);*) => {$(
            menu.op("arith.divsi %a, %b : $A", |(a, b): ($S, $S)| if b == 0 { -1 } else { a.wrapping_div(b) });
            menu.op("arith.remsi %a, %b : $A", |(a, b): ($S, $S)| if b == 0 { -1 } else { a.wrapping_rem(b) });
            menu.op("arith.divui %a, %b : $A", |(a, b): ($U, $U)| a.checked_div(b).unwrap_or(<$U>::MAX));
            menu.op("arith.remui %a, %b : $A", |(a, b): ($U, $U)| a.checked_rem(b).unwrap_or(<$U>::MAX));
            let by_zero = "%zero = arith.constant 0 : $A\n%result = arith.divsi %a, %zero : $A";
            menu.ops("by_constant_zero $A", by_zero, |_: $S| -1 as $S);
        )*};
    }
    each!(i8, u8; i32, u32; i64, u64);
    menu.finish()
}
