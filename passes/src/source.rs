//! A program as it was handed in.

use std::sync::Arc;

/// The text or bytecode of a module, under the name that diagnostics give it. Clones share the bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    name: Arc<str>,
    bytes: Arc<[u8]>,
}

impl Source {
    /// MLIR, or LLVM IR if the name ends in `.ll` or `.bc`. A byte-order mark is dropped.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self {
            name: name.into().into(),
            bytes: bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes).into(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn is_llvm_ir(&self) -> bool {
        self.name.ends_with(".ll") || self.name.ends_with(".bc")
    }
}
