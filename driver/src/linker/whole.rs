//! Has PTX assembled as a whole program, as nvcc does.
//!
//! nvJitLink assembles a PTX input as relocatable code. Each call then follows the ABI, and so do the assembler's own
//! helpers for division and square roots, which costs a kernel up to ten registers. Only the result of link-time
//! optimisation is assembled whole, so the PTX goes in as the module-level assembly of LTO-IR that is otherwise empty.

use kopt_nvvm::nvvm_ir;
use kopt_program::Arch;

use crate::Toolkit;
use crate::toolkit::{Format, Input};

/// The last line of the header that libNVVM writes, and that link-time optimisation writes again.
const HEADER_END: &str = "\n.address_size 64\n";

/// A call, and the instructions that the assembler may turn into one.
const CALLS: [&str; 5] = ["call", "div.", "rem.", "rcp.r", "sqrt.r"];

/// The input as LTO-IR, if it is PTX that gains by that.
pub(super) fn enclose<'a>(toolkit: &Toolkit, input: &Input<'a>, arch: Arch) -> Option<Input<'a>> {
    let ptx = str::from_utf8(&input.bytes).ok().filter(|_| input.format == Format::Ptx)?;
    let (_, body) = ptx.split_once(HEADER_END)?;
    if !CALLS.iter().any(|call| body.contains(call)) {
        return None;
    }
    let ir = nvvm_ir::enclose(body.as_bytes(), toolkit.nvvm().ir_version());
    let switches = [format!("-arch={}", arch.virtual_name()), "-gen-lto".to_owned()];
    let (bytes, _) = toolkit.nvvm().compile(&ir, None, &switches).ok()?;
    Some(Input { name: input.name, format: Format::LtoIr, bytes: bytes.into() })
}
