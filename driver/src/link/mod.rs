//! Code from other compilers, to link with a module.

pub(crate) mod intact;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::toolkit::Format;
use crate::{Error, Result};

/// A file to link with a module. Clones share the bytes.
///
/// Its name's ending says what it holds: `.cu` for CUDA C++, `.ptx`, `.cubin`, `.fatbin`, `.ltoir`, `.o` or `.a`.
/// What is already compiled must be relocatable, as `nvcc -rdc=true` makes it.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// let module = Module::parse("k.mlir", "func.func private @hook()
///     kernel.func @k() { func.call @hook() : () -> ()  kernel.return }")?;
/// let mut options = Options::default();
/// options.link.push(Link::new("hook.cu", r#"extern "C" __device__ void hook() { __nanosleep(1); }"#)?);
/// assert!(module.compile(Stage::Cubin, &options)?.bytes().starts_with(b"\x7fELF"));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Link {
    pub(crate) name: String,
    pub(crate) bytes: Arc<[u8]>,
    /// `None` for CUDA C++.
    pub(crate) format: Option<Format>,
    pub(crate) includes: Vec<PathBuf>,
}

const ENDINGS: [(&str, Option<Format>); 7] = [
    (".cu", None),
    (".ptx", Some(Format::Ptx)),
    (".cubin", Some(Format::Cubin)),
    (".fatbin", Some(Format::Fatbin)),
    (".ltoir", Some(Format::LtoIr)),
    (".o", Some(Format::Object)),
    (".a", Some(Format::Archive)),
];

impl Link {
    /// Code in memory. `name` is the file name that diagnostics give.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Result<Self> {
        let (name, bytes) = (name.into(), bytes.into());
        let refuse = |why: &str| Error::invalid(format!("cannot link {name}: {why}"));
        let lower_case = name.to_ascii_lowercase();
        let Some(&(_, format)) = ENDINGS.iter().find(|(ending, _)| lower_case.ends_with(ending)) else {
            let endings = ENDINGS.map(|(ending, _)| ending).join(", ");
            return Err(refuse(&format!("the name must end in one of {endings}")));
        };
        let is_text = matches!(format, None | Some(Format::Ptx));
        let bytes = if is_text { kopt_passes::Source::new("", bytes).bytes().to_vec() } else { bytes };
        intact::check(format, &bytes).map_err(refuse)?;
        Ok(Self { name, bytes: bytes.into(), format, includes: Vec::new() })
    }

    /// The contents that a file has now.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let unreadable = |why| Error::invalid(format!("cannot read {}: {why}", path.display()));
        Self::new(path.to_string_lossy(), std::fs::read(path).map_err(unreadable)?)
    }

    /// Adds a folder in which CUDA C++ finds headers, after the file's own and before the toolkit's.
    #[must_use]
    pub fn with_include(mut self, folder: impl Into<PathBuf>) -> Self {
        self.includes.push(folder.into());
        self
    }

    /// The name that diagnostics give.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether compiling it may read other files. NVRTC does not say which it has read.
    pub(crate) fn may_read_headers(&self) -> bool {
        self.format.is_none() && may_read_headers(&self.bytes)
    }
}

/// Whether this CUDA C++ may name another file.
pub(crate) fn may_read_headers(text: &[u8]) -> bool {
    // A backslash can splice a directive together from two lines.
    let letters = String::from_utf8_lossy(text).replace(['\\', '\r', '\n'], "");
    ["include", "import", "embed"].iter().any(|word| letters.contains(word))
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Link").field("name", &self.name).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::Link;

    #[test]
    fn sees_every_way_to_read_a_header() {
        let reads = |name, text: &str| Link::new(name, text).unwrap().may_read_headers();
        for text in ["#include <a.h>", "# inc\\\r\nlude \"a.h\"", "#if __has_include(<a.h>)"] {
            assert!(reads("a.cu", text), "{text}");
        }
        assert!(!reads("a.cu", "__device__ int x;"));
        assert!(!reads("a.ptx", "// include"));
    }
}
