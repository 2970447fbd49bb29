//! The format of `kernel.printf`: the part of C's that the GPU and the host print alike.

use crate::ir::{Type, TypeKind};

/// The most operands that the GPU's `printf` takes.
pub const MAX_VALUES: usize = 32;

/// The most digits of a width or a precision.
const MAX_DIGITS: usize = 3;

/// A run of a format.
pub enum Piece<'a> {
    /// Printed as it is.
    Text(&'a str),
    Conversion(Conversion<'a>),
}

/// A `%…` that prints one operand.
pub struct Conversion<'a> {
    pub text: &'a str,
    pub class: Class,
}

/// What C's `printf` reads for a conversion.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Integer { bits: u32, signed: bool },
    Double,
    Pointer,
}

/// Cuts a format into its runs, or says what is wrong with it in words that follow an op's name.
pub fn parse(mut format: &str) -> Result<Vec<Piece<'_>>, String> {
    if format.contains('\0') {
        return Err("cannot print a NUL, which would end its format; use %c".into());
    }
    let mut pieces = Vec::new();
    while let Some(start) = format.find('%') {
        pieces.push(Piece::Text(&format[..start]));
        if let Some(rest) = format[start..].strip_prefix("%%") {
            pieces.push(Piece::Text("%"));
            format = rest;
        } else {
            let conversion = conversion(&format[start..])?;
            format = &format[start + conversion.text.len()..];
            pieces.push(Piece::Conversion(conversion));
        }
    }
    pieces.push(Piece::Text(format));
    Ok(pieces)
}

/// The conversions of a format, one for each operand.
pub fn conversions(format: &str) -> Result<Vec<Conversion<'_>>, String> {
    let conversion = |piece| match piece {
        Piece::Conversion(conversion) => Some(conversion),
        Piece::Text(_) => None,
    };
    Ok(parse(format)?.into_iter().filter_map(conversion).collect())
}

/// The conversion that `format` starts with.
pub fn conversion(format: &str) -> Result<Conversion<'_>, String> {
    fn skip_number(text: &str) -> &str {
        &text[text.bytes().take_while(u8::is_ascii_digit).count().min(MAX_DIGITS)..]
    }
    let rest = skip_number(format[1..].trim_start_matches(['-', '+', ' ', '#', '0']));
    let rest = rest.strip_prefix('.').map_or(rest, skip_number);
    let length = ["ll", "l", "h"].into_iter().find(|length| rest.starts_with(length)).unwrap_or("");
    let mut rest = rest[length.len()..].chars();
    let (letter, bits) = (rest.next(), if length.starts_with('l') { 64 } else { 32 });
    let text = &format[..format.len() - rest.as_str().len()];
    let class = match (letter, length) {
        (Some('d' | 'i'), _) => Class::Integer { bits, signed: true },
        (Some('u' | 'o' | 'x' | 'X'), _) | (Some('c'), "") => Class::Integer { bits, signed: false },
        (Some('f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A'), "" | "l") => Class::Double,
        (Some('p'), "") => Class::Pointer,
        _ => {
            return Err(format!(
                "has no conversion '{text}'; those are %d %i %u %o %x %c %f %e %g %a %p and %%, with a width and a precision under 1000"
            ));
        }
    };
    Ok(Conversion { text, class })
}

impl Conversion<'_> {
    /// Whether it prints a value of this type, and if not, what it does print.
    pub fn accepts(&self, ty: Type) -> Result<(), &'static str> {
        match (self.class, ty.kind()) {
            (Class::Integer { bits, .. }, TypeKind::Integer(given)) if given <= bits => Ok(()),
            (Class::Integer { bits: 64, .. }, TypeKind::Index) => Ok(()),
            (Class::Double, TypeKind::Float(_)) | (Class::Pointer, TypeKind::Pointer(0)) => Ok(()),
            (Class::Integer { bits: 64, .. }, _) => Err("an integer of up to 64 bits"),
            (Class::Integer { .. }, _) => Err("an integer of up to 32 bits (64 need 'll')"),
            (Class::Double, _) => Err("a float"),
            (Class::Pointer, _) => Err("an !llvm.ptr"),
        }
    }
}
