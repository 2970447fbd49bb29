//! `printf`. The CUDA driver leaves the formatting to the host's C library, and so does this.

use std::ffi::{CString, c_int, c_longlong};
use std::io::Write;
use std::ptr;

use super::thread::Thread;
use crate::site::SiteId;

/// What one conversion prints at most. The largest double has 309 digits, and `kernel.printf`'s precision is under 1000.
const MAX_BYTES: usize = 4096;

/// Where the operands come from.
pub trait Operands {
    /// The bits of the next, which has 4 or 8 bytes.
    fn next(&mut self, bytes: u64) -> u64;
    /// The C string at an address.
    fn string(&mut self, address: u64) -> Vec<u8>;
}

/// Those of a `kernel.printf`, which prints no strings.
impl<I: Iterator<Item = u64>> Operands for I {
    fn next(&mut self, _: u64) -> u64 {
        Iterator::next(self).unwrap_or(0)
    }

    fn string(&mut self, _: u64) -> Vec<u8> {
        Vec::new()
    }
}

/// Writes to standard output in one piece. What is no conversion that CUDA has is printed as it is.
pub fn print(mut format: &[u8], operands: &mut impl Operands) {
    let mut text = Vec::new();
    while let Some(start) = format.iter().position(|&byte| byte == b'%') {
        let modifiers =
            format[start + 1..].iter().take_while(|byte| b"-+ #0123456789.*hljzt".contains(byte)).count();
        let end = (start + modifiers + 2).min(format.len());
        text.extend(&format[..start]);
        text.extend(convert(&format[start..end], operands).unwrap_or_else(|| format[start..end].to_vec()));
        format = &format[end..];
    }
    text.extend(format);
    // As on the GPU, a kernel does not learn that its output is closed.
    let mut out = std::io::stdout().lock();
    let _ = out.write_all(&text).and_then(|()| out.flush());
}

fn convert(conversion: &[u8], operands: &mut impl Operands) -> Option<Vec<u8>> {
    let (&letter, modifiers) = conversion[1..].split_last()?;
    if letter == b'%' {
        return Some(vec![b'%']);
    }
    let (is_integer, is_float) = (b"diuoxX".contains(&letter), b"fFeEgGaA".contains(&letter));
    (is_integer || is_float || b"cps".contains(&letter)).then_some(())?;
    // The length is spelled anew, so that it agrees with what is passed.
    let is_long = is_integer && modifiers.iter().any(|byte| b"ljzt".contains(byte));
    let mut format = vec![b'%'];
    for &byte in modifiers {
        match byte {
            b'*' => format.extend((operands.next(4) as i32).to_string().bytes()),
            b'h' if is_integer && !is_long => format.push(byte),
            b'h' | b'l' | b'j' | b'z' | b't' => {}
            _ => format.push(byte),
        }
    }
    format.extend(if is_long { &b"ll"[..] } else { b"" }.iter().chain([&letter]));

    let is_narrow = is_integer && !is_long || letter == b'c';
    let (format, value) = (CString::new(format).ok()?, operands.next(if is_narrow { 4 } else { 8 }));
    let string = CString::new(if letter == b's' { operands.string(value) } else { Vec::new() }).ok()?;
    let mut buffer = vec![0u8; MAX_BYTES + string.count_bytes()];
    let (out, room, format) = (buffer.as_mut_ptr().cast(), buffer.len(), format.as_ptr());
    // SAFETY: the format is at most one conversion, which reads an argument of the type given. Only `%s` follows a
    // pointer, to a string of ours.
    let length = unsafe {
        match letter {
            b's' => libc::snprintf(out, room, format, string.as_ptr()),
            _ if is_float => libc::snprintf(out, room, format, f64::from_bits(value)),
            _ if is_narrow => libc::snprintf(out, room, format, value as c_int),
            _ => libc::snprintf(out, room, format, value as c_longlong),
        }
    };
    buffer.truncate((length.max(0) as usize).min(room - 1));
    Some(buffer)
}

impl Thread<'_> {
    pub(super) fn print_from(&self, site: SiteId, format: u64, buffer: u64) -> u64 {
        let mut operands = Packed { thread: self, site, next: buffer, count: 0 };
        print(&operands.string(format), &mut operands);
        operands.count
    }
}

/// The operands of a `vprintf`, each aligned to its size.
struct Packed<'t, 'a> {
    thread: &'t Thread<'a>,
    site: SiteId,
    next: u64,
    count: u64,
}

impl Packed<'_, '_> {
    fn read(&self, address: u64, bytes: u64) -> u64 {
        self.thread.dereference(self.site, [address, 0, 0], bytes, 1);
        let mut value = [0; 8];
        // SAFETY: the bytes are in an array of this launch, or the thread has ended. There are at most 8.
        unsafe { ptr::copy_nonoverlapping(address as *const u8, value.as_mut_ptr(), bytes as usize) };
        u64::from_le_bytes(value)
    }
}

impl Operands for Packed<'_, '_> {
    fn next(&mut self, bytes: u64) -> u64 {
        let address = self.next.wrapping_add(bytes - 1) & !(bytes - 1);
        (self.next, self.count) = (address.wrapping_add(bytes), self.count + 1);
        self.read(address, bytes)
    }

    fn string(&mut self, address: u64) -> Vec<u8> {
        match address {
            0 => b"(null)".to_vec(),
            _ => (address..).map(|at| self.read(at, 1) as u8).take_while(|byte| *byte != 0).collect(),
        }
    }
}
