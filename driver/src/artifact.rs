//! What a compilation gives, and where it stops.

use kopt_dialects::Diagnostic;
use kopt_passes::Lowered;
use kopt_program::interface::Interface;

/// Where compilation stops. The stages from [`Stage::NvvmIr`] on need NVIDIA's libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// MLIR in the `kernel` dialect: a variant as the optimiser leaves it, or a whole module as it would find it.
    Kernel,
    /// MLIR in the `gpu` dialect.
    Gpu,
    /// MLIR in the `llvm` and `nvvm` dialects.
    Nvvm,
    /// LLVM IR.
    Llvm,
    /// The text that libNVVM is given.
    NvvmIr,
    /// PTX: the module's own, or with [`Options::lto`](crate::Options::lto) that of the module and its links together.
    Ptx,
    /// The module alone, as NVIDIA's input to link-time optimisation.
    LtoIr,
    /// Machine code, as an ELF file.
    Cubin,
    /// JSON that says how to launch the cubin's kernels, and what they use.
    Manifest,
}

impl Stage {
    /// As `--emit` spells it.
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase().replace("nvvmir", "nvvm-ir")
    }
}

/// What a compilation produced.
#[derive(Clone, Debug)]
pub struct Artifact {
    bytes: Vec<u8>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl Artifact {
    pub(crate) fn new(bytes: Vec<u8>, diagnostics: Vec<Diagnostic>) -> Self {
        Self { bytes, diagnostics }
    }

    /// The output.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The output as text, which every stage but [`Stage::LtoIr`] and [`Stage::Cubin`] is.
    pub fn text(&self) -> Option<&str> {
        str::from_utf8(&self.bytes).ok().filter(|text| !text.starts_with("\x7fELF"))
    }

    /// The warnings and remarks.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub(crate) fn after(self, earlier: Vec<Diagnostic>) -> Self {
        Self { diagnostics: [earlier, self.diagnostics].concat(), ..self }
    }
}

/// What a GPU loads, and what the cache keeps of any stage.
pub(crate) struct Image {
    /// For a GPU, a cubin, or PTX that ends in NUL.
    pub bytes: Vec<u8>,
    pub interface: Interface,
    pub diagnostics: Vec<Diagnostic>,
}

impl From<Lowered> for Image {
    fn from(Lowered { text, interface, diagnostics, .. }: Lowered) -> Self {
        Self { bytes: text.into_bytes(), interface, diagnostics }
    }
}
