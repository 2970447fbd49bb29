//! Debug information, as LLVM 7 states it.
//!
//! Each node is copied with the fields that [both versions know](subset). Lines, inlining, and variables in stack slots get
//! through, with their types. All belongs to one compile unit, since libNVVM takes no more.

mod subset;

use std::iter::successors;

use kopt_program::mangle::mangle;
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::emit;
use super::metadata::Metadata;
use super::types::Ty;
use super::{Literal, Printer, Result, commas};
use crate::llvm::{DebugNode, Description, Field, Function, Instruction, ValueKind};
use crate::nvvm_ir::DebugInfo;

pub struct Debug<'m> {
    level: DebugInfo,
    unit: Option<usize>,
    /// Whether the current function keeps its debug information.
    is_in_scope: bool,
    /// `None` for a node that is left out.
    copies: FxHashMap<DebugNode<'m>, Option<usize>>,
    /// The `baseType` that each copied type has kept.
    bases: FxHashMap<DebugNode<'m>, DebugNode<'m>>,
    /// The positions that variables have taken, each with its scope.
    parameters: FxHashSet<(DebugNode<'m>, String)>,
    /// Nodes that have a number but no text yet. Types refer to each other in cycles, and to any depth.
    pending: Vec<(usize, DebugNode<'m>, Description<'m>)>,
}

impl<'m> Printer<'m> {
    /// Starts on a function, and gives what ends its `define` line.
    pub fn enter_scope(&mut self, function: Function<'m>) -> String {
        let subprogram = function.subprogram().filter(|_| self.debug.level != DebugInfo::None);
        let subprogram = subprogram.and_then(|node| self.debug.copy(node, &mut self.metadata));
        self.debug.is_in_scope = subprogram.is_some();
        subprogram.map(|id| format!(" !dbg !{id}")).unwrap_or_default()
    }

    /// Declares the variables that begin at `instruction`, and gives its place to all that is written next.
    pub fn locate(&mut self, instruction: Instruction<'m>) -> Result<()> {
        if !self.debug.is_in_scope {
            return Ok(());
        }
        let has_variables = self.debug.level == DebugInfo::Full;
        for declaration in if has_variables { instruction.declarations() } else { Vec::new() } {
            let nodes = [declaration.variable, declaration.location];
            let [Some(variable), Some(location)] =
                nodes.map(|node| self.debug.copy(node, &mut self.metadata))
            else {
                continue;
            };
            if matches!(declaration.address.kind(), ValueKind::Local) {
                let address = self.operand(declaration.address)?;
                self.b.declare("llvm.dbg.declare", || {
                    "declare void @llvm.dbg.declare(metadata, metadata, metadata)\n".into()
                });
                self.b.set_location(Some(location));
                emit!(
                    self.b,
                    Ty::Void,
                    "call void @llvm.dbg.declare(metadata {address}, metadata !{variable}, metadata !DIExpression())"
                );
            }
        }
        let location =
            instruction.debug_location().and_then(|node| self.debug.copy(node, &mut self.metadata));
        self.b.set_location(location);
        Ok(())
    }
}

impl<'m> Debug<'m> {
    pub fn new(level: DebugInfo) -> Self {
        let (copies, bases, parameters) = Default::default();
        Self { level, unit: None, is_in_scope: false, copies, bases, parameters, pending: Vec::new() }
    }

    /// The named metadata that makes LLVM keep the rest.
    pub fn finish(self, metadata: &mut Metadata) -> String {
        let Some(unit) = self.unit else { return String::new() };
        // Flags must agree with NVRTC's in how they are linked, or link-time optimisation fails.
        let version = metadata.add("!{i32 1, !\"Debug Info Version\", i32 3}".into());
        format!("!llvm.dbg.cu = !{{!{unit}}}\n!llvm.module.flags = !{{!{version}}}\n")
    }

    /// Copies a node and all that it refers to, and gives its number.
    fn copy(&mut self, node: DebugNode<'m>, metadata: &mut Metadata) -> Option<usize> {
        let copy = self.number(node, metadata);
        while let Some((id, node, description)) = self.pending.pop() {
            let text = self.text(node, &description, metadata);
            metadata.replace(id, text);
        }
        copy
    }

    fn number(&mut self, node: DebugNode<'m>, metadata: &mut Metadata) -> Option<usize> {
        *self.copies.entry(node).or_insert_with(|| {
            let description = node.describe();
            let is_known = description.kind.is_empty() || subset::fields(&description).is_some();
            let id = is_known.then(|| metadata.add(String::new()))?;
            self.pending.push((id, node, description));
            Some(id)
        })
    }

    fn text(
        &mut self,
        node: DebugNode<'m>,
        description: &Description<'m>,
        metadata: &mut Metadata,
    ) -> String {
        let Some(keys) = subset::fields(description) else {
            let members =
                node.members().into_iter().filter(|member| subset::is_part_of_value(&member.describe()));
            let members = members.filter_map(|member| self.number(member, metadata));
            return format!("!{{{}}}", commas(members.map(|id| format!("!{id}"))));
        };
        let (kind, mut fields) = (&*description.kind, Vec::new());
        for &key in keys {
            let value = match description.get(key) {
                // The length of an array may be a variable.
                _ if key == "count" && !subset::parses::<i64>(description, key) => None,
                Some(Field::Word(position)) if key == "arg" && !self.claim(description, position) => None,
                Some(Field::Node(base)) if key == "baseType" && !self.derive(node, *base) => None,
                Some(Field::Node(node)) => self.number(*node, metadata).map(|id| format!("!{id}")),
                Some(Field::String(name)) if key == "name" => {
                    Some(Literal(identifier(name).as_bytes()).to_string())
                }
                Some(Field::String(text)) => Some(format!("\"{}\"", path(text))),
                Some(Field::Word(word)) if word != "null" => Some(word.clone()),
                _ => None,
            };
            let value = value.or_else(|| subset::default(description, key).map(String::from));
            fields.extend(value.map(|value| format!("{key}: {value}")));
        }
        if kind == "DISubprogram" {
            fields.push(self.definition(description, metadata));
        }
        format!(
            "{}!{kind}({})",
            if matches!(kind, "DISubprogram" | "DILexicalBlock") { "distinct " } else { "" },
            fields.join(", ")
        )
    }

    /// Whether a variable is the first to be that parameter of its scope. libNVVM crashes on a second.
    fn claim(&mut self, variable: &Description<'m>, position: &str) -> bool {
        matches!(variable.get("scope"), Some(Field::Node(scope)) if self.parameters.insert((*scope, position.into())))
    }

    /// Notes the base of a type, unless the chain of bases would not end. libNVVM follows a circle for ever.
    fn derive(&mut self, ty: DebugNode<'m>, base: DebugNode<'m>) -> bool {
        const LONGEST_CHAIN: usize = 64;
        self.bases.insert(ty, base);
        let ends = successors(Some(&ty), |ty| self.bases.get(ty)).nth(LONGEST_CHAIN).is_none();
        if !ends {
            self.bases.remove(&ty);
        }
        ends
    }

    /// The fields that make a subprogram a definition in the compile unit.
    fn definition(&mut self, subprogram: &Description<'m>, metadata: &mut Metadata) -> String {
        let string = |key| match subprogram.get(key) {
            Some(Field::String(text)) => Some(*text),
            _ => None,
        };
        let symbol = string("linkageName").or(string("name")).unwrap_or_default();
        let name = identifier(string("name").unwrap_or(symbol));
        let file = match subprogram.get("file") {
            Some(Field::Node(file)) => self.number(*file, metadata),
            _ => None,
        };
        let file = file.unwrap_or_else(|| metadata.add(subset::UNKNOWN_FILE.into()));
        let is_optimized = self.level != DebugInfo::Full;
        let unit = *self.unit.get_or_insert_with(|| {
            metadata.add(format!(
                "distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !{file}, producer: \"kopt\", \
                 isOptimized: {is_optimized}, runtimeVersion: 0, emissionKind: {})",
                if is_optimized { "DebugDirectivesOnly" } else { "FullDebug" }
            ))
        });
        format!(
            "name: {}, linkageName: \"{}\", scope: !{file}, type: !DISubroutineType(types: !{{null}}), \
             isLocal: false, isDefinition: true, isOptimized: {is_optimized}, unit: !{unit}",
            Literal(name.as_bytes()),
            mangle(&String::from_utf8_lossy(symbol)),
        )
    }
}

/// A longer path or name is cut short, as the assembler may crash on it.
const MAX_TEXT_BYTES: usize = 4096;

/// The assembler reads only ASCII and knows no escapes, so what it cannot read is written as in a URL.
fn path(path: &[u8]) -> String {
    let encode = |&byte| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    path.iter().take(MAX_TEXT_BYTES).map(encode).collect()
}

/// libNVVM copies names into comments of the PTX, which must be lines of ASCII.
fn identifier(name: &[u8]) -> String {
    let name = String::from_utf8_lossy(&name[..name.len().min(MAX_TEXT_BYTES)]);
    if name.bytes().all(|byte| matches!(byte, b' '..=b'~')) { name.into() } else { mangle(&name).into() }
}
