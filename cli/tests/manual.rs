//! Runs the commands in the README and the manual, and follows their links.
//!
//! Each page gets a scratch folder that has `examples/`, and its blocks run there in order, on the simulator:
//!
//! | block | is |
//! |---|---|
//! | one that starts with `// NAME.EXT` | saved as that file |
//! | `mlir` that starts with `kernel.func @NAME` | saved as `NAME.mlir`, and compiled |
//! | `console` | run at each `$`, and must print what follows; `...` stands for any text, or alone for any lines |
//! | `sh` | run where a line starts with `kopt`, which must succeed; a line that starts with `make` is a dry run |

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

#[test]
fn the_examples_run() {
    for page in pages() {
        let scratch = Scratch::new(&page);
        for block in fs::read_to_string(&page).unwrap().split("```").skip(1).step_by(2) {
            let (language, text) = block.split_once('\n').unwrap();
            scratch.try_block(language, text);
        }
    }
}

#[test]
fn the_links_lead_somewhere() {
    let mut broken = Vec::new();
    for page in pages() {
        let prose = prose(&page);
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !heading.is_empty() && !anchors(&target).iter().any(|it| it == heading) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn output_must_match_in_full() {
    assert!(shows("a ... d\n...\ng\n", "a b c d\ne\nf\ng\n"));
    assert!(!shows("a\nc\n", "a\nb\nc\n"));
    assert!(!shows("a\n", "a\nb\n"));
    assert!(!shows("a ... d\n", "a b\nc d\n"));
}

struct Scratch<'a> {
    page: &'a Path,
    folder: TempDir,
}

impl<'a> Scratch<'a> {
    fn new(page: &'a Path) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(root().join("examples"), folder.path().join("examples")).unwrap();
        Self { page, folder }
    }

    fn try_block(&self, language: &str, text: &str) {
        let save = |name: &str| fs::write(self.folder.path().join(name), text).unwrap();
        let commands = text.replace("\\\n", "");
        let first = text.lines().next().unwrap_or_default();
        if let Some(name) = first.strip_prefix("// ").filter(|name| name.contains('.') && !name.contains(' '))
        {
            save(name);
        } else if let ("mlir", Some(rest)) = (language, first.strip_prefix("kernel.func @")) {
            let name = format!("{}.mlir", rest.split('(').next().unwrap());
            save(&name);
            self.succeeds(&format!("kopt compile {name} --emit llvm"));
        } else if language == "console" {
            for exchange in format!("\n{commands}").split("\n$ ").skip(1) {
                let (command, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
                let (_, output) = self.run(command);
                assert!(shows(expected, &output), "{}: `{command}` prints\n{output}", self.page.display());
            }
        } else if language == "sh" {
            for line in commands.lines() {
                match line.split_once(' ') {
                    Some(("kopt", _)) => self.succeeds(line),
                    Some(("make", rest)) => self.succeeds(&format!("make --dry-run -C \"$ROOT\" {rest}")),
                    _ => {}
                }
            }
        }
    }

    fn succeeds(&self, command: &str) {
        let (success, output) = self.run(command);
        assert!(success, "{}: `{command}` fails\n{output}", self.page.display());
    }

    /// Whether a command succeeds, and what a terminal would show.
    fn run(&self, command: &str) -> (bool, String) {
        let binaries = Path::new(env!("CARGO_BIN_EXE_kopt")).parent().unwrap();
        let output = Command::new("bash")
            .args(["-o", "pipefail", "-c", &format!("exec 2>&1; {command}")])
            .current_dir(&self.folder)
            .env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()))
            .env("ROOT", root())
            .envs([("KOPT_CACHE", "off"), ("KOPT_DEVICE", "cpu"), ("KOPT_OPT", "2")])
            .output()
            .unwrap();
        (output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// Whether `expected` is `output` but for its ellipses, its empty lines and the width of its spaces.
fn shows(expected: &str, output: &str) -> bool {
    let lines = |text: &str| {
        let lines = text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
        Vec::from_iter(lines.filter(|line| !line.is_empty()))
    };
    matches(&lines(expected), &lines(output))
}

fn matches(expected: &[String], output: &[String]) -> bool {
    match (expected, output) {
        ([first, rest @ ..], _) if first == "..." => (0..=output.len()).any(|n| matches(rest, &output[n..])),
        ([first, rest @ ..], [line, later @ ..]) => {
            let is_same = match first.split_once("...") {
                Some((start, end)) => line.starts_with(start) && line.ends_with(end),
                None => first == line,
            };
            is_same && matches(rest, later)
        }
        _ => expected.is_empty() && output.is_empty(),
    }
}

/// The headings of a page, as GitHub spells them in links.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let files = [root().to_owned(), root().join("docs")].into_iter().flat_map(|it| fs::read_dir(it).unwrap());
    files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "md"))
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}
