//! Debug information: its nodes, and where instructions and functions refer to them.

use llvm_sys::LLVMDbgRecordKind;
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

use super::{Function, Instruction, Node, Value, list};

unsafe extern "C" {
    // llvm-sys returns an enum, but LLVM has kinds that the C API does not list.
    fn LLVMGetMetadataKind(node: LLVMMetadataRef) -> u32;
}

handle! {
    /// A node of debug information, such as a `!DILocation`.
    DebugNode(LLVMValueRef)
}

/// What a node says.
pub(crate) struct Description<'m> {
    /// Such as `DILocation`; empty for a tuple.
    pub kind: String,
    pub fields: Vec<(String, Field<'m>)>,
}

pub(crate) enum Field<'m> {
    Node(DebugNode<'m>),
    String(&'m [u8]),
    /// A number, or a constant such as `DW_TAG_member`, in LLVM's spelling.
    Word(String),
}

/// That a variable lives at an address.
pub(crate) struct Declaration<'m> {
    pub address: Value<'m>,
    pub variable: DebugNode<'m>,
    pub location: DebugNode<'m>,
}

impl<'m> Function<'m> {
    pub fn subprogram(self) -> Option<DebugNode<'m>> {
        // SAFETY: the value is a function, and its metadata is of its context.
        unsafe { DebugNode::of(self.0, LLVMGetSubprogram(self.0)) }
    }
}

impl<'m> Instruction<'m> {
    pub fn debug_location(self) -> Option<DebugNode<'m>> {
        // SAFETY: the value is an instruction, and its metadata is of its context.
        unsafe { DebugNode::of(self.0, LLVMInstructionGetDebugLoc(self.0)) }
    }

    /// The `#dbg_declare`s before the instruction, but for those that compute with the address.
    pub fn declarations(self) -> Vec<Declaration<'m>> {
        // SAFETY: the value is an instruction, and only records that declare are read as such.
        unsafe {
            let records = list(LLVMGetFirstDbgRecord(self.0), LLVMGetNextDbgRecord);
            let declaration = |record| {
                matches!(LLVMDbgRecordGetKind(record), LLVMDbgRecordKind::LLVMDbgRecordDeclare)
                    .then_some(())?;
                let expression = DebugNode::of(self.0, LLVMDbgVariableRecordGetExpression(record))?;
                expression.text().ends_with("!DIExpression()").then_some(())?;
                let address = Some(LLVMDbgVariableRecordGetValue(record, 0)).filter(|raw| !raw.is_null())?;
                Some(Declaration {
                    address: Value::new(address),
                    variable: DebugNode::of(self.0, LLVMDbgVariableRecordGetVariable(record))?,
                    location: DebugNode::of(self.0, LLVMDbgRecordGetDebugLoc(record))?,
                })
            };
            records.filter_map(declaration).collect()
        }
    }
}

impl<'m> DebugNode<'m> {
    /// The members of a tuple.
    pub fn members(self) -> Vec<Self> {
        // SAFETY: the operands are live.
        let is_node = |operand: &Node| unsafe { !LLVMIsAMDNode(operand.0).is_null() };
        Node::new(self.0).operands().into_iter().filter(is_node).map(|operand| Self::new(operand.0)).collect()
    }

    /// The C API reads few fields, so this reads them from the node's text, where a node is `<its address>`.
    pub fn describe(self) -> Description<'m> {
        // SAFETY: the node is live, and is read as a location only if it is one.
        unsafe {
            if LLVMGetMetadataKind(LLVMValueAsMetadata(self.0))
                == LLVMMetadataKind::LLVMDILocationMetadataKind as u32
            {
                return self.describe_location();
            }
        }
        let text = self.text();
        let (kind, fields) =
            text.split_once("!DI").and_then(|(_, rest)| rest.split_once('(')).unwrap_or_default();
        let operands = Node::new(self.0).operands();
        // SAFETY: the operands are live.
        let address = |operand: &Node| format!("<{:p}>", unsafe { LLVMValueAsMetadata(operand.0) });
        let field = |text: &str| {
            let (key, value) = text.split_once(": ")?;
            let value = match value.as_bytes() {
                [b'<', ..] => {
                    Field::Node(Self::new(operands.iter().find(|operand| address(operand) == value)?.0))
                }
                [b'"', escaped @ .., b'"'] => {
                    let mut strings = operands.iter().map(|operand| operand.string());
                    Field::String(strings.find(|string| escape(string) == escaped)?)
                }
                _ => Field::Word(value.to_owned()),
            };
            Some((key.trim().to_owned(), value))
        };
        Description {
            kind: if kind.is_empty() { String::new() } else { format!("DI{kind}") },
            fields: split(fields.strip_suffix(')').unwrap_or(fields)).filter_map(field).collect(),
        }
    }

    /// The node must be a location. Those are many, and each prints with all that it was inlined through.
    unsafe fn describe_location(self) -> Description<'m> {
        // SAFETY: the node is a location, whose scope and caller are of its context.
        let (numbers, nodes) = unsafe {
            let raw = LLVMValueAsMetadata(self.0);
            let (scope, caller) = (LLVMDILocationGetScope(raw), LLVMDILocationGetInlinedAt(raw));
            (
                [("line", LLVMDILocationGetLine(raw)), ("column", LLVMDILocationGetColumn(raw))],
                [("scope", Self::of(self.0, scope)), ("inlinedAt", Self::of(self.0, caller))],
            )
        };
        let numbers = numbers.map(|(key, number)| (key.into(), Field::Word(number.to_string())));
        let nodes = nodes.into_iter().filter_map(|(key, node)| Some((key.into(), Field::Node(node?))));
        Description { kind: "DILocation".into(), fields: numbers.into_iter().chain(nodes).collect() }
    }

    /// No instruction uses the node as a value, so LLVM prints it without a walk of the module.
    fn text(self) -> String {
        Value::new(self.0).to_string()
    }

    /// `node` must be null, or live in the context of `beside`.
    unsafe fn of(beside: LLVMValueRef, node: LLVMMetadataRef) -> Option<Self> {
        // SAFETY: the caller vouches for both.
        (!node.is_null())
            .then(|| Self::new(unsafe { LLVMMetadataAsValue(LLVMGetValueContext(beside), node) }))
    }
}

impl<'m> Description<'m> {
    pub fn get(&self, key: &str) -> Option<&Field<'m>> {
        self.fields.iter().find(|(name, _)| name == key).map(|(_, field)| field)
    }
}

/// Splits at the commas that are outside strings and parentheses.
fn split(fields: &str) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut depth) = (false, 0);
    fields.split(move |character| {
        match character {
            '"' => is_quoted = !is_quoted,
            '(' if !is_quoted => depth += 1,
            ')' if !is_quoted => depth -= 1,
            _ => {}
        }
        character == ',' && !is_quoted && depth == 0
    })
}

/// A string as LLVM prints it.
fn escape(string: &[u8]) -> Vec<u8> {
    let escape = |&byte| match byte {
        b'\\' => b"\\\\".to_vec(),
        b' '..=b'~' if byte != b'"' => vec![byte],
        _ => format!("\\{byte:02X}").into_bytes(),
    };
    string.iter().flat_map(escape).collect()
}
