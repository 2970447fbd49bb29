//! Keeps what a polling loop reads out of the registers that a whole warp shares.
//!
//! An atomic op or a volatile load *polls*. The assembler makes a loop yield if a poll may decide whether it goes on, as
//! around a compare-and-swap. It takes that for granted if the function makes a call, and for targets before sm_90.
//! The lanes that have left such a loop, or one around it, then run ahead of the rest. If they come to overwrite a uniform
//! register that the loop still reads, the rest use a wrong address or value. The assemblers of CUDA 13.0 and 13.5 allow
//! that, for one when the loop is inside another.
//!
//! So each value that enters the loop is inverted under a condition that never holds, but that the assembler takes to
//! differ among lanes. An `or` with a zero would not do, since it merges that into the loop's own logic.
//!
//! ```text
//!                                      mov.u32 %mask, %lanemask_eq; setp.eq.u32 %never, %mask, 0;
//!                                      @%never not.b32 %cell, %cell;
//! L:  atom.shared.cas.b32 …, [%cell]   L:  atom.shared.cas.b32 …, [%cell]
//!     @%again bra L;                       @%again bra L;
//! ```
//!
//! Nor can the lanes be made to meet after the loop, since one that has taken a lock must go on alone. A wait on an
//! `mbarrier` is left as it is, since the bulk copies around it need their operands in uniform registers.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::body::{Body, Loop, Statement, Token, target, variables};
use super::edit::{Edit, bit_type, insert_before, replace, with_registers};

/// The start of the name of each register that is added.
const OWN: &str = "%kopt_lane";

const NEVER: &str =
    "mov.u32 %kopt_lane_mask, %lanemask_eq; setp.eq.u32 %kopt_lane_never, %kopt_lane_mask, 0;\n\t";

/// What makes a module's loops yield, besides a branch on what was polled.
pub struct Hazards<'a> {
    /// Some device function polls, so any call may.
    calls_poll: bool,
    is_old_target: bool,
    ptx: &'a str,
    variables: OnceCell<HashSet<&'a str>>,
}

impl<'a> Hazards<'a> {
    pub fn new(ptx: &'a str, bodies: &[Body]) -> Self {
        Self {
            calls_poll: bodies.iter().any(|body| !body.is_kernel && body.statements.iter().any(polls)),
            is_old_target: target(ptx).is_none_or(|number| number < 90),
            ptx,
            variables: OnceCell::new(),
        }
    }

    fn is_variable(&self, name: &str) -> bool {
        self.variables.get_or_init(|| variables(self.ptx)).contains(name)
    }
}

pub fn avoid_uniform_registers(body: &Body, hazards: &Hazards) -> Vec<Edit> {
    let statements = &body.statements;
    let may_poll =
        |statement: &Statement| polls(statement) || hazards.calls_poll && statement.name() == "call";
    if !statements.iter().any(may_poll) {
        return Vec::new();
    }
    let mut users = HashMap::<_, Vec<_>>::new();
    for (at, statement) in statements.iter().enumerate() {
        statement.names().for_each(|name| users.entry(name).or_default().push(at));
    }
    let polled = polled(statements, &users);
    let always_yields = hazards.is_old_target || statements.iter().any(calls);
    let may_yield = |it: &Loop| {
        let is_decided = |at: &usize| statements[*at].is_branch() && polled.contains(at);
        it.statements.iter().any(|at| may_poll(&statements[*at]))
            && (always_yields || it.statements.iter().any(is_decided))
    };

    let (mut edits, mut symbols) = (Vec::new(), IndexSet::new());
    let mut address = |symbol| format!("{OWN}_address{}", symbols.insert_full(symbol).0);
    for it in body.loops().into_iter().filter(may_yield) {
        let mut addresses = IndexSet::new();
        let accessed = it.own.iter().filter_map(|&at| accessed_symbol(body, at));
        for (start, symbol) in accessed.filter(|(_, symbol)| hazards.is_variable(symbol)) {
            edits.push(replace((start, symbol), address(symbol)));
            addresses.insert(symbol);
        }
        let members = HashSet::<_>::from_iter(&it.statements);
        let mut names = IndexSet::<_>::from_iter(it.statements.iter().flat_map(|at| statements[*at].names()));
        names.retain(|name| users[name].iter().any(|user| !members.contains(user)));
        for &at in &it.entrances {
            let mut text = String::from(NEVER);
            for symbol in &addresses {
                let register = address(symbol);
                text += &format!("mov.u64 {register}, {symbol}; {}", disguise(&register, "b64"));
            }
            text.extend(
                names
                    .iter()
                    .filter_map(|name| Some(disguise(name, bit_type(body.register_type(name, at)?)?))),
            );
            edits.push(insert_before(&statements[at], text));
        }
    }
    let flags = format!(".reg .pred {OWN}_never; .reg .b32 {OWN}_mask;");
    with_registers(body, &format!("{flags} .reg .b64 {OWN}_address<{}>;", symbols.len() + 1), edits)
}

/// Whether the statement reads memory that other threads may be changing.
fn polls(statement: &Statement) -> bool {
    match statement.name() {
        "ld" => statement.has_modifier(&["volatile", "relaxed", "acquire", "cg", "cv"]),
        // Only global memory has an instruction that does not read.
        "red" => !statement.has_modifier(&["global"]),
        name => name == "atom",
    }
}

/// Whether the statement is a call, or arithmetic that the assembler has a routine for.
fn calls(statement: &Statement) -> bool {
    match statement.name() {
        "div" | "rem" | "sqrt" | "rcp" => !statement.has_modifier(&["approx", "full", "s32", "u32"]),
        "rsqrt" => statement.has_modifier(&["f64"]),
        name => name == "call",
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
    let (start, name) = statement.address()?;
    let is_symbol = body.register_type(name, at).is_none();
    (is_access && is_symbol && statement.has_modifier(&["global", "shared"])).then_some((start, name))
}

fn disguise(register: &str, ty: &str) -> String {
    format!("@{OWN}_never not.{ty} {register}, {register};\n\t")
}

#[cfg(test)]
mod tests {
    use super::super::edit::mended;

    /// The body with its changes, each statement on one line and without the condition.
    fn mend(body: &str) -> String {
        mend_after(".target sm_90a", body)
    }

    fn mend_after(head: &str, body: &str) -> String {
        let declarations = ".reg .pred %p<3>; .reg .b32 %r<9>; .reg .f64 %fd<2>;";
        let head = format!("{head} .shared .align 4 .b8 flag[8]; .extern .func f();");
        let never = "mov.u32 lane_mask, %lanemask_eq; setp.eq.u32 lane_never, lane_mask, 0; ";
        mended(&head, declarations, body).replace(never, "").replace("@lane_never ", "")
    }

    #[test]
    fn disguises_what_enters_the_loop() {
        assert_eq!(
            mend(
                "mov.f64 %fd1, %r1; L: atom.shared.cas.b32 %r2, [%r1], %fd1; setp.ne %p1, %r2, 0; @!%p1 bra L;"
            ),
            "mov.f64 %fd1, %r1; not.b32 %r1, %r1; not.b64 %fd1, %fd1; \
             L: atom.shared.cas.b32 %r2, [%r1], %fd1; setp.ne %p1, %r2, 0; @!%p1 bra L;"
        );
    }

    #[test]
    fn finds_each_way_into_the_loop_and_the_one_around_it() {
        let inner = "NEXT: add %r3, %r1; HEAD: ld.volatile.u32 %r2, [%r3]; setp %p1, %r2; @%p1 bra NEXT;";
        let (before, after) = ("OUTER: add %r1, %r4;", "setp %p2, %r4; @%p2 bra OUTER; ret;");
        let not = "not.b32 %r1, %r1;";
        assert_eq!(
            mend(&format!("mov %r4, 0; {before} @%p0 bra HEAD; {inner} {after}")),
            format!("mov %r4, 0; not.b32 %r4, %r4; {before} {not} @%p0 bra HEAD; {inner} {after}")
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
        let before = "mov.u64 lane_address0, flag; not.b64 lane_address0, lane_address0; \
                      not.b16 u, u; not.pred p, p; not.b16 t, t; ";
        assert_eq!(mend(&spin("", "flag")), spin(before, "lane_address0").replace(" \n", ""));
    }

    #[test]
    fn a_poll_need_not_decide_beside_a_call_or_on_an_older_target() {
        let (atom, poller) =
            ("atom.add %r2, [%r3], 1;", ".target sm_90 .func g() { red.shared.add [%r3], 1; }");
        for (head, work) in [
            (".target sm_90", &*format!("{atom} div.rn.f32 %r4, %r5, %r6;")),
            (".target sm_120", &format!("{atom} rem.u64 %r4, %r5, 2;")),
            (".target sm_90", &format!("{atom} call f;")),
            (".target sm_89", atom),
            (poller, "call g;"),
        ] {
            let counted = format!("L: {work} setp %p1, %r1; @%p1 bra L;");
            assert_eq!(
                mend_after(head, &format!("mov %r1, 0; {counted}")),
                format!("mov %r1, 0; not.b32 %r1, %r1; {counted}")
            );
        }
    }

    #[test]
    fn a_call_after_the_loop_counts_too() {
        let rest = "L: atom.add %r2, [%r3], 1; setp %p1, %r1; @%p1 bra L; sqrt.rn.f32 %r4, %r5;";
        assert_eq!(mend(&format!("mov %r1, 0; {rest}")), format!("mov %r1, 0; not.b32 %r1, %r1; {rest}"));
    }

    #[test]
    fn leaves_loops_that_do_not_yield() {
        for body in [
            "mov %r1, 0; L: atom.add %r2, [%r1], 1; div.u32 %r3, %r4, %r1; setp %p1, %r1; @%p1 bra L;",
            "mov %r1, 0; L: red.global.add [%r1], 1; call f; setp %p1, %r1; @%p1 bra L;",
            "mov %r1, 0; L: atom.add %r2, [%r1], 1; st [%r3], %r2; setp %p1, %r1; @%p1 bra L;",
            "atom.add %r2, [%r1], 1; L: setp %p1, %r2; @%p1 bra L;",
            "mov %r1, 0; ret; L: atom.exch %r2, [%r1], 1; setp %p1, %r2; @%p1 bra L;",
        ] {
            assert_eq!(mend(body), body);
        }
    }
}
