//! What `compile`, `run` and `bundle` share: the input file, and the flags that shape generated code.

use std::path::PathBuf;

use clap::Args;
use clap::builder::TypedValueParser;
use kopt::extend::{Dialect, Pass, Point};
use kopt::{Arch, Cuda, DebugInfo, Link, Merge, Module, OptLevel, Options};

use crate::launch::LaunchFlags;
use crate::report::{Reporter, Result};
use crate::{data, files, overwrite};

#[derive(Args)]
pub struct Input {
    /// MLIR as text or bytecode, LLVM IR (.ll, .bc), CUDA C++ (.cu), or a bundle to run; `-` is standard input
    file: PathBuf,
}

impl Input {
    /// Refuses outputs that would replace one another, or any file that the command reads.
    pub fn protect(&self, codegen: &Codegen, launches: &[LaunchFlags], outputs: &[PathBuf]) -> Result<()> {
        let sources = [&self.file].into_iter().chain(&codegen.link);
        let mut inputs =
            Vec::from_iter(sources.flat_map(|file| overwrite::with_headers(file, &codegen.include)));
        inputs.extend(launches.iter().flat_map(|launch| &launch.args).flat_map(|text| data::files_of(text)));
        inputs.extend_from_slice(&codegen.irdl_file);
        overwrite::check(&inputs, outputs)
    }

    pub fn parse(&self, codegen: &Codegen, reporter: &mut Reporter) -> Result<(Module, Options)> {
        self.parse_for(None, codegen, reporter)
    }

    /// `target` counts where the flags name none.
    pub fn parse_for(
        &self,
        target: Option<Arch>,
        codegen: &Codegen,
        reporter: &mut Reporter,
    ) -> Result<(Module, Options)> {
        let source = files::read_source(&self.file)?;
        reporter.set_input(&source);
        let mut options = codegen.options()?;
        options.arch = options.arch.or(target);
        if !self.file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("cu")) {
            return match codegen.define.first() {
                Some(_) => {
                    Err(format!("-D is for a source in CUDA C++, which {} is not", source.name()).into())
                }
                None => Ok((Module::parse_with(source.name(), source.bytes(), &options)?, options)),
            };
        }
        let cuda = codegen.include.iter().fold(Cuda::new(source.name(), source.bytes()), Cuda::with_include);
        Ok((codegen.define.iter().fold(cuda, Cuda::with_define).parse(&options)?, options))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Code generation")]
pub struct Codegen {
    /// The target, as sm_90, sm_90a, compute_90, 90 or 9.0 [default: the GPU present, else sm_75]
    #[arg(long)]
    arch: Option<Arch>,
    /// How hard to optimise, from 0 to 3
    #[arg(short = 'O', value_name = "LEVEL", env = "KOPT_OPT", default_value = "2", value_parser = opt_level())]
    opt_level: OptLevel,
    /// Approximate f32 functions such as the sine, and imply --ftz --prec-div=false --prec-sqrt=false
    #[arg(long)]
    fast_math: bool,
    /// Flush f32 subnormals to zero [default: false]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(hide_possible_values = true)]
    ftz: Option<bool>,
    /// Round f32 division as IEEE 754 says [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(hide_possible_values = true)]
    prec_div: Option<bool>,
    /// Round f32 square roots as IEEE 754 says [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(hide_possible_values = true)]
    prec_sqrt: Option<bool>,
    /// Let the tensor cores reorder sums of products of f16 or bf16
    #[arg(long)]
    reassociate: bool,
    /// Fuse multiplications with additions [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(hide_possible_values = true)]
    fma: Option<bool>,
    /// Check memory accesses as the kernel runs
    #[arg(long)]
    check: bool,
    /// Record source lines, for profilers and compute-sanitizer
    #[arg(long)]
    line_info: bool,
    /// Record source lines and variables, for cuda-gdb; implies -O0
    #[arg(short = 'g')]
    debug: bool,
    /// Link with a .cu, .ptx, .cubin, .fatbin, .ltoir, .o or .a file; repeats
    #[arg(long, value_name = "FILE")]
    link: Vec<PathBuf>,
    /// Look here for the headers of .cu files; repeats
    #[arg(short = 'I', value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// Define a macro for a source in CUDA C++; repeats
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Optimise across the linked files
    #[arg(long)]
    lto: bool,
    /// Say what the optimiser did, and why it left the rest
    #[arg(long)]
    remarks: bool,
    /// Run passes at a point of the lowering: input, kernel, optimized or gpu; repeats
    #[arg(long, value_name = "POINT=PIPELINE", value_parser = pass)]
    pass: Vec<(Point, Pass)>,
    /// Load the dialects that a file of IRDL defines; repeats
    #[arg(long, value_name = "FILE")]
    irdl_file: Vec<PathBuf>,
    /// The command's own.
    #[arg(skip)]
    dialects: Vec<Dialect>,
    /// Override the cost model: auto, off, eager, or a number per cent
    #[arg(long, hide = true, default_value_t)]
    merge: Merge,
    /// The largest number that a variant may assume exactly
    #[arg(long, hide = true, default_value_t = Options::default().exact_up_to)]
    exact_up_to: u32,
}

impl Codegen {
    /// Adds the command's own, whose passes come before those of the flags.
    pub fn extend(&mut self, dialects: Vec<Dialect>, passes: impl Iterator<Item = (Point, Pass)>) {
        self.dialects = dialects;
        self.pass.splice(..0, passes);
    }

    /// A switch that is named wins over `--fast-math`, wherever it stands.
    fn options(&self) -> Result<Options> {
        let mut options =
            if self.fast_math { Options::default().with_fast_math() } else { Options::default() };
        options.arch = self.arch;
        options.opt_level = self.opt_level;
        options.ftz = self.ftz.unwrap_or(options.ftz);
        options.prec_div = self.prec_div.unwrap_or(options.prec_div);
        options.reassociate = self.reassociate;
        options.prec_sqrt = self.prec_sqrt.unwrap_or(options.prec_sqrt);
        options.fma = self.fma.unwrap_or(options.fma);
        options.check = self.check;
        options.debug = match (self.debug, self.line_info) {
            (true, _) => DebugInfo::Full,
            (false, true) => DebugInfo::Lines,
            (false, false) => DebugInfo::None,
        };
        let link = |path| Ok(self.include.iter().fold(Link::read(path)?, Link::with_include));
        options.link = self.link.iter().map(link).collect::<Result<_>>()?;
        options.lto = self.lto;
        options.remarks = self.remarks;
        options.passes.clone_from(&self.pass);
        options.dialects.clone_from(&self.dialects);
        for path in &self.irdl_file {
            let source = files::read_source(path)?;
            options.dialects.push(Dialect::new(source.name(), source.bytes()));
        }
        options.merge = self.merge;
        options.exact_up_to = self.exact_up_to;
        Ok(options)
    }
}

fn pass(text: &str) -> Result<(Point, Pass), String> {
    let (point, pipeline) =
        text.split_once('=').ok_or("write a point and a pipeline, like input=canonicalize,cse")?;
    Ok((point.parse()?, Pass::pipeline(pipeline)))
}

fn opt_level() -> impl TypedValueParser<Value = OptLevel> {
    const LEVELS: [OptLevel; 4] = [OptLevel::O0, OptLevel::O1, OptLevel::O2, OptLevel::O3];
    clap::value_parser!(u8).range(0..=3).map(|level| LEVELS[usize::from(level)])
}
