//! Exports MLIR from the binary, since a plugin links to the MLIR of the program that loads it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-bins=-rdynamic");
}
