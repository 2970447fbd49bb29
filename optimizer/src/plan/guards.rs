//! The bounds tests around all of a kernel's work, which say where its iteration space ends.
//!
//! ```text
//! x, y = grid(2); if y >= 100: return; if x < 50: …    →    y < 100, x < 50
//! ```

use kopt_analysis::accesses::{Effect, effect};
use kopt_analysis::integers::{Inequality, Integers, parts};
use kopt_dialects::ir::{Block, Op, Value};
use kopt_dialects::ops::{arith, scf};
use kopt_program::edit::statements;

use crate::is_loop;

/// Natural numbers, each with a constant that it is below in any thread that does something in this block.
pub fn bounds<'c>(integers: &Integers<'_, 'c>, block: Block<'c>) -> Vec<(Value<'c>, i64)> {
    let (mut conditions, mut bounds, mut block) = (Vec::new(), Vec::new(), block);
    while let Some((condition, arm)) = only_branch(block) {
        conditions.push(condition);
        block = arm;
    }
    while let Some((condition, holds)) = conditions.pop() {
        conditions.extend(parts(condition, holds).unwrap_or_default());
        let bound = || {
            let Inequality { lower, upper, slack, .. } =
                Inequality::of(condition.defined_by::<arith::CmpIOp>()?, holds)?;
            let end = integers.form(upper).as_number().filter(|end| (1..1 << 62).contains(end))?;
            integers.known(lower).is_natural().then_some((lower, end + slack + 1))
        };
        bounds.extend(bound());
    }
    bounds
}

/// The block within those tests.
pub fn innermost(block: Block) -> Block {
    only_branch(block).map_or(block, |(_, arm)| innermost(arm))
}

/// The arm of a branch that holds all the block's effects, and the truth of the condition there.
fn only_branch<'c>(block: Block<'c>) -> Option<((Value<'c>, bool), Block<'c>)> {
    let [op] = Vec::from_iter(statements(block).into_iter().filter(|op| acts(*op)))[..] else { return None };
    let condition = op.cast::<scf::IfOp>()?.condition();
    let arms = op.regions().zip([true, false]).filter_map(|(region, holds)| Some((holds, region.entry()?)));
    let [(holds, arm)] = Vec::from_iter(arms.filter(|(_, arm)| arm.ops().any(acts)))[..] else { return None };
    Some(((condition, holds), arm))
}

fn acts(op: Op) -> bool {
    op.descendants().into_iter().chain([op]).any(|op| match effect(op) {
        Effect::Pure => is_loop(op),
        Effect::Access(access) => access.writes(),
        _ => true,
    })
}
