//! Writes the instructions of a function, and collects the declarations and helpers that they call.

use std::fmt::{self, Write};
use std::mem;
use std::ops::Range;

use indexmap::IndexMap;

use super::operand::Operand;
use super::types::{CLUSTER, GENERIC, Scalar, Ty};
use super::{Options, Result, commas};

/// Writes one instruction with a result of the given type, which may be void, and gives that result.
macro_rules! emit {
    ($builder:expr, $ty:expr, $($format:tt)+) => { $builder.instruction($ty, format_args!($($format)+)) };
}
pub(super) use emit;

pub struct Builder {
    pub options: Options,
    body: Body,
    /// By symbol; empty for a function that the module defines.
    declarations: IndexMap<String, String>,
    /// By what each does.
    helpers: IndexMap<String, String>,
}

#[derive(Default)]
struct Body {
    text: String,
    temporaries: usize,
    /// Where the latest result is named, which nothing has used yet.
    latest: Range<usize>,
    /// The node of the place in the source that instructions come from.
    location: Option<usize>,
}

impl Builder {
    pub fn new(options: Options) -> Self {
        Self { options, body: Body::default(), declarations: IndexMap::new(), helpers: IndexMap::new() }
    }

    /// The text written since the last call.
    pub fn take_body(&mut self) -> String {
        mem::take(&mut self.body).text
    }

    /// The helpers and declarations.
    pub fn finish(self) -> String {
        self.helpers.into_values().chain(["\n".into()]).chain(self.declarations.into_values()).collect()
    }

    /// Refuses `what` on a GPU older than `sm_{oldest}`.
    pub fn require(&self, oldest: u32, what: impl fmt::Display) -> Result<()> {
        if self.has(oldest) {
            return Ok(());
        }
        Err(format!("{what} needs sm_{oldest} or later, but the target is {}", self.options.arch))
    }

    /// Whether the target is `sm_{oldest}` or later.
    pub fn has(&self, oldest: u32) -> bool {
        self.options.arch.number() >= oldest
    }

    pub fn label(&mut self, name: impl fmt::Display) {
        self.body.latest = 0..0;
        self.write(format_args!("{name}:\n"));
    }

    pub fn set_location(&mut self, node: Option<usize>) {
        self.body.location = node;
    }

    pub fn instruction(&mut self, ty: Ty, text: fmt::Arguments) -> Operand {
        let location = self.body.location.map(|node| format!(", !dbg !{node}")).unwrap_or_default();
        if ty == Ty::Void {
            self.body.latest = 0..0;
            self.write(format_args!("  {text}{location}\n"));
            return Operand::undefined(ty);
        }
        let name = format!("%t{}", self.body.temporaries);
        self.body.temporaries += 1;
        let start = self.body.text.len() + "  ".len();
        self.body.latest = start..start + name.len();
        self.write(format_args!("  {name} = {text}{location}\n"));
        Operand::new(ty, name)
    }

    /// Gives `value` the `name` by which text already written, or still to come, knows it.
    pub fn bind(&mut self, name: &str, value: &Operand) {
        if self.body.text[self.body.latest.clone()] != *value.text {
            emit!(self, value.ty, "select i1 true, {value}, {value}");
        }
        let latest = mem::take(&mut self.body.latest);
        self.body.text.replace_range(latest, name);
    }

    /// Declares `symbol`, unless it is known already.
    pub fn declare(&mut self, symbol: &str, declaration: impl FnOnce() -> String) {
        if !self.declarations.contains_key(symbol) {
            self.declarations.insert(symbol.to_owned(), declaration());
        }
    }

    /// Calls an intrinsic of libNVVM, whose attributes it knows, or a function of libdevice.
    pub fn call(&mut self, symbol: &str, flags: &str, result: Ty, arguments: &[&Operand]) -> Operand {
        let parameters = arguments.iter().map(|argument| argument.ty);
        self.declare(symbol, || format!("declare {result} @{symbol}({})\n", commas(parameters)));
        emit!(self, result, "call {flags}{result} @{symbol}({})", commas(arguments))
    }

    /// Calls a helper function, which `build` writes from its parameters on the first call with these types
    /// and this `purpose`. It starts in the block `entry`.
    pub fn call_helper(
        &mut self,
        purpose: &str,
        result: Ty,
        arguments: &[&Operand],
        build: impl FnOnce(&mut Self, &[Operand]) -> Result<Operand>,
    ) -> Result<Operand> {
        let key = format!("{purpose} {:?}", arguments.iter().map(|argument| argument.ty).collect::<Vec<_>>());
        let entry = self.helpers.entry(key);
        let number = entry.index();
        if entry.or_default().is_empty() {
            let parameter =
                |(argument, index): (&&Operand, u32)| Operand::new(argument.ty, format!("%p{index}"));
            let parameters: Vec<_> = arguments.iter().zip(0..).map(parameter).collect();
            let caller = mem::take(&mut self.body);
            let returned = build(self, &parameters)?;
            let body = mem::replace(&mut self.body, caller).text;
            self.helpers[number] = format!(
                "\ndefine internal {result} @$helper{number}({}) alwaysinline nounwind {{\n\
                 entry:\n{body}  ret {returned}\n}}\n",
                commas(parameters)
            );
        }
        Ok(emit!(self, result, "call {result} @$helper{number}({})", commas(arguments)))
    }

    pub fn binary(&mut self, op: &str, lhs: &Operand, rhs: &Operand) -> Operand {
        emit!(self, lhs.ty, "{op} {lhs}, {}", rhs.text)
    }

    /// `lhs op constant`.
    pub fn binary_with(&mut self, op: &str, lhs: &Operand, constant: impl Into<u128>) -> Operand {
        self.binary(op, lhs, &lhs.like(constant.into()))
    }

    pub fn icmp(&mut self, predicate: &str, lhs: &Operand, rhs: &Operand) -> Operand {
        emit!(self, lhs.ty.with(Scalar::Int(1)), "icmp {predicate} {lhs}, {}", rhs.text)
    }

    pub fn select(&mut self, condition: &Operand, then: &Operand, otherwise: &Operand) -> Operand {
        emit!(self, then.ty, "select {condition}, {then}, {otherwise}")
    }

    /// Converts by the instruction `op`, unless libNVVM sees both types as one.
    pub fn cast(&mut self, op: &str, value: &Operand, ty: Ty) -> Operand {
        if value.ty.carrier() == ty.carrier() {
            return Operand::new(ty, value.text.clone());
        }
        match (op, value.ty.space(), ty.space()) {
            ("addrspacecast", CLUSTER, GENERIC) => return self.ptx("cvta.shared::cluster.u64", ty, &[value]),
            ("addrspacecast", GENERIC, CLUSTER) => {
                return self.ptx("cvta.to.shared::cluster.u64", ty, &[value]);
            }
            _ => {}
        }
        emit!(self, ty, "{op} {value} to {ty}")
    }

    /// The same bits as another type. Pointers come from and go to integers.
    pub fn reinterpret(&mut self, value: &Operand, ty: Ty) -> Operand {
        match (value.ty.scalar(), ty.scalar()) {
            _ if value.ty == ty => value.clone(),
            (Scalar::Pointer(_), _) => self.cast("ptrtoint", value, ty),
            (_, Scalar::Pointer(_)) => self.cast("inttoptr", value, ty),
            _ => self.cast("bitcast", value, ty),
        }
    }

    /// The bits of each lane, as an integer.
    pub fn bits(&mut self, value: &Operand) -> Operand {
        self.reinterpret(value, value.ty.as_integer())
    }

    /// Truncates or extends integer lanes.
    pub fn resize(&mut self, value: &Operand, width: u32, signed: bool) -> Operand {
        let extend = if signed { "sext" } else { "zext" };
        self.cast(
            if width < value.width() { "trunc" } else { extend },
            value,
            value.ty.with(Scalar::Int(width)),
        )
    }

    /// The text of `pointer` as a typed pointer to `pointee`, with its type in front.
    pub fn typed_pointer(&mut self, pointer: &Operand, pointee: impl fmt::Display) -> String {
        let ty = pointer.ty.pointing_to(pointee);
        format!("{ty} {}", emit!(self, pointer.ty, "bitcast {pointer} to {ty}").text)
    }

    pub fn aggregate(&mut self, ty: Ty, members: &[Operand]) -> Operand {
        members.iter().enumerate().fold(Operand::undefined(ty), |aggregate, (index, member)| {
            emit!(self, ty, "insertvalue {aggregate}, {member}, {index}")
        })
    }

    fn write(&mut self, text: fmt::Arguments) {
        // Writing to a string cannot fail.
        let _ = self.body.text.write_fmt(text);
    }
}
