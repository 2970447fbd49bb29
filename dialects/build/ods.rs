//! Reads what the views need out of ODS records.

use std::path::Path;

use heck::{ToSnakeCase, ToUpperCamelCase};
use tblgen::record::Record;
use tblgen::{RecordKeeper, TableGenParser};

use crate::Result;

pub struct Op {
    /// `arith.addi`
    pub name: String,
    /// `AddIOp`
    pub class: String,
    pub summary: String,
    /// Operands and attributes, in the order of the record.
    pub arguments: Vec<Argument>,
    pub results: Vec<Group>,
    pub regions: Vec<Group>,
    pub successors: Vec<Group>,
    pub has_segment_sizes: bool,
    pub infers_results: bool,
}

pub enum Argument {
    Operand(Group),
    Attribute(Attribute),
}

/// A named run of operands, results, regions or successors.
pub struct Group {
    pub name: String,
    pub count: Count,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    One,
    Optional,
    Many,
}

pub struct Attribute {
    pub name: String,
    pub kind: AttributeKind,
    pub presence: Presence,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Required,
    Defaulted,
    Optional,
}

pub enum AttributeKind {
    Unit,
    /// A Rust type, and the `Attr` constructor that makes one; `as_` and the same name reads it.
    Plain(&'static str, &'static str),
    Enum(Enum),
    Other,
}

pub struct Enum {
    pub name: String,
    pub cases: Vec<Case>,
}

pub struct Case {
    pub variant: String,
    pub keyword: String,
    pub storage: Storage,
}

pub enum Storage {
    Integer {
        bits: i64,
        value: i64,
    },
    /// A dialect's own attribute, as the parser reads it.
    Text(String),
}

pub fn parse(file: &str, include: &Path) -> Result<RecordKeeper<'static>> {
    let parser =
        TableGenParser::new().add_include_directory("ods").add_include_directory(&include.to_string_lossy());
    Ok(parser.add_source(&format!("include \"{file}\""))?.parse()?)
}

/// The dialect's ops that start with one of the space-separated `prefixes`; all of them if there are none.
pub fn ops(records: &RecordKeeper, dialect: &str, prefixes: &str) -> Result<Vec<Op>> {
    // ODS derives result types only in a file that knows of the interface.
    let can_infer = records.def("InferTypeOpInterface").is_ok();
    let mut ops = Vec::new();
    for record in records.all_derived_definitions("Op") {
        let mnemonic = record.str_value("opName")?;
        if record.def_value("opDialect")?.str_value("name")? == dialect
            && prefixes.split(' ').any(|prefix| mnemonic.starts_with(prefix))
        {
            ops.push(op(record, format!("{dialect}.{mnemonic}"), can_infer)?);
        }
    }
    Ok(ops)
}

fn op(record: Record, name: String, can_infer: bool) -> Result<Op> {
    let mut arguments = Vec::new();
    for (name, constraint) in fields(record, "arguments")? {
        if constraint.subclass_of("TypeConstraint") {
            arguments.push(Argument::Operand(group(name, constraint)));
        } else if constraint.subclass_of("Attr") {
            arguments.push(Argument::Attribute(attribute(name, constraint)?));
        }
    }
    let groups =
        |dag| Result::Ok(fields(record, dag)?.into_iter().map(|(name, def)| group(name, def)).collect());
    let traits = flatten_traits(record.list_of_defs_value("traits")?)?;
    let def = record.name()?;
    Ok(Op {
        name,
        class: def.split_once('_').map_or(def, |(_, class)| class).replace('_', ""),
        summary: record.str_value("summary")?.split_whitespace().collect::<Vec<_>>().join(" "),
        arguments,
        results: groups("results")?,
        regions: groups("regions")?,
        successors: groups("successors")?,
        has_segment_sizes: traits.iter().any(|t| t.name() == Ok("AttrSizedOperandSegments")),
        infers_results: can_infer && infers_results(&fields(record, "results")?, &traits),
    })
}

/// The named constraints of a dag such as `(ins …)`, without decorators such as `Arg<…>`.
fn fields<'a>(record: Record<'a>, dag: &str) -> Result<Vec<(&'a str, Record<'a>)>> {
    let fields = record.dag_value(dag)?.args().map(|(name, init)| {
        let def = Record::from(init.as_def()?);
        Ok((
            name.unwrap_or("result"),
            if def.subclass_of("OpVariable") { def.def_value("constraint")? } else { def },
        ))
    });
    fields.collect()
}

fn group(name: &str, constraint: Record) -> Group {
    let is = |class| constraint.subclass_of(class);
    let count = if is("Variadic") || is("VariadicRegion") || is("VariadicSuccessor") {
        Count::Many
    } else if is("Optional") {
        Count::Optional
    } else {
        Count::One
    };
    Group { name: name.to_snake_case(), count }
}

fn flatten_traits(traits: Vec<Record>) -> Result<Vec<Record>> {
    let mut flat = Vec::new();
    for record in traits {
        match record.subclass_of("TraitList") {
            true => flat.extend(flatten_traits(record.list_of_defs_value("traits")?)?),
            false => flat.push(record),
        }
    }
    Ok(flat)
}

/// Whether ODS derives every result type from the operands, or from a constraint that allows one type only.
fn infers_results(results: &[(&str, Record)], traits: &[Record]) -> bool {
    let names = |name: &str, t: &Record| {
        t.name() == Ok("SameOperandsAndResultType")
            || t.subclass_of("AllTypesMatch")
                && t.list_of_strings_value("values").is_ok_and(|v| v.contains(&name))
            || t.subclass_of("TypesMatchWith") && t.str_value("rhs") == Ok(name)
    };
    results.iter().all(|(name, constraint)| {
        group(name, *constraint).count == Count::One
            && (constraint.str_value("builderCall").is_ok_and(|call| !call.is_empty())
                || traits.iter().any(|t| names(name, t)))
    })
}

fn attribute(name: &str, record: Record) -> Result<Attribute> {
    let presence = if record.bit_value("isOptional")? {
        Presence::Optional
    } else if record.str_value("defaultValue").is_ok_and(|value| !value.is_empty()) {
        Presence::Defaulted
    } else {
        Presence::Required
    };
    let mut bases = std::iter::successors(Some(record), |record| record.optional_def_value("baseAttr"));
    let kind =
        bases.find_map(|base| attribute_kind(base).transpose()).transpose()?.unwrap_or(AttributeKind::Other);
    Ok(Attribute { name: name.into(), kind, presence })
}

fn attribute_kind(record: Record) -> Result<Option<AttributeKind>> {
    Ok(Some(match record.name()? {
        "UnitAttr" => AttributeKind::Unit,
        "I32Attr" => AttributeKind::Plain("i32", "i32"),
        "I64Attr" => AttributeKind::Plain("i64", "i64"),
        "StrAttr" | "SymbolNameAttr" => AttributeKind::Plain("&str", "string"),
        "FlatSymbolRefAttr" => AttributeKind::Plain("&str", "symbol"),
        "DenseI32ArrayAttr" => AttributeKind::Plain("&[i32]", "i32s"),
        "DenseI64ArrayAttr" => AttributeKind::Plain("&[i64]", "i64s"),
        _ if record.subclass_of("TypeAttrBase") => AttributeKind::Plain("Type<'c>", "ty"),
        _ if record.subclass_of("EnumAttr") => return enumeration(record.def_value("enum")?, Some(record)),
        _ if record.subclass_of("EnumInfo") => return enumeration(record, None),
        _ => return Ok(None),
    }))
}

/// An enum that is stored as an integer, or else as the dialect attribute `wrapper`.
fn enumeration(info: Record, wrapper: Option<Record>) -> Result<Option<AttributeKind>> {
    if info.subclass_of("BitEnumBase") {
        return Ok(Some(AttributeKind::Other));
    }
    let mut cases = Vec::new();
    for case in info.list_of_defs_value("enumerants")? {
        let keyword = case.str_value("str")?;
        let storage = match wrapper {
            None => Storage::Integer { bits: info.int_value("bitwidth")?, value: case.int_value("value")? },
            Some(attr) => {
                let (dialect, mnemonic) =
                    (attr.def_value("dialect")?.str_value("name")?, attr.str_value("mnemonic")?);
                Storage::Text(match attr.str_value("assemblyFormat")?.contains("`<`") {
                    true => format!("#{dialect}.{mnemonic}<{keyword}>"),
                    false => format!("#{dialect}<{mnemonic} {keyword}>"),
                })
            }
        };
        cases.push(Case {
            variant: case.str_value("symbol")?.to_upper_camel_case(),
            keyword: keyword.into(),
            storage,
        });
    }
    Ok(Some(AttributeKind::Enum(Enum { name: info.str_value("className")?.into(), cases })))
}
