//! Where a GPU keeps the shared arrays of a kernel that declares more than a cubin may.
//!
//! A block gets more than 48 KiB only as dynamic shared memory. So such arrays lie at the end of that, and each launch
//! asks for as many bytes more:
//!
//! ```text
//! | what the user's launch asks for | padding | second array | first array |
//! ```
//!
//! Counting from the end gives an array one place in all kernels that reach it, and leaves the start to
//! `kernel.dynamic_shared` and to linked code.

use indexmap::{IndexMap, IndexSet};
use kopt_dialects::Function;
use kopt_dialects::ir::Op;
use kopt_dialects::ops::{kernel, memref};
use kopt_program::space::{MAX_ON_CHIP, MAX_STATIC_SHARED_BYTES, Space};
use kopt_program::variable::Variable;
use kopt_program::{Program, libdevice};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Calls;

#[derive(Default)]
pub struct LargeShared<'c> {
    /// For each array that is moved, how far it starts before the end.
    distances: FxHashMap<&'c str, u64>,
    /// What the end is rounded down to.
    pub alignment: u64,
    /// The bytes that a kernel's launch adds, and those that the launch of a device function's caller does.
    extra_bytes: FxHashMap<Function<'c>, u64>,
    extra_bytes_of_callers: u64,
}

/// What a kernel or an export reaches.
struct User<'c> {
    function: Function<'c>,
    arrays: IndexSet<&'c str>,
    /// Whether it may use the launch's own bytes, and whether a device function asks how many those are.
    uses_dynamic: bool,
    callee_measures: bool,
}

impl<'c> LargeShared<'c> {
    pub fn of(program: &Program<'c>) -> Self {
        let globals = program.op.children().into_iter().filter_map(Op::cast::<memref::GlobalOp>);
        let variables = globals.filter_map(|global| Some((global.sym_name(), Variable::of(global).ok()?)));
        let arrays = IndexMap::<_, _>::from_iter(variables.filter(|(_, array)| array.space == Space::Shared));
        if arrays.is_empty() {
            return Self::default();
        }
        let granule = dynamic_granule(program);
        let alignment = arrays.values().map(|array| array.alignment).fold(granule, u64::max);
        let room = |name: &&str| arrays[name].bytes.max(1).next_multiple_of(alignment);
        if arrays.keys().map(room).fold(0, u64::saturating_add) <= MAX_STATIC_SHARED_BYTES {
            return Self::default();
        }

        let calls = Calls::new(program);
        let roots = program.functions().into_iter().filter(|root| root.is_kernel() || root.is_export());
        let users = roots.map(|root| User::of(&calls, root, |name| arrays.contains_key(name)));
        let (kernels, exports): (Vec<_>, Vec<_>) = users.partition(|user| user.function.is_kernel());
        let is_large = |kernel: &&User| {
            let end = |offset: u64, name| {
                let array: &Variable = &arrays[name];
                let start = offset.next_multiple_of(array.alignment.max(granule));
                start.saturating_add(array.bytes.max(1)).min(u32::MAX.into())
            };
            // The assembler may take them in any order, so a last one that is ragged counts with its padding.
            kernel.arrays.iter().fold(0, end).next_multiple_of(alignment) > MAX_STATIC_SHARED_BYTES
        };
        // An export's caller is launched by someone who knows nothing of this.
        let exported = FxHashSet::from_iter(exports.iter().flat_map(|export| &export.arrays));
        let moved = kernels.iter().filter(is_large).flat_map(|kernel| &kernel.arrays);
        // One that no GPU holds stays, to be refused where it is declared.
        let moved = moved.filter(|name| !exported.contains(name) && arrays[*name].bytes <= MAX_ON_CHIP);
        let mut moved = Vec::from_iter(IndexSet::<_>::from_iter(moved));

        // Those that most kernels reach go nearest the end, so that none pays for the arrays of another.
        let users_of =
            |name| Vec::from_iter((0..kernels.len()).filter(|&k| kernels[k].arrays.contains(name)));
        moved.sort_by_cached_key(|name| std::cmp::Reverse(users_of(*name).len()));
        let (mut layout, mut extents) = (Self { alignment, ..Self::default() }, vec![0u64; kernels.len()]);
        for name in moved {
            let users = users_of(name);
            let distance = users.iter().map(|&k| extents[k]).max().unwrap_or(0).saturating_add(room(name));
            users.into_iter().for_each(|k| extents[k] = distance);
            layout.distances.insert(name, distance);
        }
        layout.charge(&kernels, &extents);
        layout
    }

    /// `extents` has the bytes that each kernel's arrays take.
    fn charge(&mut self, kernels: &[User<'c>], extents: &[u64]) {
        for (kernel, &extent) in kernels.iter().zip(extents).filter(|(_, extent)| **extent > 0) {
            let padding = if kernel.uses_dynamic { self.alignment } else { 0 };
            self.extra_bytes.insert(kernel.function, extent.saturating_add(padding));
        }
        // A device function is compiled once, so all its callers must add the same.
        let callers = Vec::from_iter(kernels.iter().filter(|kernel| kernel.callee_measures));
        let most = callers.iter().map(|kernel| self.extra_bytes(kernel.function)).max().unwrap_or(0);
        self.extra_bytes.extend(callers.iter().map(|kernel| (kernel.function, most)));
        self.extra_bytes_of_callers = most;
    }

    /// How far before the end an array starts, if it is moved.
    pub fn distance(&self, name: &str) -> Option<u64> {
        self.distances.get(name).copied()
    }

    /// The dynamic shared bytes that are not the user's, in a launch that runs this function.
    pub fn extra_bytes(&self, function: Function<'c>) -> u64 {
        match function.is_kernel() {
            true => self.extra_bytes.get(&function).copied().unwrap_or(0),
            false => self.extra_bytes_of_callers,
        }
    }
}

impl<'c> User<'c> {
    fn of(calls: &Calls<'c>, function: Function<'c>, is_shared: impl Fn(&str) -> bool) -> Self {
        let functions = calls.reachable(function);
        let measures = |function: &Function| !function.all::<kernel::DynamicSharedOp>().is_empty();
        let is_linked =
            |callee: &Function| callee.entry().is_none() && !callee.symbol().starts_with(libdevice::PREFIX);
        let handles = functions.iter().flat_map(|function| function.all::<memref::GetGlobalOp>());
        Self {
            function,
            arrays: handles.map(|handle| handle.name()).filter(|name| is_shared(name)).collect(),
            uses_dynamic: functions.iter().any(|function| measures(function) || is_linked(function)),
            callee_measures: functions.iter().skip(1).any(measures),
        }
    }
}

/// What each static array is padded to, so that dynamic shared memory starts as aligned as its ops ask.
fn dynamic_granule(program: &Program) -> u64 {
    let alignments = program.op.all::<kernel::DynamicSharedOp>().into_iter().filter_map(|op| op.alignment());
    alignments.filter(|&bytes| bytes > 16).max().unwrap_or(1) as u64
}
