//! Uses libkopt as a C programmer does: installed, and found through pkg-config.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

const HERE: &str = env!("CARGO_MANIFEST_DIR");
const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Werror", "-pedantic"];

static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libkopt");
    let library = env::current_exe().unwrap().with_file_name("libkopt_c.so");
    run(Command::new(format!("{HERE}/install.sh")).arg(library).arg(&prefix));
    prefix
});

#[test]
fn the_header_is_c99_and_cpp() {
    for (compiler, language, standard) in [("cc", "c", "-std=c99"), ("c++", "c++", "-std=c++11")] {
        let flags = ["-fsyntax-only", standard, "-x", language, "include/kopt.h"];
        run(Command::new(compiler).args(STRICT).args(flags));
    }
}

#[test]
fn the_library_exports_the_header_and_nothing_else() {
    let library = PREFIX.join("lib/libkopt.so");
    let symbols = run(Command::new("nm").args(["--dynamic", "--defined-only", "-j"]).arg(&library));
    let header = include_str!("../include/kopt.h").lines().filter(|line| !line.trim().starts_with("//"));
    // A function's name comes just before a parenthesis; a callback's is within one.
    let before_parentheses = header.filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
    let declared = BTreeSet::from_iter(before_parentheses.filter(|name| name.starts_with("kopt_")));
    // The dialect's C++ calls the verifier by name, and rustc exports whatever has an unmangled one.
    let exported = symbols.lines().filter(|name| *name != "kopt_verify_op");
    assert_eq!(BTreeSet::from_iter(exported), declared);

    assert!(run(Command::new("readelf").arg("-d").arg(library)).contains("soname: [libkopt.so.0]"));
}

#[test]
fn the_example_runs() {
    let output = run(program("../../examples/c/scale.c").arg("cpu"));
    assert_eq!(output, "2.5 5 7.5 10 on the simulator\n");
}

#[test]
fn the_manuals_examples_run() {
    for (index, rest) in include_str!("../../../docs/c.md").split("```c\n").skip(1).enumerate() {
        let example = rest.split("```").next().unwrap();
        fs::write(PREFIX.join(format!("include/example_{index}.inc")), example).unwrap();
    }
    let output = run(&mut program("tests/manual.c"));
    assert!(output.starts_with("broken.mlir:2: "), "{output}");
}

#[test]
fn everything_works_from_c() {
    assert_eq!(run(&mut program("tests/features.c")), "");
}

#[test]
fn kernels_can_be_built() {
    assert_eq!(run(&mut program("tests/builder.c")), "");
}

#[test]
fn bad_input_is_an_error() {
    assert_eq!(run(&mut program("tests/errors.c")), "");
}

#[test]
fn threads_share_handles() {
    assert_eq!(run(&mut program("tests/threads.c")), "");
}

/// Compiles a C file, and gives the command that runs it.
fn program(source: &str) -> Command {
    let search = PREFIX.join("lib/pkgconfig");
    let flags =
        run(Command::new("pkg-config").args(["--cflags", "--libs", "kopt"]).env("PKG_CONFIG_PATH", search));
    let program = PREFIX.join(Path::new(source).file_stem().unwrap());
    let mut compile = Command::new("cc");
    compile.args(STRICT).args(["-std=c99", "-g", "-pthread", source]).args(flags.split_whitespace());
    run(compile.arg("-o").arg(&program));
    let mut command = Command::new(program);
    command.env("LD_LIBRARY_PATH", PREFIX.join("lib")).env("KOPT_CACHE", "off");
    command
}

/// Gives the output of a command, which must succeed and write nothing to standard error.
#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.current_dir(HERE).output().unwrap_or_else(|why| panic!("{command:?}: {why}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.is_empty(), "{command:?}: {}\n{errors}", output.status);
    String::from_utf8(output.stdout).unwrap()
}
