//! A program as it was handed in.

mod escapes;
mod hazards;
mod limits;
mod scopes;
mod signatures;
mod tokens;

use std::io::Read;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytes;
use kopt_dialects::{Diagnostic, SourceLocation};

/// The text or bytecode of a module, under the name that diagnostics give it. Clones share the bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    name: Arc<str>,
    bytes: Arc<[u8]>,
    /// Whether it is the LLVM IR that clang has made of the file of that name.
    is_from_cuda: bool,
}

/// An offset in the text, and what is wrong there.
type Refusal = (usize, String);

/// How MLIR's bytecode starts, and LLVM's bitcode without and with a wrapper.
const MAGIC: [&[u8]; 3] = [b"ML\xEFR", b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];

impl Source {
    pub const MAX_BYTES: usize = 256 << 20;

    /// MLIR, or LLVM IR if the name ends in `.ll` or `.bc`. Text with a byte-order mark becomes UTF-8 without one.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let mut decoded = Vec::new();
        // What is too long stays so.
        let decodes = bytes.len() <= Self::MAX_BYTES
            && DecodeReaderBytes::new(&bytes[..]).read_to_end(&mut decoded).is_ok();
        Self {
            name: name.into().into(),
            bytes: if decodes { decoded } else { bytes }.into(),
            is_from_cuda: false,
        }
    }

    /// LLVM IR under the name of the CUDA C++ that it was compiled from.
    pub fn from_cuda(name: impl Into<String>, llvm_ir: impl Into<Vec<u8>>) -> Self {
        Self { is_from_cuda: true, ..Self::new(name, llvm_ir) }
    }

    pub fn is_from_cuda(&self) -> bool {
        self.is_from_cuda
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn is_llvm_ir(&self) -> bool {
        self.is_from_cuda || Self::names_llvm_ir(&self.name)
    }

    /// Whether a source of this name is LLVM IR. The case of the ending does not matter.
    pub fn names_llvm_ir(name: &str) -> bool {
        let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
        ending.eq_ignore_ascii_case("ll") || ending.eq_ignore_ascii_case("bc")
    }

    pub fn names_cuda(name: &str) -> bool {
        name.rsplit_once('.').is_some_and(|(_, ending)| ending.eq_ignore_ascii_case("cu"))
    }

    pub fn check_size(&self) -> Result<(), Diagnostic> {
        if self.bytes.len() <= Self::MAX_BYTES {
            return Ok(());
        }
        Err(self.error_at(0, 0, format!("a source may have {} MiB at most", Self::MAX_BYTES >> 20)))
    }

    /// Refuses what a parser must not be given. Bytecode and bitcode are trusted.
    pub fn check_limits(&self) -> Result<(), Diagnostic> {
        self.check_size()?;
        if MAGIC.iter().any(|magic| self.bytes.starts_with(magic)) {
            return Ok(());
        }
        let checks: &[fn(&[u8]) -> _] =
            if self.is_llvm_ir() { &[scopes::check] } else { &[escapes::check, signatures::check] };
        let outcome = limits::check(&self.bytes, self.is_llvm_ir());
        outcome.and_then(|()| checks.iter().try_for_each(|check| check(&self.bytes))).map_err(
            |(offset, why)| {
                let mut lines = self.bytes[..offset].rsplit(|&byte| byte == b'\n');
                let column = lines.next().unwrap_or_default().len() + 1;
                self.error_at(lines.count() as u32 + 1, column as u32, why)
            },
        )
    }

    fn error_at(&self, line: u32, column: u32, message: String) -> Diagnostic {
        Diagnostic::error(Some(SourceLocation { file: self.name().into(), line, column }), message)
    }
}
