//! Spells large tables in PTX as words, where compilers spell them as bytes.
//!
//! ```text
//! .global .align 4 .b8 t[80000] = {1, 0, 0, 0, 2, 0, 0, 0, …};
//! .global .align 8 .b64 t[10000] = {0x200000001,…};
//! ```
//!
//! The assembler takes about 120 bytes of memory for each item of an initializer, whatever the item's size. libNVVM
//! writes bytes whichever type the IR has.

use std::borrow::Cow;
use std::fmt::Write;

/// More than constant memory holds, so the padding and the alignment never count against a limit.
const LARGE: usize = 64 << 10;

/// PTX whose large tables hold the same bytes, as words. Unless it is the `whole` program, other code may declare a table.
pub(crate) fn widen(ptx: &[u8], whole: bool) -> Cow<'_, [u8]> {
    if !has_large(ptx) {
        return ptx.into();
    }
    let rewrite = |line| match Table::parse(line).and_then(|table| table.as_words(whole)) {
        Some(text) => Cow::Owned(text.into_bytes()),
        None => Cow::Borrowed(line),
    };
    Vec::from_iter(lines(ptx).map(rewrite)).concat().into()
}

fn has_large(ptx: &[u8]) -> bool {
    lines(ptx).any(|line| Table::parse(line).is_some())
}

fn lines(ptx: &[u8]) -> impl Iterator<Item = &[u8]> {
    ptx.split_inclusive(|&byte| byte == b'\n')
}

/// A line of the form `HEAD .align ALIGNMENT .b8 NAME[SIZE] = {ITEMS}TAIL`.
struct Table<'a> {
    head: &'a str,
    alignment: usize,
    name: &'a str,
    size: usize,
    items: &'a str,
    tail: &'a str,
}

impl<'a> Table<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let line = str::from_utf8(line.get(LARGE..).and(Some(line))?).ok()?;
        let (head, rest) = line.split_once(" .align ")?;
        let (alignment, rest) = rest.split_once(" .b8 ")?;
        let (name, rest) = rest.split_once('[')?;
        let (size, rest) = rest.split_once("] = {")?;
        let (items, tail) = rest.split_once('}')?;
        let table =
            Self { head, alignment: alignment.parse().ok()?, name, size: size.parse().ok()?, items, tail };
        (head.contains(".global") && !head.contains(';') && table.size > LARGE).then_some(table)
    }

    /// `None` if an item is more than a number, or if there are too many.
    fn as_words(&self, whole: bool) -> Option<String> {
        let Self { head, name, size, tail, .. } = self;
        // The linker holds a table to the size that other files declare, so that one cannot be padded to whole words.
        let may_grow = whole || head.trim_start().starts_with(".global");
        let width = [8, 4, 2].into_iter().find(|&width| may_grow || size.is_multiple_of(width))?;
        // To the assembler, a number that starts with 0 is octal.
        let byte = |item: &str| item.parse::<u8>().ok().filter(|_| item == "0" || !item.starts_with('0'));
        let bytes: Vec<_> = self.items.split(',').map(|item| byte(item.trim())).collect::<Option<_>>()?;
        if bytes.len() > *size {
            return None;
        }
        let (alignment, bits, count) = (self.alignment.max(width), width * 8, size.div_ceil(width));
        let mut text = format!("{head} .align {alignment} .b{bits} {name}[{count}] = {{");
        for chunk in bytes.chunks(width) {
            let word = chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
            write!(text, "{word:#x},").ok()?;
        }
        text.pop();
        Some(text + "}" + tail)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its bytes are 1 to 8, over and over, and then 9.
    fn table(head: &str, size: usize) -> String {
        format!("{head} .align 1 .b8 t[{size}] = {{{}9}};\nrest\n", "1, 2, 3, 4, 5, 6, 7, 8, ".repeat(9000))
    }

    fn widened(ptx: &str, whole: bool) -> String {
        String::from_utf8(widen(ptx.as_bytes(), whole).into()).unwrap()
    }

    #[test]
    fn words_are_little_endian_and_padded() {
        let words = "0x807060504030201,".repeat(9000);
        let expected = format!(".global .align 8 .b64 t[9001] = {{{words}0x9}};\nrest\n");
        assert!(widened(&table(".global", 72001), false) == expected);
    }

    #[test]
    fn a_table_that_other_files_see_keeps_its_size() {
        let start = |size, whole| widened(&table(".visible .global", size), whole)[17..45].to_owned();
        assert_eq!(start(72004, false), ".align 4 .b32 t[18001] = {0x");
        assert_eq!(start(72001, false), ".align 1 .b8 t[72001] = {1, ");
        assert_eq!(start(72001, true), ".align 8 .b64 t[9001] = {0x8");
    }

    #[test]
    fn leaves_the_rest() {
        let (address, octal) = (table(".global", 72008).replace("9}", "0xFF(x)}"), table(".global", 72008));
        let small = ".global .align 8 .b8 t[8] = {1, 2};".to_owned();
        for ptx in
            [address, octal.replace("9}", "010}"), small, table(".const", 72008), table(".global", 72000)]
        {
            assert!(widened(&ptx, true) == ptx);
        }
    }
}
