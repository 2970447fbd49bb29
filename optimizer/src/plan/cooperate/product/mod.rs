//! Gives a loop that sums products of bytes, or of halves, to the tensor cores.
//!
//! ```text
//! for k in range(n):                     the block starts copying its first chunks of a and b to shared memory
//!     t += a[i, k] * b[k, j]     →       for each chunk: each warp multiplies, and starts on a later chunk; wait; barrier
//!                                        t += this thread's element of its warp's product
//! ```
//!
//! A sum of integers is the same in any order. One of floats is not, so it needs the program's permission.
//!
//! The plan gives each thread the very iterations whose sums its fragment holds, so the results need no exchange. The product
//! is computed before the rest of the kernel, which is legal as it reads only arrays that nothing writes.

mod find;
mod tile;

use kopt_analysis::accesses::Access;
use kopt_dialects::ir::{Attr, Builder, Float, Op, Value};
use kopt_dialects::matrix::Shape;
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel::{self, MatrixRole};
use kopt_dialects::ops::{scf, vector};
use kopt_program::attributes::LOOP_HINTS;
use kopt_program::edit::{branch, for_loop, index, plus, times, zero};
use kopt_program::machine::Machine;

use self::tile::{Operand, Tile};
use super::super::axes::Nest;
use super::bounds::Guards;
use super::nest_analysis::{Direction, NestAnalysis};
use super::placement::{Placement, Pool};
use super::recipes::Recipes;
use crate::plan::policy::Pick;
use crate::plan::shape::{Plan, Split};
use crate::{Kernel, remark};

/// A copy takes at most so many bytes. Each row of a tile is as much longer, which spreads eight rows over all banks.
const PIECE: i64 = 16;
/// The bytes along k of one instruction.
const STEP: i64 = 32;

/// Each pair is for the rows, and then the columns.
#[derive(Clone, Copy)]
struct Tiling {
    sides: [i64; 2],
    warps: [i64; 2],
    /// The bytes along k of a chunk, and the chunks that shared memory has room for.
    depth: i64,
    stages: i64,
    /// The blocks that a multiprocessor is to hold.
    resident: u32,
}

/// The largest first, which is the quickest on an H100 that a product fills.
const TILINGS: [Tiling; 6] = [
    Tiling { sides: [128, 256], warps: [2, 4], depth: 128, stages: 3, resident: 1 },
    Tiling { sides: [256, 128], warps: [4, 2], depth: 128, stages: 3, resident: 1 },
    Tiling { sides: [128, 128], warps: [2, 2], depth: 128, stages: 3, resident: 2 },
    Tiling { sides: [128, 128], warps: [2, 4], depth: 64, stages: 3, resident: 1 },
    Tiling { sides: [64, 64], warps: [2, 2], depth: 64, stages: 3, resident: 2 },
    Tiling { sides: [32, 32], warps: [2, 2], depth: 64, stages: 3, resident: 2 },
];

pub struct Product<'c> {
    op: scf::ForOp<'c>,
    guards: Guards<'c>,
    operands: [Operand<'c>; 2],
    tiling: Tiling,
    /// Whether the last chunk is whole.
    is_even: bool,
}

/// Finding one, and planning for it.
impl<'c> Product<'c> {
    pub fn find(analysis: &NestAnalysis<'_, 'c>, machine: Machine, may_reassociate: bool) -> Option<Self> {
        let mut candidates = analysis.candidates().into_iter();
        let (op, mut factors) =
            candidates.find_map(|it| Some((it.op, find::factors(analysis, it, may_reassociate)?)))?;
        // A lane's adjacent sums are in one row, so the columns should be what stores step along.
        let stores = Vec::from_iter(Access::all(analysis.top()).into_iter().filter(Access::writes));
        let step =
            |axis| stores.iter().map(|store| analysis.step(store, op, Direction::Axis(axis))).sum::<f64>();
        if step(factors[0].axis) < step(factors[1].axis) {
            factors.reverse();
        }
        // Tiles that are too large cost a small product microseconds; too small, they make a large one twice as slow.
        let sizes = factors.map(|factor| analysis.axes[factor.axis].large);
        let all = analysis.axes.iter().map(|axis| axis.large).product::<f64>();
        // The system keeps 1 KiB of each block's.
        let fits = |it: &Tiling| {
            it.shared_bytes(factors[0].value) / 1024 + 2 <= (machine.shared_kibibytes / it.resident).into()
        };
        let is_filled = |it: &Tiling| {
            let blocks = all / (it.sides[0] * it.sides[1]) as f64;
            (0..2).all(|side| sizes[side] >= it.sides[side] as f64 / 2.0)
                && (blocks >= machine.multiprocessors.into() || it.sides[0] == 32)
        };
        let tilings = Vec::from_iter(
            TILINGS.into_iter().filter(|it| fits(it) && (analysis.policy.ignores_cost() || is_filled(it))),
        );
        if tilings.is_empty() {
            find::remark_refused(op, "its matrices are too small");
            return None;
        }
        let tiling = match analysis.policy.pick() {
            // Mostly small ones, which compile quickly.
            Pick::Random(bits) => *tilings.iter().rev().nth(bits.trailing_ones() as usize % 6)?,
            Pick::Ranked(place) => *tilings.get(place)?,
            Pick::Lighter => *tilings.iter().find(|it| it.sums() < tilings[0].sums())?,
            Pick::Best => *tilings.first()?,
        };
        let (trips, chunk) = (analysis.integers.trips(op)?, tiling.depth / bytes(factors[0].value));
        Some(Self {
            op,
            guards: Guards::of(analysis, *op)?,
            operands: factors.map(|factor| Operand::new(analysis, op, factor)),
            tiling,
            is_even: trips.exact().unwrap_or(trips.multiple) % chunk == 0,
        })
    }

    /// A warp has tiles of 8 × 8 sums at regular distances, and a lane has two adjacent sums of each.
    pub fn plan(&self, axes: usize) -> Plan {
        let ([rows, columns], Tiling { sides, warps, .. }) = (self.axes(), self.tiling);
        let mut plan = Plan::along(axes, &[columns, rows]);
        let tiles = |side: usize| (sides[side] / warps[side] / 8) as u8;
        plan.splits[rows] = Split { threads: 8 * warps[0] as u16, adjacent: 1, strided: tiles(0) };
        plan.splits[columns] = Split { threads: 4 * warps[1] as u16, adjacent: 2, strided: tiles(1) };
        plan
    }

    pub fn resident(&self) -> u32 {
        self.tiling.resident
    }

    fn axes(&self) -> [usize; 2] {
        self.operands.each_ref().map(|operand| operand.factor.axis)
    }
}

impl Tiling {
    /// Those of one thread, which take most of its registers.
    fn sums(&self) -> i64 {
        self.sides[0] * self.sides[1] / (32 * self.warps[0] * self.warps[1])
    }

    /// The bytes of shared memory, whichever way the operands lie.
    fn shared_bytes(&self, factor: Value) -> i64 {
        let each = |side: i64| side * self.depth + PIECE * side.max(self.depth / bytes(factor));
        self.stages * (each(self.sides[0]) + each(self.sides[1]))
    }
}

/// Building it.
impl<'c> Product<'c> {
    /// It replaces the nest.
    pub fn build(
        &self,
        kernel: &Kernel<'c>,
        nest: &Nest<'c>,
        recipes: &Recipes<'c>,
        mut placement: Placement<'c>,
        pool: &mut Pool<'_, 'c>,
    ) {
        let b = Builder::before(nest.outermost);
        let (Tiling { sides, warps, depth, stages, .. }, [rows, columns]) = (self.tiling, self.axes());
        remark(
            *self.op,
            format!("gave this loop to the tensor cores: a block takes {} × {} sums", sides[0], sides[1]),
        );
        let [warp, group, member] = [(32, 32), (4, 8), (1, 4)].map(|(below, count)| {
            arith::remui(b, arith::divui(b, placement.thread, index(b, below)), index(b, count))
        });
        let warp = [arith::divui(b, warp, index(b, warps[1])), arith::remui(b, warp, index(b, warps[1]))];
        placement.lanes[rows] = arith::addi(b, times(b, warp[0], 8), group);
        placement.lanes[columns] = arith::addi(b, times(b, warp[1], 4), member);

        let element = self.operands[0].factor.value.ty();
        let size = bytes(self.operands[0].factor.value);
        let shape = Shape { m: sides[0] / warps[0], n: sides[1] / warps[1], k: STEP / size };
        let tiles = [0, 1].map(|side| {
            let mut lengths = [sides[side], depth / size];
            lengths.rotate_left(usize::from(!self.operands[side].lies_along_loop));
            let array = pool.take(element, stages * lengths[0] * (lengths[1] + PIECE / size));
            Tile {
                operand: &self.operands[side],
                array,
                lengths,
                op: self.op,
                recipes,
                placement: &placement,
            }
        });
        let sum = if element.as_float().is_some() { b.float(Float::F32) } else { b.int(32) };
        let nothing = vector::broadcast(b, shape.fragment(MatrixRole::C, sum), zero(b, sum));
        let bounds = [self.op.lower_bound(), self.op.upper_bound()].map(|bound| {
            b.resize_signed(recipes.evaluate(b, bound, &mut placement.first_iteration()), b.index())
        });
        let has_terms = arith::cmpi(b, CmpIPredicate::Slt, bounds[0], bounds[1]);
        let has_work = arith::andi(b, has_terms, self.guards.may_hold(b, recipes, &placement));
        let sums = branch(b, has_work, |b, has_work| {
            vec![if has_work { self.chunks(b, &tiles, bounds, shape, warp, nothing) } else { nothing }]
        });

        let stand_in = vector::extract(b, sum, sums.result(), &[], &[0]);
        let (b, first) = (Builder::before(*self.op), self.op.init_args()[0]);
        self.op.replace(&[match sum.as_float() {
            Some(_) => arith::addf(b, first, stand_in),
            None => arith::addi(b, first, b.resize_signed(stand_in, first.ty())),
        }]);
        placement.close_apart(kernel, nest, stand_in, |b, tiles, adjacent| {
            let pair = 2 * (tiles[columns] * shape.m / 8 + tiles[rows]);
            let [left, right] = [pair, pair + 1].map(|at| vector::extract(b, sum, sums.result(), &[], &[at]));
            arith::select(b, b.compare(adjacent[columns], CmpIPredicate::Eq, 0), left, right)
        });
    }

    /// The last chunk, which alone may be short, is taken first, so that the loop's copies need no test.
    /// Fetches past the end are never used. They take a whole chunk again, since the clamped copies of a short one, from
    /// every block, would queue for one sector of L2.
    fn chunks(
        &self,
        b: Builder<'c>,
        tiles: &[Tile<'_, 'c>; 2],
        [first, end]: [Value<'c>; 2],
        shape: Shape,
        warp: [Value<'c>; 2],
        sums: Value<'c>,
    ) -> Value<'c> {
        let Tiling { stages, warps, .. } = self.tiling;
        let depth = self.tiling.depth / bytes(self.operands[0].factor.value);
        let number = |b, start| arith::divui(b, arith::subi(b, start, first), index(b, depth));
        let last = arith::addi(b, first, times(b, number(b, plus(b, end, -1)), depth));
        let last_whole = arith::maxsi(b, plus(b, last, -depth), first);
        let whole = |b, start| arith::minsi(b, start, last_whole);
        let fetch = |b, stage, start, end, part: (usize, usize)| {
            tiles.iter().for_each(|tile| tile.fill(b, stage, start, end, part));
            if part.0 + 1 == part.1 {
                kernel::AsyncCommitOp::build(b);
            }
        };
        let fragments = |b, stage, step: i64| {
            // This chunk has arrived for all, and all have done with the one whose place the next takes.
            if step == 0 {
                kernel::AsyncWaitOp::build(b).set_pending(stages as i32 - 2);
                kernel::BarrierOp::build(b);
            }
            [(0, MatrixRole::A), (1, MatrixRole::B)].map(|(side, role)| {
                tiles[side].fragment(b, shape, role, stage, step * shape.k, (warp[side], warps[side]))
            })
        };

        fetch(b, index(b, 0), last, (!self.is_even).then_some(end), (0, 1));
        for stage in 1..stages - 1 {
            fetch(b, index(b, stage), whole(b, plus(b, first, (stage - 1) * depth)), None, (0, 1));
        }
        let ([lhs, rhs], steps) = (fragments(b, index(b, 0), 0), depth / shape.k);
        // Each step's fragments are loaded a step early, and the copies are dealt among the steps, to hide in the products.
        let chunks = for_loop(b, [first, end, index(b, depth)], &[sums, lhs, rhs], |b, start, carried| {
            let stage = |ahead| arith::remui(b, plus(b, number(b, start), ahead), index(b, stages));
            (1..=steps).fold(carried.to_vec(), |carried, next| {
                let [lhs, rhs] = fragments(b, stage(next / steps), next % steps);
                if next < steps {
                    let part = (next as usize - 1, steps as usize - 1);
                    fetch(b, stage(stages - 1), whole(b, plus(b, start, (stages - 2) * depth)), None, part);
                }
                let op = kernel::MatrixMultiplyOp::build(b, carried[1], carried[2], carried[0])
                    .set_shape(&[shape.m, shape.n, shape.k].map(|it| it as i32));
                self.operands[0].factor.is_unsigned.then(|| op.set_unsigned_a());
                self.operands[1].factor.is_unsigned.then(|| op.set_unsigned_b());
                vec![op.result(), lhs, rhs]
            })
        });
        chunks.set_attribute(LOOP_HINTS, Attr::no_unrolling(*b));
        kernel::AsyncWaitOp::build(b);
        Op::results(*chunks).next().expect("it carries the sums")
    }
}

fn bytes(value: Value) -> i64 {
    value.ty().size_in_memory() as i64
}
