//! The common `llvm.nvvm` intrinsics: those that libNVVM has itself, and those that should not wait for [LLVM](super::backend).

use super::builder::{Builder, emit};
use super::operand::Operand;
use super::ptx::Effect;
use super::types::{Scalar, Ty};
use super::{Result, commas, limits};

pub struct Intrinsic {
    /// The first architecture that has it.
    oldest: u32,
    form: Form,
}

enum Form {
    /// libNVVM has it under the same name.
    Same,
    /// A barrier, which libNVVM has under `zero` for barrier 0, without that operand, and else only in PTX.
    Barrier { zero: &'static str, template: String },
    /// Results are numbered first, then operands.
    Ptx(Effect, String),
}

impl Intrinsic {
    pub fn find(name: &str, results: &[Ty], operands: &[&Operand]) -> Option<Self> {
        let same = |oldest| Self { oldest, form: Form::Same };
        let ptx = |oldest, effect, template: String| Self { oldest, form: Form::Ptx(effect, template) };
        let words: Vec<_> = name.strip_prefix("llvm.nvvm.")?.split('.').collect();
        Some(match words[..] {
            ["read", "ptx", "sreg", ref register @ ..] => return Self::special_register(register),

            ["barrier", "cta", ref barrier @ ..] => return Self::block_barrier(barrier),
            ["bar", "warp", "sync"] | ["membar", "cta" | "gl" | "sys"] | ["exit"] => same(0),
            ["nanosleep"] => ptx(0, Effect::Volatile, "nanosleep.u32 $0;".into()),

            ["activemask"] => ptx(0, Effect::Volatile, "activemask.b32 $0;".into()),
            ["shfl", "sync", _, "i32" | "f32"] | ["vote", "all" | "any" | "uni" | "ballot", "sync"] => {
                same(0)
            }
            ["shfl", "sync", mode, "i32p" | "f32p"] => {
                ptx(0, Effect::Volatile, format!("shfl.sync.{mode}.b32 $0|$1, $3, $4, $5, $2;"))
            }
            ["match", "any", "sync", "i32" | "i64"] => same(0),
            ["match", "all", "sync", ty @ ("i32p" | "i64p")] => {
                ptx(0, Effect::Volatile, format!("match.all.sync.b{} $0|$1, $3, $2;", &ty[1..3]))
            }
            ["redux", "sync", op] => {
                let op = match op {
                    "add" | "min" | "max" => format!("{op}.s32"),
                    "umin" | "umax" => format!("{}.u32", &op[1..]),
                    "and" | "or" | "xor" => format!("{op}.b32"),
                    _ => return None,
                };
                ptx(80, Effect::Volatile, format!("redux.sync.{op} $0, $1, $2;"))
            }

            ["ex2", "approx"] | ["ex2", "approx", "ftz"] if results == [Ty::Scalar(Scalar::Float)] => {
                ptx(0, Effect::None, format!("{}.f32 $0, $1;", words.join(".")))
            }
            ["f2i" | "f2ui" | "f2ll" | "f2ull" | "d2i" | "d2ui" | "d2ll" | "d2ull", "rz"] => same(0),
            ["lohi", "i2d"] => ptx(0, Effect::None, "mov.b64 $0, {$1, $2};".into()),
            ["d2i", half @ ("lo" | "hi")] => {
                let halves = if half == "lo" { "$0, %other" } else { "%other, $0" };
                ptx(0, Effect::None, format!("{{ .reg .b32 %other; mov.b64 {{{halves}}}, $1; }}"))
            }
            [conversion, mode @ ("rn" | "rz" | "rm" | "rp"), ref flushing @ ..]
                if conversion.contains('2') =>
            {
                let (from, to) = conversion.split_once('2')?;
                let (from, to) = (ptx_type(from)?, ptx_type(to)?);
                let whole = if to.starts_with('f') { "" } else { "i" };
                let flushing = match flushing {
                    [] => "",
                    ["ftz"] => ".ftz",
                    _ => return None,
                };
                ptx(0, Effect::None, format!("cvt.{mode}{whole}{flushing}.{to}.{from} $0, $1;"))
            }
            ["fabs", ref flushing @ ..]
                if matches!(results, [Ty::Scalar(Scalar::Float | Scalar::Double)]) =>
            {
                let flushing = if flushing.is_empty() { "" } else { ".ftz" };
                ptx(0, Effect::None, format!("abs{flushing}.f{} $0, $1;", results[0].bits()))
            }
            ["div", "full"] | ["div", "full", "ftz"] => {
                ptx(0, Effect::None, format!("{}.f32 $0, $1, $2;", words.join(".")))
            }
            ["prmt"] => ptx(0, Effect::None, "prmt.b32 $0, $1, $2, $3;".into()),
            ["isspacep", space @ ("global" | "shared" | "local" | "const")] => {
                ptx(0, Effect::None, format!("isspacep.{space} $0, $1;"))
            }

            _ => {
                let registers = commas((0..=operands.len()).map(|index| format!("${index}")));
                ptx(0, Effect::None, format!("{} {registers};", Self::arithmetic(&words)?))
            }
        })
    }

    /// Those that only NVIDIA's specification has, most with a mode among their operands. LLVM has not checked their types.
    pub fn find_in_specification(name: &str, results: &[Ty], operands: &[&Operand]) -> Option<Self> {
        const WORD: Ty = Ty::Scalar(Scalar::Int(32));
        const LONG: Ty = Ty::Scalar(Scalar::Int(64));
        let mode = |position: usize, modes: &[&'static str]| {
            modes.get(operands[position].text.parse::<usize>().ok()?).copied()
        };
        let types = Vec::from_iter(operands.iter().map(|operand| operand.ty));
        let (effect, template) = match (name.strip_prefix("llvm.nvvm.")?, results, &types[..]) {
            ("shfl.sync.i32", [WORD, Ty::BOOL], [WORD, WORD, WORD, WORD, WORD]) => {
                let mode = mode(1, &["idx", "up", "down", "bfly"])?;
                (Effect::Volatile, format!("shfl.sync.{mode}.b32 $0|$1, $4, $5, $6, $2;"))
            }
            ("vote.sync", [WORD, Ty::BOOL], [WORD, WORD, Ty::BOOL]) => {
                match mode(1, &["all", "any", "uni", "ballot"])? {
                    "ballot" => (Effect::Volatile, "vote.sync.ballot.b32 $0, $4, $2; mov.pred $1, 0;".into()),
                    mode => (Effect::Volatile, format!("vote.sync.{mode}.pred $1, $4, $2; mov.b32 $0, 0;")),
                }
            }
            ("match.all.sync.i32", [WORD, Ty::BOOL], [WORD, WORD])
            | ("match.all.sync.i64", [WORD, Ty::BOOL], [WORD, LONG]) => {
                (Effect::Volatile, format!("match.all.sync.b{} $0|$1, $3, $2;", types[1].bits()))
            }
            ("membar", [], [WORD]) => {
                (Effect::Memory, format!("membar.{};", mode(0, &["gl", "cta", "sys"])?))
            }
            _ => return None,
        };
        Some(Self { oldest: 0, form: Form::Ptx(effect, template) })
    }

    /// The opcode of an intrinsic that is one instruction on numbers. The name's last word is their type.
    fn arithmetic(words: &[&str]) -> Option<String> {
        let [op, modifiers @ .., ty] = words else { return None };
        let ty = ptx_type(ty).filter(|ty| *ty != "f16")?;
        let opcode = match (*op, modifiers) {
            // LLVM has it, and PTX has not.
            ("lg2", _) if ty == "f64" => return None,
            ("floor" | "ceil" | "trunc" | "round", [] | ["ftz"]) => {
                let modes = [("floor", "rmi"), ("ceil", "rpi"), ("trunc", "rzi"), ("round", "rni")];
                let (_, mode) = modes.into_iter().find(|(name, _)| name == op)?;
                format!("cvt.{mode}{}.{ty}", if modifiers.is_empty() { "" } else { ".ftz" })
            }
            ("sqrt", []) => "sqrt.rn".into(),
            ("mulhi", []) => "mul.hi".into(),
            ("mul24", []) => "mul24.lo".into(),
            ("sad", []) => "sad".into(),
            ("fmin" | "fmax", [] | ["ftz"]) => words[..words.len() - 1].join(".")[1..].into(),
            ("saturate", [] | ["ftz"]) => {
                format!("cvt{}.sat.{ty}", if modifiers.is_empty() { "" } else { ".ftz" })
            }
            (
                "add" | "mul" | "fma" | "div" | "rcp" | "sqrt",
                ["rn" | "rz" | "rm" | "rp"] | ["rn" | "rz" | "rm" | "rp", "ftz"],
            )
            | ("div" | "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2", ["approx"] | ["approx", "ftz"]) => {
                words[..words.len() - 1].join(".")
            }
            _ => return None,
        };
        Some(format!("{opcode}.{ty}"))
    }

    fn special_register(words: &[&str]) -> Option<Self> {
        let read = |oldest, effect, bits| {
            let register = words.join(".").replace("lanemask.", "lanemask_");
            Self { oldest, form: Form::Ptx(effect, format!("mov.u{bits} $0, %{register};")) }
        };
        Some(match words {
            ["tid" | "ntid" | "ctaid" | "nctaid", "x" | "y" | "z"]
            | ["warpsize" | "laneid" | "nwarpid" | "nsmid"]
            | ["lanemask", _] => Self { oldest: 0, form: Form::Same },
            ["dynamic_smem_size" | "total_smem_size" | "gridid"] => read(0, Effect::None, 32),
            [name] if name.starts_with("envreg") => read(0, Effect::None, 32),
            // These change while a thread runs.
            ["warpid" | "smid"] => read(0, Effect::Volatile, 32),
            // Clocks also keep their place among the memory accesses that they time.
            ["clock"] => read(0, Effect::Memory, 32),
            ["clock64" | "globaltimer"] => read(0, Effect::Memory, 64),
            _ => return None,
        })
    }

    /// The operands are the barrier's number, a count of threads if the name says so, and a reduction's
    /// predicate.
    fn block_barrier(words: &[&str]) -> Option<Self> {
        let (action, aligned, counted) = match words {
            [action @ .., "aligned", threads] => (action, ".aligned", *threads == "count"),
            [action @ .., threads] => (action, "", *threads == "count"),
            [] => return None,
        };
        let (opcode, operands, zero) = match action {
            ["sync"] => (format!("sync{aligned}"), 1, "llvm.nvvm.barrier0"),
            ["arrive"] => (format!("arrive{aligned}"), 1, ""),
            ["red", "popc"] => (format!("red.popc{aligned}.u32"), 3, "llvm.nvvm.barrier0.popc"),
            ["red", "and"] => (format!("red.and{aligned}.pred"), 3, "llvm.nvvm.barrier0.and"),
            ["red", "or"] => (format!("red.or{aligned}.pred"), 3, "llvm.nvvm.barrier0.or"),
            _ => return None,
        };
        let operands = commas((0..operands + usize::from(counted)).map(|index| format!("${index}")));
        let template = format!("barrier.{opcode} {operands};");
        let whole_block = !aligned.is_empty() && !counted;
        let form =
            if whole_block { Form::Barrier { zero, template } } else { Form::Ptx(Effect::Barrier, template) };
        Some(Self { oldest: 0, form })
    }
}

/// PTX's name for a type that an intrinsic's name abbreviates.
fn ptx_type(short: &str) -> Option<&'static str> {
    Some(match short {
        "h" => "f16",
        "f" => "f32",
        "d" => "f64",
        "s" => "s16",
        "us" => "u16",
        "i" => "s32",
        "ui" => "u32",
        "ll" => "s64",
        "ull" => "u64",
        _ => return None,
    })
}

impl Builder {
    /// `range` is the metadata of the result.
    pub fn gpu_intrinsic(
        &mut self,
        name: &str,
        intrinsic: Intrinsic,
        range: &str,
        results: &[Ty],
        operands: &[&Operand],
    ) -> Result<Vec<Operand>> {
        self.require(intrinsic.oldest, format_args!("'{name}'"))?;
        if name.starts_with("llvm.nvvm.barrier.cta.") {
            limits::check_barrier(
                operands[0],
                operands.get(1).copied().filter(|_| name.ends_with(".count")),
            )?;
        }
        let ty = results.first().copied().unwrap_or(Ty::Void);
        Ok(match (intrinsic.form, operands) {
            (Form::Same, _) => {
                let parameters = operands.iter().map(|operand| operand.ty);
                self.declare(name, || format!("declare {ty} @{name}({})\n", commas(parameters)));
                let convergent = if name.contains(".sreg.") { "" } else { " convergent" };
                vec![emit!(self, ty, "call {ty} @{name}({}){convergent}{range}", commas(operands))]
            }
            (Form::Barrier { zero, .. }, [number]) if number.is_zero() => vec![self.call(zero, "", ty, &[])],
            (Form::Barrier { zero, .. }, [number, predicate]) if number.is_zero() => {
                let predicate = self.resize(predicate, 32, false);
                let count = self.call(zero, "", predicate.ty, &[&predicate]);
                vec![if ty == Ty::BOOL { self.icmp("ne", &count, &count.like(0)) } else { count }]
            }
            (Form::Barrier { template, .. }, _) => {
                self.ptx_results(&template, Effect::Memory, results, operands)
            }
            (Form::Ptx(effect, template), _) => self.ptx_results(&template, effect, results, operands),
        })
    }
}
