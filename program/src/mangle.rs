//! Symbols as PTX identifiers.

use std::borrow::Cow;

use cpp_demangle::{DemangleOptions, Symbol};

/// The PTX identifier of a symbol. Different symbols get different identifiers, but for a [`stand_in`].
///
/// A C identifier stays as it is, unless NVIDIA's tools use it themselves. Any other symbol gets the prefix
/// `_$`, and each byte that C does not allow becomes `$` and two hexadecimal digits: `k.1` is `_$k$2E1`. No
/// result starts with `$`, which leaves those names to the compiler.
pub fn mangle(name: &str) -> Cow<'_, str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if let Some(identifier) = name.strip_prefix(VERBATIM).filter(|rest| rest.starts_with("_$llvm$2E"))
        && identifier.bytes().all(|byte| is_plain(byte) || byte == b'$')
    {
        return identifier.into();
    }
    let starts_well = name.bytes().next().is_some_and(|first| !first.is_ascii_digit());
    if starts_well && name.bytes().all(is_plain) && !is_reserved(name) {
        return name.into();
    }
    let escape = |byte: u8| if is_plain(byte) { char::from(byte).into() } else { format!("${byte:02X}") };
    format!("_${}", name.bytes().map(escape).collect::<String>()).into()
}

/// For a name that LLVM would take for an intrinsic's, another that has the same PTX identifier.
pub fn stand_in(name: &str) -> Option<String> {
    name.starts_with("llvm.").then(|| format!("{VERBATIM}{}", mangle(name)))
}

/// LLVM's mark of a name that is already the assembler's.
const VERBATIM: char = '\x01';

/// Whether `name` is a word of ptxas, or one that libNVVM declares in the functions that it writes.
fn is_reserved(name: &str) -> bool {
    let stem = name.trim_end_matches(|last: char| last.is_ascii_digit());
    let numbered = ["param", "retval", "func_retval", "prototype_", "__local_depot", "__unnamed_"];
    matches!(name, "_" | "WARP_SZ" | "A7" | "function_name" | "inlined_at" | "temp_param_reg")
        || stem != name && (numbered.contains(&stem) || stem.ends_with("_param_"))
}

/// A function as its author would name it.
pub fn source_name(symbol: &str) -> String {
    let in_rust = rustc_demangle::try_demangle(symbol).ok();
    in_rust.map(|name| format!("{name:#}")).or(cpp_names(symbol).into_iter().next()).unwrap_or(symbol.into())
}

/// What C++ calls a symbol that it has mangled: as `scale<float>`, and then as `scale<float>(float*, int)`.
pub fn cpp_names(symbol: &str) -> Vec<String> {
    let Some(symbol) = Some(symbol).filter(|it| it.starts_with("_Z")).and_then(|it| Symbol::new(it).ok())
    else {
        return Vec::new();
    };
    let whole = DemangleOptions::new().no_return_type();
    let mut names =
        Vec::from_iter([whole.no_params(), whole].iter().flat_map(|how| symbol.demangle_with_options(how)));
    names.dedup();
    names
}

#[cfg(test)]
mod tests {
    use super::mangle;

    #[test]
    fn c_identifiers_stay() {
        for name in ["saxpy", "_Z3addPf", "_1", "param", "my_param_"] {
            assert_eq!(mangle(name), name);
        }
    }

    #[test]
    fn other_symbols_are_escaped() {
        for (name, identifier) in [
            ("k.1", "_$k$2E1"),
            ("_$k$2E1", "_$_$24k$242E1"),
            ("2d", "_$2d"),
            ("é", "_$$C3$A9"),
            ("", "_$"),
            ("_", "_$_"),
            ("WARP_SZ", "_$WARP_SZ"),
            ("k_param_0", "_$k_param_0"),
        ] {
            assert_eq!(mangle(name), identifier);
        }
    }
}
