//! Failed assertions: where they can happen, how a GPU records one, and how every device words it.

use kopt_dialects::ops::kernel;
use kopt_dialects::{Diagnostic, Function, SourceLocation};
use serde::{Deserialize, Serialize};

use crate::Program;
use crate::mangle::{mangle, source_name};

/// Marks a `kernel.assert` that kopt added, whose message says what is wrong and not what should hold.
pub const CHECK: &str = "kernel.check";

/// Where things are in the fault record: a device variable of i64s, all zero until an assertion fails.
pub mod record {
    /// The stem of the variable's name.
    pub const NAME: &str = "kopt_fault_record";
    /// One more than the position of the site that failed first.
    pub const SITE: usize = 0;
    /// The block's x, y and z.
    pub const BLOCK: usize = 1;
    /// The thread's x, y and z.
    pub const THREAD: usize = 4;
    /// The host may put the address of an i32 here, which the first failure sets to 1.
    pub const ALARM: usize = 7;
    /// The values that the message shows.
    pub const VALUES: usize = 8;
}

/// The assertions of a module that has any.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Faults {
    /// The fault record's name in the PTX and the cubin.
    pub symbol: String,
    /// In the order of their numbers.
    pub sites: Vec<Site>,
}

/// A `kernel.assert`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// What to say when it fails.
    pub message: String,
    /// How many values there are. Each takes the place of a `{}` in the message.
    pub values: usize,
    /// Its place in the source, followed by that of each call that it was inlined through.
    pub frames: Vec<SourceLocation>,
    /// The function that it is in.
    pub function: String,
}

/// A program's assertions, in the order that numbers them.
pub fn assertions<'c>(program: &Program<'c>) -> Vec<kernel::AssertOp<'c>> {
    program.op.all()
}

/// Names a thread: `block (1, 0, 0), thread (31, 0, 0)`.
pub fn thread_name([bx, by, bz]: [u32; 3], [x, y, z]: [u32; 3]) -> String {
    format!("block ({bx}, {by}, {bz}), thread ({x}, {y}, {z})")
}

impl Faults {
    pub fn of(program: &Program) -> Option<Self> {
        let sites: Vec<_> = assertions(program).into_iter().map(Site::of).collect();
        (!sites.is_empty()).then(|| Self { symbol: mangle(&program.free_name(record::NAME)).into(), sites })
    }

    /// The number of i64s in the record.
    pub fn record_length(&self) -> usize {
        record::VALUES + self.sites.iter().map(|site| site.values).max().unwrap_or(0)
    }

    /// The failure that a whole record holds, if it holds one.
    pub fn read(&self, words: &[i64]) -> Option<Diagnostic> {
        let position = (words[record::SITE] as usize).checked_sub(1)?;
        let triple = |start: usize| std::array::from_fn(|axis| words[start + axis] as u32);
        Some(match self.sites.get(position) {
            Some(site) => {
                site.report(&words[record::VALUES..], triple(record::BLOCK), triple(record::THREAD))
            }
            None => Diagnostic::error(None, "a kernel has written over the module's fault record"),
        })
    }
}

impl Site {
    pub fn of(op: kernel::AssertOp) -> Self {
        let prefix = if op.attribute(CHECK).is_some() { "" } else { "assertion failed: " };
        Self {
            message: format!("{prefix}{}", op.message()),
            values: op.values().len(),
            frames: op.location().frames(),
            function: source_name(op.enclosing().map_or("", Function::symbol)),
        }
    }

    /// The error for a failure here. `values` may go on past the site's own.
    pub fn report(&self, values: &[i64], block: [u32; 3], thread: [u32; 3]) -> Diagnostic {
        let shown = values.iter().take(self.values);
        let message =
            shown.fold(self.message.clone(), |text, value| text.replacen("{}", &value.to_string(), 1));
        let error = Diagnostic::error(self.frames.first().cloned(), message)
            .with_note(None, format!("in {}, in '{}'", thread_name(block, thread), self.function));
        self.frames
            .iter()
            .skip(1)
            .fold(error, |error, call| error.with_note(Some(call.clone()), "called from here"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn faults() -> Faults {
        let at = |line| SourceLocation { file: "k.py".into(), line, column: 5 };
        let site = |message: &str, values, frames| Site {
            message: message.into(),
            values,
            frames,
            function: "f".into(),
        };
        let sites = vec![site("plain {}", 0, vec![]), site("row {} is past {}", 2, vec![at(3), at(9)])];
        Faults { symbol: record::NAME.into(), sites }
    }

    #[test]
    fn a_record_becomes_a_located_error() {
        assert_eq!(faults().record_length(), 10);
        assert_eq!(
            faults().read(&[2, 1, 2, 3, 4, 5, 6, 0, -7, 8]).unwrap().to_string(),
            "k.py:3:5: error: row -7 is past 8\n\
             note: in block (1, 2, 3), thread (4, 5, 6), in 'f'\n\
             k.py:9:5: note: called from here"
        );
    }

    #[test]
    fn a_message_without_values_is_plain_text() {
        assert_eq!(faults().read(&[1, 0, 0, 0, 0, 0, 0, 0, 7, 8]).unwrap().message, "plain {}");
    }

    #[test]
    fn only_the_site_says_whether_there_is_a_fault() {
        assert_eq!(faults().read(&[0, 0, 0, 0, 0, 0, 0, i64::MIN, 0, 0]), None);
        assert!(faults().read(&[-1; 10]).unwrap().message.contains("written over"));
    }
}
