//! Keeps what a polling loop reads out of the registers that a whole warp shares.
//!
//! A loop *polls* if an atomic op or a volatile load decides whether it goes on, as around a compare-and-swap. The assembler
//! makes such a loop yield, so the lanes that have left it run ahead of the rest. If they come to overwrite a uniform
//! register that the loop still reads, the rest use a wrong address or value. The assemblers of CUDA 13.0 and 13.5 allow
//! that, for one when the loop is inside another.
//!
//! So each value that enters the loop gets a zero which the assembler takes to differ among lanes:
//!
//! ```text
//!                                      mov.u32 %z, %lanemask_eq; popc.b32 %z, %z; sub.u32 %z, %z, 1;
//!                                      or.b32 %cell, %cell, %z;
//! L:  atom.shared.cas.b32 …, [%cell]   L:  atom.shared.cas.b32 …, [%cell]
//!     @%again bra L;                       @%again bra L;
//! ```
//!
//! To make the lanes meet after the loop would not do, since one that has taken a lock must go on alone.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use indexmap::IndexSet;

use super::body::{Body, Loop, Statement, Token, bodies, variables};

/// The start of the name of each register that is added.
const OWN: &str = "%kopt_lane";

/// The wide one extends the sign, or its upper half would be known.
const ZEROS: &str = "\
    mov.u32 %kopt_lane_b32, %lanemask_eq; popc.b32 %kopt_lane_b32, %kopt_lane_b32; \
    sub.u32 %kopt_lane_b32, %kopt_lane_b32, 1; setp.ne.u32 %kopt_lane_pred, %kopt_lane_b32, 0; \
    cvt.u16.u32 %kopt_lane_b16, %kopt_lane_b32; cvt.s64.s32 %kopt_lane_b64, %kopt_lane_b32;\n\t";

/// A part of the text, and what takes its place.
type Edit = (Range<usize>, String);

pub fn avoid_uniform_registers(ptx: &str) -> String {
    let variables = LazyCell::new(|| variables(ptx));
    let mut edits =
        Vec::from_iter(bodies(ptx).flat_map(|body| edits(&body, |name| variables.contains(name))));
    edits.sort_by_key(|(part, _)| part.start);
    let (mut mended, mut done) = (String::new(), 0);
    for (part, text) in edits {
        mended.extend([&ptx[done..part.start], &text]);
        done = part.end;
    }
    mended + &ptx[done..]
}

fn edits(body: &Body, is_variable: impl Fn(&str) -> bool) -> Vec<Edit> {
    let statements = &body.statements;
    if !statements.iter().any(polls)
        || statements.iter().flat_map(Statement::names).any(|it| it.starts_with(OWN))
    {
        return Vec::new();
    }
    let mut users = HashMap::<_, Vec<_>>::new();
    for (at, statement) in statements.iter().enumerate() {
        statement.names().for_each(|name| users.entry(name).or_default().push(at));
    }
    let polled = polled(statements, &users);
    let is_polling = |it: &Loop| {
        let is_decided = |at: &usize| statements[*at].is_branch() && polled.contains(at);
        it.own.iter().any(is_decided) && it.statements.iter().any(|at| polls(&statements[*at]))
    };

    let (mut edits, mut symbols) = (Vec::new(), IndexSet::new());
    let mut address = |symbol| format!("{OWN}_address{}", symbols.insert_full(symbol).0);
    for it in body.loops().into_iter().filter(is_polling) {
        let mut addresses = IndexSet::new();
        let accessed = it.own.iter().filter_map(|&at| accessed_symbol(body, at));
        for (start, symbol) in accessed.filter(|(_, symbol)| is_variable(symbol)) {
            edits.push((start..start + symbol.len(), address(symbol)));
            addresses.insert(symbol);
        }
        let members = HashSet::<_>::from_iter(&it.statements);
        let mut names = IndexSet::<_>::from_iter(it.statements.iter().flat_map(|at| statements[*at].names()));
        names.retain(|name| users[name].iter().any(|user| !members.contains(user)));
        for &at in &it.entrances {
            let mut text = String::from(ZEROS);
            for symbol in &addresses {
                let register = address(symbol);
                text += &format!("mov.u64 {register}, {symbol}; {}", disguise(&register, "b64"));
            }
            text.extend(
                names
                    .iter()
                    .filter_map(|name| Some(disguise(name, bit_type(body.register_type(name, at)?)?))),
            );
            edits.push((statements[at].start..statements[at].start, text));
        }
    }
    if !edits.is_empty() {
        let zeros = ["pred", "b16", "b32", "b64"].map(|ty| format!(".reg .{ty} {OWN}_{ty}; ")).concat();
        let top = statements[0].start;
        edits.push((top..top + 1, format!("{{\n\t{zeros}.reg .b64 {OWN}_address<{}>;", symbols.len() + 1)));
    }
    edits
}

/// Whether the statement reads memory that other threads may be changing.
fn polls(statement: &Statement) -> bool {
    match statement.name() {
        "ld" => statement.has_modifier(&["volatile", "relaxed", "acquire", "cg", "cv"]),
        name => name == "atom",
    }
}

/// The statements that poll, and those that use what follows from their results.
fn polled(statements: &[Statement], users: &HashMap<&str, Vec<usize>>) -> IndexSet<usize> {
    let mut found = IndexSet::from_iter((0..statements.len()).filter(|at| polls(&statements[*at])));
    let (mut seen, mut next) = (HashSet::new(), 0);
    while let Some(&at) = found.get_index(next) {
        let results =
            statements[at].results().filter(|name| !statements[at].is_branch() && seen.insert(*name));
        found.extend(results.flat_map(|name| &users[name]));
        next += 1;
    }
    found
}

/// What a statement names as its address, unless that is a register. A variable's address would be in a uniform register too.
fn accessed_symbol<'a>(body: &Body<'a>, at: usize) -> Option<Token<'a>> {
    let statement = &body.statements[at];
    let is_access = matches!(statement.name(), "ld" | "st" | "atom" | "red");
    let &(start, name) = statement.operands.iter().skip_while(|(_, mark)| *mark != "[").nth(1)?;
    let is_symbol = body.register_type(name, at).is_none();
    (is_access && is_symbol && statement.has_modifier(&["global", "shared"])).then_some((start, name))
}

fn disguise(register: &str, ty: &str) -> String {
    format!("or.{ty} {register}, {register}, {OWN}_{ty};\n\t")
}

/// The type that `or` takes a register of this type as.
fn bit_type(ty: &str) -> Option<&'static str> {
    match ty.trim_start_matches(['b', 'u', 's', 'f']) {
        "pred" => Some("pred"),
        "16" => Some("b16"),
        "32" | "16x2" => Some("b32"),
        "64" => Some("b64"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The body with its changes, each statement on one line and without the zeros.
    fn mend(body: &str) -> String {
        let declarations = ".reg .pred %p<3>; .reg .b32 %r<9>; .reg .f64 %fd<2>;";
        let ptx = format!(
            ".shared .align 4 .b8 flag[8]; .extern .func f(); .entry k() .maxntid 32 {{ {declarations} {body} }}"
        );
        let mended = avoid_uniform_registers(&ptx);
        assert_eq!(avoid_uniform_registers(&mended), mended);
        let body = mended.split_once(declarations).unwrap().1.strip_suffix('}').unwrap();
        Vec::from_iter(body.replace(ZEROS, "").replace(OWN, "z").split_whitespace()).join(" ")
    }

    #[test]
    fn disguises_what_enters_the_loop() {
        assert_eq!(
            mend(
                "mov.f64 %fd1, %r1; L: atom.shared.cas.b32 %r2, [%r1], %fd1; setp.ne %p1, %r2, 0; @!%p1 bra L;"
            ),
            "mov.f64 %fd1, %r1; or.b32 %r1, %r1, z_b32; or.b64 %fd1, %fd1, z_b64; \
             L: atom.shared.cas.b32 %r2, [%r1], %fd1; setp.ne %p1, %r2, 0; @!%p1 bra L;"
        );
    }

    #[test]
    fn finds_each_way_in_and_spares_the_outer_loop() {
        let inner = "NEXT: add %r3, %r1; HEAD: ld.volatile.u32 %r2, [%r3]; setp %p1, %r2; @%p1 bra NEXT;";
        let (before, after) = ("OUTER: add %r1, %r4;", "setp %p2, %r4; @%p2 bra OUTER; ret;");
        let or = "or.b32 %r1, %r1, z_b32;";
        assert_eq!(
            mend(&format!("mov %r4, 0; {before} @%p0 bra HEAD; {inner} {after}")),
            format!("mov %r4, 0; {before} {or} @%p0 bra HEAD; {inner} {after}")
        );
    }

    #[test]
    fn follows_the_scopes_of_inline_code_and_takes_a_variable_by_address() {
        let spin = |before: &str, address: &str| {
            format!(
                "{{ .reg.u16 t, u; .reg .pred p; .loc 1 2 3 \n mov t, 1; /* }} */ {before}L: \
                 ld.relaxed.gpu.shared::cta.v2.u16 {{u, _}}, [{address}+4]; setp p, u, t; @p bra L; }} {{ L: ret; }}"
            )
        };
        let before = "mov.u64 z_address0, flag; or.b64 z_address0, z_address0, z_b64; \
                      or.b16 u, u, z_b16; or.pred p, p, z_pred; or.b16 t, t, z_b16; ";
        assert_eq!(mend(&spin("", "flag")), spin(before, "z_address0").replace(" \n", ""));
    }

    #[test]
    fn leaves_loops_that_do_not_poll() {
        for body in [
            "mov %r1, 0; L: atom.add %r2, [%r1], 1; st [%r3], %r2; setp %p1, %r1; @%p1 bra L;",
            "atom.add %r2, [%r1], 1; L: setp %p1, %r2; @%p1 bra L;",
            "mov %r1, 0; ret; L: atom.exch %r2, [%r1], 1; setp %p1, %r2; @%p1 bra L;",
        ] {
            assert_eq!(mend(body), body);
        }
    }
}
