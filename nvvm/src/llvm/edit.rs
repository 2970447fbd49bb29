//! The changes that kopt makes to a module, and LLVM's own passes that ready it for the importer.

use std::ffi::CStr;
use std::mem::ManuallyDrop;
use std::ptr;

use indexmap::IndexMap;
use kopt_dialects::Context;
use kopt_program::libdevice;
use llvm_sys::comdat::LLVMSetComdat;
use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMInstructionSetDebugLoc, LLVMSetSubprogram};
use llvm_sys::prelude::*;
use llvm_sys::transforms::pass_builder::*;
use llvm_sys::{LLVMAtomicOrdering, LLVMAttributeFunctionIndex, LLVMOpcode, LLVMVisibility};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashSet;

use super::{Function, Instruction, Linkage, Module, Operation, list};
use crate::llvm::DATA_LAYOUT;

/// Everything is inlined unless that would take more instructions than so many times the module's, and so many more.
const MAX_GROWTH: (u64, u64) = (32, 100_000);

const CLANGS_HEADERS: &str = "/__clang_cuda_";

impl Module {
    /// Makes every use of an alias a use of what it stands for.
    pub(super) fn resolve_aliases(&mut self) {
        // SAFETY: the module is ours. An alias has its aliasee's type, and the verifier has found no cycle.
        unsafe {
            for alias in list(LLVMGetFirstGlobalAlias(self.raw), LLVMGetNextGlobalAlias) {
                LLVMReplaceAllUsesWith(alias, LLVMAliasGetAliasee(alias));
            }
        }
    }

    /// Mends two things in clang's output for CUDA C++, and gives it the source's name. `is_nvidias` knows headers by
    /// their paths.
    ///
    /// Clang's headers make `atomicAdd` and the like sequentially consistent for the whole system, where CUDA defines them
    /// as relaxed for the device. And a finding is to point at the user's line, not into a header.
    pub fn adopt_cuda(&mut self, name: &str, is_nvidias: impl Fn(&str) -> bool) {
        // SAFETY: the module is ours, and copies the name.
        unsafe { LLVMSetSourceFileName(self.raw, name.as_ptr().cast(), name.len()) };
        let is_header =
            |file: &str| is_nvidias(file) || file.contains(CLANGS_HEADERS) || file.contains("/include/c++/");
        let is_in_header = |function: &Function| function.location().is_some_and(|at| is_header(&at.file));
        for function in self.functions().filter(|function| !function.is_kernel()).filter(is_in_header) {
            let is_clangs = function.location().is_some_and(|at| at.file.contains(CLANGS_HEADERS));
            for instruction in instructions(function) {
                // SAFETY: the instruction is live, and an ordering is set only on the kinds that have one.
                unsafe {
                    if is_clangs {
                        relax(instruction.0);
                    }
                    LLVMInstructionSetDebugLoc(instruction.0, ptr::null_mut());
                }
            }
            // SAFETY: the function is live, and none of its instructions has a location any more.
            unsafe { LLVMSetSubprogram(function.0, ptr::null_mut()) };
        }
        self.run(c"always-inline,globaldce");
    }

    /// Leaves the kernels, or `only` that one, with their calls inlined and their local variables in registers.
    ///
    /// With `keeps_accesses` no load or store is moved or merged, so that a checker sees those of the source.
    pub fn prepare(&mut self, only: Option<&str>, keeps_accesses: bool) {
        let inlined = self.to_inline();
        // SAFETY: the module is ours, and each of these changes leaves it valid.
        unsafe {
            LLVMSetDataLayout(self.raw, DATA_LAYOUT.as_ptr());
            for name in [c"llvm.used", c"llvm.compiler.used"] {
                let list = LLVMGetNamedGlobal(self.raw, name.as_ptr());
                (!list.is_null()).then(|| LLVMDeleteGlobal(list));
            }
            for alias in list(LLVMGetFirstGlobalAlias(self.raw), LLVMGetNextGlobalAlias) {
                set_linkage(alias, Linkage::LLVMInternalLinkage);
            }
            for function in self.functions().filter(|function| !function.is_declaration()) {
                let is_kept = only.is_none_or(|name| name.as_bytes() == function.value().name());
                let is_root = function.is_kernel() && is_kept;
                set_linkage(
                    function.0,
                    if is_root { Linkage::LLVMExternalLinkage } else { Linkage::LLVMInternalLinkage },
                );
                LLVMSetComdat(function.0, ptr::null_mut());
                set_inlining(function, inlined.contains(&function));
            }
            // The host may look up a variable that only the list of used ones had kept.
            for variable in self.variables().filter(|variable| variable.is_externally_initialized()) {
                set_linkage(variable.0, Linkage::LLVMExternalLinkage);
            }
        }
        self.run(c"globaldce,strip-nonlinetable-debuginfo,always-inline,function(sroa,instsimplify)");
        self.run(if keeps_accesses {
            c"globaldce"
        } else {
            c"function(simplifycfg,sroa,instsimplify),globaldce"
        });
    }

    /// The module in the `llvm` dialect. On failure MLIR has emitted a diagnostic.
    pub fn import(self, context: &Context) -> Option<kopt_dialects::Module<'_>> {
        let module = ManuallyDrop::new(self);
        // SAFETY: the importer takes the LLVM module over, and then only its context is left to drop.
        unsafe {
            let _context = ptr::read(&module._context);
            context.import_llvm(module.raw.cast())
        }
    }

    /// The functions that do not recurse and are not libdevice's, unless the module would grow too much.
    fn to_inline(&self) -> FxHashSet<Function<'_>> {
        let is_own = |function: &Function| {
            !function.is_declaration()
                && libdevice::signature(&String::from_utf8_lossy(function.value().name())).is_none()
        };
        let mut graph = DiGraph::<Function, ()>::new();
        let nodes =
            IndexMap::<_, _>::from_iter(self.functions().filter(is_own).map(|it| (it, graph.add_node(it))));
        for (&caller, &from) in &nodes {
            for callee in instructions(caller).filter_map(callee) {
                nodes.get(&callee).map(|&to| graph.add_edge(from, to, ()));
            }
        }
        // Callees come first.
        let (mut sizes, mut written) = (IndexMap::new(), 0);
        for group in kosaraju_scc(&graph) {
            for &node in &group {
                let own = instructions(graph[node]).count() as u64;
                let size = graph
                    .neighbors(node)
                    .filter_map(|to| sizes.get(&to).copied())
                    .fold(own, u64::saturating_add);
                let is_recursive = group.len() > 1 || graph.contains_edge(node, node);
                sizes.extend((!is_recursive).then_some((node, size)));
                written += own;
            }
        }
        let fits =
            sizes.values().copied().fold(0, u64::saturating_add) <= MAX_GROWTH.0 * written + MAX_GROWTH.1;
        sizes.into_keys().map(|node| graph[node]).filter(|function| fits && !function.is_kernel()).collect()
    }

    /// Runs LLVM's passes, written as for `opt -passes`.
    pub fn run(&mut self, passes: &CStr) {
        // SAFETY: the module is ours, these passes need no target, and the options outlive the call.
        let error = unsafe {
            let options = LLVMCreatePassBuilderOptions();
            let error = LLVMRunPasses(self.raw, passes.as_ptr(), ptr::null_mut(), options);
            LLVMDisposePassBuilderOptions(options);
            error
        };
        assert!(error.is_null(), "LLVM has the passes {passes:?}");
    }
}

fn instructions(function: Function<'_>) -> impl Iterator<Item = Instruction<'_>> {
    function.blocks().flat_map(|block| block.instructions())
}

fn callee(instruction: Instruction) -> Option<Function> {
    if let Operation::Call(call) = instruction.operation() { call.function() } else { None }
}

/// `global` must be a function, a variable or an alias.
unsafe fn set_linkage(global: LLVMValueRef, linkage: Linkage) {
    // SAFETY: those have both, and the default visibility suits any linkage.
    unsafe {
        LLVMSetVisibility(global, LLVMVisibility::LLVMDefaultVisibility);
        LLVMSetLinkage(global, linkage);
    }
}

/// Takes off what `-O0` has put on a function and its calls, which would keep every pass away.
fn set_inlining(function: Function, always: bool) {
    const INDEX: u32 = LLVMAttributeFunctionIndex;
    // SAFETY: the function and its calls are live, and LLVM has attributes of these names.
    unsafe {
        let kind = |name: &str| LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
        for name in ["optnone", "noinline", "alwaysinline"] {
            LLVMRemoveEnumAttributeAtIndex(function.0, INDEX, kind(name));
            for call in instructions(function).filter(|instruction| callee(*instruction).is_some()) {
                LLVMRemoveCallSiteEnumAttribute(call.0, INDEX, kind(name));
            }
        }
        if always {
            let attribute = LLVMCreateEnumAttribute(LLVMGetValueContext(function.0), kind("alwaysinline"), 0);
            LLVMAddAttributeAtIndex(function.0, INDEX, attribute);
        }
    }
}

/// Makes an instruction relaxed for the device, if it is an atomic update. It must be live.
unsafe fn relax(instruction: LLVMValueRef) {
    const RELAXED: LLVMAtomicOrdering = LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic;
    const DEVICE: &str = "device";
    // SAFETY: each arm sets only what its kind has.
    unsafe {
        match LLVMGetInstructionOpcode(instruction) {
            LLVMOpcode::LLVMAtomicRMW => LLVMSetOrdering(instruction, RELAXED),
            LLVMOpcode::LLVMAtomicCmpXchg => {
                LLVMSetCmpXchgFailureOrdering(instruction, RELAXED);
                LLVMSetCmpXchgSuccessOrdering(instruction, RELAXED);
            }
            _ => return,
        }
        let scope =
            LLVMGetSyncScopeID(LLVMGetValueContext(instruction), DEVICE.as_ptr().cast(), DEVICE.len());
        LLVMSetAtomicSyncScopeID(instruction, scope);
    }
}
