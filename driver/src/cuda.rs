//! CUDA C++ as a module: clang turns its device code into LLVM IR, with NVIDIA's headers.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use kopt_dialects::{Diagnostic, Severity, SourceLocation};
use kopt_nvvm::llvm;
use kopt_passes::Source;
use kopt_program::Arch;

use crate::artifact::Image;
use crate::link::may_read_headers;
use crate::linker::package_of_header;
use crate::{DebugInfo, Error, ErrorKind, Options, Result, Toolkit, cache, reproducer, toolkit};

/// The variable that names clang, and else what it is called on the `PATH`.
const CLANG: (&str, [&str; 2]) = ("KOPT_CLANG", ["clang-22", "clang"]);

/// Clang is told what a toolkit would tell it, since NVIDIA's wheels do not look like one. It optimises nothing, so loops
/// reach the optimiser as they were written.
const FLAGS: &str = "-x cuda --cuda-device-only -nocudainc -nocudalib --cuda-feature=+ptx87 -Xclang -target-sdk-version=12.8 \
    -include __clang_cuda_runtime_wrapper.h -fuse-cuid=none -S -emit-llvm -Xclang -disable-llvm-passes -o - \
    -fdebug-compilation-dir=. -fno-caret-diagnostics -fno-color-diagnostics -Wno-unknown-cuda-version";

/// Clang's wrapper includes this header of cuRAND's, and needs nothing from it.
const UNNEEDED_HEADER: &str = "curand_mtgp32_kernel.h";

/// A file of CUDA C++, with what its preprocessor is given. Its host code is checked, and then dropped.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// let text = "__global__ void fill(int *x) { x[threadIdx.x] = VALUE; }";
/// let module = Cuda::new("fill.cu", text).with_define("VALUE=7").parse(&Options::default())?;
/// let (device, launch) = (Device::cpu(), Launch::new(1, 2));
/// let x = Array::from_slice(&device, &[0, 0])?;
/// device.load(&module, &Options::default())?.kernel("fill")?.launch(launch, &[(&x).into()])?;
/// assert_eq!(x.to_vec::<i32>()?, [7, 7]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Cuda {
    source: Source,
    includes: Vec<PathBuf>,
    defines: Vec<String>,
}

impl Cuda {
    /// `name` is the file name that diagnostics give. Headers in quotes are looked for beside it first.
    pub fn new(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self { source: Source::new(name, text), includes: Vec::new(), defines: Vec::new() }
    }

    /// Adds a folder of headers, which comes before the toolkit's.
    #[must_use]
    pub fn with_include(mut self, folder: impl Into<PathBuf>) -> Self {
        self.includes.push(folder.into());
        self
    }

    /// Defines a macro, given as `NAME` or `NAME=VALUE`.
    #[must_use]
    pub fn with_define(mut self, definition: impl Into<String>) -> Self {
        self.defines.push(definition.into());
        self
    }

    /// Runs clang, and gives its warnings too.
    pub(crate) fn to_llvm_ir(&self, options: &Options) -> Result<(Source, Vec<Diagnostic>)> {
        let _span = tracing::info_span!("clang").entered();
        self.source.check_size().map_err(|error| Error::compile(vec![error]))?;
        let (clang, flags) = (find_clang()?, self.flags(options));
        let compile = || self.compile(&clang, &flags);
        let Image { bytes, diagnostics, .. } = match may_read_headers(self.source.bytes()) {
            true => compile()?,
            false => {
                let changed = clang.metadata().and_then(|found| found.modified()).ok();
                cache::get_or(("cuda", self, &flags, &clang, changed, toolkit::stamps()), compile)?
            }
        };
        Ok((Source::from_cuda(self.source.name(), bytes), diagnostics))
    }

    fn flags(&self, options: &Options) -> Vec<OsString> {
        let arch = options.arch.unwrap_or(Arch::OLDEST).to_string();
        let mut flags = Vec::from_iter(FLAGS.split_whitespace().map(OsString::from));
        // Clang has no name for a family's target.
        flags.push(format!("--cuda-gpu-arch={}", arch.trim_end_matches('f')).into());
        let detail =
            if options.debug == DebugInfo::Full { ["-O0", "-g"] } else { ["-O1", "-gline-tables-only"] };
        flags.extend(detail.map(OsString::from));
        flags.extend(options.approximate.then(|| "-fgpu-approx-transcendentals".into()));
        let own = Path::new(self.source.name()).parent().filter(|folder| *folder != Path::new(""));
        flags.extend(["-iquote".into(), own.unwrap_or(Path::new(".")).into()]);
        flags.extend(self.includes.iter().flat_map(|folder| ["-I".into(), folder.into()]));
        flags
    }

    /// The macros come after the headers that clang includes, which use names such as `N` themselves.
    fn preamble(&self) -> String {
        let define = |definition: &String| {
            let definition = definition.replace(['\n', '\r'], " ");
            let (name, value) = definition.split_once('=').unwrap_or((&definition, "1"));
            format!("#define {name} {value}\n\n")
        };
        let macros = String::from_iter(self.defines.iter().map(define));
        let name = String::from_iter(self.source.name().bytes().map(|byte| format!("\\{byte:03o}")));
        format!("#line 1 \"<command line>\"\n{macros}#line 1 \"{name}\"\n")
    }

    fn compile(&self, clang: &Path, flags: &[OsString]) -> Result<Image> {
        let (toolkit, name) = (Toolkit::find()?, self.source.name());
        let headers = &toolkit.files().includes;
        let run = || {
            let folder = tempfile::tempdir()?;
            let (file, spare) = (folder.path().join("source.cu"), folder.path().join("spare"));
            std::fs::write(&file, [self.preamble().as_bytes(), self.source.bytes()].concat())?;
            std::fs::create_dir(&spare)?;
            std::fs::write(spare.join(UNNEEDED_HEADER), "")?;
            let mut prefix = OsString::from("-ffile-prefix-map=");
            prefix.extend([folder.path().as_os_str(), "=.".as_ref()]);
            let mut command = Command::new(clang);
            command.args(flags).arg(prefix).arg("-idirafter").arg(spare);
            headers.iter().for_each(|folder| _ = command.arg("-isystem").arg(folder));
            command.arg(file).stdin(Stdio::null()).output()
        };
        let output = run().map_err(|why: std::io::Error| {
            Error::new(ErrorKind::Unavailable, format!("cannot run {}: {why}", clang.display()))
        })?;
        let log = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            return Err(failure(toolkit, name, &log));
        }
        let adopt = || {
            let mut module = llvm::Module::parse(name, &output.stdout).map_err(|error| {
                let remedy = format!("kopt reads what clang 22 writes; set {} to one", CLANG.0);
                Error::compile(vec![error]).with_note(remedy)
            })?;
            module.adopt_cuda(name, |file| headers.iter().any(|folder| Path::new(file).starts_with(folder)));
            Ok(module.to_string().into_bytes())
        };
        let bytes = reproducer::guard(&self.source, String::new, adopt)?;
        Ok(Image { bytes, interface: Default::default(), diagnostics: diagnostics(&log) })
    }
}

impl fmt::Debug for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Cuda").field("name", &self.source.name()).finish_non_exhaustive()
    }
}

fn find_clang() -> Result<PathBuf> {
    let (variable, usual) = CLANG;
    let chosen = std::env::var_os(variable).filter(|name| !name.is_empty());
    let names = chosen.clone().map_or(usual.map(OsString::from).into(), |name| vec![name]);
    let folders = Vec::from_iter(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
    // An absolute name replaces the folder.
    let mut paths = names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    let given = chosen.as_ref().map(PathBuf::from).filter(|path| path.components().count() > 1);
    given.filter(|path| path.is_file()).or_else(|| paths.find(|path| path.is_file())).ok_or_else(|| {
        let missing = match chosen {
            Some(name) => format!("{variable} is {name:?}, which is no program"),
            None => "there is none on the PATH".to_owned(),
        };
        Error::new(ErrorKind::Unavailable, format!("CUDA C++ needs clang 22, and {missing}")).with_note(format!(
            "install it with `apt install clang-22` or `conda install -c conda-forge clangxx=22`, or set {variable} to its path"
        ))
    })
}

fn failure(toolkit: &Toolkit, name: &str, log: &str) -> Error {
    let found = diagnostics(log);
    if !found.iter().any(|diagnostic| diagnostic.severity == Severity::Error) {
        return Error::new(ErrorKind::Compile, format!("clang cannot compile {name}:\n{log}"));
    }
    let missing = found.iter().find_map(|it| it.message.strip_prefix('\'')?.strip_suffix("' file not found"));
    let remedy = missing.and_then(|header| match header {
        "climits" | "cmath" => Some("clang needs the headers of a C++ library; install g++".to_owned()),
        _ => package_of_header(header).map(|package| toolkit.where_to_install(package)),
    });
    remedy.into_iter().fold(Error::compile(found), Error::with_note)
}

/// Reads lines of the form `file:line:column: severity: message`. A note joins the diagnostic before it.
fn diagnostics(log: &str) -> Vec<Diagnostic> {
    const MARKS: [(&str, Severity); 4] = [
        (": fatal error: ", Severity::Error),
        (": error: ", Severity::Error),
        (": warning: ", Severity::Warning),
        (": note: ", Severity::Note),
    ];
    let located = |place: &str| {
        let (rest, column) = place.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        Some(SourceLocation { file: file.into(), line: line.parse().ok()?, column: column.parse().ok()? })
    };
    let mut all = Vec::<Diagnostic>::new();
    for line in log.lines() {
        let parts = MARKS.iter().filter_map(|(mark, severity)| Some((line.split_once(mark)?, *severity)));
        let Some(((place, message), severity)) = parts.min_by_key(|((place, _), _)| place.len()) else {
            continue;
        };
        let diagnostic = Diagnostic::new(severity, located(place), message);
        match all.last_mut().filter(|_| severity == Severity::Note) {
            Some(last) => last.notes.push(diagnostic),
            None => all.push(diagnostic),
        }
    }
    all
}
