//! Stages the stores of an array of structures: each thread leaves its record in shared memory, and the block stores
//! them all.
//!
//! ```text
//! out[i, 0] = x; out[i, 1] = y; …    →    tile[t, 0] = x; tile[t, 1] = y; …; barrier
//!                                         for e in range(t, cells, threads): out.flat[first + e] = tile.flat[e]
//! ```
//!
//! Loads need no such help, since the L1 cache keeps a line for a record's other fields. Each store goes through to L2.

use indexmap::IndexMap;
use kopt_analysis::accesses::{Access, Kind, static_strides};
use kopt_analysis::dependence::may_conflict;
use kopt_dialects::ir::{Builder, Layout, Mapping, Op, Type, Value};
use kopt_dialects::ops::{arith, kernel, memref};
use kopt_program::edit::{body, index, plus, terminator, times};

use super::super::axes::Axis;
use super::super::cost::{BARRIER_LATENCY, BlockCost};
use super::super::instructions::Instructions;
use super::super::shape::Plan;
use super::nest_analysis::{Candidate, NestAnalysis};
use super::placement::Pool;
use super::values::{is_storable, words};
use super::{Proposal, Site, Strategies, Strategy};
use crate::linear_sum::LinearSum;
use crate::{is_loop, remark};

pub const MIN_FIELDS: usize = 3;
const MAX_FIELDS: usize = 48;
/// Each store is compared with each access.
const MAX_ACCESSES: usize = 400;
const THREADS: [u16; 3] = [64, 128, 256];

struct Records<'c> {
    axis: usize,
    arrays: Vec<Record<'c>>,
}

struct Record<'c> {
    /// One for each field, in their order.
    stores: Vec<Access<'c>>,
    strides: Vec<i64>,
    /// The element at which the record starts.
    start: LinearSum<'c>,
}

/// One for each axis along which records follow each other.
pub fn strategies<'c>(analysis: &NestAnalysis<'_, 'c>, _: &[Candidate<'c>]) -> Strategies<'c> {
    let accesses = Access::all(analysis.top());
    let is_once = |op: Op<'c>| !op.ancestors().take_while(|outer| *outer != analysis.top()).any(is_loop);
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for store in accesses.iter().filter(|it| it.kind == Kind::Store && it.is_plain() && is_once(it.op)) {
        groups
            .entry((store.op.block(), store.place(analysis.integers).origin()))
            .or_default()
            .push(store.clone());
    }
    let along = |axis: usize| {
        let arrays = Vec::from_iter(
            groups.values().filter_map(|stores| Record::of(analysis, axis, stores.clone(), &accesses)),
        );
        (!arrays.is_empty()).then(|| Box::new(Records { axis, arrays }) as _)
    };
    (0..analysis.axes.len()).filter(|_| accesses.len() <= MAX_ACCESSES).filter_map(along).collect()
}

impl<'c> Strategy<'c> for Records<'c> {
    fn replaced(&self) -> Vec<Op<'c>> {
        self.arrays.iter().flat_map(|record| &record.stores).map(|store| store.op).collect()
    }

    fn proposals(&self, axes: &[Axis], visits: &[f64]) -> Vec<Proposal> {
        let propose = |lanes: u16| {
            let mut plan = Plan::along(axes.len(), &[self.axis]);
            plan.splits[self.axis].threads = lanes;
            let (threads, arrays) =
                (f64::from(lanes), self.arrays.iter().flat_map(|record| record.arrays(lanes.into())));
            let mut cost = BlockCost {
                threads,
                shared_bytes: Pool::bytes([arrays.collect()]),
                life: 2.0 * BARRIER_LATENCY,
                registers: 48.0,
                ..BlockCost::default()
            };
            for (store, visits) in self.arrays.iter().flat_map(|record| &record.stores).zip(visits) {
                cost.instructions
                    .add(Instructions { all: 14.0, ..Instructions::integer(8.0) }, threads / 32.0);
                cost.l1_cycles += threads / 32.0 * (1.0 + 3.0 * words(store.value()));
                cost.cache_bytes += visits * threads * store.element_bytes() as f64;
                (cost.life, cost.length) = (cost.life + 30.0, cost.length + 14.0);
            }
            Proposal { plan, depth: 1, cost }
        };
        THREADS.map(propose).into()
    }

    fn build(&self, _: &Proposal, site: &mut Site<'_, 'c>) {
        let (block, placement) = (body(site.top.region(0)), site.placement);
        let (start, end) = (
            Builder::before(block.first().expect("it has a terminator")),
            Builder::before(terminator(block)),
        );
        kernel::BarrierOp::build(end);
        for record in &self.arrays {
            remark(
                record.stores[0].op,
                format!("staged the stores of these {} fields, so that they coalesce", record.stores.len()),
            );
            let [tile, is_stored] =
                record.arrays(placement.threads()).map(|(element, length)| site.pool.take(element, length));
            memref::StoreOp::build(start, start.bool(false), is_stored, &[placement.thread]);
            memref::StoreOp::build(
                Builder::before(record.stores[0].op),
                start.bool(true),
                is_stored,
                &[placement.thread],
            );
            for (field, store) in (0..).zip(&record.stores) {
                store.redirect(tile, &[plus(start, times(start, placement.thread, record.pitch()), field)]);
            }
            record.store_all(end, site, self.axis, [tile, is_stored]);
        }
    }
}

impl<'c> Record<'c> {
    /// `stores` are a constant distance apart, and `accesses` are all that there are, in the order of the program.
    fn of(
        analysis: &NestAnalysis<'_, 'c>,
        axis: usize,
        mut stores: Vec<Access<'c>>,
        accesses: &[Access<'c>],
    ) -> Option<Self> {
        let (integers, count) = (analysis.integers, stores.len() as i64);
        (MIN_FIELDS..=MAX_FIELDS).contains(&stores.len()).then_some(())?;
        stores.sort_by_key(|store| store.place(integers).offset.constant);
        let (array, offset) = (stores[0].array, stores[0].place(integers).offset);
        let strides: Vec<i64> = static_strides(array)
            .into_iter()
            .map(|stride| stride.filter(|it| *it > 0))
            .collect::<Option<_>>()?;
        let own = integers.form(analysis.nest.counters[axis]).as_atom()?;
        let stands_still = |atom| {
            analysis.recipes.of_index(integers.value(atom)).is_some_and(|inputs| inputs.axes >> axis & 1 == 0)
        };
        let is_whole = (0..).zip(&stores).all(|(field, store)| {
            store.place(integers).offset.constant.checked_sub(offset.constant) == Some(field)
        }) && offset.coefficient(own) == count
            && offset.atoms().all(|atom| atom == own || stands_still(atom))
            && array.ty().as_memref()?.layout == Layout::Identity
            && analysis.aliases.start_alignment(array).is_some()
            && is_storable(stores[0].value());

        let can_wait = |store: &Access<'c>| {
            let mut later = accesses.iter().skip_while(|other| other.op != store.op).skip(1);
            later.all(|other| {
                !may_conflict(analysis.aliases, store, other)
                    || store.place(integers).is_disjoint(1, &other.place(integers), other.count)
            })
        };
        let start = LinearSum::of(integers, &offset);
        (is_whole && stores.iter().all(can_wait)).then_some(Self { stores, strides, start })
    }

    /// It is odd, so that a field's cells are in different banks.
    fn pitch(&self) -> i64 {
        self.stores.len() as i64 | 1
    }

    /// The tile, and whether each thread has stored its record.
    fn arrays(&self, threads: i64) -> [(Type<'c>, i64); 2] {
        [(self.stores[0].value().ty(), threads * self.pitch()), (self.stores[0].op.cx().int(1), threads)]
    }

    fn store_all(
        &self,
        mut b: Builder<'c>,
        site: &Site<'_, 'c>,
        axis: usize,
        [tile, is_stored]: [Value<'c>; 2],
    ) {
        let (placement, fields) = (site.placement, self.stores.len() as i64);
        b.location = self.stores[0].op.location();
        let mut mapping = Mapping::from_iter([(placement.counters[axis], placement.starts[axis])]);
        let first = self.start.map(|value| site.recipes.evaluate(b, value, &mut mapping)).build(b);
        for piece in 0..fields {
            let cell = plus(b, placement.thread, piece * placement.threads());
            let owner = arith::divui(b, cell, index(b, fields));
            b.if_then(memref::load(b, is_stored, &[owner]), |b| {
                let value =
                    memref::load(b, tile, &[arith::addi(b, cell, times(b, owner, self.pitch() - fields))]);
                let mut rest = arith::addi(b, first, cell);
                let digit = |stride: &i64| {
                    let digit = arith::divui(b, rest, index(b, *stride));
                    rest = arith::subi(b, rest, times(b, digit, *stride));
                    digit
                };
                memref::StoreOp::build(
                    b,
                    value,
                    self.stores[0].array,
                    &Vec::from_iter(self.strides.iter().map(digit)),
                );
            });
        }
    }
}
