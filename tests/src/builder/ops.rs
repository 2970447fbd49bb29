//! Ops, constants, tables, views and text.

use half::{bf16, f16};
use kopt::ScalarType::{Complex64, F32, I1, I16, I32};
use kopt::build::{Bound, Builder, Type};
use kopt::{Array, DebugInfo, Device, Launch, Options, Scalar, Stage};

use super::{Outcome, line_of, run};

/// On each line: ops, their keywords, their operands' types, and the result's if it must be given.
pub const KERNEL: &str = "
    kernel.thread_id block_id block_dim grid_dim global_id grid_size | z | |
    kernel.cluster_dim cluster_id cluster_block_id | y | |
    kernel.lane_id warp_size barrier cluster_barrier grid_sync active_mask async_commit | | |
    kernel.shared_array local_array | alignment=16 | | memref<4xf32>
    kernel.dynamic_shared | | | memref<?xf32>
    kernel.address_of | | memref<?xf32> index |
    kernel.array_at | | !llvm.ptr | memref<f32>
    kernel.reinterpret | | memref<?xcomplex<f32>> index | memref<f32,strided<[]>>
    kernel.barrier_count barrier_all barrier_any | | i1 |
    kernel.sync_warp nanosleep brev ffs | | i32 |
    kernel.fence | system | |
    kernel.shuffle | xor width=8 | i32 f64 i32 |
    kernel.vote | uniform | i32 i1 |
    kernel.ballot | | i32 i1 |
    kernel.match_any match_all | | i32 f32 |
    kernel.warp_reduce | nanmin | i32 f32 |
    kernel.block_reduce | add | f64 |
    kernel.hinted_load | streaming | memref<?xf32> index |
    kernel.hinted_store | global | f32 memref<?xf32> index |
    kernel.async_copy | count=4 | memref<?x?xf32> index index memref<8xf32> index index |
    kernel.async_copy | | memref<f32> memref<8xf32> index |
    kernel.async_wait | pending=1 | |
    kernel.matrix_load | b shape=16x8x16 transposed=true aligned=false | memref<?x?xf16> index index | vector<4xf16>
    kernel.matrix_multiply | shape=16x16x32 unsigned_a=true | vector<16xi8> vector<16xi8> vector<8xi32> |
    kernel.matrix_store | | vector<8xf32> memref<?x?xf32> index index |
    kernel.lane_mask | gt | |
    kernel.atomic | nanmax order=acq_rel scope=block | f32 memref<?x3xf32> index index |
    kernel.atomic_cas | order=acquire | i32 i32 memref<i32> |
    kernel.atomic_load | scope=system | memref<i32> |
    kernel.atomic_store | order=release | i32 memref<i32> |
    kernel.hadd hsub hmul hdiv hmax hmin | | f16 f16 |
    kernel.cmath | asinh | complex<f32> |
    kernel.hfma | | bf16 bf16 bf16 |
    kernel.hneg habs hsin hcos hlog hlog2 hlog10 hexp hexp2 hexp10 hfloor hceil hrint htrunc hsqrt hrsqrt hrcp | | f16 |
    kernel.hcmp | ge | vector<2xf16> vector<2xf16> |";

pub const UPSTREAM: &str = "
    arith.addi subi muli shli | overflow=nsw,nuw | i32 i32 |
    arith.divsi divui ceildivsi ceildivui floordivsi remsi remui andi ori xori shrsi shrui | | i64 i64 |
    arith.maxsi maxui minsi minui mulsi_extended mului_extended addui_extended | | i32 i32 |
    arith.addf subf mulf divf remf maximumf minimumf maxnumf minnumf | fastmath=contract | f32 f32 |
    arith.negf | | f64 |
    arith.cmpi | uge | index index |
    arith.cmpf | uno | vector<4xf32> vector<4xf32> |
    arith.select | | i1 memref<?xf32> memref<?xf32> |
    arith.extsi extui | | i8 | i32
    arith.trunci | | i64 | i1
    arith.extf | | f16 | f64
    arith.truncf | | f64 | bf16
    arith.extf | f8E4M3FN | i8 | f32
    arith.truncf | f8E5M2 | f32 |
    arith.sitofp uitofp bitcast | | i32 | f32
    arith.fptosi fptoui | | f32 | i16
    arith.index_cast index_castui | | i32 | index
    math.absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor | fastmath=fast | f32 |
    math.log log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc isfinite isinf isnan isnormal | | f64 |
    math.atan2 copysign powf | | f32 f32 |
    math.fma | | f32 f32 f32 |
    math.fpowi | | f32 i32 |
    math.absi ctlz cttz ctpop | | i32 |
    math.ipowi | | i64 i64 |
    complex.create | | f32 f32 |
    complex.re im abs angle neg conj sign exp expm1 log log1p sqrt rsqrt sin cos tan tanh | | complex<f64> |
    complex.add sub mul div pow atan2 eq neq | | complex<f32> complex<f32> |
    vector.from_elements | | i8 i8 i8 |
    vector.broadcast | | f32 | vector<4xf32>
    vector.bitcast | | vector<2xi32> | vector<4xi16>
    vector.extract | 1 | vector<2xf64> |
    vector.insert | 1 | f64 vector<2xf64> |
    vector.load | alignment=16 | memref<?xf32> index | vector<4xf32>
    vector.store | | vector<4xf32> memref<?xf32> index |
    vector.shuffle | 1,0,3 | vector<2xf32> vector<2xf32> | vector<3xf32>
    vector.reduction | add | vector<4xf32> | f32
    math.sincos | | f32 |
    index.add | | index index |
    memref.atomic_rmw | addf | f32 memref<?xf32> index |
    memref.alloc | | index index | memref<?x3x?xf32>
    memref.alloc | alignment=64 | | memref<4xf32>
    memref.load | | memref<?xcomplex<f32>> index |
    memref.store | | i1 memref<i1> |
    memref.copy | | memref<?xf32> memref<?xf32,strided<[?]>> |
    memref.dim stride | 1 | memref<?x?xf32> |
    memref.subview | at range all | memref<?x1x5xf32> index index index index |
    memref.subview | at | memref<?xf32,strided<[-2]>> index |
    memref.reinterpret_cast | | memref<?xf32> index index |
    memref.view | | memref<?xi8> index index | memref<?x2xf64>
    memref.cast | | memref<4xf32> | memref<?xf32,strided<[?]>>
    llvm.ptrtoint load | | !llvm.ptr | i64
    llvm.inttoptr | | i64 | !llvm.ptr
    llvm.store | | f32 !llvm.ptr |";

pub fn samples(table: &str) -> impl Iterator<Item = (String, Vec<Type>, Option<Type>)> {
    table.trim().lines().flat_map(|line| {
        let columns = Vec::from_iter(line.split('|').map(str::trim));
        let types = |column: &str| Vec::from_iter(column.split_whitespace().map(|ty| ty.parse().unwrap()));
        let (dialect, names) = columns[0].split_once('.').unwrap();
        names.split(' ').map(move |name| {
            (format!("{dialect}.{name} {}", columns[1]), types(columns[2]), types(columns[3]).pop())
        })
    })
}

/// A device function that applies `op` to its parameters.
pub fn wrap(b: &mut Builder, name: &str, op: &str, operands: &[Type], result: Option<Type>) {
    let (_, arguments) =
        b.begin_function(name, &Vec::from_iter(operands.iter().map(|ty| ("", ty.clone()))), &[]);
    b.apply(op, &arguments, result);
    b.end();
}

fn with_all(table: &str) -> Builder {
    let mut b = Builder::new("all");
    for (line, (op, operands, result)) in (1..).zip(samples(table)) {
        b.set_location(&op, line, 1);
        wrap(&mut b, &format!("f{line}"), &op, &operands, result);
    }
    b
}

/// The reference has a section for each op of the ODS records, which a test of its own sees to.
pub fn every_op_of_the_dialect_can_be_built() -> Outcome {
    let mut b = with_all(KERNEL);
    b.kernel("k", [("c", Type::I1)], |b, [c]| {
        b.set_bound(Bound::MaxThreads, 64);
        b.set_bound(Bound::MinBlocks, 2);
        b.set_bound(Bound::MaxRegisters, 40);
        b.table(Type::array(I16, &[Some(1)]), &[1, 2]);
        b.printf("%d", &[c]);
        b.assert(c, "c", &[]);
    });
    let (text, reference) = (b.to_mlir()?, include_str!("../../../docs/dialect.md"));
    let ops =
        Vec::from_iter(reference.lines().filter_map(|line| line.strip_prefix("### `")?.strip_suffix('`')));
    assert!(ops.contains(&"kernel.barrier"));
    for op in ops {
        assert!(text.contains(&format!("\"{op}\"(")), "add {op} to the builder's table, and to this test's");
    }
    let module = b.finish()?;
    module.compile(Stage::Llvm, &Options::default())?;
    assert_eq!(module.signatures()[0].max_threads, Some(64));
    Ok(())
}

pub fn upstream_ops_can_be_built() -> Outcome {
    let mut b = with_all(UPSTREAM);
    b.kernel("k", [("x", Type::F32)], |b, [x]| {
        let [once, again] = [(); 2].map(|()| b.import("__nv_j0f", &[Type::F32], &[Type::F32]));
        assert_eq!(once, again);
        b.call(once, &[x]);
        for ty in ["!llvm.ptr", "memref<?xf32>", "complex<f64>", "vector<3xi1>", "index"] {
            let unset = b.variable("unset", ty.parse().unwrap());
            b.get(unset);
        }
    });
    let (_, x) = b.begin_export("twice", &[("x", Type::I32)], &[Type::I32]);
    let twice = b.asm("add.s32 $0, $1, $1;", "=r,r", &x, &[Type::I32], false);
    b.return_(&twice);
    b.end();
    let ptx = b.finish()?.compile(Stage::Ptx, &Options::default())?;
    assert!(ptx.text().is_some_and(|ptx| ptx.contains(" twice(")));
    Ok(())
}

pub fn types_parse_as_they_display() -> Outcome {
    for ty in samples(UPSTREAM).flat_map(|(_, operands, _)| operands) {
        assert_eq!(ty.to_string().parse(), Ok(ty));
    }
    for text in
        ["", "u8", "vector<5xf32>", "memref<-1xf32>", "memref<?xf32, strided<[]>>", "memref<2xindex>", "f32>"]
    {
        assert!(text.parse::<Type>().is_err(), "{text}");
    }
    Ok(())
}

pub fn names_reach_the_debugger() -> Outcome {
    let mut b = Builder::new("names.ll");
    b.set_location("model.py", 1, 1);
    b.kernel("k", [("gain", Type::F32)], |b, [gain]| {
        b.set_location("model.py", 2, 5);
        let (energy, square) = (b.variable("energy", Type::F32), b.op("arith.mulf", &[gain, gain]));
        b.set(energy, square);
        b.set_location("model.py", 3, 5);
    });
    let mut options = Options::default();
    options.debug = DebugInfo::Full;
    let llvm = b.finish()?.compile(Stage::Llvm, &options)?;
    for name in ["\"gain\"", "\"energy\"", "model.py"] {
        assert!(llvm.text().is_some_and(|text| text.contains(name)), "{name}");
    }
    Ok(())
}

pub fn constants_keep_their_bits(device: &Device) -> Outcome {
    let complex = Scalar::from_bytes(Complex64, [1.5f32, -0.0].map(f32::to_le_bytes).as_flattened())?;
    let exact: [Scalar; 9] = [
        true.into(),
        200u8.into(),
        i64::MIN.into(),
        f32::from_bits(0xFFC0_1234).into(),
        f64::from_bits(1).into(),
        bf16::NEG_ZERO.into(),
        [f16::INFINITY, f16::MIN].into(),
        [1i16, -2, 3, i16::MIN].into(),
        complex,
    ];
    // Just above a tie between two halves, and so close to it that an f32 is the tie itself.
    let rounded = (1.0 + 2f64.powi(-11) + 2f64.powi(-40), Scalar::from(f16::from_bits(0x3C01)));
    let expected = [&exact[..], &[rounded.1, u32::MAX.into()]].concat();

    let mut b = Builder::new("constants");
    let outs = b.begin_kernel(
        "k",
        &Vec::from_iter(expected.iter().map(|value| ("", Type::array(value.element(), &[])))),
    );
    let mut values = Vec::from(exact.map(|value| b.constant(value)));
    values.extend([b.float(Type::F16, rounded.0), b.integer(Type::I32, u32::MAX.into())]);
    values.into_iter().zip(outs).for_each(|(value, out)| b.store(value, out, &[]));
    b.end();
    let arrays = expected
        .iter()
        .map(|value| Array::zeros(device, value.element(), &[]))
        .collect::<Result<Vec<_>, _>>()?;
    run(b, device, 1, &Vec::from_iter(arrays.iter().map(Into::into)))?;
    for (array, value) in arrays.iter().zip(expected) {
        assert_eq!(array.to_bytes()?, value.bytes());
    }
    Ok(())
}

pub fn tables_and_variables_keep_their_bytes(device: &Device) -> Outcome {
    for element in [I1, I16, F32, Complex64] {
        let ty = Type::array(element, &[Some(3), Some(4)]);
        let modulus = if element == I1 { 2 } else { 251 };
        let bytes = Vec::from_iter((0..12 * element.size()).map(|at| (at * at / 3 % modulus) as u8));
        let mut b = Builder::new("tables");
        let (zeros, filled) =
            (b.global("zeros", ty.clone(), None), b.global("filled", ty.clone(), Some(&bytes)));
        b.global("empty", Type::array(element, &[Some(0)]), None);
        b.kernel("k", [], |b, []| {
            let (table, zeros, filled) = (b.table(ty, &bytes), b.get_global(zeros), b.get_global(filled));
            b.op("memref.copy", &[zeros, filled]);
            b.op("memref.copy", &[table, zeros]);
        });
        let program = device.load(&b.finish()?, &Options::default())?;
        assert_eq!(program.variable("filled")?.to_bytes()?, bytes);
        program.kernel("k")?.launch(Launch::new(1, 1), &[])?;
        assert_eq!(program.variable("zeros")?.to_bytes()?, bytes);
        assert_eq!(program.variable("filled")?.to_bytes()?, vec![0; bytes.len()]);
    }
    Ok(())
}

pub fn views_reach_the_right_elements(device: &Device) -> Outcome {
    let mut b = Builder::new("views");
    b.kernel("k", [("x", Type::array(I32, &[None, Some(4)])), ("out", line_of(I32))], |b, [x, out]| {
        let [back, zero, one, two, three] = [-1, 0, 1, 2, 3].map(|number| b.index(number));
        let row = b.op("memref.subview at all", &[x, one]);
        let column_upwards = b.op("memref.subview range at", &[x, two, three, back, three]);
        let (length, stride) = (b.dim(x, 0), b.op("memref.stride 0", &[x]));
        let (length, stride) = (b.op("arith.subi", &[length, one]), b.op("arith.addi", &[stride, one]));
        let diagonal_from_row = b.op("memref.reinterpret_cast", &[row, length, stride]);

        let (next, line) =
            (b.variable("next", Type::Index), b.variable("line", Type::strided(I32, &[None], &[None])));
        for view in [row, column_upwards, diagonal_from_row] {
            let always = b.constant(true);
            b.if_(always, |b| b.set(line, view));
            let line = b.get(line);
            let length = b.dim(line, 0);
            b.for_(zero, length, one, |b, i| {
                let (element, at) = (b.load(line, &[i]), b.get(next));
                b.store(element, out, &[at]);
                let after = b.op("arith.addi", &[at, one]);
                b.set(next, after);
            });
        }
    });
    let (x, out) = (
        Array::from_slice(device, &Vec::from_iter(0..12))?.reshape(&[3, 4])?,
        Array::zeros(device, I32, &[9])?,
    );
    run(b, device, 1, &[(&x).into(), (&out).into()])?;
    assert_eq!(out.to_vec::<i32>()?, [4, 5, 6, 7, 11, 7, 3, 4, 9]);
    Ok(())
}

pub fn text_stays_text(device: &Device) -> Outcome {
    const ODD: &str = "é\") loc(\\22 %0 // }";
    let mut b = Builder::new(ODD);
    b.kernel(ODD, [(ODD, Type::I1)], |b, [condition]| {
        b.set_location("caller.py", 1, 2);
        b.push_call_site(ODD);
        b.set_location(ODD, 3, 4);
        b.assert(condition, &format!("{ODD}\n"), &[]);
        b.pop_call_site();
    });
    let error = run(b, device, 1, &[false.into()]).unwrap_err();
    let fault = &error.diagnostics()[0];
    assert_eq!(fault.location.as_ref().map(ToString::to_string), Some(format!("{ODD}:3:4")));
    assert!(fault.message.contains(ODD) && error.to_string().contains("caller.py:1:2"), "{error}");
    Ok(())
}

pub fn inline_ptx_has_several_results(device: &Device) -> Outcome {
    let mut b = Builder::new("ptx");
    b.kernel("k", [("x", Type::I64), ("out", line_of(I32))], |b, [x, out]| {
        let halves = b.asm("mov.b64 {$0, $1}, $2;", "=r,=r,l", &[x], &[Type::I32, Type::I32], true);
        for (at, half) in (0..).zip(halves) {
            let at = b.index(at);
            b.store(half, out, &[at]);
        }
    });
    let out = Array::zeros(device, I32, &[2])?;
    run(b, device, 1, &[(7i64 << 32 | 9).into(), (&out).into()])?;
    assert_eq!(out.to_vec::<i32>()?, [9, 7]);
    Ok(())
}
