//! Which plans keep a race-free kernel's results.
//!
//! ```text
//! b[i] = a[i]                            any thread may run any iteration, in a block of any shape
//! s[t] = a[i]; barrier; b[i] = s[0]      threads are tied to their block, so only whole blocks may be merged
//! b[i] = a[i]; printf(…)                 nothing may change
//! ```
//!
//! Threads that share no block-wide state and never wait may run in any order, on any hardware thread. So may whole
//! blocks, if each keeps its own shared arrays and its threads still meet. Any other op forbids every change: one that
//! might wait for another block, observe the schedule, or end a thread.
//!
//! Merged blocks may even share one instance of a shared array, if:
//! - they store the same values to the same cells, by the same path;
//! - no op at which they diverge both stores to the array, and reads it or waits ([`Variance`] decides these two);
//! - a barrier stands between copies that run one after another, which [the mapping](super::mapping) adds.

use kopt_analysis::accesses::{Access, AliasAnalysis, Effect, Root, effect, is_local_array};
use kopt_analysis::dependence::may_conflict;
use kopt_analysis::integers::{Integers, LinearExpr, counter};
use kopt_analysis::uniformity::Uniformity;
use kopt_analysis::variance::{Variance, VaryingDims};
use kopt_analysis::waits;
use kopt_dialects::ir::{Op, Value};
use kopt_dialects::ops::kernel::{self, Axis};
use kopt_dialects::ops::scf;
use kopt_program::Program;
use kopt_program::edit::{captures, is_defined_in};
use kopt_program::facts::Facts;

use super::ids::{split_global_id, spread_loops};
use crate::atomics::Target;
use crate::shared::{SharedArray, free_shared_bytes};
use crate::{Kernel, divergent_wait, is_loop};

/// The test for independent iterations compares each pair of accesses.
const MAX_ACCESSES: usize = 1024;

/// Why not, and where to say so.
pub type Refusal<'c> = (Op<'c>, &'static str);

/// What may be changed about a kernel's launch.
pub struct Legality<'c> {
    pub facts: Facts,
    /// Why nothing may. Otherwise whole blocks may be merged.
    pub obstacle: Option<Refusal<'c>>,
    /// Whether any thread may do any other's work: nothing ties one to its block or its warp.
    pub may_remap_threads: bool,
    /// Whether the block may also have another shape.
    pub may_reshape: bool,
    /// A grid-stride loop whose iterations may move between threads.
    pub grid_stride_loop: Option<scf::ForOp<'c>>,
    /// The writes to global memory, if the kernel reads nothing that it writes. A block may then be run a second time
    /// without them: it takes the same path, and leaves no trace.
    pub global_writes: Option<Vec<Op<'c>>>,
    pub shared: Vec<SharedArray<'c>>,
    /// The shared memory that their replicas may take.
    pub spare_bytes: u64,
}

impl<'c> Legality<'c> {
    pub fn of(
        program: &Program<'c>,
        kernel: &Kernel<'c>,
        integers: &Integers<'_, 'c>,
        aliases: &AliasAnalysis<'_, 'c>,
    ) -> Self {
        let (shared, is_tied, obstacle) = match ties(program, kernel) {
            Ok((shared, is_tied)) => (shared, is_tied, None),
            Err(refusal) => (Vec::new(), true, Some(refusal)),
        };
        let mut legality = Self {
            facts: kernel.facts.clone(),
            obstacle,
            may_remap_threads: !is_tied,
            may_reshape: !is_tied && kernel.op.min_blocks().is_none(),
            grid_stride_loop: None,
            global_writes: global_writes(kernel, aliases),
            shared,
            spare_bytes: free_shared_bytes(program, kernel),
        };
        let mut loops = kernel.all::<scf::ForOp>();
        let keeps_launch = spread_loops(kernel).0.is_empty();
        loops
            .retain(|op| legality.may_remap_threads && keeps_launch && is_grid_stride(kernel, integers, *op));
        if !loops.is_empty() {
            let is_along_x = |op: &Op| match kernel::Any::of(*op) {
                Some(kernel::Any::BlockId(op)) => op.axis() == Axis::X,
                Some(kernel::Any::ThreadId(op)) => op.axis() == Axis::X,
                _ => false,
            };
            let ids = kernel
                .descendants()
                .into_iter()
                .filter(is_along_x)
                .map(|op| (op.result(), VaryingDims::along(0)));
            let variance = Variance::new(**kernel, ids, &[]);
            let is_free = |op: &scf::ForOp<'c>| {
                is_anonymous(&variance, *op) && has_independent_iterations(kernel, integers, aliases, *op)
            };
            legality.grid_stride_loop = loops.into_iter().find(is_free);
        }
        legality
    }

    /// What would differ between copies, given the counter of the axis that each of their loops runs along.
    pub fn variance(
        &self,
        kernel: &Kernel<'c>,
        counters: impl IntoIterator<Item = Value<'c>>,
    ) -> Variance<'c> {
        let seeds = counters
            .into_iter()
            .enumerate()
            .map(|(dimension, counter)| (counter, VaryingDims::along(dimension)));
        Variance::new(**kernel, seeds, &Vec::from_iter(self.shared.iter().map(|array| array.handle.result())))
    }
}

/// The kernel's shared arrays, and whether its threads are tied to their block.
fn ties<'c>(program: &Program<'c>, kernel: &Kernel<'c>) -> Result<(Vec<SharedArray<'c>>, bool), Refusal<'c>> {
    if constrains_grid(kernel) {
        return Err((**kernel, "the kernel's attributes constrain its grid"));
    }
    let ties = kernel.descendants().into_iter().map(is_tied).collect::<Result<Vec<_>, _>>()?;
    if let Some(wait) = divergent_wait(program, **kernel) {
        return Err((wait, "the threads that this waits for may not all come here"));
    }
    let shared = SharedArray::all(program, kernel).into_iter().collect::<Result<Vec<_>, _>>();
    let shared =
        shared.map_err(|global| (*global, "this shared array is not used by plain accesses alone"))?;
    // Such an attribute may fix each of the block's sizes.
    let has_shape = has_upstream_attribute(kernel);
    let is_tied = !shared.is_empty() || ties.contains(&true) || has_shape;
    Ok((shared, is_tied))
}

pub fn has_upstream_attribute(kernel: &Kernel) -> bool {
    kernel.discardable_attributes().any(|(name, _)| is_upstream(name))
}

fn is_upstream(attribute: &str) -> bool {
    attribute.starts_with("nvvm.") || attribute.starts_with("gpu.")
}

/// Whether an attribute of upstream's, such as the size of a cluster, may not hold of a smaller grid.
fn constrains_grid(kernel: &Kernel) -> bool {
    const ABOUT_BLOCKS: &[&str] =
        &["nvvm.maxntid", "nvvm.reqntid", "nvvm.minctasm", "nvvm.maxnreg", "gpu.known_block_size"];
    kernel.discardable_attributes().any(|(name, _)| is_upstream(name) && !ABOUT_BLOCKS.contains(&name))
}

/// Whether an op ties a thread to its place in the block. It is an error if the op stops all merging.
fn is_tied(op: Op) -> Result<bool, Refusal> {
    use kernel::Any::*;
    match (kernel::Any::of(op), effect(op)) {
        (Some(LaneId(_) | LaneMask(_)), _) => Ok(true),
        (Some(_), _) if waits::group(op).is_some_and(|group| group != Uniformity::Grid) => Ok(true),
        (Some(DynamicShared(_)), _) => Err((op, "dynamic shared memory cannot be replicated")),
        (Some(Assert(_)), _) => Err((op, "this may end a thread")),
        (Some(Atomic(_) | AtomicCas(_) | AtomicLoad(_) | AtomicStore(_)), Effect::Opaque) => {
            Err((op, "threads may wait for each other through this atomic op"))
        }
        (_, Effect::Pure | Effect::Access(_)) => Ok(false),
        _ if is_local_array(op) => Ok(false),
        (None, Effect::Opaque) => Err((op, "the optimiser does not know what this op does")),
        _ => Err((op, "this op may depend on how threads are scheduled")),
    }
}

fn global_writes<'c>(kernel: &Kernel<'c>, aliases: &AliasAnalysis<'_, 'c>) -> Option<Vec<Op<'c>>> {
    let mut writes = Vec::new();
    for access in kernel.descendants().into_iter().filter_map(Access::of) {
        match aliases.root(access.array) {
            Root::Unknown => return None,
            root if aliases.is_shared(root) || matches!(root, Root::Local(_)) => {}
            _ if access.writes() => writes.push(access.op),
            root => aliases.is_read_only(root).then_some(())?,
        }
    }
    Some(writes)
}

/// Whether the threads along x, between them, run each iteration from 0 up to the bound once.
fn is_grid_stride<'c>(kernel: &Kernel<'c>, integers: &Integers<'_, 'c>, op: scf::ForOp<'c>) -> bool {
    if !integers.is_counted(op) || integers.known(op.upper_bound()).max > 1 << 62 {
        return false;
    }
    let (step, size) = (integers.form(op.step()), i64::from(kernel.facts.block[0]));
    let is_grid_size = match step.terms[..] {
        [] => kernel.facts.grid[0].exact().and_then(|blocks| blocks.checked_mul(size)) == Some(step.constant),
        [(atom, factor)] => {
            let blocks = integers.value(atom).defined_by::<kernel::GridDimOp>();
            blocks.is_some_and(|op| op.axis() == Axis::X) && factor == size && step.constant == 0
        }
        _ => false,
    };
    is_grid_size
        && split_global_id(kernel, integers, integers.form(op.lower_bound()), Axis::X)
            == Some((1, LinearExpr::default()))
}

/// Whether an iteration does the same on any thread: it carries nothing, and knows its thread only through the counter.
fn is_anonymous<'c>(variance: &Variance<'c>, op: scf::ForOp<'c>) -> bool {
    let is_common = |value: Value<'c>| !variance.of(value).varies();
    op.init_args().is_empty()
        && !variance.of_path(*op).varies()
        && !op.ancestors().any(is_loop)
        && is_common(op.upper_bound())
        && captures(*op).into_iter().all(is_common)
        && !op
            .descendants()
            .into_iter()
            .any(|inner| inner.is::<kernel::ThreadIdOp>() || inner.is::<kernel::BlockIdOp>())
}

/// Whether no iteration conflicts with another, or with the code around the loop.
///
/// The lack of races does not show that, because the iterations of one thread used to run in order.
fn has_independent_iterations<'c>(
    kernel: &Kernel<'c>,
    integers: &Integers<'_, 'c>,
    aliases: &AliasAnalysis<'_, 'c>,
    op: scf::ForOp<'c>,
) -> bool {
    let accesses = Vec::from_iter(kernel.descendants().into_iter().filter_map(Access::of));
    if accesses.len() > MAX_ACCESSES {
        return false;
    }
    let commuting = Vec::from_iter(
        Target::all(aliases, kernel)
            .into_iter()
            .flatten()
            .flat_map(|target| target.updates)
            .map(|update| update.op),
    );
    let Some(own_counter) = integers.form(counter(op)).as_atom() else { return false };
    // Two iterations differ in this index. Its other atoms are fixed, so it cannot wrap round to the same number either.
    let is_own = |index: &Value<'c>| {
        let form = integers.form(*index);
        integers.interval(form).is_some()
            && form.coefficient(own_counter) != 0
            && form.atoms().all(|atom| atom == own_counter || !is_defined_in(integers.value(atom), *op))
    };
    let is_safe = |access: &Access<'c>| {
        let is_same_cell = |other: &Access<'c>| {
            (other.array, &other.indices, other.count) == (access.array, &access.indices, 1)
        };
        let mut rivals = accesses.iter().filter(|other| may_conflict(aliases, access, other));
        let owns_cell = matches!(aliases.root(access.array), Root::Parameter(_))
            && access.array.defining_op().is_none()
            && access.indices.iter().any(is_own);
        commuting.contains(&access.op) || rivals.all(|other| owns_cell && is_same_cell(other))
    };
    accesses.iter().filter(|access| op.is_ancestor_of(access.op)).all(is_safe)
}
