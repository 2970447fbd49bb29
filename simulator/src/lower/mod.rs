//! The second lowering: from a `gpu.module` to functions for the host that no kernel can make misbehave.
//!
//! Each function gets a first parameter, the running thread's [registers](crate::run::thread::Registers). Position
//! ops read them, ops that involve other threads call the [runtime], and [guards] go wherever the host would trap or
//! run for ever. The rest takes the same upstream passes as for the GPU.

mod floats;
mod functions;
mod guards;
mod intrinsics;
mod memory;
mod ops;
mod pointers;
mod refusals;
mod requests;
mod runtime;
mod transfers;
mod variables;

use indexmap::IndexMap;
use kopt_dialects::ir::{Op, Type};
use kopt_dialects::{Module, Result, Severity};
use kopt_passes::conversion::arrays::lower_arrays;
use kopt_passes::pipeline::{self, Phase};
use kopt_passes::transforms::expand_ops::{Hardware, expand_ops};
use kopt_passes::{Options, Route};
use kopt_program::Program;

pub use self::functions::{ARGUMENT_BYTES, entry_name};
use self::memory::HostMemory;
use self::runtime::Runtime;
pub use self::runtime::{ACT, FAIL, LOAD, STORE};
pub use self::variables::Global;
use self::variables::Variables;
use crate::buffer::PAGE;
use crate::check::MAX_SITES;
use crate::site::Site;

/// What recursion may take of a thread's stack, and again of its local arrays. A GPU's default is 1 KiB.
const RECURSION_BYTES: u64 = 512 << 10;

/// What the runtime must know of the lowered code.
pub struct Lowered {
    pub sites: Vec<Site>,
    pub globals: IndexMap<String, Global>,
    /// For each kernel, where in a block's shared memory the dynamic part starts.
    pub dynamic_shared_offsets: Vec<u64>,
    pub needs: Needs,
}

/// The memory of one thread.
pub struct Needs {
    /// A bound on the frames of any chain of calls without recursion.
    pub frame_bytes: u64,
    pub recursion_bytes: u64,
    pub local_bytes: u64,
}

/// Leaves only `llvm` ops in the module. With [`Options::check`], each access and fence is told to the checker.
pub fn lower(module: &mut Module, options: &Options) -> Option<Lowered> {
    let lowered =
        lower_kernel_ops(module.op(), options.check).map_err(|error| error.emit(Severity::Error)).ok()?;
    // The host has no approximate functions to match a GPU's.
    let options = Options { route: Route::Simulator, approximate: false, ..options.clone() };
    pipeline::run(module, Phase::Llvm..=Phase::Llvm, &options)?;
    guards::freeze_branches(module.op());
    module.op().verify().then_some(lowered)
}

fn lower_kernel_ops(root: Op, checks: bool) -> Result<Lowered> {
    // Lowering the arrays would erase these, with calls that have been noted by then.
    root.erase_unreachable_blocks();
    let mut program = Program::of(root)?;
    intrinsics::lower(&mut program)?;
    let mut runtime = Runtime::default();
    program.op.descendants().into_iter().for_each(|op| transfers::lower(&mut runtime, op));
    refusals::check(&program)?;
    let (calls, variables) = (functions::Calls::of(&program), Variables::of(&program)?);

    expand_ops(&program, Hardware::default());
    program.op.descendants().into_iter().for_each(floats::lower);
    let mut memory = HostMemory::new(&mut runtime, &variables, checks);
    // This goes first, while every `llvm` load and store is the user's.
    memory.guard_pointers(&program)?;
    guards::insert(&program, &calls, memory.runtime);
    lower_arrays(&mut program, &mut memory)?;
    program.functions().into_iter().for_each(|function| requests::lower(function, &mut memory));
    let (local_bytes, dynamic_alignment) = memory.finish();
    program.op.descendants().into_iter().try_for_each(|op| ops::lower(&mut runtime, op, checks))?;

    let recursion_bytes = if calls.may_recurse().is_empty() { 0 } else { RECURSION_BYTES };
    let sites = functions::finish(&program, calls, runtime);
    if sites.len() > MAX_SITES || dynamic_alignment > PAGE {
        return Err(root.error(format!(
            "the simulator takes at most {MAX_SITES} accesses and checks in a module, and aligns to at most {PAGE} bytes"
        )));
    }
    let needs =
        Needs { frame_bytes: frame_bytes(root), recursion_bytes, local_bytes: local_bytes + recursion_bytes };
    let offsets = variables.shared_bytes.iter().map(|bytes| bytes.next_multiple_of(dynamic_alignment));
    Ok(Lowered { sites, dynamic_shared_offsets: offsets.collect(), globals: variables.globals, needs })
}

/// Room for every value in the program several times over, which leaves a margin for the code generator's own.
fn frame_bytes(root: Op) -> u64 {
    fn room(ty: Type) -> u64 {
        match ty.fields() {
            Some(fields) => fields.into_iter().map(room).fold(0, u64::saturating_add),
            None => match ty.aggregate_layout() {
                Some(array) => 32 * array.size() as u64,
                None => ty.bits().unwrap_or(0).max(64) / 2,
            },
        }
    }
    let values = root.descendants().into_iter().flat_map(Op::definitions);
    values.map(|value| room(value.ty())).fold(0, u64::saturating_add).min(1 << 40)
}
