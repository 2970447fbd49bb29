//! Prints an LLVM 22 module as the LLVM 7 text that libNVVM reads.
//!
//! This is the one place that legalises for libNVVM, which turns an intrinsic it does not know into an
//! external call, and miscompiles some of what it does know. So the printer works from lists of what is known
//! to be right, asks [LLVM](backend) for the PTX of other GPU intrinsics, and refuses the rest. Only hints are dropped: some debug information, and attributes
//! and metadata that LLVM 7 cannot state.
//!
//! The text keeps to NVIDIA's specification, but for three things that libNVVM compiles correctly and its verifier
//! refuses: `i1` in inline PTX, the intrinsics that round a float or change its sign, and bit counts of odd widths.
//!
//! `Printer` walks the module, once. `Builder` writes the text, and knows nothing of the module: the
//! expansions of floats, integers, atomics and GPU intrinsics are its methods. No expansion splits a block,
//! so phis keep their edges; one that needs a loop calls a helper function.

mod atomic;
mod backend;
mod builder;
mod call;
mod constant;
mod conversion;
mod debug;
mod float;
mod function;
mod gpu;
mod instruction;
mod integer;
mod intrinsic;
mod limits;
mod mask;
mod math;
mod memory;
mod metadata;
mod operand;
mod ptx;
mod types;
mod variable;
mod vector;

use std::fmt::{self, Display};
use std::rc::Rc;

use kopt_dialects::Diagnostic;
use kopt_program::Arch;
use kopt_program::mangle::mangle;
use rustc_hash::FxHashMap;

use crate::llvm::{Block, DATA_LAYOUT, Layout, Linkage, Module, Value};
use builder::Builder;
pub use limits::check_target;
use metadata::Metadata;
use operand::Operand;
use types::Types;

/// What debuggers and profilers are told about the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DebugInfo {
    /// Nothing.
    #[default]
    None,
    /// The file and line of each instruction. The code stays the same.
    Lines,
    /// Also parameters and variables. Nothing is optimised, whatever the level.
    Full,
}

/// NVIDIA's tools crash on a word of 100,000 bytes or so, and mangling may triple a name.
const MAX_NAME_BYTES: usize = 16 << 10;

/// What to print for.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The GPU.
    pub arch: Arch,
    /// Whether `float` functions such as the sine are libdevice's fast ones.
    pub approximate: bool,
    /// Whether libNVVM will flush subnormal `float` values to zero.
    pub ftz: bool,
    /// Whether it may fuse a product with a sum.
    pub fma: bool,
    /// Whether to leave out `noalias` and to hide what comparisons of floats decide, since libNVVM may miscompile either.
    pub cautious: bool,
    /// What libNVVM's `nvvmIRVersion` returns: the IR's major and minor version, then those of debug
    /// information.
    pub ir_version: [i32; 4],
    /// How much of the module's debug information to keep.
    pub debug: DebugInfo,
}

/// The NVVM IR of a module, or an error at the first thing that has none.
pub fn print(module: &Module, options: &Options) -> Result<String, Diagnostic> {
    if module.has_other_members() {
        return Err(Diagnostic::error(None, "ifuncs and module-level assembly are not supported"));
    }
    limits::check_annotations(module)?;
    let mut printer = Printer {
        b: Builder::new(*options),
        types: Types::default(),
        layout: Layout::new(DATA_LAYOUT),
        metadata: Metadata::new(options.ir_version),
        debug: debug::Debug::new(options.debug),
        addresses: FxHashMap::default(),
        unnamed: FxHashMap::default(),
        locals: FxHashMap::default(),
        labels: FxHashMap::default(),
        copies: FxHashMap::default(),
    };
    printer.reserve_definitions(module)?;
    let variables = printer.variables(module)?;
    let functions = printer.functions(module)?;
    let Printer { b, types, mut metadata, debug, .. } = printer;
    let debug = debug.finish(&mut metadata);
    Ok(format!("{}{types}{variables}{functions}{}\n{debug}{metadata}", heading(), b.finish()))
}

/// A module that holds nothing but this PTX, which has no header of its own.
pub fn enclose(ptx: &[u8], ir_version: [i32; 4]) -> String {
    format!("{}module asm {}\n\n{}", heading(), Literal(ptx), Metadata::new(ir_version))
}

fn heading() -> String {
    let layout = DATA_LAYOUT.to_string_lossy();
    format!("target datalayout = \"{layout}\"\ntarget triple = \"nvptx64-nvidia-cuda\"\n\n")
}

/// The reason why something has no NVVM IR. The walk adds the place.
type Refusal = String;
type Result<T, E = Refusal> = std::result::Result<T, E>;

struct Printer<'m> {
    b: Builder,
    types: Types<'m>,
    layout: Layout,
    metadata: Metadata<'m>,
    debug: debug::Debug<'m>,
    /// The address of each variable.
    addresses: FxHashMap<Value<'m>, Operand>,
    /// Numbers for the functions and variables that have no name.
    unnamed: FxHashMap<Value<'m>, usize>,
    /// Names and numbers in the current function, given on first sight.
    locals: FxHashMap<Value<'m>, Rc<str>>,
    labels: FxHashMap<Block<'m>, usize>,
    /// The size of what each of the current function's `byval` parameters points to.
    copies: FxHashMap<Value<'m>, u64>,
}

impl<'m> Printer<'m> {
    /// The PTX identifier of a function or variable.
    fn symbol(&mut self, global: Value<'m>) -> Result<String> {
        match str::from_utf8(global.name()) {
            Ok("") => {
                let next = self.unnamed.len();
                Ok(format!("$unnamed{}", self.unnamed.entry(global).or_insert(next)))
            }
            Ok(name) if name.starts_with("llvm.") => Err(format!("'{name}' is not supported")),
            Ok(name) if name.len() > MAX_NAME_BYTES => {
                Err(format!("a name may have {MAX_NAME_BYTES} bytes at most, not {}", name.len()))
            }
            Ok(name) => Ok(mangle(name).into_owned()),
            Err(_) => Err("a symbol must be UTF-8".into()),
        }
    }
}

/// The word for the linkage of a definition, followed by a space.
fn linkage(linkage: Linkage) -> Result<&'static str> {
    Ok(match linkage {
        Linkage::LLVMExternalLinkage => "",
        Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage => "internal ",
        Linkage::LLVMAvailableExternallyLinkage => "available_externally ",
        Linkage::LLVMLinkOnceAnyLinkage => "linkonce ",
        Linkage::LLVMLinkOnceODRLinkage => "linkonce_odr ",
        Linkage::LLVMWeakAnyLinkage | Linkage::LLVMCommonLinkage => "weak ",
        Linkage::LLVMWeakODRLinkage => "weak_odr ",
        _ => return Err("appending and extern_weak linkage are not supported".into()),
    })
}

/// The name of a function or variable, for a message.
fn quoted_name(global: Value) -> String {
    format!("'{}'", String::from_utf8_lossy(global.name()))
}

/// Items with commas between them.
fn commas(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Displays any bytes as a string literal.
struct Literal<'a>(&'a [u8]);

impl Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        use fmt::Write;
        f.write_char('"')?;
        for &byte in self.0 {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => f.write_char(byte.into())?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_char('"')
    }
}
