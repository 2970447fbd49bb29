//! The part of LLVM's debug information that libNVVM takes. It refuses some of the rest, and crashes on some.

use std::str::FromStr;

use crate::llvm::{Description, Field};

/// Stands for no type, and for any that is left out.
const UNSPECIFIED: &str = "!DIBasicType(tag: DW_TAG_unspecified_type, name: \"void\")";
pub const UNKNOWN_FILE: &str = "!DIFile(filename: \"<unknown>\", directory: \"\")";

/// The fields to copy of a node, or `None` if the node is left out.
pub fn fields(node: &Description) -> Option<&'static [&'static str]> {
    let is_number = |key| node.get(key).is_none() || parses::<u64>(node, key);
    if !(is_number("size") && is_number("offset")) {
        return None;
    }
    Some(match (&*node.kind, tag(node)) {
        ("DILocation", _) => &["line", "column", "scope", "inlinedAt"],
        ("DIFile", _) => &["filename", "directory"],
        ("DISubprogram", _) => &["file", "line", "scopeLine"],
        ("DILexicalBlock", _) => &["scope", "file", "line", "column"],
        ("DILexicalBlockFile", _) => &["scope", "file", "discriminator"],
        ("DILocalVariable", _) => &["name", "arg", "scope", "file", "line", "type"],
        ("DIBasicType", "" | "unspecified_type") if has_standard_encoding(node) => {
            &["tag", "name", "size", "encoding"]
        }
        (
            "DIDerivedType",
            "typedef"
            | "member"
            | "inheritance"
            | "pointer_type"
            | "reference_type"
            | "rvalue_reference_type",
        )
        | ("DIDerivedType", "const_type" | "volatile_type" | "restrict_type" | "atomic_type") => {
            &["tag", "name", "baseType", "size", "offset"]
        }
        ("DICompositeType", "array_type" | "enumeration_type") => {
            &["tag", "name", "baseType", "size", "elements"]
        }
        ("DICompositeType", "structure_type" | "class_type" | "union_type") => {
            &["tag", "name", "size", "elements", "file"]
        }
        ("DISubrange", _) => &["count"],
        ("DIEnumerator", _) if fits_64_bits(node) => &["name", "value", "isUnsigned"],
        _ => return None,
    })
}

/// What a field must hold if the node gives it nothing that is copied.
pub fn default(node: &Description, key: &str) -> Option<&'static str> {
    match (&*node.kind, tag(node), key) {
        ("DIFile", _, "filename") => Some("\"<unknown>\""),
        ("DIFile", _, "directory") => Some("\"\""),
        ("DICompositeType", _, "file") => Some(UNKNOWN_FILE),
        ("DIDerivedType", _, "baseType") | (_, "array_type", "baseType") | (.., "type") => Some(UNSPECIFIED),
        (.., "count") => Some("-1"),
        _ => None,
    }
}

/// Whether a member of a type says something about the bytes of a value, as methods and static members do not.
pub fn is_part_of_value(member: &Description) -> bool {
    let is_plain = !["Static", "BitField", "Virtual"].iter().any(|flag| word(member, "flags").contains(flag));
    matches!(&*member.kind, "DISubrange" | "DIEnumerator")
        || matches!(tag(member), "member" | "inheritance") && is_plain
}

fn has_standard_encoding(basic: &Description) -> bool {
    !word(basic, "encoding").starts_with("DW_ATE_HP")
}

fn fits_64_bits(enumerator: &Description) -> bool {
    match word(enumerator, "isUnsigned") {
        "true" => parses::<u64>(enumerator, "value"),
        _ => parses::<i64>(enumerator, "value"),
    }
}

pub fn parses<T: FromStr>(node: &Description, key: &str) -> bool {
    word(node, key).parse::<T>().is_ok()
}

fn tag<'d>(node: &'d Description) -> &'d str {
    word(node, "tag").trim_start_matches("DW_TAG_")
}

/// Empty for a field that is missing, or holds a node or a string.
fn word<'d>(node: &'d Description, key: &str) -> &'d str {
    if let Some(Field::Word(word)) = node.get(key) { word } else { "" }
}
