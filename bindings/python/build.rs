//! Keeps the extension from needing more of the system than it must, since its needs decide the wheel's manylinux tag.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=glibc.c");
    for object in cc::Build::new().file("glibc.c").try_compile_intermediates()? {
        println!("cargo::rustc-link-arg={}", object.display());
    }
    link_libstdcxx_statically()
}

/// MLIR's bindings ask for `-lstdc++`, and the linker takes the first that it finds. Not every system has the archive.
fn link_libstdcxx_statically() -> Result<(), Box<dyn Error>> {
    let mut compiler = cc::Build::new().cpp(true).try_get_compiler()?.to_command();
    let printed = String::from_utf8(compiler.arg("-print-file-name=libstdc++.a").output()?.stdout)?;
    let (archive, folder) = (PathBuf::from(printed.trim()), PathBuf::from(env::var("OUT_DIR")?));
    if archive.is_absolute() {
        fs::write(folder.join("libstdc++.a"), fs::read(archive)?)?;
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
    Ok(())
}
