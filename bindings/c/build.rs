//! Names the shared library as `install.sh` installs it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libkopt.so.0");
    // The simulator's threads outlive their launches, so `dlclose` must leave their code mapped.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
