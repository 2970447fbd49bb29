//! Failures and diagnostics on standard error, each with its source line and a caret.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use kopt::{Diagnostic, SourceLocation};
use kopt_passes::Source;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Why a subcommand stopped.
#[derive(Debug)]
pub struct Failure {
    diagnostics: Vec<Diagnostic>,
    status: u8,
}

impl Failure {
    /// Blames the command line's syntax.
    pub fn usage(self) -> Self {
        Self { status: 2, ..self }
    }

    /// A stop that needs no words, such as a reader that has seen enough and closed the pipe.
    pub fn silent(status: u8) -> Self {
        Self { diagnostics: Vec::new(), status }
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Diagnostic::error(None, message).into()
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self { diagnostics: vec![error], status: 1 }
    }
}

impl From<kopt::Error> for Failure {
    fn from(error: kopt::Error) -> Self {
        Self { diagnostics: error.diagnostics().to_vec(), status: 1 }
    }
}

/// Writes to standard error. If that is closed there is nobody left to tell.
pub fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Prints diagnostics. It keeps the input, since standard input cannot be read again.
#[derive(Default)]
pub struct Reporter {
    input: Option<Source>,
}

impl Reporter {
    pub fn set_input(&mut self, source: &Source) {
        self.input = Some(source.clone());
    }

    pub fn show(&self, diagnostics: &[Diagnostic]) {
        diagnostics.iter().for_each(|diagnostic| tell(&self.render(diagnostic)));
    }

    /// Shows a failure, and gives the exit status.
    pub fn conclude(&self, result: Result<()>) -> u8 {
        let Err(failure) = result else { return 0 };
        self.show(&failure.diagnostics);
        failure.status
    }

    fn render(&self, diagnostic: &Diagnostic) -> String {
        let Diagnostic { severity, location, message, notes, .. } = diagnostic;
        let mut text = match location {
            Some(location) => {
                let excerpt = self.line(location).and_then(|line| excerpt(&line, location.column));
                format!("{location}: {severity}: {message}\n{}", excerpt.unwrap_or_default())
            }
            None => format!("{severity}: {message}\n"),
        };
        text.extend(notes.iter().map(|note| self.render(note)));
        text
    }

    /// A location may also point into a frontend's own source.
    fn line(&self, location: &SourceLocation) -> Option<String> {
        let source: Box<dyn BufRead> =
            if let Some(input) = self.input.as_ref().filter(|it| it.name() == location.file) {
                Box::new(input.bytes())
            } else {
                let path = Some(Path::new(&location.file)).filter(|path| path.is_file())?;
                Box::new(BufReader::new(File::open(path).ok()?))
            };
        let line =
            source.split(b'\n').map_while(io::Result::ok).nth(location.line.checked_sub(1)? as usize)?;
        String::from_utf8(line).ok()
    }
}

/// The line, cut down to the column's neighbourhood if it is long, above a caret. `column` counts bytes from 1.
fn excerpt(line: &str, column: u32) -> Option<String> {
    const REACH: usize = 120;
    let line = line.trim_end_matches('\r');
    let (before, after) = line.split_at_checked((column as usize).saturating_sub(1))?;
    let cut = |text: &str, skip| -> String {
        let printable = |c: char| if c.is_control() && c != '\t' { char::REPLACEMENT_CHARACTER } else { c };
        text.chars().skip(skip).take(REACH).map(printable).collect()
    };
    let (before, after) = (cut(before, before.chars().count().saturating_sub(REACH)), cut(after, 0));
    let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
    Some(format!("{before}{after}\n{indent}^\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(source: &str, line: u32, column: u32) -> String {
        let mut reporter = Reporter::default();
        reporter.set_input(&Source::new("<stdin>", source));
        let location = SourceLocation { file: "<stdin>".to_owned(), line, column };
        reporter.render(&Diagnostic::error(Some(location), "bad").with_note(None, "why"))
    }

    #[test]
    fn the_caret_follows_tabs_and_multibyte_characters() {
        assert_eq!(render("a\r\n\té x\r\n", 2, 5), "<stdin>:2:5: error: bad\n\té x\n\t  ^\nnote: why\n");
    }

    #[test]
    fn a_place_outside_the_source_has_no_excerpt() {
        assert_eq!(render("a", 7, 1), "<stdin>:7:1: error: bad\nnote: why\n");
        assert_eq!(render("a", 1, 9), "<stdin>:1:9: error: bad\nnote: why\n");
    }

    #[test]
    fn a_long_line_is_cut_around_the_column() {
        let line = format!("{0}!{0}", ".".repeat(5000));
        let expected = format!("{}!{}\n{}^\n", ".".repeat(120), ".".repeat(119), " ".repeat(120));
        assert_eq!(excerpt(&line, 5001), Some(expected));
    }
}
