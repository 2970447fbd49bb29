//! NVIDIA's compiler libraries: found once, and each loaded when it is first needed.

pub(crate) mod cubin;
mod elf;
pub(crate) mod errata;
mod jitlink;
mod layout;
mod library;
mod namesake;
mod nvrtc;
mod nvvm;
mod places;
mod search;
mod stderr;
pub(crate) mod tables;

use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};
use std::time::SystemTime;

use kopt_program::Arch;

use crate::{Error, ErrorKind, Result};
pub(crate) use jitlink::{Format, Input, JitLink, Linked, Product};
pub use layout::Files;
use nvrtc::Nvrtc;
use nvvm::Nvvm;
pub use places::add_package_folder;
use search::Search;

/// libNVVM, libdevice, nvJitLink and NVRTC, all from one installation.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// let toolkit = Toolkit::find()?;
/// assert!(toolkit.targets().contains(&"sm_90".parse().unwrap()));
/// # Ok::<(), Error>(())
/// ```
pub struct Toolkit {
    files: Files,
    nvvm: Nvvm,
    jitlink: OnceLock<Result<JitLink>>,
    nvrtc: OnceLock<Result<Nvrtc>>,
    libdevice: OnceLock<Result<Vec<u8>>>,
}

impl Toolkit {
    /// The process's toolkit. The error lists every place tried, and says how to install one.
    pub fn find() -> Result<&'static Self> {
        static TOOLKIT: OnceLock<Result<Toolkit>> = OnceLock::new();
        borrow(TOOLKIT.get_or_init(|| {
            let _span = tracing::info_span!("toolkit").entered();
            let files = borrow(&INSTALLATION)?.0.clone();
            tracing::debug!(?files);
            let nvvm = Nvvm::open(&files.nvvm)?;
            Ok(Self {
                files,
                nvvm,
                jitlink: OnceLock::new(),
                nvrtc: OnceLock::new(),
                libdevice: OnceLock::new(),
            })
        }))
    }

    /// Says that nothing else in this process will load NVIDIA's compiler libraries, which saves keeping them apart.
    #[doc(hidden)]
    pub fn assume_sole_user() {
        namesake::assume_none();
    }

    /// Where the libraries are.
    pub fn files(&self) -> &Files {
        &self.files
    }

    /// The version of the IR that libNVVM reads.
    #[doc(hidden)]
    pub fn ir_version(&self) -> (i32, i32) {
        let [major, minor, ..] = self.nvvm.ir_version();
        (major, minor)
    }

    /// The CUDA release, as nvJitLink reports it.
    pub fn version(&self) -> Result<(u32, u32)> {
        Ok(self.jitlink()?.version())
    }

    /// The architectures that both kopt and libNVVM support, oldest first.
    pub fn targets(&self) -> Vec<Arch> {
        // libNVVM has no list to ask for, but it refuses an unknown target in microseconds.
        let plain = (Arch::OLDEST.number()..200).map(|number| Arch::new(number / 10, number % 10));
        plain
            .filter(|&arch| self.nvvm.supports(arch))
            .flat_map(|arch| ["", "a", "f"].map(|suffix| format!("{arch}{suffix}").parse()))
            .filter_map(|arch| arch.ok().filter(|&arch| self.nvvm.supports(arch)))
            .collect()
    }

    /// `arch`, if it is one of the targets.
    pub(crate) fn require(&self, arch: Arch) -> Result<Arch> {
        if arch >= Arch::OLDEST && self.nvvm.supports(arch) { Ok(arch) } else { Err(self.unsupported(arch)) }
    }

    /// The newest target whose code a GPU of architecture `gpu` can run.
    pub(crate) fn closest(&self, gpu: Arch) -> Result<Arch> {
        let older = (Arch::OLDEST.number()..=gpu.number()).rev();
        let mut older = older.map(|number| Arch::new(number / 10, number % 10));
        older.find(|&arch| self.nvvm.supports(arch)).ok_or_else(|| self.unsupported(gpu))
    }

    fn unsupported(&self, arch: Arch) -> Error {
        let targets: Vec<_> = self.targets().iter().map(Arch::to_string).collect();
        Error::invalid(format!("cannot compile for {arch}; the targets are {}", targets.join(", ")))
    }

    pub(crate) fn nvvm(&self) -> &Nvvm {
        &self.nvvm
    }

    pub(crate) fn jitlink(&self) -> Result<&JitLink> {
        borrow(self.jitlink.get_or_init(|| JitLink::open(&self.files.jitlink)))
    }

    pub(crate) fn nvrtc(&self) -> Result<&Nvrtc> {
        let missing = || {
            let message =
                format!("CUDA C++ needs NVRTC, and there is none beside {}", self.files.jitlink.display());
            Error::new(ErrorKind::Unavailable, message)
                .with_note(format!("its package is {}", self.package("nvidia-cuda-nvrtc")))
        };
        borrow(self.nvrtc.get_or_init(|| Nvrtc::open(self.files.nvrtc.as_ref().ok_or_else(missing)?)))
    }

    /// What to do about a missing header that this package has.
    pub(crate) fn where_to_install(&self, package: &str) -> String {
        let (package, folder) = (self.package(package), self.files.jitlink.with_file_name(""));
        format!(
            "that header is in NVIDIA's package {package}; install it with the libraries in {}",
            folder.display()
        )
    }

    /// The name of one of NVIDIA's Python packages, for this toolkit's major release.
    fn package(&self, name: &str) -> String {
        let is_12 = matches!(elf::release_of_jitlink(&self.files.jitlink), Some((12, _)));
        format!("{name}{}", if is_12 { "-cu12" } else { "" })
    }

    pub(crate) fn libdevice(&self) -> Result<&[u8]> {
        let path = &self.files.libdevice;
        let unreadable =
            |why| Error::new(ErrorKind::Unavailable, format!("cannot read {}: {why}", path.display()));
        borrow(self.libdevice.get_or_init(|| std::fs::read(path).map_err(unreadable))).map(Vec::as_slice)
    }
}

/// A file, its size and the time of its last change. It tells releases apart without loading them.
type Stamp = (PathBuf, u64, SystemTime);

/// The stamps come before any loading, so what an old library makes is never filed under its successor's.
static INSTALLATION: LazyLock<Result<(Files, Vec<Stamp>)>> = LazyLock::new(|| {
    let search = Search {
        environment: &|name| std::env::var_os(name),
        driver: crate::driver_version().ok(),
        release_of: elf::release_of_jitlink,
    };
    let files = search.find()?;
    let stamp = |path: &PathBuf| {
        let stamp =
            path.metadata().and_then(|found| Ok((path.canonicalize()?, found.len(), found.modified()?)));
        stamp.map_err(|why| {
            Error::new(ErrorKind::Unavailable, format!("cannot read {}: {why}", path.display()))
        })
    };
    let paths = [&files.nvvm, &files.libdevice, &files.jitlink].into_iter().chain(&files.nvrtc);
    let stamps = paths.map(stamp).collect::<Result<_>>()?;
    Ok((files, stamps))
});

/// Which libraries this process compiles with, if it has any.
pub(crate) fn stamps() -> &'static [Stamp] {
    INSTALLATION.as_ref().map_or(&[], |(_, stamps)| stamps)
}

/// NVRTC by itself, which the benchmarks hold kopt against.
pub fn cuda_to_cubin(source: &str, arch: Arch) -> Result<Vec<u8>> {
    let switches = [format!("-arch={arch}")];
    let compiled =
        Toolkit::find()?.nvrtc()?.compile("kernel.cu", source.as_bytes(), &switches, Format::Cubin);
    compiled.map(|(cubin, _)| cubin).map_err(|log| Error::new(ErrorKind::Compile, log))
}

fn borrow<T>(result: &Result<T>) -> Result<&T> {
    result.as_ref().map_err(Error::clone)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use kopt_program::libdevice;
    use kopt_program::libdevice::Kind;

    use super::Toolkit;

    /// Each function as its result, its name and its parameters, in LLVM's words.
    #[test]
    fn the_table_of_libdevice_is_the_installed_library() {
        let bitcode = Toolkit::find().unwrap().libdevice().unwrap();
        let text = kopt_nvvm::llvm::Module::parse("libdevice", bitcode).unwrap().to_string();
        let installed: BTreeSet<Vec<&str>> = text
            .lines()
            .filter_map(|line| Some(line.strip_prefix("define ")?.rsplit_once(')')?.0))
            .map(|header| Vec::from_iter(header.split([' ', ',', '(', '@'])))
            .map(|words| {
                words.into_iter().filter(|word| is_type(word) || word.starts_with("__nv_")).collect()
            })
            .filter(|words: &Vec<_>| words.get(1).is_some_and(|name| name.starts_with("__nv_")))
            .collect();
        let listed: BTreeSet<Vec<&str>> = libdevice::functions()
            .map(|(name, signature)| {
                let parameters = signature.parameters.iter().copied().map(spell);
                [signature.result.map_or("void", spell), name].into_iter().chain(parameters).collect()
            })
            .collect();
        let different = Vec::from_iter(installed.symmetric_difference(&listed));
        assert!(different.is_empty(), "{different:?}");
    }

    fn is_type(word: &str) -> bool {
        ["void", "i8", "i16", "i32", "i64", "half", "float", "double", "ptr"].contains(&word)
    }

    fn spell(kind: Kind) -> &'static str {
        match kind {
            Kind::I16 => "i16",
            Kind::I32 => "i32",
            Kind::I64 => "i64",
            Kind::F32 => "float",
            Kind::F64 => "double",
            Kind::Pointer { .. } => "ptr",
        }
    }
}
