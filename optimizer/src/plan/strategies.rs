//! The ways to change a plan. Each proposes the plans that are one step from a given one, and they compose.
//!
//! [Legality](super::legality) is settled beforehand: threads that are tied to their block keep it, and only whole blocks
//! are merged. Any other kernel is a loop nest without dependences, whose iterations may go to any thread.

use super::axes::{Axis, Part};
use super::legality::Legality;
use super::shape::{Copies, Plan, Split};

/// The sizes of block that are worth trying.
const BLOCKS: [u16; 4] = [32, 64, 128, 256];
const COPIES: [u8; 5] = [1, 2, 4, 8, 16];

pub type Strategy = fn(&Plan, &[Axis], &Legality) -> Vec<Plan>;

pub const ALL: [Strategy; 5] = [reshape_block, coarsen, exchange_axes, coarsen_loop, balance];

/// Makes a warp run along another axis, as when that is the one with adjacent cells.
///
/// ```text
/// i, j = grid(2); b[i, j] = a[i, j]    →    j, i = grid(2); b[i, j] = a[i, j]
/// ```
pub fn exchange_axes(plan: &Plan, axes: &[Axis], legality: &Legality) -> Vec<Plan> {
    if !legality.may_reshape || plan.coarsens_loop {
        return Vec::new();
    }
    let exchange = |(first, second): (usize, usize)| {
        let mut new = plan.clone();
        new.order.swap(first, second);
        let [a, b] = [first, second].map(|place| usize::from(plan.order[place]));
        (new.splits[a], new.splits[b]) = (fit(plan.splits[b], &axes[a]), fit(plan.splits[a], &axes[b]));
        new
    };
    let pairs =
        (0..axes.len().min(2)).flat_map(|first| (first + 1..axes.len()).map(move |second| (first, second)));
    pairs.map(exchange).collect()
}

/// Gives the block another size, and other proportions. The lanes that a short axis leaves over go to the next.
fn reshape_block(plan: &Plan, axes: &[Axis], legality: &Legality) -> Vec<Plan> {
    if !legality.may_reshape || plan.coarsens_loop {
        return Vec::new();
    }
    let reshape = |threads: u16, first: u16| {
        let (mut new, mut left) = (plan.clone(), threads);
        for (place, (axis, split)) in plan.in_order().enumerate() {
            let lanes = [left.min(first), left, left, 1][place.min(3)];
            new.splits[axis] = fit(Split { threads: lanes, ..split }, &axes[axis]);
            left = (left / new.splits[axis].threads).max(1);
        }
        new
    };
    let shapes =
        BLOCKS.into_iter().flat_map(|threads| [8, 16, 32, 64, 128, 256].map(|first| (threads, first)));
    shapes
        .filter(|&(threads, first)| first == threads || first < threads && axes.len() > 1)
        .map(|(all, first)| reshape(all, first))
        .collect()
}

/// Gives each thread several iterations: neighbours, whose accesses join or coincide, or those of several blocks.
///
/// ```text
/// b[i] = a[i]    →    for c in range(4): b[4 * i + c] = a[4 * i + c]
/// ```
fn coarsen(plan: &Plan, axes: &[Axis], legality: &Legality) -> Vec<Plan> {
    let mut plans = Vec::new();
    for (axis, old) in plan.in_order().filter(|_| !plan.coarsens_loop) {
        let mut propose = |adjacent, strided| {
            let mut new = plan.clone();
            let split = Split { adjacent, strided, ..old };
            new.splits[axis] = if legality.may_reshape { fit(split, &axes[axis]) } else { split };
            plans.push(new);
        };
        for count in COPIES.into_iter().filter(|&count| f64::from(count) < 2.0 * axes[axis].typical) {
            if legality.may_remap_threads {
                propose(count, 1);
                propose(
                    if old.threads > 1 { old.adjacent } else { count },
                    if old.threads > 1 { count } else { 1 },
                );
                propose(if old.threads > 1 { 1 } else { count }, if old.threads > 1 { count } else { 1 });
            } else if axes[axis].part == Part::Block {
                propose(1, count);
            }
        }
    }
    plans
}

/// Moves a factor of 2 from one axis's copies to another's, where neither step would pay alone.
fn balance(plan: &Plan, _: &[Axis], _: &Legality) -> Vec<Plan> {
    let copies = plan.copies();
    let shift = |from: &Copies, to: &Copies| {
        let mut new = plan.clone();
        for (copies, count) in [(from, from.count / 2), (to, to.count * 2)] {
            let split = &mut new.splits[copies.axis];
            *if copies.is_adjacent { &mut split.adjacent } else { &mut split.strided } = count as u8;
        }
        new
    };
    let pairs = copies.iter().flat_map(|from| copies.iter().map(move |to| (from, to)));
    pairs.filter(|(from, to)| from != to && to.count < 16).map(|(from, to)| shift(from, to)).collect()
}

/// Does for a grid-stride loop what adjacent copies do for a launch.
fn coarsen_loop(plan: &Plan, axes: &[Axis], legality: &Legality) -> Vec<Plan> {
    let users = Plan::of_user(axes, &legality.facts);
    let merge = |adjacent| {
        let mut new = Plan { coarsens_loop: true, ..users.clone() };
        new.splits[0].adjacent = adjacent;
        new
    };
    if legality.grid_stride_loop.is_some() && *plan == users {
        COPIES[1..].iter().copied().map(merge).collect()
    } else {
        Vec::new()
    }
}

/// No more lanes than the axis has work for.
fn fit(split: Split, axis: &Axis) -> Split {
    let needed = (axis.typical / split.copies() as f64).ceil();
    let is_exact = axis.extent.axis.is_none() || axis.multiple as f64 == axis.typical;
    let most = if is_exact { needed } else { (needed as u64).next_power_of_two() as f64 };
    Split { threads: f64::from(split.threads).min(most) as u16, ..split }
}
