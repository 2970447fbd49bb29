//! The `kernel` and `gpu` ops that are left once arrays and halves are gone.

use kopt_dialects::Result;
use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel::{self, LaneRelation, VoteKind};
use kopt_dialects::ops::llvm::{self, AtomicOrdering};
use kopt_dialects::ops::{gpu, memref, ub};
use kopt_program::fault;

use super::runtime::{Runtime, register};
use crate::site::{Action, Wait, WarpOp};

pub fn lower<'c>(runtime: &mut Runtime<'c>, op: Op<'c>, checks: bool) -> Result<'c> {
    let mut lowering = Lowering { runtime, b: Builder::before(op), checks };
    let results = match (kernel::Any::of(op), gpu::Any::of(op)) {
        // It is lowered with the `complex` dialect.
        (Some(kernel::Any::Cmath(_)), _) => return Ok(()),
        (Some(view), _) => lowering.kernel_op(op, view)?,
        (_, Some(gpu::Any::Barrier(_))) => {
            lowering.wait(Wait::Barrier, &[]);
            Vec::new()
        }
        (_, Some(view)) => match lowering.position(view) {
            Some(position) => vec![lowering.b.resize(position, lowering.b.index())],
            None => return Ok(()),
        },
        _ if op.is::<memref::GlobalOp>() => Vec::new(),
        // If this was an array, its allocation is now empty, where it would have been anything.
        _ if op.is::<ub::PoisonOp>() && op.result().ty().bits().is_none() => {
            vec![llvm::mlir_zero(lowering.b, op.result().ty())]
        }
        _ => return Ok(()),
    };
    op.replace(&results);
    Ok(())
}

struct Lowering<'a, 'c> {
    runtime: &'a mut Runtime<'c>,
    b: Builder<'c>,
    checks: bool,
}

impl<'c> Lowering<'_, 'c> {
    fn position(&mut self, op: gpu::Any<'c>) -> Option<Value<'c>> {
        let b = self.b;
        let mut get = |register| self.runtime.get(b, register);
        Some(match op {
            gpu::Any::ThreadId(op) => get(register!(thread_id[op.dimension() as usize])),
            gpu::Any::BlockId(op) => get(register!(block_id[op.dimension() as usize])),
            gpu::Any::BlockDim(op) => get(register!(block_dim[op.dimension() as usize])),
            gpu::Any::GridDim(op) => get(register!(grid_dim[op.dimension() as usize])),
            gpu::Any::GlobalId(op) => {
                let axis = op.dimension() as usize;
                let first = arith::muli(b, get(register!(block_id[axis])), get(register!(block_dim[axis])));
                arith::addi(b, first, get(register!(thread_id[axis])))
            }
            gpu::Any::LaneId(_) => self.lane(),
            _ => return None,
        })
    }

    fn kernel_op(&mut self, op: Op<'c>, view: kernel::Any<'c>) -> Result<'c, Vec<Value<'c>>> {
        use kernel::Any;
        let (b, operands) = (self.b, Vec::from_iter(op.operands()));
        let equal = |[some, all]: [Value<'c>; 2]| arith::cmpi(b, CmpIPredicate::Eq, some, all);
        let any = |[some, _]: [Value<'c>; 2]| b.compare(some, CmpIPredicate::Ne, 0);
        Ok(match view {
            Any::BarrierCount(_) => vec![self.wait(Wait::Barrier, &operands)[0]],
            Any::BarrierAll(_) => vec![equal(self.wait(Wait::Barrier, &operands))],
            Any::BarrierAny(_) => vec![any(self.wait(Wait::Barrier, &operands))],
            Any::Shuffle(op) => {
                let shuffle = WarpOp::Shuffle { mode: op.mode(), width: op.width() as u32 };
                vec![self.wait(Wait::Warp(shuffle), &operands)[0]]
            }
            Any::Ballot(_) => vec![self.wait(Wait::Warp(WarpOp::Ballot), &operands)[0]],
            Any::Vote(op) => {
                let ballot = self.wait(Wait::Warp(WarpOp::Ballot), &operands);
                vec![match op.kind() {
                    VoteKind::All => equal(ballot),
                    VoteKind::Any => any(ballot),
                    VoteKind::Uniform => arith::ori(b, equal(ballot), b.not(any(ballot))),
                }]
            }
            Any::MatchAny(_) => vec![self.wait(Wait::Warp(WarpOp::Match), &operands)[0]],
            Any::MatchAll(_) => {
                let matching = self.wait(Wait::Warp(WarpOp::Match), &operands);
                vec![arith::select(b, equal(matching), matching[0], b.i32(0)), equal(matching)]
            }
            Any::ActiveMask(_) => vec![self.wait(Wait::Warp(WarpOp::ActiveMask), &[])[0]],
            Any::ClusterDim(op) => {
                vec![b.resize(self.runtime.get(b, register!(cluster_dim[op.axis() as usize])), b.index())]
            }
            Any::LaneMask(op) => vec![self.lane_mask(op.relation())],
            _ => self.statement(op, view).map(|()| Vec::new())?,
        })
    }

    /// An op without results.
    fn statement(&mut self, op: Op<'c>, view: kernel::Any<'c>) -> Result<'c> {
        use kernel::Any;
        let b = self.b;
        let (action, words) = match view {
            Any::SyncWarp(op) => (Action::Wait(Wait::Warp(WarpOp::Sync)), vec![op.mask()]),
            Any::GridSync(_) => (Action::Wait(Wait::GridSync), Vec::new()),
            Any::ClusterBarrier(_) => (Action::Wait(Wait::Cluster), Vec::new()),
            Any::Nanosleep(_) => (Action::Yield, Vec::new()),
            Any::Printf(op) => {
                self.runtime.set_values(b, &op.values());
                (Action::Print(op.format().into()), Vec::new())
            }
            Any::Fence(op) if self.checks => (Action::Fence(op.scope()), Vec::new()),
            Any::Fence(_) => {
                llvm::FenceOp::build(b, AtomicOrdering::SeqCst);
                return Ok(());
            }
            Any::Assert(op) => {
                b.if_then(b.not(op.condition()), |b| {
                    self.runtime.set_values(b, &op.values());
                    self.runtime.act(b, Action::Fail(fault::Site::of(op)), &[]);
                });
                return Ok(());
            }
            _ => return Err(op.error(format!("the simulator cannot run '{}' here; use a GPU", op.name()))),
        };
        self.runtime.act(b, action, &words);
        Ok(())
    }

    /// The low and the high half of the answer.
    fn wait(&mut self, wait: Wait, words: &[Value<'c>]) -> [Value<'c>; 2] {
        let (b, answer) = (self.b, self.runtime.act(self.b, Action::Wait(wait), words));
        [answer, arith::shrui(b, answer, b.i64(32))].map(|half| b.resize(half, b.int(32)))
    }

    fn lane(&mut self) -> Value<'c> {
        let [row, x] =
            [register!(row_start), register!(thread_id)].map(|register| self.runtime.get(self.b, register));
        arith::andi(self.b, arith::addi(self.b, row, x), self.b.i64(31))
    }

    fn lane_mask(&mut self, relation: LaneRelation) -> Value<'c> {
        let b = self.b;
        let own = arith::shli(b, b.i32(1), b.resize(self.lane(), b.int(32)));
        let below = arith::subi(b, own, b.i32(1));
        match relation {
            LaneRelation::Lt => below,
            LaneRelation::Le => arith::ori(b, below, own),
            LaneRelation::Eq => own,
            LaneRelation::Ge => b.not(below),
            LaneRelation::Gt => b.not(arith::ori(b, below, own)),
        }
    }
}
