//! Dynamic shared, local and constant arrays, and device variables.

use half::{bf16, f16};

use crate::harness::{Case, Element, Module, random, tabulate};

pub fn modules() -> [Module; 4] {
    [dynamic_shared(), local(), constant(), variables()]
}

fn dynamic_shared() -> Module {
    let mut module = Module::new("arrays::dynamic_shared", include_str!("dynamic_shared.mlir"));
    for bytes in [0, 7, 1000] {
        module.case(format!("lengths_of_{bytes}_bytes"), move |case| {
            case.kernel("lengths")
                .shared_bytes(bytes)
                .output(&[bytes, bytes / 4, bytes / 16].map(|n| n as i64))
        });
    }
    // Static and dynamic bytes together pass the 48 KiB that a kernel has without asking.
    for (name, length) in [("small", 100), ("sum_past_48_kib", 10_000), ("past_48_kib", 13_000)] {
        module.case(format!("beside_static_{name}"), move |case| {
            let (x, y) = (random::<i8>(10_001), random::<i32>(length));
            let case = case.kernel("beside_static").block([128]).shared_bytes(4 * length);
            case.inout(&x, &reversed(&x)).inout(&y, &reversed(&y))
        });
    }
    module.case("too_many_bytes", |case| {
        case.kernel("lengths").shared_bytes(1 << 20).input(&[0i64; 3]).fails("shared memory").fails("1048576")
    });
    module.case("all_alias", |case| {
        let x = random::<u32>(32);
        case.block([32]).shared_bytes(128).input(&x).output(&tabulate(32, |t| x[t].to_le_bytes()[t % 4]))
    });
    module.case("carved_into_views", |case| {
        let (x, y) = (random::<f64>(40), random::<i16>(40));
        case.block([40]).shared_bytes(400).inout(&x, &reversed(&x)).inout(&y, &reversed(&y))
    });
    module.case("alignments", |case| case.block([4]).shared_bytes(16).output(&[0i64; 4]));
    module
}

fn reversed<T: Element>(values: &[T]) -> Vec<T> {
    values.iter().rev().copied().collect()
}

fn local() -> Module {
    let mut module = Module::new("arrays::local", include_str!("local.mlir"));
    module.case("private_to_each_thread", |case| {
        let x = random::<u8>(200 * 30);
        let counts = tabulate(200 * 8, |i| {
            x[i / 8 * 30..][..30].iter().filter(|&&x| usize::from(x) % 8 == i % 8).count() as i32
        });
        case.grid([2]).block([100]).input(&x).shape([200, 30]).output(&counts).shape([200, 8])
    });
    module.case("two_stay_apart", |case| case.block([4]).output(&tabulate(4, |t| 100 * t as i64 + 7)));
    module.case("a_loop_does_not_grow_the_stack", |case| {
        case.scalar(100_000i64).output(&[99_999i64 * 50_000]).shape([])
    });
    module
        .case("one_for_each_call", |case| case.block([6]).output(&tabulate(6, |n| (n * (n + 1) / 2) as i64)));
    module.case("large", |case| case.block([3]).output(&tabulate(3, |t| 4096 * t as i64 + 8191)));
    module
}

fn constant() -> Module {
    let mut module = Module::new("arrays::constant", include_str!("constant.mlir"));
    // Odd lengths and rising sizes: each table must keep its own alignment.
    table::<i8>(&mut module, "bytes", 3);
    table::<f64>(&mut module, "doubles", 5);
    table::<f16>(&mut module, "halves", 7);
    table::<i64>(&mut module, "longs", 3);
    table::<bf16>(&mut module, "brain_floats", 9);
    table::<f32>(&mut module, "floats", 33);
    table::<i16>(&mut module, "shorts", 1);
    // The first two fit the 64 KiB bank only one at a time, and the third never.
    table::<i32>(&mut module, "large", 10_000);
    table::<i64>(&mut module, "also_large", 5_000);
    table::<i8>(&mut module, "past_the_bank", 65_537);
    module.case("equal_tables_merge", |case| case.output(&[true, false]));
    module.case("other_types", |case| {
        let case = case.block([2]).output(&[true, false]).output(&[1.5f32, -2.0, 0.0, 4.0]).complex();
        case.output(&[-1i64, 1 << 40]).output(&[0.25f64; 2])
    });
    module.case("view_passed_to_a_function", |case| case.block([3]).output(&[41, 52, 63]));
    module
}

fn table<T: Element>(module: &mut Module, name: &'static str, length: usize) {
    let bytes = T::TYPE.encode(&Vec::from_iter(random::<T>(length).into_iter().map(T::bits)));
    let hex = Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))).concat();
    module.instantiate(
        r#"kernel.func @$name(%indices: memref<?xindex>, %out: memref<?x$T>) {
             %table = kernel.const_array dense<"0x$hex"> : memref<$Nx$T>
             %t = kernel.thread_id x
             %index = memref.load %indices[%t] : memref<?xindex>
             %value = memref.load %table[%index] : memref<$Nx$T>
             memref.store %value, %out[%t] : memref<?x$T>
             kernel.return
           }"#,
        &[("$name", name), ("$N", &length.to_string()), ("$T", T::MLIR), ("$hex", &hex)],
    );
    module.case(name, move |case| {
        let (table, indices) = (random::<T>(length), tabulate(128, |t| (length - 1 + t * 7919) % length));
        case.block([128])
            .input(&tabulate(128, |t| indices[t] as i64))
            .output(&tabulate(128, |t| table[indices[t]]))
    });
}

fn variables() -> Module {
    let mut module = Module::new("arrays::variables", include_str!("variables.mlir"));
    module.case("initial_values", |case| {
        case.output(&[1i8, -2, 3])
            .output(&[0.5f64, -0.0, f64::INFINITY])
            .output(&[7i32; 3])
            .output(&[true, false, true])
    });
    module.case("kept_between_launches_and_kernels", |case| {
        let count = |case: Case| case.kernel("count").grid([3]).block([50]);
        let read = count(case).then("read_count").output(&[1150i64]).shape([]);
        count(read.then("count")).then("read_count").output(&[1300i64]).shape([])
    });
    module
}
