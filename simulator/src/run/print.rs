//! `kernel.printf`. The CUDA driver leaves the formatting to the host's C library, and so does this.

use std::ffi::{CString, c_int, c_longlong};
use std::io::Write;

use kopt_dialects::format::{self, Class, Conversion, Piece};

/// Writes to standard output in one piece. Each value is the bits of an operand, widened.
pub fn print(format: &str, mut values: impl Iterator<Item = u64>) {
    let mut text = Vec::new();
    for piece in format::parse(format).unwrap_or_default() {
        match piece {
            Piece::Text(run) => text.extend(run.bytes()),
            Piece::Conversion(conversion) => convert(&mut text, &conversion, values.next().unwrap_or(0)),
        }
    }
    // As on the GPU, a kernel does not learn that its output is closed.
    let mut out = std::io::stdout().lock();
    let _ = out.write_all(&text).and_then(|()| out.flush());
}

fn convert(text: &mut Vec<u8>, conversion: &Conversion, value: u64) {
    // The largest double has 309 digits, and a precision is under 1000.
    let mut buffer = [0u8; 1400];
    let format = CString::new(conversion.text).unwrap_or_default();
    let (out, room, format) = (buffer.as_mut_ptr().cast(), buffer.len(), format.as_ptr());
    // SAFETY: the format is one conversion, which reads an argument of the type given. None follows a pointer.
    let length = unsafe {
        match conversion.class {
            Class::Integer { bits: 32, .. } => libc::snprintf(out, room, format, value as c_int),
            Class::Integer { .. } | Class::Pointer => libc::snprintf(out, room, format, value as c_longlong),
            Class::Double => libc::snprintf(out, room, format, f64::from_bits(value)),
        }
    };
    text.extend(&buffer[..(length.max(0) as usize).min(room - 1)]);
}
