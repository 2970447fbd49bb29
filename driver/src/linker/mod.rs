//! Gathers a module's code and its links, checks that they fit together, and hands them to nvJitLink.

mod lto;
mod messages;
mod ptx;
mod whole;

use indexmap::IndexMap;
use kopt_dialects::Diagnostic;

use self::lto::Optimizer;
pub(crate) use self::messages::{Subject, package_of_header};
use self::ptx::{Role, Symbol};
use crate::toolkit::{Format, Input, JitLink, Linked, Product, errata, tables};
use crate::{DebugInfo, Error, ErrorKind, Link, Options, Result, Toolkit};

/// The inputs of one link.
pub(crate) struct Linker<'a> {
    toolkit: &'a Toolkit,
    subject: Subject<'a>,
    options: &'a Options,
    /// The inputs that hold LTO-IR, and are optimised together.
    optimized: Vec<Input<'a>>,
    others: Vec<Input<'a>>,
    /// The symbols of every input whose PTX is known, each with that input's name.
    symbols: Vec<(&'a str, Symbol)>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Linker<'a> {
    pub fn new(toolkit: &'a Toolkit, subject: Subject<'a>, options: &'a Options) -> Self {
        Self {
            toolkit,
            subject,
            options,
            optimized: Vec::new(),
            others: Vec::new(),
            symbols: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Adds code that `compile` makes in either format. LTO-IR is opaque, so its PTX is made too, to be checked.
    pub fn add_compiled(
        &mut self,
        name: &'a str,
        mut compile: impl FnMut(Format) -> Result<Vec<u8>>,
    ) -> Result<()> {
        let ptx = compile(Format::Ptx)?;
        self.inspect(name, &ptx);
        match self.options.lto {
            true => self.optimized.push(Input {
                name,
                format: Format::LtoIr,
                bytes: compile(Format::LtoIr)?.into(),
            }),
            false => self.add_ptx(name, &ptx),
        }
        Ok(())
    }

    /// Adds the options' links, and links everything.
    pub fn finish(mut self, product: Product) -> Result<(Linked, Vec<Diagnostic>)> {
        self.options.link.iter().try_for_each(|link| self.add(link))?;
        self.check_symbols()?;
        let optimizer = self.optimizer()?;
        let (jitlink, switches) = (optimizer.jitlink, self.switches());
        let (optimized, mut others) = (self.optimized, self.others);
        let assemble_all = |inputs: &[Input]| {
            // Full debug information needs a header of its own.
            let alone = inputs.first().filter(|_| inputs.len() == 1 && self.options.debug != DebugInfo::Full);
            match alone.and_then(|input| whole::enclose(self.toolkit, input, self.subject.arch)) {
                Some(input) => assemble(jitlink, &[input], &optimizer.switches),
                None => assemble(jitlink, inputs, &switches),
            }
        };
        let linked = if product == Product::Ptx {
            optimizer.optimize(&Vec::from_iter(optimized.into_iter().chain(others)), true)
        } else if optimized.is_empty() {
            assemble_all(&others)
        } else {
            optimizer.optimize(&optimized, others.is_empty()).and_then(
                |Linked { bytes, warnings, .. }| {
                    let bytes = tables::widen(&bytes, others.is_empty()).into_owned().into();
                    others.insert(0, Input { name: optimized[0].name, format: Format::Ptx, bytes });
                    let linked = assemble_all(&others)?;
                    Ok(Linked { warnings: [warnings, linked.warnings].concat(), ..linked })
                },
            )
        };
        let linked = linked.map_err(|log| self.subject.failure(&log))?;
        self.warnings.extend(linked.warnings.iter().filter_map(|line| self.subject.warning(line)));
        Ok((linked, self.warnings))
    }

    fn switches(&self) -> Vec<String> {
        let debug: &[_] = match self.options.debug {
            DebugInfo::None => &[],
            DebugInfo::Full => &["-g", "-O0"],
            _ => &["-lineinfo"],
        };
        [format!("-arch={}", self.subject.arch)]
            .into_iter()
            .chain(debug.iter().map(|&it| it.to_owned()))
            .collect()
    }

    fn optimizer(&self) -> Result<Optimizer<'a>> {
        let mut switches = self.switches();
        switches.push("-lto".to_owned());
        switches.extend(self.options.float_switches().map(|(name, on)| format!("-{name}={}", u8::from(on))));
        switches.extend(errata::forwarded_switches(self.subject.arch));
        Ok(Optimizer { jitlink: self.toolkit.jitlink()?, switches })
    }

    fn add(&mut self, link: &'a Link) -> Result<()> {
        let name = link.name();
        let Some(format) = link.format else { return self.add_cuda(link) };
        let uses_lto =
            self.options.lto || self.options.link.iter().any(|it| it.format == Some(Format::LtoIr));
        if format == Format::Ptx {
            self.inspect(name, &link.bytes);
            self.add_ptx(name, &link.bytes);
        } else if uses_lto {
            for part in lto::parts(name, format, &link.bytes) {
                let ptx = self.optimizer()?.probe(&part);
                ptx.iter().for_each(|ptx| self.inspect(name, ptx));
                let holds_lto_ir = ptx.is_some() || format == Format::LtoIr;
                if holds_lto_ir { &mut self.optimized } else { &mut self.others }.push(part);
            }
        } else {
            self.others.push(Input { name, format, bytes: (&*link.bytes).into() });
        }
        Ok(())
    }

    fn add_ptx(&mut self, name: &'a str, ptx: &[u8]) {
        let bytes = errata::mend(&tables::widen(ptx, self.options.link.is_empty()));
        self.others.push(Input { name, format: Format::Ptx, bytes: bytes.into() });
    }

    fn add_cuda(&mut self, link: &'a Link) -> Result<()> {
        let (name, nvrtc) = (link.name(), self.toolkit.nvrtc()?);
        let mut switches =
            vec![format!("-arch={}", self.subject.arch.virtual_name()), "-rdc=true".to_owned()];
        switches.extend(self.options.float_switches().map(|(name, on)| match name {
            "fma" => format!("-fmad={on}"),
            _ => format!("-{name}={on}"),
        }));
        switches.extend(match self.options.debug {
            DebugInfo::None => None,
            DebugInfo::Full => Some("-G".to_owned()),
            _ => Some("-lineinfo".to_owned()),
        });
        switches.extend(errata::forwarded_switches(self.subject.arch));
        // NVRTC copies paths into the PTX as they are.
        let mut paths = link.includes.iter().map(|folder| folder.to_string_lossy()).chain([name.into()]);
        let unsafe_path = paths.find(|path| path.contains(|c: char| c == '"' || c.is_control()));
        if let Some(path) = unsafe_path.filter(|_| self.options.debug != DebugInfo::None) {
            return Err(Error::invalid(format!(
                "NVRTC's debug information cannot hold the path {path:?}; rename it without quotes or control characters"
            )));
        }
        for folder in link.includes.iter().chain(&self.toolkit.files().includes) {
            let unusable = || Error::invalid(format!("an include folder's name must be UTF-8: {folder:?}"));
            let text = folder.to_str().filter(|text| !text.contains('\0')).ok_or_else(unusable)?;
            switches.push(format!("--include-path={text}"));
        }
        let toolkit = self.toolkit;
        let mut warnings = String::new();
        self.add_compiled(name, |format| {
            let compiled = nvrtc.compile(name, &link.bytes, &switches, format);
            let (bytes, log) = compiled.map_err(|log| nvrtc_failure(toolkit, name, &log))?;
            warnings = log;
            Ok(bytes)
        })?;
        self.warnings.extend(messages::of_nvrtc(&warnings));
        Ok(())
    }

    fn inspect(&mut self, file: &'a str, ptx: &[u8]) {
        let ptx = String::from_utf8_lossy(ptx);
        self.warnings
            .extend(ptx::with_unbounded_blocks(&ptx).map(|kernel| self.subject.unbounded_blocks(kernel)));
        if !self.options.link.is_empty() {
            self.symbols.extend(ptx::symbols(&ptx).into_iter().map(|symbol| (file, symbol)));
        }
    }

    /// Link-time optimisation lets a call differ from its callee, and nvJitLink names only one of two files at odds.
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

    fn at_use(&self, symbol: &str, message: String) -> Error {
        self.subject.at_use(symbol, message).into()
    }
}

fn nvrtc_failure(toolkit: &Toolkit, name: &str, log: &str) -> Error {
    let error = Error::new(ErrorKind::Compile, format!("NVRTC cannot compile {name}:\n{log}"));
    let package = messages::missing_header(log).and_then(messages::package_of_header);
    package.map(|package| toolkit.where_to_install(package)).into_iter().fold(error, Error::with_note)
}

/// The assembler holds a function to the register bound of only those kernels that are in its own file. If the link
/// fails for that, a second one holds every function to the bound.
fn assemble(jitlink: &JitLink, inputs: &[Input], switches: &[String]) -> Result<Linked, String> {
    jitlink.link(inputs, switches, Product::Cubin).or_else(|log| {
        let Some(bound) = log.lines().filter_map(messages::exceeded_registers).min() else { return Err(log) };
        jitlink.link(inputs, &[switches, &[format!("-maxrregcount={bound}")]].concat(), Product::Cubin)
    })
}
