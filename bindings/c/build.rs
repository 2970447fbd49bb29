//! Names the shared library as `install.sh` installs it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libkopt.so.0");
    // A thread frees its MLIR context when it ends, so `dlclose` must leave that code mapped.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
