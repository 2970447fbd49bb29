//! Metadata: the version, kernels with their launch bounds, and hints on instructions.

use std::collections::BTreeSet;
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::Builder;
use super::operand::Operand;
use super::types::{Scalar, Ty};
use super::{Literal, Result, commas};
use crate::kernels::max_threads;
use crate::llvm::{Attributes, Function, Instruction, Node};

const UNROLL_HINTS: [&[u8]; 5] = [
    b"llvm.loop.unroll.count",
    b"llvm.loop.unroll.disable",
    b"llvm.loop.unroll.enable",
    b"llvm.loop.unroll.full",
    b"llvm.loop.unroll.runtime.disable",
];

/// The nodes made so far. Displays as their definitions. Hints are given as the text that ends an
/// instruction.
pub struct Metadata<'m> {
    /// The first is the version.
    nodes: Vec<String>,
    annotations: Vec<String>,
    /// The functions whose alignments are among those, each with one of its codes.
    aligned: FxHashSet<(String, u32)>,
    /// What the host may look up, each as an `i8*`.
    used: Vec<String>,
    /// All the branches that close one loop share a node.
    loops: FxHashMap<Node<'m>, String>,
}

impl<'m> Metadata<'m> {
    pub fn new(version: [i32; 4]) -> Self {
        let version = format!("!{{{}}}", commas(version.map(|number| format!("i32 {number}"))));
        Self {
            nodes: vec![version],
            annotations: Vec::new(),
            aligned: FxHashSet::default(),
            used: Vec::new(),
            loops: FxHashMap::default(),
        }
    }

    /// Marks `kernel`, a typed function pointer, as a kernel with the launch bounds in its attributes.
    pub fn annotate_kernel(&mut self, kernel: &str, attributes: &Attributes, b: &Builder) -> Result<()> {
        self.annotate(kernel, "kernel", 1);
        self.keep("bitcast", kernel);
        for (key, text) in attributes.strings() {
            let Some(name) = key.strip_prefix("nvvm.") else { continue };
            let (oldest, names): (_, &[_]) = match name {
                "maxntid" => (0, &["maxntidx", "maxntidy", "maxntidz"]),
                "reqntid" => (0, &["reqntidx", "reqntidy", "reqntidz"]),
                "minctasm" => (0, &["minctasm"]),
                "maxnreg" => (0, &["maxnreg"]),
                "cluster_dim" => (90, &["cluster_dim_x", "cluster_dim_y", "cluster_dim_z"]),
                "maxclusterrank" => (90, &["cluster_max_blocks"]),
                _ => return Err(format!("the attribute '{key}' is not supported")),
            };
            b.require(oldest, format_args!("the attribute '{key}'"))?;
            let numbers =
                text.split(',').map(|number| number.trim().parse().ok().filter(|&number: &i32| number > 0));
            let Some(mut numbers) =
                numbers.collect::<Option<Vec<_>>>().filter(|numbers| numbers.len() <= names.len())
            else {
                let most =
                    if names.len() == 1 { "one positive number" } else { "one to three positive numbers" };
                return Err(format!("the attribute '{key}' must hold {most}, not '{text}'"));
            };
            // PTX takes only one of the two, and the exact size says more.
            if name == "maxntid" && attributes.has_string("nvvm.reqntid") {
                continue;
            }
            if name == "maxnreg" {
                numbers[0] = numbers[0].min(most_registers(max_threads(attributes)));
            }
            for (index, name) in names.iter().enumerate() {
                self.annotate(kernel, name, numbers.get(index).copied().unwrap_or(1));
            }
        }
        Ok(())
    }

    /// Marks the parameters whose addresses are those of the launch's own values, and not of a thread's copy.
    pub fn annotate_grid_constants(&mut self, kernel: &str, function: Function) {
        let parameters = function.parameters().zip(1..);
        let marked = parameters.filter(|((_, attributes), _)| attributes.has_string("nvvm.grid_constant"));
        let positions = commas(marked.map(|(_, position)| format!("i32 {position}")));
        if !positions.is_empty() {
            let positions = self.node(positions);
            let id = self.node(format_args!("{kernel}, !\"grid_constant\", {positions}"));
            self.annotations.push(id);
        }
    }

    /// States the alignment of a parameter or the result of `function`, a typed pointer.
    pub fn annotate_alignment(&mut self, function: String, code: u32) {
        if self.aligned.insert((function.clone(), code)) {
            self.annotate(&function, "align", code.cast_signed());
        }
    }

    /// The same for a call, which may be indirect. LLVM's reader leaves an older module's `!callalign` as it is.
    pub fn call_alignments(&mut self, call: Instruction, codes: impl Iterator<Item = u32>) -> String {
        let older = call.metadata("callalign").into_iter().flat_map(Node::operands).filter_map(Node::bits);
        let codes = BTreeSet::from_iter(codes.chain(older.map(|code| code as u32)));
        if codes.is_empty() {
            return String::new();
        }
        format!(", !callalign {}", self.node(commas(codes.iter().map(|code| format!("i32 {code}")))))
    }

    /// Keeps a global from link-time optimisation, which drops all that no code uses, kernels included.
    pub fn keep(&mut self, cast: &str, global: impl fmt::Display) {
        self.used.push(format!("i8* {cast} ({global} to i8*)"));
    }

    /// That an integer lies within pairs of bounds.
    pub fn range(&mut self, ty: Ty, bounds: &[u128]) -> String {
        if !matches!(ty, Ty::Scalar(Scalar::Int(_))) || bounds.is_empty() || bounds.first() == bounds.get(1) {
            return String::new();
        }
        format!(", !range {}", self.node(commas(bounds.iter().map(|&bound| Operand::constant(ty, bound)))))
    }

    /// The bounds in an instruction's `!range`.
    pub fn bounds(instruction: Instruction) -> Vec<u128> {
        instruction.metadata("range").into_iter().flat_map(Node::operands).filter_map(Node::bits).collect()
    }

    pub fn invariance(&mut self, load: Instruction) -> String {
        let invariant = load.metadata("invariant.load");
        invariant.map(|_| format!(", !invariant.load {}", self.node(""))).unwrap_or_default()
    }

    pub fn unrolling(&mut self, branch: Instruction<'m>) -> String {
        let Some(source) = branch.metadata("llvm.loop") else { return String::new() };
        if !self.loops.contains_key(&source) {
            let hints: Vec<_> =
                source.operands().into_iter().filter_map(|hint| self.unroll_hint(hint)).collect();
            let id = format!("!{}", self.nodes.len());
            self.nodes.push(format!("distinct !{{{}}}", commas([&id].into_iter().chain(&hints))));
            self.loops.insert(source, id);
        }
        format!(", !llvm.loop {}", self.loops[&source])
    }

    /// Adds a node of any kind, and gives its number.
    pub fn add(&mut self, text: String) -> usize {
        self.nodes.push(text);
        self.nodes.len() - 1
    }

    pub fn replace(&mut self, id: usize, text: String) {
        self.nodes[id] = text;
    }

    fn unroll_hint(&mut self, hint: Node) -> Option<String> {
        let operands = hint.operands();
        let name = Some(operands.first()?.string()).filter(|name| UNROLL_HINTS.contains(name))?;
        let count = match name {
            b"llvm.loop.unroll.count" => format!(", i32 {}", i32::try_from(operands.get(1)?.bits()?).ok()?),
            _ => String::new(),
        };
        Some(self.node(format_args!("!{}{count}", Literal(name))))
    }

    fn annotate(&mut self, kernel: &str, name: &str, number: i32) {
        let id = self.node(format_args!("{kernel}, !\"{name}\", i32 {number}"));
        self.annotations.push(id);
    }

    fn node(&mut self, operands: impl fmt::Display) -> String {
        format!("!{}", self.add(format!("!{{{operands}}}")))
    }
}

/// The registers that each thread can have in a block of this size. The assembler lets a larger `.maxnreg` override the
/// block's size, which then cannot be launched, and ignores one past 255.
///
/// A multiprocessor deals a block's warps to four partitions. Each has 512 registers a lane, which it gives out in eights.
fn most_registers(threads: Option<u32>) -> i32 {
    let warps_per_partition = threads.unwrap_or(1).clamp(1, 1024).div_ceil(4 * 32);
    (512 / warps_per_partition / 8 * 8).min(255).cast_signed()
}

impl fmt::Display for Metadata<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.used.is_empty() {
            let (count, used) = (self.used.len(), self.used.join(", "));
            writeln!(
                f,
                "@llvm.used = appending global [{count} x i8*] [{used}], section \"llvm.metadata\"\n"
            )?;
        }
        writeln!(f, "!nvvmir.version = !{{!0}}\n!nvvm.annotations = !{{{}}}", self.annotations.join(", "))?;
        self.nodes.iter().enumerate().try_for_each(|(id, node)| writeln!(f, "!{id} = {node}"))
    }
}
