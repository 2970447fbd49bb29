//! A function's body in PTX: its statements, what their names refer to, and its loops.
//!
//! Nothing is checked here. What makes no sense is passed over, and is the assembler's to refuse.

use std::collections::{HashMap, HashSet};
use std::iter::{self, Peekable};
use std::ops::Range;

use indexmap::IndexSet;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

pub struct Body<'a> {
    pub is_kernel: bool,
    /// The first is the opening brace.
    pub statements: Vec<Statement<'a>>,
    /// The statements of each pair of braces.
    scopes: Vec<Range<usize>>,
    /// The statements that declare each label and register. `%r<9>` counts as the name `%r<`.
    declarations: HashMap<String, Vec<usize>>,
}

/// An instruction, a directive, a label or a brace.
#[derive(Default)]
pub struct Statement<'a> {
    /// Where it starts in the text.
    pub start: usize,
    pub guard: Option<&'a str>,
    pub opcode: &'a str,
    pub operands: Vec<Token<'a>>,
    scope: usize,
}

/// A word, a string or a mark, and where it starts in the text.
pub type Token<'a> = (usize, &'a str);

/// The statements of a strongly connected part of the flow of control.
pub struct Loop {
    pub statements: Vec<usize>,
    /// Those that are in no inner loop.
    pub own: Vec<usize>,
    /// Code that stands just before these statements runs on every way in.
    pub entrances: IndexSet<usize>,
}

pub fn bodies(ptx: &str) -> impl Iterator<Item = Body<'_>> {
    let mut tokens = tokens(ptx).peekable();
    iter::from_fn(move || {
        loop {
            let (_, kind) = tokens.find(|(_, word)| matches!(*word, ".entry" | ".func"))?;
            while tokens.next_if(|(_, word)| !matches!(*word, "{" | ";")).is_some() {}
            if tokens.peek()?.1 == "{" {
                return Body::read(kind == ".entry", &mut tokens);
            }
        }
    })
}

/// The number of the module's target: 90 for `sm_90a`.
pub fn target(ptx: &str) -> Option<u32> {
    let (_, name) = tokens(ptx).skip_while(|(_, word)| *word != ".target").nth(1)?;
    name.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok()
}

/// The variables in global and shared memory that a whole module or a whole function can see.
pub fn variables(ptx: &str) -> HashSet<&str> {
    let (mut found, mut words, mut depth) = (HashSet::new(), tokens(ptx).map(|(_, word)| word), 0);
    while let Some(word) = words.next() {
        match word {
            "{" => depth += 1,
            "}" => depth -= 1,
            ".global" | ".shared" if depth < 2 => found.extend(words.find(|word| is_name(word))),
            _ => {}
        }
    }
    found
}

impl<'a> Body<'a> {
    fn read(is_kernel: bool, tokens: &mut Peekable<impl Iterator<Item = Token<'a>>>) -> Option<Self> {
        let mut body =
            Self { is_kernel, statements: Vec::new(), scopes: Vec::new(), declarations: HashMap::new() };
        let mut open = Vec::new();
        loop {
            let ((start, opcode), number) = (tokens.next()?, body.statements.len());
            let mut statement =
                Statement { start, opcode, scope: open.last().copied().unwrap_or(0), ..<_>::default() };
            match opcode {
                "{" => {
                    open.push(body.scopes.len());
                    body.scopes.push(number..number);
                }
                "}" => body.scopes[open.pop()?].end = number,
                _ if tokens.next_if(|(_, mark)| *mark == ":").is_some() => {
                    body.declare(opcode.into(), number)
                }
                _ => statement.read_rest(tokens)?,
            }
            if opcode.starts_with(".reg") {
                let marks = statement.operands.iter().skip(1).map(|(_, mark)| *mark).chain([";"]);
                for ((_, name), mark) in statement.operands.iter().zip(marks) {
                    match mark {
                        "," | ";" => body.declare((*name).into(), number),
                        "<" => body.declare(format!("{name}<"), number),
                        _ => {}
                    }
                }
            }
            body.statements.push(statement);
            if open.is_empty() {
                return Some(body);
            }
        }
    }

    fn declare(&mut self, name: String, statement: usize) {
        self.declarations.entry(name).or_default().push(statement);
    }

    /// The innermost declaration of a name that a statement can see.
    fn declaration(&self, name: &str, at: usize) -> Option<usize> {
        let scope = |declaration: &usize| &self.scopes[self.statements[*declaration].scope];
        let visible = self.declarations.get(name)?.iter().copied().filter(|it| scope(it).contains(&at));
        visible.max_by_key(|it| scope(it).start)
    }

    /// The type, such as `b32`, if the name is that of a scalar register just before a statement.
    pub fn register_type(&self, name: &str, at: usize) -> Option<&'a str> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let numbered = || self.declaration(&format!("{stem}<"), at).filter(|_| stem != name);
        let declaration =
            &self.statements[self.declaration(name, at).or_else(numbered).filter(|it| *it < at)?];
        let words = iter::once(declaration.opcode).chain(declaration.operands.iter().map(|(_, word)| *word));
        match Vec::from_iter(words.filter_map(|word| word.strip_prefix('.')).flat_map(|it| it.split('.')))[..]
        {
            ["reg", ty] => Some(ty),
            _ => None,
        }
    }

    fn successors(&self, at: usize) -> Vec<usize> {
        let statement = &self.statements[at];
        let labels = |of: &Statement| {
            Vec::from_iter(of.operands.iter().filter_map(|(_, name)| self.declaration(name, at)))
        };
        let (mut successors, goes_on) = match statement.name() {
            "bra" => (labels(statement), false),
            // Its last operand is the label of a list of labels.
            "brx" => {
                (labels(statement).last().map_or(Vec::new(), |it| labels(&self.statements[it + 1])), false)
            }
            name => (Vec::new(), !matches!(name, "ret" | "exit" | "trap")),
        };
        successors.extend((goes_on || statement.guard.is_some()).then_some(at + 1));
        successors
    }

    /// Every loop, at any depth. Without the edges back to its entries, a loop falls apart into its inner loops.
    pub fn loops(&self) -> Vec<Loop> {
        let count = self.statements.len();
        let successors = Vec::from_iter((0..count).map(|at| self.successors(at)));
        let mut predecessors = vec![Vec::new(); count + 1];
        (0..count).for_each(|from| successors[from].iter().for_each(|&to| predecessors[to].push(from)));

        let (mut loops, mut pending) = (Vec::new(), cycles(&Vec::from_iter(0..count), &successors));
        while let Some(statements) = pending.pop() {
            let members = HashSet::<_>::from_iter(statements.iter().copied());
            let outside = |to: usize| predecessors[to].iter().copied().filter(|from| !members.contains(from));
            let entrance = |from: usize, to| if self.statements[from].is_branch() { from } else { to };
            let entrances = statements.iter().flat_map(|&to| outside(to).map(move |from| entrance(from, to)));
            let entrances = IndexSet::from_iter(entrances);
            if entrances.is_empty() {
                continue;
            }
            let rest = Vec::from_iter(statements.iter().copied().filter(|&at| outside(at).next().is_none()));
            let inner = cycles(&rest, &successors);
            let nested = HashSet::<_>::from_iter(inner.iter().flatten());
            let own = statements.iter().copied().filter(|at| !nested.contains(at)).collect();
            loops.push(Loop { statements, own, entrances });
            pending.extend(inner);
        }
        loops
    }
}

/// The strongly connected parts among some statements. Both are in the order of the text.
fn cycles(among: &[usize], successors: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let edges = among.iter().enumerate().flat_map(|(from, &at)| {
        successors[at].iter().filter_map(move |to| Some((from, among.binary_search(to).ok()?)))
    });
    let statements = |mut part: Vec<NodeIndex<usize>>| {
        part.sort();
        Vec::from_iter(part.into_iter().map(|node| among[node.index()]))
    };
    let parts = kosaraju_scc(&DiGraph::<(), (), usize>::from_edges(edges));
    parts.into_iter().filter(|part| part.len() > 1).map(statements).collect()
}

impl<'a> Statement<'a> {
    fn read_rest(&mut self, tokens: &mut impl Iterator<Item = Token<'a>>) -> Option<()> {
        if self.opcode == "@" {
            self.guard = Some(tokens.find(|(_, word)| *word != "!")?.1);
            self.opcode = tokens.next()?.1;
        }
        self.operands = tokens.take_while(|(_, word)| *word != ";").collect();
        Some(())
    }

    /// The opcode without its modifiers.
    pub fn name(&self) -> &'a str {
        self.opcode.split('.').next().unwrap_or_default()
    }

    pub fn has_modifier(&self, any: &[&str]) -> bool {
        self.opcode.split(['.', ':']).skip(1).any(|modifier| any.contains(&modifier))
    }

    pub fn is_branch(&self) -> bool {
        matches!(self.name(), "bra" | "brx")
    }

    /// The registers, labels and symbols of its guard and operands.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.guard.into_iter().chain(self.operands.iter().map(|(_, word)| *word).filter(|word| is_name(word)))
    }

    /// The register or symbol in its square brackets.
    pub fn address(&self) -> Option<Token<'a>> {
        self.operands.iter().copied().skip_while(|(_, mark)| *mark != "[").nth(1)
    }

    /// The names after its first comma, which are what an instruction with one result reads.
    pub fn sources(&self) -> impl Iterator<Item = Token<'a>> {
        self.operands.iter().copied().skip_while(|(_, mark)| *mark != ",").filter(|(_, word)| is_name(word))
    }

    /// The names in its first operand, which is where a result goes.
    pub fn results(&self) -> impl Iterator<Item = &'a str> {
        let is_list = matches!(self.operands.first(), Some((_, "{" | "(")));
        let words = self.operands.iter().map(|(_, word)| *word);
        words
            .take_while(move |word| !matches!(*word, "}" | ")") && (is_list || *word != ","))
            .filter(|it| is_name(it))
    }
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic() || "%$_".contains(c))
}

/// Leaves out comments, and `.loc` directives, which end with their line.
fn tokens(ptx: &str) -> impl Iterator<Item = Token<'_>> {
    let mut rest = ptx;
    let all = iter::from_fn(move || {
        rest = rest.trim_start();
        let through =
            |skip: usize, end: &str| rest[skip..].find(end).map_or(rest.len(), |at| skip + at + end.len());
        let length = match (rest.chars().next()?, word_length(rest)) {
            ('/', _) if rest.starts_with("//") => through(2, "\n"),
            ('/', _) if rest.starts_with("/*") => through(2, "*/"),
            ('"', _) => through(1, "\""),
            (mark, 0) => mark.len_utf8(),
            (_, length) if &rest[..length] == ".loc" => through(length, "\n"),
            (_, length) => length,
        };
        let token = (ptx.len() - rest.len(), &rest[..length]);
        rest = &rest[length..];
        Some(token)
    });
    all.filter(|(_, text)| !["//", "/*", ".loc ", ".loc\t"].iter().any(|start| text.starts_with(start)))
}

/// An opcode is one word, even if it has a modifier such as `.shared::cta`.
fn word_length(text: &str) -> usize {
    let mut length = 0;
    loop {
        let rest =
            text[length..].trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "%$_.".contains(c));
        length = text.len() - rest.len();
        if length == 0 || !rest.starts_with("::") {
            return length;
        }
        length += "::".len();
    }
}
