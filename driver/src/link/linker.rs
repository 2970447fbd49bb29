//! Gathers a module's code and its links for nvJitLink, and puts what goes wrong in terms of the source.

use std::borrow::Cow;

use indexmap::IndexMap;
use kopt_dialects::{Diagnostic, Severity};
use kopt_passes::{Arch, Source};

use super::Link;
use super::ptx::{self, Role, Symbol};
use crate::toolkit::{Format, Input, Linked, Product, errata};
use crate::{DebugInfo, Error, ErrorKind, Options, Result, Toolkit};

/// The inputs of one link.
pub(crate) struct Linker<'a> {
    toolkit: &'a Toolkit,
    source: &'a Source,
    options: &'a Options,
    arch: Arch,
    inputs: Vec<Input<'a>>,
    /// The symbols of every input whose PTX is known, each with that input's name.
    symbols: Vec<(&'a str, Symbol)>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Linker<'a> {
    pub fn new(toolkit: &'a Toolkit, source: &'a Source, options: &'a Options, arch: Arch) -> Self {
        Self { toolkit, source, options, arch, inputs: Vec::new(), symbols: Vec::new(), warnings: Vec::new() }
    }

    /// Adds code that `compile` makes in either format. LTO-IR is opaque, so its PTX is made too, to be checked.
    pub fn add_compiled(
        &mut self,
        name: &'a str,
        mut compile: impl FnMut(Format) -> Result<Vec<u8>>,
    ) -> Result<()> {
        let ptx = compile(Format::Ptx)?;
        if !self.options.link.is_empty() {
            self.note_symbols(name, &ptx);
        }
        let (format, bytes) = match self.options.lto {
            true => (Format::LtoIr, compile(Format::LtoIr)?),
            false => (Format::Ptx, errata::avoid_negation(&ptx)),
        };
        if self.options.lto && errata::has_negation(&ptx) && self.toolkit.version()? < errata::WRAPS_NEGATION
        {
            let message = format!(
                "{name} subtracts or negates 16-bit integers, and under link-time optimisation before CUDA 13.3 \
                 the negation of -32768 may not wrap; link without it, or install a later release"
            );
            self.warnings.push(Diagnostic::new(Severity::Warning, None, message));
        }
        self.inputs.push(Input { name, format, bytes: bytes.into() });
        Ok(())
    }

    /// Adds the options' links, and links everything. Warnings go to `diagnostics`.
    pub fn finish(mut self, product: Product, diagnostics: &mut Vec<Diagnostic>) -> Result<Linked> {
        for link in &self.options.link {
            diagnostics.extend(self.add(link)?);
        }
        diagnostics.append(&mut self.warnings);
        self.check_symbols()?;
        let mut switches = vec![format!("-arch={}", self.arch)];
        let debug: &[_] = match self.options.debug {
            DebugInfo::None => &[],
            DebugInfo::Full => &["-g", "-O0"],
            _ => &["-lineinfo"],
        };
        switches.extend(debug.iter().map(|&switch| switch.to_owned()));
        if self.inputs.iter().any(|input| input.format == Format::LtoIr) {
            switches.push("-lto".to_owned());
            switches
                .extend(self.options.float_switches().map(|(name, on)| format!("-{name}={}", u8::from(on))));
        }
        self.toolkit.jitlink()?.link(&self.inputs, switches, product).map_err(|log| self.explain(&log))
    }

    fn add(&mut self, link: &'a Link) -> Result<Option<Diagnostic>> {
        let name = link.name();
        let Some(format) = link.format else { return self.add_cuda(link) };
        if format == Format::Ptx {
            self.note_symbols(name, &link.bytes);
        }
        self.inputs.push(Input { name, format, bytes: Cow::Borrowed(&link.bytes) });
        Ok(None)
    }

    fn add_cuda(&mut self, link: &'a Link) -> Result<Option<Diagnostic>> {
        let (name, nvrtc) = (link.name(), self.toolkit.nvrtc()?);
        let mut switches = vec![format!("-arch={}", self.arch.virtual_name()), "-rdc=true".to_owned()];
        switches.extend(self.options.float_switches().map(|(name, on)| match name {
            "fma" => format!("-fmad={on}"),
            _ => format!("-{name}={on}"),
        }));
        switches.extend(match self.options.debug {
            DebugInfo::None => None,
            DebugInfo::Full => Some("-G".to_owned()),
            _ => Some("-lineinfo".to_owned()),
        });
        // NVRTC copies paths into the PTX as they are.
        let mut paths = link.includes.iter().map(|folder| folder.to_string_lossy()).chain([name.into()]);
        let unsafe_path = paths.find(|path| path.contains(|c: char| c == '"' || c.is_control()));
        if let Some(path) = unsafe_path.filter(|_| self.options.debug != DebugInfo::None) {
            return Err(Error::invalid(format!(
                "NVRTC's debug information cannot hold the path {path:?}; rename it without quotes or control characters"
            )));
        }
        for folder in link.includes.iter().chain(&self.toolkit.files().includes()) {
            let unusable = || Error::invalid(format!("an include folder's name must be UTF-8: {folder:?}"));
            let text = folder.to_str().filter(|text| !text.contains('\0')).ok_or_else(unusable)?;
            switches.push(format!("--include-path={text}"));
        }
        let mut warnings = String::new();
        self.add_compiled(name, |format| {
            let (bytes, log) = nvrtc.compile(name, &link.bytes, &switches, format).map_err(|log| {
                Error::new(ErrorKind::Compile, format!("NVRTC cannot compile {name}:\n{log}"))
            })?;
            warnings = log;
            Ok(bytes)
        })?;
        Ok((!warnings.is_empty())
            .then(|| Diagnostic::new(Severity::Warning, None, format!("NVRTC: {warnings}"))))
    }

    fn note_symbols(&mut self, file: &'a str, ptx: &[u8]) {
        let symbols = ptx::symbols(&String::from_utf8_lossy(ptx));
        self.symbols.extend(symbols.into_iter().map(|symbol| (file, symbol)));
    }

    /// nvJitLink 13.0 writes of these two faults to standard error, if at all, and then reports success.
    fn check_symbols(&self) -> Result<()> {
        let with_role = |role| self.symbols.iter().filter(move |(_, symbol)| symbol.role == role);
        let mut definitions = IndexMap::new();
        for (file, symbol @ Symbol { name, .. }) in with_role(Role::Defined) {
            if let Some((first, _)) = definitions.insert(name, (file, symbol)) {
                return Err(self.at_use(name, format!("both {first} and {file} define '{name}'; rename one")));
            }
        }
        for (file, symbol) in with_role(Role::Weak) {
            definitions.entry(&symbol.name).or_insert((file, symbol));
        }
        for (file, Symbol { name, prototype, .. }) in with_role(Role::Declared) {
            if let Some((home, Symbol { prototype: Some(defined), .. })) = definitions.get(name)
                && let Some(declared) = prototype.as_ref().filter(|&declared| declared != defined)
            {
                let message = format!(
                    "in {file} '{name}' {declared}, but in {home} it {defined}; give it one type in both"
                );
                return Err(self.at_use(name, message));
            }
        }
        Ok(())
    }

    fn explain(&self, log: &str) -> Error {
        let undefined = |name| {
            let message = format!(
                "'{name}' is not defined; link a file that defines it, in CUDA C++ as extern \"C\" __device__"
            );
            self.at_use(name, message)
        };
        match Vec::from_iter(undefined_symbols(log).flat_map(|name| undefined(name).diagnostics().to_vec())) {
            errors if errors.is_empty() => {
                Error::new(ErrorKind::Compile, format!("nvJitLink cannot link for {}: {log}", self.arch))
            }
            errors => Error::compile(errors).with_note(format!("nvJitLink: {log}")),
        }
    }

    /// An error where the module first uses a symbol, if it does.
    fn at_use(&self, symbol: &str, message: String) -> Error {
        Error::compile(vec![Diagnostic::error(kopt_passes::first_use(self.source, symbol), message)])
    }
}

/// The linker's words, and those of the assembler that follows LTO.
fn undefined_symbols(log: &str) -> impl Iterator<Item = &str> {
    let is_about_one =
        |line: &&str| ["Undefined reference to '", "Unresolved extern "].iter().any(|it| line.contains(it));
    let names = log.lines().filter(is_about_one).filter_map(|line| line.split('\'').nth(1));
    indexmap::IndexSet::<_>::from_iter(names).into_iter()
}
