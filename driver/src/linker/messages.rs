//! What NVIDIA's tools say of a link, in terms of the source.

use indexmap::IndexSet;
use kopt_dialects::{Diagnostic, Severity, SourceLocation};
use kopt_passes::Source;
use kopt_program::Arch;
use kopt_program::interface::Kernel;

use crate::{Error, ErrorKind};

const NEWER_PTX: &str = "the PTX is from a later CUDA release than nvJitLink; libNVVM, NVRTC and the compiler of a linked \
                         file must be no newer than that";

/// The module that the messages are about.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub source: &'a Source,
    pub kernels: &'a [Kernel],
    pub arch: Arch,
}

impl Subject<'_> {
    /// The error for nvJitLink's log of a failure.
    pub(super) fn failure(&self, log: &str) -> Error {
        let causes = IndexSet::<_>::from_iter(log.lines().filter_map(cause));
        match Vec::from_iter(causes.into_iter().map(|(symbol, message)| self.at_use(symbol, message))) {
            errors if errors.is_empty() => {
                let message = format!("nvJitLink cannot link for {}: {log}", self.arch);
                let error = Error::new(ErrorKind::Compile, message);
                match log.contains("Unsupported .version") {
                    true => error.with_note(NEWER_PTX),
                    false => error,
                }
            }
            errors => Error::compile(errors).with_note(format!("nvJitLink: {log}")),
        }
    }

    /// An error where the module first uses a symbol, if it does.
    pub(super) fn at_use(&self, symbol: &str, message: String) -> Diagnostic {
        Diagnostic::error(kopt_passes::first_use(self.source, symbol), message)
    }

    /// The diagnostic for one of nvJitLink's warnings. One that is not known here keeps its words.
    pub(super) fn warning(&self, line: &str) -> Option<Diagnostic> {
        let text = line.split_once("warning :").map_or(line, |(_, text)| text).trim();
        let has = |words| text.contains(words);
        // Code without debug information is welcome in a debug build. `unbounded_blocks` names the kernel of the other.
        if text.starts_with(".debug_") && has("section not found") || has("neither .maxntid nor .reqntid") {
            return None;
        }
        let Some(symbol) = entry(text) else {
            return Some(Diagnostic::new(Severity::Warning, None, format!("nvJitLink: {text}")));
        };
        let (name, arch) = (self.name(symbol), self.arch);
        let (severity, message) = if has("cannot be statically determined") {
            (Severity::Remark, format!("the stack of '{name}' has no known bound, as its calls may recurse"))
        } else if let Some((_, least)) = text.split_once("to lower bound of ") {
            let message =
                format!("the max_registers of '{name}' is raised to {least}, the fewest that {arch} allows");
            (Severity::Warning, message)
        } else if has(".maxntid will be ignored") {
            let message =
                format!("the launch bounds of '{name}' are ignored, as no block has that many threads");
            (Severity::Warning, message)
        } else if has("minnctapersm will be ignored") {
            let what = if has("threads per SM") { "blocks of that size" } else { "blocks" };
            let message = format!(
                "the min_blocks of '{name}' is ignored, as a multiprocessor of {arch} cannot hold that many {what}; \
                 ask for fewer"
            );
            (Severity::Warning, message)
        } else {
            (Severity::Warning, format!("nvJitLink: {text}"))
        };
        Some(Diagnostic::new(severity, kopt_passes::definition(self.source, symbol), message))
    }

    /// The warning for a kernel that bounds its blocks and not their threads.
    pub(super) fn unbounded_blocks(&self, symbol: &str) -> Diagnostic {
        let name = self.name(symbol);
        let message =
            format!("the min_blocks of '{name}' is ignored, as nothing bounds the size of those blocks");
        Diagnostic::new(Severity::Warning, kopt_passes::definition(self.source, symbol), message)
    }

    fn name<'a>(&'a self, symbol: &'a str) -> &'a str {
        self.kernels.iter().find(|kernel| kernel.symbol == symbol).map_or(symbol, |kernel| &kernel.name)
    }
}

/// The symbol that a line of an error log is about, and what is wrong with it.
fn cause(line: &str) -> Option<(&str, String)> {
    // The apostrophe of "doesn't" opens no quotation.
    let quoted = |position: usize| line.rsplit("doesn't").next()?.split('\'').nth(2 * position + 1);
    let (name, has) = (quoted(0)?, |words| line.contains(words));
    // Of the two files that nvJitLink names, only the first is always right.
    let message = if has("Undefined reference to '") || has("Unresolved extern ") {
        format!(
            "'{name}' is not defined; link a file that defines it, in CUDA C++ as extern \"C\" __device__"
        )
    } else if has("Multiple definition of '") {
        format!("both {} and another file define '{name}'; rename one", quoted(1)?)
    } else if has("Prototype doesn't match for '") {
        format!("'{name}' has one type in {} and another elsewhere; give it one type in all", quoted(1)?)
    } else {
        let (bound, callee) = (exceeded_registers(line)?, quoted(1)?);
        let message = format!(
            "'{callee}' needs more than the {bound} registers that the bounds of '{name}' allow; \
             loosen those, or compile it with nvcc -maxrregcount={bound}"
        );
        return Some((callee, message));
    };
    Some((name, message))
}

/// The bound, if a line of an error log says that a callee needs more registers than its kernel may have.
pub(super) fn exceeded_registers(line: &str) -> Option<u32> {
    line.split_once("with max regcount of ")?.1.split(' ').next()?.parse().ok()
}

/// The kernel that a warning names.
fn entry(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once("entry function ").or(text.split_once("entry "))?;
    Some(rest.split([' ', ',']).next()?.trim_matches('\''))
}

/// The header that NVRTC's log says is missing.
pub(super) fn missing_header(log: &str) -> Option<&str> {
    log.split_once("open source file \"")?.1.split('"').next()
}

/// The package that has a header, if it is one of NVIDIA's.
pub(crate) fn package_of_header(header: &str) -> Option<&'static str> {
    let starts = |starts: &[&str]| starts.iter().any(|start| header.starts_with(start));
    if starts(&["cuda/", "cub/", "thrust/", "nv/"]) {
        return Some("nvidia-cuda-cccl");
    }
    if starts(&["crt/"]) {
        return Some("nvidia-cuda-crt");
    }
    starts(&["cuda.h", "cuda_fp", "cuda_bf16", "cuda_runtime", "cuComplex", "cooperative_groups", "mma.h"])
        .then_some("nvidia-cuda-runtime")
}

/// The warnings in NVRTC's log. Each opens with `file(line): warning #number: `, above an excerpt.
pub(super) fn of_nvrtc(log: &str) -> Vec<Diagnostic> {
    let located = |line: &str| {
        let (place, rest) = line.split_once("): warning")?;
        let (file, number) = place.rsplit_once('(')?;
        let location = SourceLocation { file: file.into(), line: number.parse().ok()?, column: 1 };
        Some(Diagnostic::new(
            Severity::Warning,
            Some(location),
            format!("NVRTC: {}", rest.split_once(": ")?.1),
        ))
    };
    let headings = log.lines().filter(|line| line.contains("warning") && !line.starts_with([' ', '\t']));
    let headings = headings.filter(|line| !line.starts_with("Remark: "));
    let unlocated = |text| Diagnostic::new(Severity::Warning, None, format!("NVRTC: {text}"));
    match Vec::from_iter(headings.map(|line| located(line).unwrap_or_else(|| unlocated(line)))) {
        warnings if warnings.is_empty() && !log.is_empty() => vec![unlocated(log)],
        warnings => warnings,
    }
}
