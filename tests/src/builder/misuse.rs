//! Whatever a frontend does to a builder, it gets an error value.

use fastrand::Rng;
use kopt::ScalarType::{F32, I32};
use kopt::build::{Bound, Builder, Function, Type, Value, Variable};
use kopt::{ElementType, ErrorKind};

use super::{Outcome, line_of, ops};

/// Part of a message, and how to earn it in a kernel with an i1, an i32, and an array of f32.
type Misuse = (&'static str, fn(&mut Builder, [Value; 3]));

const MISUSES: &[Misuse] = &[
    ("made no such value", |b, _| b.begin_if(Builder::new("other").begin_kernel("k", &[("c", Type::I1)])[0])),
    ("made no such variable", |b, [c, ..]| _ = b.get(Variable::from_bits(c.to_bits()))),
    ("made no such function", |b, _| _ = b.call(Function::default(), &[])[0]),
    ("no op named 'arith.sub'", |b, [_, n, _]| {
        let first = b.apply("arith.sub", &[n, n], None)[0];
        _ = b.apply("arith.addi", &[first, n], None)[0];
    }),
    ("belongs to another function", |b, [c, ..]| _ = b.function("f", [], &[], |b, _, []| b.begin_if(c))),
    ("the variable 'v' belongs to another", |b, _| {
        let v = b.variable("v", Type::I1);
        b.function("f", [], &[], |b, _, []| _ = b.get(v));
    }),
    ("after its construct has ended", |b, [_, n, _]| {
        let counter = b.begin_for(n, n, n);
        b.end();
        b.op("math.absi", &[counter]);
    }),
    ("a condition is (i1), not (i32)", |b, [_, n, _]| b.begin_if(n)),
    ("'arith.addi' takes (lhs, rhs: as lhs), not (i1, i32)", |b, [c, n, _]| _ = b.op("arith.addi", &[c, n])),
    ("'arith.addf' op operand #0 must be floating", |b, [_, n, _]| _ = b.op("arith.addf", &[n, n])),
    ("an index for each dimension", |b, [_, n, x]| _ = b.load(x, &[n])),
    ("no op named 'arith.add'", |b, _| _ = b.op("arith.add", &[])),
    ("needs its axis (x|y|z), not 'w'", |b, _| _ = b.op("kernel.thread_id w", &[])),
    ("needs its axis (x|y|z) after its name", |b, _| _ = b.op("kernel.thread_id", &[])),
    ("has no use for 'block'; it may have scope=", |b, _| _ = b.op("kernel.atomic add block", &[])),
    ("needs the type of its result", |b, [_, n, _]| _ = b.op("arith.sitofp", &[n])),
    ("gives (i32), not f32", |b, [_, n, _]| _ = b.convert("math.absi", n, Type::F32)),
    ("the number of a dimension", |b, [.., x]| _ = b.dim(x, 1)),
    ("has strides if the old one does", |b, [.., x]| {
        let view = b.op("memref.subview all", &[x]);
        b.convert("memref.cast", view, line_of(F32));
    }),
    ("'f' takes (memref<4xf32>), not (memref<?xf32>)", |b, [.., x]| {
        let f = b.function("f", [("x", Type::array(F32, &[Some(4)]))], &[], |_, _, _| {});
        b.call(f, &[x]);
    }),
    ("a break must be in a loop", |b, _| b.break_()),
    ("a continue must be in a loop", |b, [c, ..]| {
        b.while_(|_| c, |b| _ = b.function("f", [], &[], |b, _, []| b.continue_()))
    }),
    ("cannot leave the condition", |b, _| {
        b.begin_while();
        b.return_(&[]);
    }),
    ("needs a body", |b, _| b.begin_while()),
    ("an else must follow", |b, _| b.begin_else()),
    ("this if never ends", |b, [c, ..]| (0..2).for_each(|_| b.begin_if(c))),
    ("step cannot be 0", |b, [_, n, _]| {
        let zero = b.constant(0);
        b.begin_for(n, n, zero);
    }),
    ("returns (), not (i1)", |b, [c, ..]| b.return_(&[c])),
    ("can reach its end", |b, _| _ = b.function("f", [], &[Type::I32], |_, _, []| {})),
    ("the name 'k' was taken", |b, _| _ = b.import("k", &[], &[])),
    ("only a kernel has launch bounds", |b, _| {
        _ = b.function("f", [], &[], |b, _, []| b.set_bound(Bound::MaxThreads, 1))
    }),
    ("256 does not fit i8", |b, _| _ = b.integer(Type::I8, 256)),
    ("has 8 bytes, but 3 were given", |b, _| _ = b.table(Type::array(I32, &[Some(2)]), &[0; 3])),
    ("cannot be negative", |b, _| _ = b.local_array(Type::array(I32, &[Some(-2)]))),
    ("unlike vector<0xi32>", |b, _| _ = b.variable("v", ElementType { scalar: I32, lanes: Some(0) }.into())),
    ("no call site", |b, _| b.pop_call_site()),
];

pub fn each_misuse_is_a_located_error() -> Outcome {
    for (expected, misuse) in MISUSES {
        let mut b = Builder::new("m");
        b.kernel("k", [("c", Type::I1), ("n", Type::I32), ("x", line_of(F32))], |b, arguments| {
            b.set_location("m.py", 7, 3);
            misuse(b, arguments);
        });
        let error = b.finish().err().ok_or(format!("no error for '{expected}'"))?;
        let message = error.to_string();
        assert!(
            message.starts_with("m.py:7:3: error: ") && message.contains(expected),
            "{expected}: {message}"
        );
        assert_eq!(error.kind(), ErrorKind::Compile);
    }
    Ok(())
}

pub fn the_first_error_stays() -> Outcome {
    let mut b = Builder::new("m");
    b.end();
    let parameters = b.begin_kernel("k", &[("n", Type::I32)]);
    b.fail("later");
    assert_eq!(b.type_of(parameters[0]), None);
    assert_eq!(b.finish().unwrap_err().to_string(), "m: error: there is nothing to end");
    Ok(())
}

/// An error that points into the generated text would tell a frontend's user nothing.
pub fn random_calls_never_panic() -> Outcome {
    let samples = Vec::from_iter(ops::samples(ops::KERNEL).chain(ops::samples(ops::UPSTREAM)));
    let types = Vec::from_iter(samples.iter().flat_map(|(_, operands, _)| operands.clone()));
    let rng = &mut Rng::with_seed(1);
    for _ in 0..3000 {
        let (op, mut operands, mut result) = samples[rng.usize(..samples.len())].clone();
        let (old, new) = (operands.first().cloned(), &types[rng.usize(..types.len())]);
        match rng.u32(..4) {
            0 => result = Some(new.clone()),
            1 => operands.insert(rng.usize(..=operands.len()), new.clone()),
            2 => _ = operands.pop(),
            _ => {
                operands.iter_mut().filter(|ty| Some(&**ty) == old.as_ref()).for_each(|ty| *ty = new.clone())
            }
        }
        let mut b = Builder::new("generated");
        b.set_location("m.py", 1, 1);
        ops::wrap(&mut b, "f", &op, &operands, result);
        if let Err(error) = b.finish() {
            assert!(error.to_string().starts_with("m.py:1:1: error: "), "{op} {operands:?}: {error}");
        }
    }
    Ok(())
}
