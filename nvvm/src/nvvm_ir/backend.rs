//! Any other `llvm.nvvm` intrinsic, as the inline PTX that LLVM's own code generator makes of it.
//!
//! The call goes into a function of its own, between `mov`s that stand for its registers. That function's PTX is the template:
//!
//! ```text
//! %0 = asm "mov.b64 $0, @0@;"                     { .reg .b64 %llvm_rd<2>;
//! call @llvm.nvvm.mbarrier.inval.shared(%0)   →     mov.b64 %llvm_rd1, $0; mbarrier.inval.shared.b64 [%llvm_rd1]; }
//! ```
//!
//! So kopt has no table of the hundreds of instructions for tensor cores, barriers and copies, nor of their targets.

use std::fmt::Write;
use std::sync::{LazyLock, Mutex, PoisonError};

use kopt_program::Arch;
use rustc_hash::FxHashMap;

use super::operand::Operand;
use super::ptx::Effect;
use super::types::{Scalar, Ty};
use super::{Printer, Result, commas};
use crate::llvm::{Call, Type, TypeKind, nvptx};

/// The targets that are tried, for an error that says which would do.
const TARGETS: &str = "sm_80 sm_86 sm_89 sm_90 sm_90a sm_100 sm_100a sm_103a sm_110a sm_120 sm_120a";

impl<'m> Printer<'m> {
    pub fn by_backend(&mut self, call: Call<'m>, result: Type<'m>, results: &[Ty]) -> Result<Vec<Operand>> {
        let name = String::from_utf8_lossy(call.callee().name());
        let outputs = Vec::from_iter(results.iter().flat_map(|ty| registers(*ty)));
        let (mut function, mut inputs, mut arguments) = (String::new(), Vec::new(), Vec::new());
        for (position, argument) in call.arguments().enumerate() {
            let (operand, ty) = (self.operand(argument)?, argument.ty());
            if operand.is_constant() && matches!(operand.ty, Ty::Scalar(Scalar::Int(_))) {
                arguments.push(operand.to_string());
                continue;
            }
            let parts = registers(operand.ty);
            receive(&mut function, position, ty, &parts, outputs.len() + inputs.len())?;
            arguments.push(format!("{ty} %a{position}"));
            inputs.extend(self.split(&operand, &parts));
        }
        let (target, types) =
            (if results.is_empty() { "" } else { "%r = " }, call.arguments().map(|it| it.ty()));
        writeln!(function, "{target}call {result} @{name}({})", commas(arguments)).ok();
        send(&mut function, result, results);
        let text = format!(
            "declare {result} @{name}({})\ndefine void @f() {{\n{function}ret void\n}}",
            commas(types)
        );

        // LLVM writes an `approx.f64` for these, which PTX does not have.
        if ["llvm.nvvm.lg2.approx.d", "llvm.nvvm.ex2.approx.d"].contains(&&*name) {
            return Err(format!("the intrinsic '{name}' is not supported"));
        }
        let arch = self.b.options.arch;
        let template = template(&text, arch).ok_or_else(|| {
            let targets = TARGETS.split(' ').filter_map(|target| target.parse().ok());
            match targets.into_iter().find(|&target| template(&text, target).is_some()) {
                Some(needed) => format!("'{name}' needs {}, but the target is {arch}", needed.or_later()),
                None => format!("the intrinsic '{name}' is not supported, at least with these operands"),
            }
        })?;
        let attributes = call.function().expect("it is an intrinsic").attributes();
        let is_pure =
            attributes.number("memory") == Some(0) && !attributes.has("convergent") && !results.is_empty();
        let effect = if is_pure { Effect::None } else { Effect::Memory };
        let mut values =
            self.b.ptx_results(&template, effect, &outputs, &Vec::from_iter(&inputs)).into_iter();
        Ok(results.iter().map(|&ty| self.assemble(ty, &mut values)).collect())
    }

    fn split(&mut self, value: &Operand, parts: &[Ty]) -> Vec<Operand> {
        match parts {
            _ if value.ty == Ty::int(8) => vec![self.b.resize(value, 16, false)],
            [_] if value.ty.lanes().is_none() => vec![value.clone()],
            [part] => vec![self.b.reinterpret(value, *part)],
            _ => {
                let whole = self.b.reinterpret(value, Ty::Vector(parts.len() as u32, parts[0].scalar()));
                self.b.lanes(&whole)
            }
        }
    }

    /// The inverse of [`Self::split`].
    fn assemble(&mut self, ty: Ty, values: &mut impl Iterator<Item = Operand>) -> Operand {
        let parts = registers(ty);
        let mut next = || values.next().expect("there is a value for each register");
        let whole = match parts[..] {
            [_] if ty == Ty::int(8) => return self.b.resize(&next(), 8, false),
            [_] => next(),
            _ => self.b.vector(Ty::Vector(parts.len() as u32, parts[0].scalar()), |_, _| next()),
        };
        self.b.reinterpret(&whole, ty)
    }
}

/// The registers that carry a value.
fn registers(ty: Ty) -> Vec<Ty> {
    match (ty, ty.bits()) {
        (Ty::Scalar(Scalar::Float | Scalar::Double), _) | (_, 1) => vec![ty],
        (_, ..=16) => vec![Ty::int(16)],
        (Ty::Scalar(_), bits @ 64..) => vec![Ty::int(64); bits as usize / 64],
        (_, bits) => vec![Ty::int(32); bits.div_ceil(32) as usize],
    }
}

/// The type of a `mov`, and the constraint of its register.
fn mov(register: Ty) -> (&'static str, char) {
    match register.bits() {
        1 => ("pred", 'b'),
        16 => ("b16", 'h'),
        32 => ("b32", 'r'),
        _ => ("b64", 'l'),
    }
}

/// Defines `%aN` from the registers that are numbered from `first` on.
fn receive(function: &mut String, n: usize, ty: Type, parts: &[Ty], first: usize) -> Result<()> {
    if matches!(ty.kind(), TypeKind::Struct { .. } | TypeKind::Array(..)) {
        return Err(format!("an intrinsic cannot take '{ty}'"));
    }
    let (part, (kind, class)) = (Ty::int(parts[0].bits()), mov(parts[0]));
    let (all, mut whole) = (format!("<{} x {part}>", parts.len()), "poison".to_owned());
    for index in 0..parts.len() {
        let number = first + index;
        writeln!(
            function,
            "%p{number} = call {part} asm sideeffect \"mov.{kind} $0, @{number}@;\", \"={class}\"()"
        )
        .ok();
        writeln!(function, "%v{number} = insertelement {all} {whole}, {part} %p{number}, i32 {index}").ok();
        whole = format!("%v{number}");
    }
    match ty.kind() {
        TypeKind::Pointer(_) => writeln!(function, "%a{n} = inttoptr {part} %p{first} to {ty}"),
        TypeKind::Int(8) => writeln!(function, "%a{n} = trunc {part} %p{first} to {ty}"),
        _ => writeln!(function, "%a{n} = bitcast {all} {whole} to {ty}"),
    }
    .ok();
    Ok(())
}

/// Puts `%r` into the registers that are numbered from 0 on.
fn send(function: &mut String, result: Type, results: &[Ty]) {
    let fields = if let TypeKind::Struct { fields, .. } = result.kind() { Some(fields) } else { None };
    let mut number = 0;
    for (n, parts) in results.iter().map(|ty| registers(*ty)).enumerate() {
        let (part, (kind, class)) = (Ty::int(parts[0].bits()), mov(parts[0]));
        let (all, ty) =
            (format!("<{} x {part}>", parts.len()), fields.as_ref().map_or(result, |fields| fields[n]));
        let value = if fields.is_some() {
            format!("extractvalue {result} %r, {n}")
        } else {
            format!("bitcast {ty} %r to {ty}")
        };
        let (cast, plain) = match ty.kind() {
            TypeKind::Pointer(_) => ("ptrtoint", part.to_string()),
            TypeKind::Int(8) => ("zext", part.to_string()),
            _ => ("bitcast", all.clone()),
        };
        writeln!(
            function,
            "%f{n} = {value}\n%g{n} = {cast} {ty} %f{n} to {plain}\n%w{n} = bitcast {plain} %g{n} to {all}"
        )
        .ok();
        for index in 0..parts.len() {
            writeln!(function, "%q{number} = extractelement {all} %w{n}, i32 {index}").ok();
            writeln!(
                function,
                "call void asm sideeffect \"mov.{kind} @{number}@, $0;\", \"{class}\"({part} %q{number})"
            )
            .ok();
            number += 1;
        }
    }
}

/// Each distinct call is compiled once in a process.
fn template(text: &str, arch: Arch) -> Option<String> {
    type Templates = FxHashMap<(String, Arch), Option<String>>;
    static KNOWN: LazyLock<Mutex<Templates>> = LazyLock::new(Mutex::default);
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.entry((text.into(), arch)).or_insert_with(|| as_template(&nvptx::compile(text, arch)?)).clone()
}

/// The body of the one function. Its registers get names that hide none of the caller's.
fn as_template(ptx: &str) -> Option<String> {
    let body = ptx.split_once("\n{\n")?.1.rsplit_once("\tret;")?.0;
    let lines = body.lines().map(|line| line.split("//").next().unwrap_or(line));
    let body = Vec::from_iter(lines.flat_map(str::split_whitespace)).join(" ");
    // A call, a label or a stack cannot be copied into other functions.
    (!ptx.contains(".extern") && !body.contains('$') && !body.contains("__local_depot")).then_some(())?;
    let rename = |piece: &str| {
        let end = piece.find(|c: char| !c.is_ascii_lowercase()).unwrap_or(piece.len());
        let is_numbered = piece[end..].starts_with(|c: char| c.is_ascii_digit() || c == '<');
        let is_register = is_numbered && ["p", "rs", "r", "rd", "rq"].contains(&&piece[..end]);
        format!("%{}{piece}", if is_register { "llvm_" } else { "" })
    };
    let (start, rest) = body.split_once('%').unwrap_or((&body, ""));
    let body = start.to_owned() + &String::from_iter(rest.split_terminator('%').map(rename));
    let number =
        |(index, piece): (usize, &str)| if index % 2 == 1 { format!("${piece}") } else { piece.to_owned() };
    Some(format!("{{ {} }}", String::from_iter(body.split('@').enumerate().map(number))))
}
