//! Writes a Rust module for a dialect: its enums, and for each op a borrowed view and a builder.
//!
//! The repetitive parts are macros in `src/ops.rs`.

use std::collections::BTreeMap;
use std::fmt::{Result, Write};

use heck::ToSnakeCase;

use crate::ods::{Argument, Attribute, AttributeKind, Count, Enum, Group, Op, Presence, Storage};

pub fn write_dialect(out: &mut String, dialect: &str, ops: &[&Op]) -> Result {
    writeln!(out, "/// The `{dialect}` dialect.\npub mod {dialect} {{\nuse super::*;\nviews! {{")?;
    for op in ops {
        let variant = op.class.strip_suffix("Op").unwrap_or(&op.class);
        writeln!(
            out,
            "#[doc = {:?}] {variant}({}) = {:?},",
            format!("`{}`: {}", op.name, op.summary),
            op.class,
            op.name
        )?;
    }
    writeln!(out, "}}")?;

    let mut enums = BTreeMap::new();
    for op in ops {
        writeln!(out, "impl<'c> {}<'c> {{", op.class)?;
        write_operands(out, op)?;
        for attribute in op.attributes() {
            write_attribute(out, attribute)?;
            if let AttributeKind::Enum(enumeration) = &attribute.kind {
                enums.insert(&enumeration.name, enumeration);
            }
        }
        for (index, region) in op.regions.iter().enumerate().filter(|(_, region)| region.count == Count::One)
        {
            writeln!(
                out,
                "pub fn {}(self) -> Region<'c> {{ self.0.region({index}) }}",
                identifier(&region.name)
            )?;
        }
        writeln!(out, "}}")?;
        if op.regions.iter().chain(&op.successors).all(|group| group.count == Count::One) {
            write_builder(out, op)?;
        }
    }
    enums.values().try_for_each(|enumeration| write_enum(out, enumeration))?;
    writeln!(out, "}}")
}

fn write_operands(out: &mut String, op: &Op) -> Result {
    let groups: Vec<_> = op.operands().collect();
    for (index, group) in groups.iter().enumerate() {
        let range = if op.has_segment_sizes {
            format!("self.0.segment({index})")
        } else if groups[..=index].iter().all(|group| group.count == Count::One) {
            format!("{index}..{}", index + 1)
        } else {
            // At most one group varies, and it takes the operands that the others leave.
            let end = format!("self.0.operand_count() - {}", groups.len() - index - 1);
            if group.count == Count::One { format!("{end} - 1..{end}") } else { format!("{index}..{end}") }
        };
        let (ty, body) = match group.count {
            Count::One => ("Value<'c>", format!("self.0.operand(({range}).start)")),
            Count::Optional => ("Option<Value<'c>>", format!("({range}).next().map(|i| self.0.operand(i))")),
            Count::Many => ("Vec<Value<'c>>", format!("({range}).map(|i| self.0.operand(i)).collect()")),
        };
        writeln!(out, "pub fn {}(self) -> {ty} {{ {body} }}", identifier(&group.name))?;
    }
    Ok(())
}

/// How an attribute looks in Rust.
struct Conversion {
    parameter: String,
    result: String,
    /// A function from the attribute.
    read: String,
    /// An expression for the attribute, given `cx` and the Rust value.
    write: String,
}

fn conversion(kind: &AttributeKind, value: &str) -> Conversion {
    let same = |ty: &str, read, write| Conversion { parameter: ty.into(), result: ty.into(), read, write };
    match kind {
        AttributeKind::Plain(ty, name) => Conversion {
            result: match ty.strip_prefix("&[") {
                Some(element) => format!("Vec<{}>", element.trim_end_matches(']')),
                None => ty.replace('&', "&'c "),
            },
            ..same(ty, format!("Attr::as_{name}"), format!("Attr::{name}(cx, {value})"))
        },
        AttributeKind::Enum(Enum { name, .. }) => {
            same(name, format!("{name}::from_attr"), format!("{value}.to_attr(cx)"))
        }
        _ => same("Attr<'c>", "Some".into(), value.into()),
    }
}

fn write_attribute(out: &mut String, attribute: &Attribute) -> Result {
    let (name, getter) = (&attribute.name, identifier(&attribute.name));
    let setter = format!("set_{}", name.to_snake_case());
    if let AttributeKind::Unit = attribute.kind {
        writeln!(out, "pub fn {getter}(self) -> bool {{ self.0.attribute({name:?}).is_some() }}")?;
        return writeln!(
            out,
            "pub fn {setter}(self) -> Self {{ self.0.set_attribute({name:?}, Attr::unit(self.0.cx())); self }}"
        );
    }
    let Conversion { parameter, result, read, write } = conversion(&attribute.kind, "value");
    let get = format!("self.0.attribute({name:?}).and_then({read})");
    match attribute.presence {
        Presence::Optional => writeln!(out, "pub fn {getter}(self) -> Option<{result}> {{ {get} }}")?,
        _ => writeln!(
            out,
            "pub fn {getter}(self) -> {result} {{ {get}.expect(\"a verified op has its {name}\") }}"
        )?,
    }
    writeln!(
        out,
        "pub fn {setter}(self, value: {parameter}) -> Self {{ let cx = self.0.cx(); self.0.set_attribute({name:?}, {write}); self }}"
    )
}

/// `View::build` takes result types that cannot be inferred, operands, required attributes and successors.
/// An op with one result also gets a function named after it, which returns that result.
fn write_builder(out: &mut String, op: &Op) -> Result {
    let mut parameters = Vec::new();
    let results = if op.infers_results && !op.results.is_empty() {
        "None".into()
    } else {
        let types = op
            .results
            .iter()
            .map(|group| take(&mut parameters, &format!("{}_type", group.name), group.count, "Type"));
        format!("Some(&[{}])", types.collect::<Vec<_>>().join(", "))
    };
    let (mut operands, mut attributes) = (Vec::new(), Vec::new());
    for argument in &op.arguments {
        match argument {
            Argument::Operand(group) => {
                operands.push(take(&mut parameters, &group.name, group.count, "Value"))
            }
            Argument::Attribute(Attribute { name, kind, presence: Presence::Required }) => {
                let Conversion { parameter, write, .. } = conversion(kind, &identifier(name));
                parameters.push((identifier(name), parameter));
                attributes.push(format!("({name:?}, {write})"));
            }
            Argument::Attribute(_) => {}
        }
    }
    let successors: Vec<_> = op.successors.iter().map(|group| identifier(&group.name)).collect();
    parameters.extend(successors.iter().map(|name| (name.clone(), "Block<'c>".into())));

    let signature: String = parameters.iter().map(|(name, ty)| format!(", {name}: {ty}")).collect();
    let class = &op.class;
    writeln!(
        out,
        "impl<'c> {class}<'c> {{ pub fn build(builder: Builder<'c>{signature}) -> Self {{ let cx = *builder; Self(builder.create(OpState {{ \
         name: {:?}, results: {results}, operands: &[{}], segmented: {}, attributes: &[{}], regions: {}, successors: &[{}] }})) }} }}",
        op.name,
        operands.join(", "),
        op.has_segment_sizes,
        attributes.join(", "),
        op.regions.len(),
        successors.join(", "),
    )?;
    if let ([Group { count: Count::One, .. }], Some((_, mnemonic))) =
        (&op.results[..], op.name.split_once('.'))
    {
        let arguments: String = parameters.iter().map(|(name, _)| format!(", {name}")).collect();
        let function = identifier(mnemonic);
        writeln!(
            out,
            "pub fn {function}<'c>(builder: Builder<'c>{signature}) -> Value<'c> {{ {class}::build(builder{arguments}).0.result() }}"
        )?;
    }
    Ok(())
}

/// Adds a parameter for a group of values or types, and returns the expression for it as a slice.
fn take(parameters: &mut Vec<(String, String)>, name: &str, count: Count, item: &str) -> String {
    let name = identifier(name);
    let (ty, slice) = match count {
        Count::One => (format!("{item}<'c>"), format!("&[{name}]")),
        Count::Optional => (format!("Option<{item}<'c>>"), format!("{name}.as_slice()")),
        Count::Many => (format!("&[{item}<'c>]"), name.clone()),
    };
    parameters.push((name, ty));
    slice
}

fn write_enum(out: &mut String, enumeration: &Enum) -> Result {
    writeln!(out, "enumeration! {{ {}:", enumeration.name)?;
    for case in &enumeration.cases {
        let storage = match &case.storage {
            Storage::Integer { bits, value } => format!("Storage::Integer({bits}, {value})"),
            Storage::Text(text) => format!("Storage::Text({text:?})"),
        };
        writeln!(out, "{} = ({:?}, {storage}),", case.variant, case.keyword)?;
    }
    writeln!(out, "}}")
}

fn identifier(name: &str) -> String {
    match name.to_snake_case() {
        keyword if ["const", "else", "for", "if", "in", "type", "while"].contains(&&*keyword) => {
            format!("r#{keyword}")
        }
        name => name,
    }
}
