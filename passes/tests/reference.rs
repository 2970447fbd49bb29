//! Generates the tables of `docs/passes.md` from the registered passes.

use std::{env, fs};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/passes.md");
const MARKER: &str =
    "<!-- The rest is generated from the registered passes by passes/tests/reference.rs. -->\n";

#[test]
fn the_reference_is_current() {
    let page = fs::read_to_string(PAGE).unwrap();
    let (head, _) = page.split_once(MARKER).expect("the page has its marker");
    let current = format!("{head}{MARKER}{}", tables());
    if env::var_os("KOPT_UPDATE_DOCS").is_some() {
        return fs::write(PAGE, current).unwrap();
    }
    assert!(
        page == current,
        "docs/passes.md is stale; run `KOPT_UPDATE_DOCS=1 cargo test --workspace --test reference`"
    );
}

fn tables() -> String {
    let mut passes = "\n## Passes\n\n| pass | does |\n|---|---|\n".to_owned();
    let mut options = "\n## Options\n\n| pass | option | meaning |\n|---|---|---|\n".to_owned();
    for pass in kopt_passes::passes() {
        passes += &format!("| `{}` | {} |\n", pass.name, pass.summary);
        for (name, help) in pass.options {
            options += &format!("| `{}` | `{name}` | {help} |\n", pass.name);
        }
    }
    passes + &options
}
