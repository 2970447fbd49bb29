//! Generates the second halves of `docs/dialect.md` and `docs/builder.md` from the ODS records, and holds the pages and `lit/dialect` to them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use kopt_dialects::table::{Entry, OPS};
use serde_json::Value as Json;

const MARKER: &str = "<!-- The rest is generated from dialects/ods by dialects/tests/reference.rs. -->\n";

#[test]
fn the_reference_is_current() {
    let families = families();
    require_current("docs/dialect.md", &(names(&families) + &sections(&families)));
}

/// Ops with the same outside share a row.
#[test]
fn the_builders_ops_are_current() {
    let mut text = String::new();
    for dialect in ["kernel", "arith", "math", "complex", "vector", "memref"] {
        let mut rows = Vec::<(Vec<&str>, String)>::new();
        for entry in OPS.iter().filter(|entry| entry.regions == 0 && !entry.is_terminator) {
            let Some((_, name)) = entry.name.split_once('.').filter(|(own, _)| *own == dialect) else {
                continue;
            };
            match rows.iter_mut().find(|(_, other)| *other == outside(entry)) {
                Some((names, _)) => names.push(name),
                None => rows.push((vec![name], outside(entry))),
            }
        }
        text += &format!("\n### {dialect}\n\n| ops | keywords | operands | results |\n|---|---|---|---|\n");
        text.extend(rows.iter().map(|(names, outside)| format!("| `{}` | {outside} |\n", names.join("` `"))));
    }
    require_current("docs/builder.md", &text);
}

fn outside(entry: &Entry) -> String {
    let keywords = Vec::from_iter(entry.keywords.iter().map(ToString::to_string)).join(" ");
    [keywords, entry.describe(entry.operands), entry.describe(entry.results)].join(" | ")
}

fn require_current(name: &str, generated: &str) {
    let path = root().join(name);
    let page = fs::read_to_string(&path).unwrap();
    let (head, _) = page.split_once(MARKER).expect("the page has its marker");
    let current = format!("{head}{MARKER}{generated}");
    if env::var_os("KOPT_UPDATE_DOCS").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(
        page == current,
        "{name} is stale; run `KOPT_UPDATE_DOCS=1 cargo test --workspace --test reference`"
    );
}

/// lit parses, verifies and prints whatever is there.
#[test]
fn every_op_and_every_example_is_in_a_lit_test() {
    let files = fs::read_dir(root().join("lit/dialect")).unwrap();
    let tests: String = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let lines = Vec::from_iter(tests.lines().map(str::trim).filter(|line| !line.starts_with("//")));
    for op in families().iter().flat_map(|family| &family.ops) {
        let is_used = lines.iter().any(|line| line.split(' ').any(|word| word == op.name));
        assert!(is_used, "no test in lit/dialect has {}", op.name);
        let examples = op.description.split("```mlir\n").skip(1).filter_map(|rest| rest.split("```").next());
        for line in examples.flat_map(str::lines) {
            assert!(lines.contains(&line.trim()), "add this to lit/dialect/examples.mlir: {line}");
        }
    }
}

/// The ops of one ODS file.
struct Family {
    title: String,
    ops: Vec<Op>,
}

struct Op {
    name: String,
    summary: String,
    syntax: Option<String>,
    description: String,
    numba: Vec<String>,
    cuda: Vec<String>,
}

fn names(families: &[Family]) -> String {
    let code = |names: &[String]| Vec::from_iter(names.iter().map(|name| format!("`{name}`"))).join(", ");
    let mut table =
        "\n### The `kernel` dialect's ops\n\n| Numba | CUDA C++ | op |\n|---|---|---|\n".to_owned();
    for Op { name, numba, cuda, .. } in families.iter().flat_map(|family| &family.ops) {
        table += &format!("| {} | {} | [`{name}`](#{}) |\n", code(numba), code(cuda), name.replace('.', ""));
    }
    table
}

fn sections(families: &[Family]) -> String {
    let mut text = String::new();
    for Family { title, ops } in families {
        text += &format!("\n## {title}\n");
        for Op { name, summary, syntax, description, .. } in ops {
            let syntax = syntax.as_ref().map_or(String::new(), |syntax| format!("`{syntax}`\n\n"));
            text += &format!("\n### `{name}`\n\n{syntax}{summary}. {description}\n");
        }
    }
    text
}

/// The records, in the order of their source.
fn families() -> Vec<Family> {
    let (records, ods) = (records(), root().join("dialects/ods"));
    let mut files = BTreeMap::<&str, BTreeMap<u32, Op>>::new();
    for name in list(&records["!instanceof"]["Kernel_Op"]) {
        let record = &records[text(name)];
        let (file, line) = text(&record["!locs"][0]).rsplit_once(':').unwrap();
        files.entry(file).or_default().insert(line.parse().unwrap(), op(&records, record));
    }
    let index = fs::read_to_string(ods.join("Kernel.td")).unwrap();
    let family = |file: &str| {
        let ops = files.remove(file)?.into_values().collect();
        let title = fs::read_to_string(ods.join(file)).unwrap().lines().next()?.replace("// ", "");
        Some(Family { title, ops })
    };
    let families = index.lines().filter_map(|line| line.split('"').nth(1)).filter_map(family).collect();
    assert!(files.is_empty(), "Kernel.td does not include {:?}", files.keys());
    families
}

fn op(records: &Json, record: &Json) -> Op {
    let name = format!("kernel.{}", text(&record["opName"]));
    let strings = |field: &str| list(&record[field]).iter().map(|name| text(name).to_owned()).collect();
    let lines = text(&record["description"]).trim().lines();
    Op {
        syntax: record["assemblyFormat"].as_str().map(|format| syntax(records, record, &name, format)),
        name,
        summary: text(&record["summary"]).into(),
        description: Vec::from_iter(lines.map(|line| line.strip_prefix("    ").unwrap_or(line))).join("\n"),
        numba: strings("numba"),
        cuda: strings("cuda"),
    }
}

/// An assembly format as a user would write it, with what is optional in braces.
fn syntax(records: &Json, record: &Json, name: &str, format: &str) -> String {
    let fields = |dag: &str| {
        let fields = list(&record[dag]["args"]).iter();
        Vec::from_iter(fields.map(|field| (text(&field[1]), &records[text(&field[0]["def"])])))
    };
    let is = |constraint: &Json, class: &str| list(&constraint["!superclasses"]).iter().any(|c| c == class);
    let shown = |&(name, constraint): &(&str, &Json)| {
        let base = constraint["baseAttr"]["def"].as_str().map_or(constraint, |base| &records[base]);
        if is(base, "EnumInfo") {
            let cases =
                list(&base["enumerants"]).iter().map(|case| text(&records[text(&case["def"])]["str"]));
            return Vec::from_iter(cases).join("|");
        }
        match text(&constraint["!name"]) {
            "StrAttr" => format!("\"{name}\""),
            "ElementsAttr" => "dense<…> : T".into(),
            ty @ ("I1" | "I32" | "Index") => format!("%{name}:{}", ty.to_lowercase()),
            _ if is(constraint, "Variadic") => format!("%{name}…"),
            _ => format!("%{name}"),
        }
    };
    let all = |fields: &[_]| Vec::from_iter(fields.iter().map(shown)).join(", ");
    let (arguments, results) = (fields("arguments"), fields("results"));

    let mut line =
        format.split_whitespace().collect::<Vec<_>>().join(" ").replace("operands", &all(&arguments));
    line = line.replace("oilist(", "{").replace("`)` | ", "`)`} {").replace("`)`) ", "`)`} ");
    line = line.replace(" (`", " {`").replace(")?", "}").replace(['`', '^'], "").replace("attr-dict", "");
    for field in arguments.iter().chain(&results) {
        let ty = if is(field.1, "Variadic") { "T…" } else { "T" };
        line =
            line.replace(&format!("type(${})", field.0), ty).replace(&format!("${}", field.0), &shown(field));
    }
    let assigned = if results.is_empty() { String::new() } else { all(&results) + " = " };
    line = format!("{assigned}{name} {line}").split_whitespace().collect::<Vec<_>>().join(" ");
    let gaps = [(" ,", ","), (" [ ", "["), (" ]", "]"), ("{ ( ", "{("), (" ( ", "("), (" )", ")")];
    gaps.into_iter().fold(line, |line, (loose, tight)| line.replace(loose, tight))
}

fn records() -> Json {
    let prefix = PathBuf::from(env::var_os("MLIR_SYS_220_PREFIX").expect("`make setup` names MLIR's prefix"));
    let output = Command::new(prefix.join("bin/llvm-tblgen"))
        .current_dir(root().join("dialects/ods"))
        .args(["--dump-json", "Kernel.td", "-I"])
        .arg(prefix.join("include"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_else(|| panic!("{json} is not a string"))
}

fn list(json: &Json) -> &[Json] {
    json.as_array().unwrap_or_else(|| panic!("{json} is not a list"))
}
