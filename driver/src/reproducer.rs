//! When kopt itself is at fault: a copy of the input, and the command that repeats the failure.

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use kopt_dialects::{Diagnostic, internal};
use kopt_passes::Source;

use crate::{Error, Result};

/// Compilers recurse over their input, and a caller's stack may be small. So work gets a stack of its own, of which only
/// the pages in use take memory: enough for the deepest nesting, and for a chain of references as long as the source.
fn stack_bytes(source: &Source) -> usize {
    ((64 << 20) + 64 * source.bytes().len()).min(1 << 30)
}

/// Runs `work` on a large stack, and makes an error of a panic. `flags` are those of `kopt compile` that do the same work.
pub(crate) fn guard<T>(
    source: &Source,
    flags: impl FnOnce() -> String,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let panicked = |panic| Err(Error::compile(vec![Diagnostic::error(None, internal::of_panic(panic))]));
    catch_unwind(AssertUnwindSafe(|| stacker::grow(stack_bytes(source), work)))
        .unwrap_or_else(panicked)
        .map_err(|error| {
            if !error.diagnostics().iter().any(internal::is_internal) {
                return error;
            }
            error.with_note(match save(source) {
                Ok(path) => {
                    let path = path.to_string_lossy().replace('\'', r"'\''");
                    format!("please report this; to repeat it, run: kopt compile '{path}' {}", flags())
                }
                Err(why) => {
                    format!("please report this with the input, of which no copy could be saved: {why}")
                }
            })
        })
}

/// The ending says how the file is read.
fn save(source: &Source) -> io::Result<PathBuf> {
    let ending = match Path::new(source.name()).extension() {
        _ if source.is_from_cuda() => ".ll".to_owned(),
        Some(own) if source.is_llvm_ir() || Source::names_cuda(source.name()) => {
            format!(".{}", own.display())
        }
        _ => ".mlir".to_owned(),
    };
    let mut file = tempfile::Builder::new().prefix("kopt-reproducer-").suffix(&ending).tempfile()?;
    file.write_all(source.bytes())?;
    Ok(file.keep()?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_leaves_the_input_and_a_command() {
        let source = Source::new("k.ll", "the input");
        let message = guard::<()>(&source, || "-O1".into(), || panic!("lost")).unwrap_err().to_string();
        assert!(message.starts_with("error: internal error in kopt: lost\n"), "{message}");
        assert!(message.ends_with(".ll' -O1"), "{message}");
        let path = message.split('\'').nth(1).unwrap();
        assert_eq!(std::fs::read(path).unwrap(), b"the input");
        std::fs::remove_file(path).unwrap();
    }

    #[test]
    fn the_users_error_leaves_nothing() {
        let error = Error::invalid("no");
        assert_eq!(guard::<()>(&Source::new("k", ""), String::new, || Err(error.clone())), Err(error));
    }
}
