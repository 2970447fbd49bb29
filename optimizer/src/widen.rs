//! Vectorises accesses: joins those to adjacent elements into one of up to 16 bytes.
//!
//! ```text
//! a[4 * i], a[4 * i + 1], a[4 * i + 2], a[4 * i + 3]    →    one load of a vector<4xf32> at a[4 * i]
//! ```
//!
//! Loads move up to the first of their group and stores down to the last, past nothing that may touch their elements
//! or order memory. A wide access covers only elements that the thread accessed anyway, so it needs no guard; it does
//! need the alignment of the array's start, of its row and of its offset.

use indexmap::IndexMap;
use kopt_analysis::accesses::{Access, AliasAnalysis, Effect, Kind, Place, effect, static_strides};
use kopt_analysis::integers::Integers;
use kopt_dialects::ir::{Block, Builder, Op, TypeKind};
use kopt_dialects::ops::{arith, vector};
use kopt_dialects::pass::Pass;
use kopt_program::Program;
use kopt_program::edit::index;

use super::{Kernel, pass, remark};

pub static PASS: Pass =
    pass!("kernel-widen-accesses", "Vectorise adjacent loads and stores, up to 16 bytes", widen);

/// Accesses in the order of the block, each with its distance in elements from a common origin.
type Group<'c> = Vec<(i64, Access<'c>)>;

fn widen<'c>(program: &mut Program<'c>, kernel: &Kernel<'c>) {
    let (integers, aliases) = (kernel.integers(), AliasAnalysis::new(program, kernel.op, &kernel.facts));
    let ops = kernel.descendants().into_iter().chain([**kernel]);
    let blocks = ops.flat_map(Op::regions).filter_map(|region| region.entry());
    let groups = blocks.flat_map(|block| groups(&integers, &aliases, block));
    let runs = Vec::from_iter(
        groups.flat_map(|(origin, group)| runs(aliases.alignment(&integers, &origin).unwrap_or(1), group)),
    );
    let mut reported = Vec::new();
    for run in runs {
        let op = run[0].1.op;
        if !reported.contains(&op.location()) {
            reported.push(op.location());
            remark(
                op,
                format!(
                    "joined {} accesses into one of {} bytes",
                    run.len(),
                    run.len() as i64 * run[0].1.element_bytes()
                ),
            );
        }
        join(run);
    }
}

fn groups<'c>(
    integers: &Integers<'_, 'c>,
    aliases: &AliasAnalysis<'_, 'c>,
    block: Block<'c>,
) -> Vec<(Place<'c>, Group<'c>)> {
    let (mut open, mut closed) = (IndexMap::<(Place, Kind), Group>::new(), Vec::new());
    for op in block.ops() {
        let access = match effect(op) {
            Effect::Access(access) => access,
            Effect::Pure | Effect::NonMemory if op.regions().next().is_none() => continue,
            _ => {
                closed.extend(open.drain(..));
                continue;
            }
        };
        let (root, place) = (aliases.root(access.array), access.place(integers));
        closed.extend(open.extract_if(.., |(origin, kind), group| {
            let is_passed = |(distance, _): &(i64, Access)| {
                place.is_disjoint(
                    access.count,
                    &Place { offset: origin.offset.with_constant(*distance), ..origin.clone() },
                    1,
                )
            };
            aliases.may_overlap(root, aliases.root(origin.array))
                && if *kind == Kind::Load { access.writes() } else { !group.iter().all(is_passed) }
        }));
        let is_number = matches!(access.value().ty().kind(), TypeKind::Integer(8..) | TypeKind::Float(_));
        if is_number && access.kind != Kind::Update && static_strides(access.array).last() == Some(&Some(1)) {
            open.entry((place.origin(), access.kind)).or_default().push((place.offset.constant, access));
        }
    }
    closed.into_iter().chain(open).map(|((origin, _), group)| (origin, group)).collect()
}

/// The aligned runs of a group that have every element, widest first. The origin has that `alignment`.
fn runs(alignment: i64, mut group: Group) -> Vec<Group> {
    let (size, mut runs) = (group[0].1.element_bytes(), Vec::new());
    for count in [16, 8, 4, 2]
        .into_iter()
        .filter(|&bytes| bytes <= alignment && bytes > size)
        .map(|bytes| bytes / size)
    {
        let mut chunks = IndexMap::<i64, Group>::new();
        for (distance, access) in std::mem::take(&mut group) {
            let chunk = chunks.entry(distance.div_euclid(count)).or_default();
            if chunk.iter().all(|(other, _)| *other != distance) {
                chunk.push((distance, access));
            }
        }
        for chunk in chunks.into_values() {
            if chunk.len() as i64 == count { runs.push(chunk) } else { group.extend(chunk) }
        }
    }
    runs
}

fn join(mut run: Group) {
    // An earlier join may have replaced a load that is one of the indices.
    let (distance, anchor) = run[if run[0].1.writes() { run.len() - 1 } else { 0 }].clone();
    let anchor = Access::of(anchor.op).expect("it is still an access");
    run.sort_by_key(|(distance, _)| *distance);
    let (b, mut indices) = (Builder::before(anchor.op), anchor.indices.clone());
    let last = indices.last_mut().expect("an array with a stride has a dimension");
    *last = arith::addi(b, *last, index(b, run[0].0 - distance));

    let (ty, bytes) =
        (anchor.value().ty().vector(&[run.len() as i64]), run.len() as i64 * anchor.element_bytes());
    if anchor.writes() {
        let lanes = vector::from_elements(b, ty, &Vec::from_iter(run.iter().map(|(_, store)| store.value())));
        vector::StoreOp::build(b, lanes, anchor.array, &indices).set_alignment(bytes);
    } else {
        let wide = vector::LoadOp::build(b, ty, anchor.array, &indices).set_alignment(bytes).result();
        let lanes = kopt_program::edit::lanes::split(b, wide);
        run.iter().zip(lanes).for_each(|((_, load), lane)| load.value().replace_uses(lane));
    }
    run.into_iter().for_each(|(_, access)| access.op.erase());
}
