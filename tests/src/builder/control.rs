//! Branches, loops, jumps and variables.

use fastrand::Rng;
use kopt::ScalarType::{I8, I32};
use kopt::build::{Builder, Type, Value, Variable};
use kopt::{Array, Device, Options, Stage};

use super::{Outcome, line_of, run};

const VARIABLES: usize = 5;
const THREADS: usize = 32;

/// `KOPT_TEST_SEEDS=0..1000` chooses other programs.
pub fn random_nests_match_an_interpreter(device: &Device) -> Outcome {
    for seed in crate::fuzz::seeds(0..48) {
        let rng = &mut Rng::with_seed(seed);
        // Some variables are never read at the end, so that they are dead on some paths.
        let program = Program { body: block(rng, 4, false), results: rng.usize(1..=VARIABLES) };
        let inputs = Vec::from_iter((0..THREADS).map(|_| rng.i32(..)));
        let (x, out) = (Array::from_slice(device, &inputs)?, Array::zeros(device, I32, &[THREADS])?);
        run(program.build(), device, THREADS, &[(&x).into(), (&out).into()])
            .map_err(|error| format!("seed {seed}: {error}"))?;
        let expected = Vec::from_iter(inputs.iter().map(|&input| program.interpret(input)));
        assert_eq!(out.to_vec::<i32>()?, expected, "seed {seed}: {program:?}");
    }
    Ok(())
}

#[derive(Debug)]
struct Program {
    body: Vec<Statement>,
    results: usize,
}

#[derive(Debug)]
enum Statement {
    /// `a = b * 31 + c + constant`.
    Mix([usize; 3], i32),
    Copy(usize, usize),
    If(Bit, Vec<Statement>, Option<Vec<Statement>>),
    /// The counter is copied to the variable.
    For(usize, [Small; 3], Vec<Statement>),
    /// The condition increments the variable, and lets at most three rounds run.
    While(usize, Bit, Vec<Statement>),
    Break,
    Continue,
    Return,
}

/// Whether either of two neighbouring bits of a variable is set.
#[derive(Clone, Copy, Debug)]
struct Bit(usize, u32);

#[derive(Clone, Copy, Debug)]
enum Small {
    Constant(i32),
    /// The variable's remainder by 4.
    Of(usize),
}

fn block(rng: &mut Rng, depth: u32, in_loop: bool) -> Vec<Statement> {
    let variable = |rng: &mut Rng| rng.usize(..VARIABLES);
    let bit = |rng: &mut Rng| Bit(variable(rng), rng.u32(..8));
    let small = |rng: &mut Rng| match rng.bool() {
        true => Small::Constant([-3, -2, -1, 1, 2, 4][rng.usize(..6)]),
        false => Small::Of(variable(rng)),
    };
    let statement = |rng: &mut Rng| match rng.u32(if depth == 0 { 9 } else { 0 }..20) {
        0..4 => Statement::If(
            bit(rng),
            block(rng, depth - 1, in_loop),
            rng.bool().then(|| block(rng, depth - 1, in_loop)),
        ),
        4..7 => Statement::For(variable(rng), [(); 3].map(|()| small(rng)), block(rng, depth - 1, true)),
        7..9 => Statement::While(variable(rng), bit(rng), block(rng, depth - 1, true)),
        9 if in_loop => Statement::Break,
        10 if in_loop => Statement::Continue,
        11 if depth < 4 && rng.bool() => Statement::Return,
        12 => Statement::Copy(variable(rng), variable(rng)),
        _ => Statement::Mix([(); 3].map(|()| variable(rng)), rng.i32(..)),
    };
    (0..if depth == 4 { 6 } else { rng.usize(..5) }).map(|_| statement(rng)).collect()
}

#[derive(PartialEq)]
enum Jump {
    Break,
    Continue,
    Return,
}

impl Program {
    fn interpret(&self, input: i32) -> i32 {
        let mut v = [input, input >> 9, 0, 0, 0];
        _ = interpret(&self.body, &mut v);
        v[..self.results].iter().fold(0, |sum: i32, &part| sum.wrapping_mul(31).wrapping_add(part))
    }

    fn build(&self) -> Builder {
        let mut b = Builder::new("nest");
        let results = vec![Type::I32; self.results];
        let nest = b.function("nest", [("input", Type::I32)], &results, |b, _, [input]| {
            let v = [(); VARIABLES].map(|()| b.variable("v", Type::I32));
            let nine = b.constant(9);
            let shifted = b.op("arith.shrsi", &[input, nine]);
            b.set(v[0], input);
            b.set(v[1], shifted);
            self.emit(b, &self.body, &v);
            self.emit(b, &[Statement::Return], &v);
        });
        b.kernel("k", [("x", line_of(I32)), ("out", line_of(I32))], |b, [x, out]| {
            let thread = b.op("kernel.thread_id x", &[]);
            let (input, zero) = (b.load(x, &[thread]), b.constant(0));
            let sum = b.call(nest, &[input]).into_iter().fold(zero, |sum, part| mix(b, sum, part));
            b.store(sum, out, &[thread]);
        });
        b
    }

    fn emit(&self, b: &mut Builder, statements: &[Statement], v: &[Variable]) {
        let test = |b: &mut Builder, Bit(variable, shift): Bit| {
            let (value, mask, zero) = (b.get(v[variable]), b.constant(3 << shift), b.constant(0));
            let bits = b.op("arith.andi", &[value, mask]);
            b.op("arith.cmpi ne", &[bits, zero])
        };
        for statement in statements {
            match *statement {
                Statement::Mix([to, left, right], constant) => {
                    let (left, right, constant) = (b.get(v[left]), b.get(v[right]), b.constant(constant));
                    let mixed = mix(b, left, right);
                    let sum = b.op("arith.addi", &[mixed, constant]);
                    b.set(v[to], sum);
                }
                Statement::Copy(to, from) => {
                    let value = b.get(v[from]);
                    b.set(v[to], value);
                }
                Statement::If(bit, ref then, ref otherwise) => {
                    let condition = test(b, bit);
                    b.begin_if(condition);
                    self.emit(b, then, v);
                    if let Some(otherwise) = otherwise {
                        b.begin_else();
                        self.emit(b, otherwise, v);
                    }
                    b.end();
                }
                Statement::For(to, bounds, ref body) => {
                    let [start, stop, step] = bounds.map(|bound| match bound {
                        Small::Constant(constant) => b.constant(constant),
                        Small::Of(variable) => {
                            let operands = [b.get(v[variable]), b.constant(4)];
                            b.op("arith.remsi", &operands)
                        }
                    });
                    b.for_(start, stop, step, |b, counter| {
                        b.set(v[to], counter);
                        self.emit(b, body, v);
                    });
                }
                Statement::While(to, bit, ref body) => {
                    let (rounds, zero, four) =
                        (b.variable("rounds", Type::I32), b.constant(0), b.constant(4));
                    b.set(rounds, zero);
                    let condition = |b: &mut Builder| {
                        increment(b, v[to]);
                        let round = increment(b, rounds);
                        let both = [b.op("arith.cmpi slt", &[round, four]), test(b, bit)];
                        b.op("arith.andi", &both)
                    };
                    b.while_(condition, |b| self.emit(b, body, v));
                }
                Statement::Break => b.break_(),
                Statement::Continue => b.continue_(),
                Statement::Return => {
                    let results = Vec::from_iter(v[..self.results].iter().map(|&variable| b.get(variable)));
                    b.return_(&results);
                }
            }
        }
    }
}

fn interpret(statements: &[Statement], v: &mut [i32; VARIABLES]) -> Result<(), Jump> {
    let holds = |v: &[i32], Bit(variable, shift): Bit| v[variable] & 3 << shift != 0;
    let goes_on = |body, v: &mut _| match interpret(body, v) {
        Err(Jump::Return) => Err(Jump::Return),
        outcome => Ok(outcome != Err(Jump::Break)),
    };
    for statement in statements {
        match *statement {
            Statement::Mix([to, left, right], constant) => {
                v[to] = v[left].wrapping_mul(31).wrapping_add(v[right]).wrapping_add(constant);
            }
            Statement::Copy(to, from) => v[to] = v[from],
            Statement::If(bit, ref then, _) if holds(v, bit) => interpret(then, v)?,
            Statement::If(_, _, ref otherwise) => interpret(otherwise.as_deref().unwrap_or_default(), v)?,
            Statement::For(to, bounds, ref body) => {
                let bounds = bounds.map(|bound| match bound {
                    Small::Constant(constant) => constant,
                    Small::Of(variable) => v[variable] % 4,
                });
                for counter in range(bounds) {
                    v[to] = counter;
                    if !goes_on(body, v)? {
                        break;
                    }
                }
            }
            Statement::While(to, bit, ref body) => {
                for round in 1.. {
                    v[to] = v[to].wrapping_add(1);
                    if !(round < 4 && holds(v, bit) && goes_on(body, v)?) {
                        break;
                    }
                }
            }
            Statement::Break => return Err(Jump::Break),
            Statement::Continue => return Err(Jump::Continue),
            Statement::Return => return Err(Jump::Return),
        }
    }
    Ok(())
}

fn range([start, stop, step]: [i32; 3]) -> impl Iterator<Item = i32> {
    (0..)
        .map(move |round| start + round * step)
        .take_while(move |&at| step > 0 && at < stop || step < 0 && at > stop)
}

fn mix(b: &mut Builder, left: Value, right: Value) -> Value {
    let factor = b.constant(31);
    let product = b.op("arith.muli", &[left, factor]);
    b.op("arith.addi", &[product, right])
}

fn increment(b: &mut Builder, variable: Variable) -> Value {
    let operands = [b.get(variable), b.constant(1)];
    let next = b.op("arith.addi", &operands);
    b.set(variable, next);
    next
}

pub fn loops_count_to_the_edges_of_their_type(device: &Device) -> Outcome {
    let cases: [[i8; 3]; 8] = [
        [120, 127, 5],
        [-120, -128, -5],
        [-128, 127, 1],
        [127, -128, -1],
        [127, -128, -128],
        [-128, 127, 127],
        [0, 125, 2],
        [5, 0, 3],
    ];
    let mut b = Builder::new("edges");
    b.kernel("k", [("bounds", line_of(I8)), ("out", line_of(I32))], |b, [bounds, out]| {
        for (case, &constants) in (0..).zip(&cases) {
            let loaded = [0, 1, 2].map(|part| {
                let at = b.index(3 * case + part);
                b.load(bounds, &[at])
            });
            for (slot, [start, stop, step]) in
                (2 * case..).zip([loaded, constants.map(|bound| b.constant(bound))])
            {
                let slot = b.index(slot);
                b.for_(start, stop, step, |b, counter| {
                    let (old, counter) = (b.load(out, &[slot]), b.convert("arith.extsi", counter, Type::I32));
                    let new = mix(b, old, counter);
                    b.store(new, out, &[slot]);
                });
            }
        }
    });
    let (bounds, out) = (Array::from_slice(device, cases.as_flattened())?, Array::zeros(device, I32, &[16])?);
    run(b, device, 1, &[(&bounds).into(), (&out).into()])?;
    let hash = |case: [i8; 3]| {
        range(case.map(i32::from)).fold(0, |sum: i32, at| sum.wrapping_mul(31).wrapping_add(at))
    };
    assert_eq!(out.to_vec::<i32>()?, cases.map(|case| [hash(case); 2]).as_flattened());
    Ok(())
}

pub fn a_callee_is_built_inside_its_caller(device: &Device) -> Outcome {
    let mut b = Builder::new("parity");
    b.kernel("k", [("out", line_of(I32))], |b, [out]| {
        let [zero, one, six] = [0, 1, 6].map(|number| b.index(number));
        b.for_(zero, six, one, |b, i| {
            let even = b.function("even", [("n", Type::Index)], &[Type::I32], |b, even, [n]| {
                let step = |b: &mut Builder, n, at_zero: i32, other| {
                    let (zero, one, at_zero) = (b.index(0), b.index(1), b.constant(at_zero));
                    let (done, less) = (b.op("arith.cmpi eq", &[n, zero]), b.op("arith.subi", &[n, one]));
                    b.if_(done, |b| b.return_(&[at_zero]));
                    let answer = b.call(other, &[less]);
                    b.return_(&answer);
                };
                let odd =
                    b.function("odd", [("n", Type::Index)], &[Type::I32], |b, _, [n]| step(b, n, 0, even));
                step(b, n, 1, odd);
            });
            let answer = b.call(even, &[i])[0];
            b.store(answer, out, &[i]);
        });
    });
    let out = Array::zeros(device, I32, &[6])?;
    run(b, device, 1, &[(&out).into()])?;
    assert_eq!(out.to_vec::<i32>()?, [1, 0, 1, 0, 1, 0]);
    Ok(())
}

pub fn only_a_jump_makes_blocks() -> Outcome {
    let shape = |jump: fn(&mut Builder)| {
        let mut b = Builder::new("shape");
        b.kernel("k", [("n", Type::Index), ("c", Type::I1)], |b, [n, c]| {
            let (first, threads) = (b.op("kernel.global_id x", &[]), b.op("kernel.grid_size x", &[]));
            b.for_(first, n, threads, |b, _| b.while_(|_| c, |b| b.if_(c, jump)));
        });
        let text = b.to_mlir()?;
        b.finish().map(|_| {
            ["scf.for", "scf.while", "scf.if", "cf.cond_br", "arith.xori"].map(|op| text.contains(op))
        })
    };
    assert_eq!(shape(|_| {})?, [true, true, true, false, false]);
    assert_eq!(shape(Builder::continue_)?, [true, true, false, true, false]);
    assert_eq!(shape(Builder::break_)?, [true, false, false, true, false]);
    assert_eq!(shape(|b| b.return_(&[]))?, [false, false, false, true, false]);
    Ok(())
}

pub fn an_early_return_leaves_a_barrier_unconditional() -> Outcome {
    let warnings = |guarded: fn(&mut Builder)| {
        let mut b = Builder::new("guard");
        b.kernel("k", [("n", Type::Index)], |b, [n]| {
            let thread = b.op("kernel.global_id x", &[]);
            let outside = b.op("arith.cmpi sge", &[thread, n]);
            b.if_(outside, guarded);
            b.op("kernel.barrier", &[]);
        });
        b.finish()?.compile(Stage::Gpu, &Options::default()).map(|gpu| gpu.diagnostics().len())
    };
    assert_eq!(warnings(|b| b.return_(&[]))?, 0);
    assert_eq!(warnings(|b| _ = b.op("kernel.barrier", &[]))?, 1);
    Ok(())
}

pub fn the_deepest_nest_compiles() -> Outcome {
    let nest = |depth| {
        let mut b = Builder::new("deep");
        let condition = b.begin_kernel("k", &[("c", Type::I1)])[0];
        (0..depth).for_each(|_| b.begin_if(condition));
        b.printf("deep", &[]);
        (0..=depth).for_each(|_| b.end());
        b.finish()?.compile(Stage::Llvm, &Options::default())
    };
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    small_stack.spawn(move || nest(200))?.join().map_err(|_| "it panicked")??;
    assert!(nest(201).unwrap_err().to_string().contains("nest at most 200 deep"));
    Ok(())
}
