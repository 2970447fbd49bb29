//! Arithmetic on vectors, and the `vector` dialect.

use half::{bf16, f16};

use crate::harness::{Element, Menu, Module, random, tabulate};

/// Ops that make `%r` of `%a` and `%b`, which all have four lanes.
type Rule = (&'static str, &'static str, fn([i32; 4], [i32; 4]) -> [i32; 4]);

const RULES: [Rule; 12] = [
    ("shuffle", "%r = vector.shuffle %a, %b [7, 0, 0, 5] : $V, $V", |a, b| [b[3], a[0], a[0], b[1]]),
    ("extract_and_insert", "%x = vector.extract %a[2] : i32 from $V\n%r = vector.insert %x, %b[1] : i32 into $V", |a, b| {
        [b[0], a[2], b[2], b[3]]
    }),
    ("dynamic_lanes", "%x = vector.extract %a[%lane] : i32 from $V\n%r = vector.insert %x, %b[%lane] : i32 into $V", |a, b| {
        std::array::from_fn(|lane| if lane as i32 == b[0] & 3 { a[lane] } else { b[lane] })
    }),
    ("broadcast", "%x = vector.extract %b[3] : i32 from $V\n%r = vector.broadcast %x : i32 to $V", |_, b| [b[3]; 4]),
    ("elements", "%x:4 = vector.to_elements %a : $V\n%r = vector.from_elements %x#3, %x#2, %x#1, %x#1 : $V", |a, _| {
        [a[3], a[2], a[1], a[1]]
    }),
    ("constant", "%x = arith.constant dense<[1, -2, 3, -4]> : $V\n%r = arith.xori %a, %x : $V", |a, _| {
        [a[0] ^ 1, a[1] ^ -2, a[2] ^ 3, a[3] ^ -4]
    }),
    ("step", "%x = vector.step : vector<4xindex>\n%r = arith.index_cast %x : vector<4xindex> to $V", |_, _| [0, 1, 2, 3]),
    (
        "select",
        "%p = arith.cmpi ult, %a, %b : $V\n%r = arith.select %p, %a, %b : vector<4xi1>, $V",
        |a, b| std::array::from_fn(|lane| (a[lane] as u32).min(b[lane] as u32) as i32),
    ),
    (
        "reductions",
        "%0 = vector.reduction <add>, %a : $V into i32
         %1 = vector.reduction <maxsi>, %a : $V into i32
         %2 = vector.reduction <xor>, %b : $V into i32
         %3 = vector.reduction <mul>, %b : $V into i32
         %r = vector.from_elements %0, %1, %2, %3 : $V",
        |a, b| {
            let fold = |x: [i32; 4], f: fn(i32, i32) -> i32| f(f(x[0], x[1]), f(x[2], x[3]));
            [fold(a, i32::wrapping_add), fold(a, i32::max), fold(b, |x, y| x ^ y), fold(b, i32::wrapping_mul)]
        },
    ),
    (
        "bitcast",
        "%x = vector.bitcast %a : $V to vector<2xi64>
         %y = vector.shuffle %x, %x [1, 0] : vector<2xi64>, vector<2xi64>
         %r = vector.bitcast %y : vector<2xi64> to $V",
        |a, _| [a[2], a[3], a[0], a[1]],
    ),
    (
        "three_lanes",
        "%x = vector.extract_strided_slice %a {offsets = [1], sizes = [3], strides = [1]} : $V to vector<3xi32>
         %y = arith.addi %x, %x : vector<3xi32>
         %r = vector.insert_strided_slice %y, %b {offsets = [0], strides = [1]} : vector<3xi32> into $V",
        |a, b| [a[1] << 1, a[2] << 1, a[3] << 1, b[3]],
    ),
    (
        "transpose",
        "%x = vector.shape_cast %a : $V to vector<2x2xi32>
         %y = vector.transpose %x, [1, 0] : vector<2x2xi32> to vector<2x2xi32>
         %r = vector.shape_cast %y : vector<2x2xi32> to $V",
        |a, _| [a[0], a[2], a[1], a[3]],
    ),
];

pub fn modules() -> [Module; 2] {
    [values(), memory()]
}

fn values() -> Module {
    let mut menu = Menu::new(Module::new("vector::values", ""));
    menu.vector_op(4, "arith.addi %a, %b : $A", 0, |(a, b): (i8, i8)| a.wrapping_add(b));
    menu.vector_op(2, "arith.divsi %a, %b : $A", 0, |(a, b): (i16, i16)| a.checked_div(b));
    menu.vector_op(4, "arith.maxui %a, %b : $A", 0, |(a, b): (u32, u32)| a.max(b));
    menu.vector_op(2, "arith.muli %a, %b : $A", 0, |(a, b): (i64, i64)| a.wrapping_mul(b));
    menu.vector_op(4, "math.ctlz %a : $A", 0, |a: u16| a.leading_zeros() as u16);
    menu.vector_op(8, "arith.addf %a, %b : $A", 0, |(a, b): (f16, f16)| a + b);
    menu.vector_op(2, "arith.divf %a, %b : $A", 0, |(a, b): (f16, f16)| a / b);
    menu.vector_op(8, "arith.mulf %a, %b : $A", 0, |(a, b): (bf16, bf16)| a * b);
    menu.vector_op(1, "arith.subf %a, %b : $A", 0, |(a, b): (f32, f32)| a - b);
    menu.vector_op(4, "arith.remf %a, %b : $A", 0, |(a, b): (f32, f32)| a % b);
    menu.vector_op(2, "arith.maximumf %a, %b : $A", 0, |(a, b)| super::arith::maximum::<f64>(a, b));
    menu.vector_op(4, "arith.cmpf olt, %a, %b : $A", 0, |(a, b): (f32, f32)| a < b);
    menu.vector_op(4, "vector.fma %a, %b, %c : $A", 0, |(a, b, c): (f32, f32, f32)| a.mul_add(b, c));
    menu.vector_op(4, "math.floor %a : $A", 0, f64::floor);
    menu.vector_op(2, "math.exp %a : $A", 2, |a: f32| f64::from(a).exp() as f32);
    menu.vector_op(4, "arith.extf %a : $A to $R", 0, f16::to_f32);
    menu.vector_op(2, "arith.truncf %a : $A to $R", 0, bf16::from_f32);
    menu.vector_op(4, "arith.uitofp %a : $A to $R", 0, |a: u8| f32::from(a));
    menu.vector_op(4, "arith.extsi %a : $A to $R", 0, |a: bool| -i16::from(a));
    let mut module = menu.finish();
    for (name, ops, rule) in RULES {
        module.instantiate(
            "kernel.func @$name(%all_a: memref<?x$V>, %all_b: memref<?x$V>, %results: memref<?x$V>) {
               %c3 = arith.constant 3 : index
               %i = kernel.global_id x
               %a = memref.load %all_a[%i] : memref<?x$V>
               %b = memref.load %all_b[%i] : memref<?x$V>
               %word = vector.extract %b[0] : i32 from $V
               %any = arith.index_cast %word : i32 to index
               %lane = arith.andi %any, %c3 : index
               $ops
               memref.store %r, %results[%i] : memref<?x$V>
               kernel.return
             }",
            &[("$ops", ops), ("$name", name), ("$V", "vector<4xi32>")],
        );
        module.case(name, move |case| {
            let x = random::<i32>(8 * 50);
            let (a, b) = x.split_at(4 * 50);
            let results = tabulate(50, |i| rule(a.as_chunks().0[i], b.as_chunks().0[i]));
            case.block([50]).input(a).vectors(4).input(b).vectors(4).output(results.as_flattened()).vectors(4)
        });
    }
    module
}

fn memory() -> Module {
    let mut module = Module::new("vector::memory", include_str!("vector.mlir"));
    rows::<i8>(&mut module, 4);
    rows::<i16>(&mut module, 3);
    rows::<f16>(&mut module, 8);
    rows::<bf16>(&mut module, 2);
    rows::<f32>(&mut module, 4);
    rows::<f64>(&mut module, 2);
    module.case("aligned", |case| {
        let x = random::<f32>(4 * 32);
        case.block([32]).input(&x).output(&tabulate(x.len(), |i| x[(31 - i / 4) * 4 + i % 4]))
    });
    module.case("transfers_past_the_end", |case| {
        let x = random::<i32>(10);
        let padded = tabulate(16, |i| if i < 10 { x[i] } else { -7 });
        // The kernel has 13 of the 16 elements.
        let case = case.block([4]).input(&x);
        case.inout(&[0; 16], &tabulate(16, |i| if i < 13 { padded[i] } else { 0 })).shape([13])
    });
    module.case("transfers_along_strides", |case| {
        let x = random::<i32>(4 * 6);
        let case = case.block([6]).input(&x).shape([4, 6]);
        case.output(&tabulate(24, |i| x[(23 - i) % 4 * 6 + (23 - i) / 4])).view(23, [24], [-1])
    });
    module.case("masked", |case| {
        // Thread t moves t % 5 lanes, and the last one's other lanes are outside the array.
        let x = random::<i32>(4 * 7 + 2);
        let kept = |i: usize, other: i32| if i % 4 < i / 4 % 5 { x[i] } else { other };
        let case = case.block([8]).input(&x).output(&tabulate(32, |i| kept(i, -7)));
        case.inout(&[0; 30], &tabulate(30, |i| kept(i, 0)))
    });
    module
}

/// Copies a vector from each row. Neither the base, the offset nor the rows are aligned to the vector's size.
fn rows<T: Element>(module: &mut Module, lanes: usize) {
    let name = format!("rows_{lanes}x{}", T::MLIR);
    module.instantiate(
        "kernel.func @$name(%x: $M, %out: $M) {
           %c0 = arith.constant 0 : index
           %c2 = arith.constant 2 : index
           %t = kernel.thread_id x
           %v = vector.load %x[%t, %c2] : $M, $V
           vector.store %v, %out[%t, %c0] : $M, $V
           kernel.return
         }",
        &[
            ("$name", &name),
            ("$M", "memref<?x?x$T, strided<[?, 1], offset: ?>>"),
            ("$V", &format!("vector<{lanes}x$T>")),
            ("$T", T::MLIR),
        ],
    );
    module.case(name, move |case| {
        let (x, mut after) = (random::<T>(1 + 8 * 11), vec![T::whole(1); 3 + 8 * 13]);
        let before = after.clone();
        (0..8).for_each(|row| after[3 + row * 13..][..lanes].copy_from_slice(&x[3 + row * 11..][..lanes]));
        case.block([8]).input(&x).view(1, [8, 11], [11, 1]).inout(&before, &after).view(3, [8, 13], [13, 1])
    });
}
