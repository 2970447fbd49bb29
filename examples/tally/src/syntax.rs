//! Reads a program. Every node keeps its place in the source.

use kopt::{Diagnostic, Error, Result, SourceLocation};

pub struct Program<'a> {
    pub inputs: Vec<Word<'a>>,
    pub outputs: Vec<Output<'a>>,
}

/// `name = value`, or `name += value` for the sum of all its elements.
pub struct Output<'a> {
    pub name: Word<'a>,
    pub is_sum: bool,
    pub value: Expression<'a>,
}

/// A number, a name, an operator, a function, `if` or `[`, with what it applies to.
pub struct Expression<'a> {
    pub word: Word<'a>,
    pub operands: Vec<Expression<'a>>,
}

#[derive(Clone, Copy)]
pub struct Word<'a> {
    /// Empty at the end of a line.
    pub text: &'a str,
    pub file: &'a str,
    pub line: u32,
    pub column: u32,
}

impl Word<'_> {
    pub fn error(self, message: impl Into<String>) -> Error {
        let location = SourceLocation { file: self.file.into(), line: self.line, column: self.column };
        Diagnostic::error(Some(location), message).into()
    }
}

/// From the loosest to the tightest.
const OPERATORS: &[&[&str]] = &[&["<"], &["+", "-"], &["*", "/"]];

/// Parsing and lowering recurse, at most once for each word of a line.
const MAX_WORDS: usize = 200;

pub fn parse<'a>(file: &'a str, source: &'a str) -> Result<Program<'a>> {
    let mut program = Program { inputs: Vec::new(), outputs: Vec::new() };
    for (line, text) in (1..).zip(source.lines()) {
        let mut words = Words::new(file, line, text)?;
        if words.take(&["in"]).is_some() {
            program.inputs.push(words.name()?);
            while words.take(&[","]).is_some() {
                program.inputs.push(words.name()?);
            }
        } else if !words.peek().text.is_empty() {
            let (name, is_sum) = (words.name()?, words.take(&["+"]).is_some());
            words.expect("=")?;
            program.outputs.push(Output { name, is_sum, value: words.expression(0)? });
        }
        if !words.peek().text.is_empty() {
            return Err(words.expected("the end of the line"));
        }
    }
    Ok(program)
}

/// The rest of a line, last word first.
struct Words<'a>(Vec<Word<'a>>);

impl<'a> Words<'a> {
    fn new(file: &'a str, line: u32, text: &'a str) -> Result<Self> {
        let (mut words, mut rest) = (Vec::new(), text);
        while words.first().is_none_or(|last: &Word| !last.text.is_empty()) {
            rest = rest.trim_start();
            let column = (text.len() - rest.len() + 1) as u32;
            let run = rest.find(|c: char| !c.is_alphanumeric() && !"._".contains(c)).unwrap_or(rest.len());
            let text;
            (text, rest) = rest.split_at(run.max(rest.chars().next().map_or(0, char::len_utf8)));
            words.insert(0, Word { text, file, line, column });
            if words.len() > MAX_WORDS {
                return Err(words[0].error(format!("a line has at most {MAX_WORDS} words")));
            }
        }
        Ok(Self(words))
    }

    fn expression(&mut self, level: usize) -> Result<Expression<'a>> {
        let Some(operators) = OPERATORS.get(level) else { return self.term() };
        let mut left = self.expression(level + 1)?;
        while let Some(word) = self.take(operators) {
            left = Expression { word, operands: vec![left, self.expression(level + 1)?] };
        }
        Ok(left)
    }

    fn term(&mut self) -> Result<Expression<'a>> {
        if self.take(&["("]).is_some() {
            return self.until(")");
        }
        if let Some(word) = self.take(&["-"]) {
            return Ok(Expression { word, operands: vec![self.term()?] });
        }
        if let Some(word) = self.take(&["if"]) {
            return Ok(Expression {
                word,
                operands: vec![self.until("then")?, self.until("else")?, self.expression(0)?],
            });
        }
        let word = self.word("a value", char::is_alphanumeric)?;
        if let Some(bracket) = self.take(&["["]) {
            let array = Expression { word, operands: Vec::new() };
            return Ok(Expression { word: bracket, operands: vec![array, self.until("]")?] });
        }
        let argument = self.take(&["("]).map(|_| self.until(")")).transpose()?;
        Ok(Expression { word, operands: Vec::from_iter(argument) })
    }

    fn until(&mut self, closing: &str) -> Result<Expression<'a>> {
        let inside = self.expression(0)?;
        self.expect(closing).map(|()| inside)
    }

    fn name(&mut self) -> Result<Word<'a>> {
        self.word("a name", char::is_alphabetic)
    }

    fn word(&mut self, what: &str, starts: fn(char) -> bool) -> Result<Word<'a>> {
        self.0.pop_if(|word| word.text.starts_with(starts)).ok_or_else(|| self.expected(what))
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        self.take(&[text]).map(drop).ok_or_else(|| self.expected(&format!("'{text}'")))
    }

    fn take(&mut self, choices: &[&str]) -> Option<Word<'a>> {
        self.0.pop_if(|word| choices.contains(&word.text))
    }

    fn peek(&self) -> Word<'a> {
        self.0[self.0.len() - 1]
    }

    fn expected(&self, what: &str) -> Error {
        self.peek().error(format!("expected {what}"))
    }
}
