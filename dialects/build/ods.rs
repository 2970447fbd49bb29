//! Reads what the views and the table need out of ODS records.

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
    pub is_terminator: bool,
    /// The names of operands and results that have one type.
    pub same_types: Vec<Vec<String>>,
    pub ties: Vec<Tie>,
}

/// The type of one operand or result follows from another's, by a `Relation` of the table.
pub struct Tie {
    pub from: String,
    pub to: String,
    pub relation: &'static str,
}

impl Op {
    pub fn operands(&self) -> impl Iterator<Item = &Group> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Operand(group) => Some(group),
            Argument::Attribute(_) => None,
        })
    }

    pub fn attributes(&self) -> impl Iterator<Item = &Attribute> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Operand(_) => None,
            Argument::Attribute(attribute) => Some(attribute),
        })
    }
}

pub enum Argument {
    Operand(Group),
    Attribute(Attribute),
}

/// A named run of operands, results, regions or successors.
pub struct Group {
    pub name: String,
    pub count: Count,
    /// The one type that it can have.
    pub fixed: Option<String>,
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
    Boolean,
    Enum(Enum),
    /// The text before and after a list of them, and the flags.
    Flags([String; 2], Vec<String>),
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

pub fn ops(records: &RecordKeeper, dialect: &str) -> Result<Vec<Op>> {
    // ODS derives result types only in a file that knows of the interface.
    let can_infer = records.def("InferTypeOpInterface").is_ok();
    let mut ops = Vec::new();
    for record in records.all_derived_definitions("Op") {
        let mnemonic = record.str_value("opName")?;
        if record.def_value("opDialect")?.str_value("name")? == dialect {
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
    let mut op = Op {
        name,
        class: def.split_once('_').map_or(def, |(_, class)| class).replace('_', ""),
        summary: record.str_value("summary")?.split_whitespace().collect::<Vec<_>>().join(" "),
        arguments,
        results: groups("results")?,
        regions: groups("regions")?,
        successors: groups("successors")?,
        has_segment_sizes: traits.iter().any(|t| t.name() == Ok("AttrSizedOperandSegments")),
        infers_results: can_infer && infers_results(&fields(record, "results")?, &traits),
        is_terminator: traits.iter().any(|t| t.name() == Ok("Terminator")),
        same_types: Vec::new(),
        ties: traits.iter().filter_map(|t| tie(*t)).collect(),
    };
    op.same_types = traits.iter().filter_map(|t| same_types(&op, *t)).collect();
    Ok(op)
}

fn same_types(op: &Op, record: Record) -> Option<Vec<String>> {
    let name = |group: &Group| group.name.clone();
    match record.name().ok()? {
        "SameOperandsAndResultType" => Some(op.operands().chain(&op.results).map(name).collect()),
        "SameTypeOperands" => Some(op.operands().map(name).collect()),
        _ if record.subclass_of("AllTypesMatch") => {
            Some(record.list_of_strings_value("values").ok()?.iter().map(|it| it.to_snake_case()).collect())
        }
        _ => None,
    }
}

/// ODS has the relation as C++. One that is not known here leaves the type to the caller.
fn tie(record: Record) -> Option<Tie> {
    let code = record.subclass_of("TypesMatchWith").then(|| record.str_value("transformer").ok())??;
    let relation = match code {
        "$_self" => "Same",
        _ if code.ends_with("($_self).getElementType()") => "Element",
        _ if code.ends_with("getI1SameShape($_self)") || code.ends_with("booleansFor($_self)") => "Booleans",
        _ => return None,
    };
    let [from, to] = ["lhs", "rhs"].map(|end| record.str_value(end).map(str::to_snake_case));
    Some(Tie { from: from.ok()?, to: to.ok()?, relation })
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
    let fixed = fixed_type(constraint.optional_def_value("baseType").unwrap_or(constraint));
    Group { name: name.to_snake_case(), count, fixed }
}

fn fixed_type(constraint: Record) -> Option<String> {
    let call = constraint.str_value("builderCall").ok()?;
    let bits = || constraint.int_value("bitwidth").ok();
    match constraint.name().ok()? {
        "Index" => Some("index".into()),
        _ if constraint.subclass_of("I") => Some(format!("i{}", bits()?)),
        _ if constraint.subclass_of("F") => Some(format!("f{}", bits()?)),
        _ if [")", ", 0)"]
            .iter()
            .any(|end| call.ends_with(&format!("LLVMPointerType::get($_builder.getContext(){end}"))) =>
        {
            Some("!llvm.ptr".into())
        }
        _ => None,
    }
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
        "BoolAttr" => AttributeKind::Boolean,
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
    let (enumerants, around) = (info.list_of_defs_value("enumerants")?, wrapper.map(brackets).transpose()?);
    if info.subclass_of("BitEnumBase") {
        let flags =
            enumerants.iter().map(|flag| flag.string_value("str")).collect::<std::result::Result<_, _>>()?;
        return Ok(Some(around.map_or(AttributeKind::Other, |around| AttributeKind::Flags(around, flags))));
    }
    let mut cases = Vec::new();
    for case in enumerants {
        let keyword = case.str_value("str")?;
        let storage = match &around {
            None => Storage::Integer { bits: info.int_value("bitwidth")?, value: case.int_value("value")? },
            Some([before, after]) => Storage::Text(format!("{before}{keyword}{after}")),
        };
        cases.push(Case {
            variant: case.str_value("symbol")?.to_upper_camel_case(),
            keyword: keyword.into(),
            storage,
        });
    }
    Ok(Some(AttributeKind::Enum(Enum { name: info.str_value("className")?.into(), cases })))
}

/// The text before and after the value of a dialect's attribute.
fn brackets(attr: Record) -> Result<[String; 2]> {
    let (dialect, mnemonic) = (attr.def_value("dialect")?.str_value("name")?, attr.str_value("mnemonic")?);
    let before = match attr.str_value("assemblyFormat")?.contains("`<`") {
        true => format!("#{dialect}.{mnemonic}<"),
        false => format!("#{dialect}<{mnemonic} "),
    };
    Ok([before, ">".into()])
}
