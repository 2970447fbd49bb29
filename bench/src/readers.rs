//! What each kind of input costs at a usual size, and at ten times that.

use std::fmt::Write;

use anyhow::{Context, Result};
use kopt::{Device, Module, Options, Stage};

use crate::compile::{OPS_IN_STEP, chain};
use crate::measure::{Target, heading, interleaved_medians, row};
use crate::python;

const REPEATS: usize = 5;
const IN_STEP: Target = Target::AtMostTimes(12.0);

pub fn run() -> Result<()> {
    println!("Milliseconds, median of {REPEATS}.");
    heading();
    compare("ops of LLVM IR", 300, llvm_ir, |text| raise(text))?;
    compare("bundled kernels", 10, bundle, |bytes| Ok(Module::parse("k.kopt", &bytes[..]).map(drop)?))?;
    compare("launches in a host", 20, host_program, |text| call(text))?;
    if python::is_installed("kopt._native") {
        const STATEMENTS: usize = 100;
        let [slow, quick] = python::compile_seconds([10 * STATEMENTS, STATEMENTS], REPEATS)?;
        row(&format!("{} lines of Python", 10 * STATEMENTS), slow, &STATEMENTS.to_string(), quick, IN_STEP);
    }
    Ok(())
}

fn compare<T>(
    noun: &str,
    usual: usize,
    make: fn(usize) -> Result<T>,
    read: fn(&T) -> Result<()>,
) -> Result<()> {
    let (small, large) = (make(usual)?, make(10 * usual)?);
    let [slow, quick] = interleaved_medians(REPEATS, [&mut || read(&large), &mut || read(&small)])?;
    row(&format!("{} {noun}", 10 * usual), slow, &usual.to_string(), quick, IN_STEP);
    Ok(())
}

fn llvm_ir(ops: usize) -> Result<String> {
    let lowered =
        Module::parse("k.mlir", chain("k", ops / OPS_IN_STEP))?.compile(Stage::Llvm, &Options::default())?;
    Ok(lowered.text().context("LLVM IR is text")?.into())
}

/// Reads it, and raises it to the `kernel` dialect.
fn raise(text: &str) -> Result<()> {
    Ok(Module::parse("k.ll", text)?.compile(Stage::Kernel, &Options::default()).map(drop)?)
}

fn bundle(kernels: usize) -> Result<Vec<u8>> {
    let text = String::from_iter((0..kernels).map(|number| chain(&format!("k{number}"), 2)));
    Ok(Module::parse("k.mlir", text)?.bundle(&["sm_90", "cpu"], &[], &Options::default())?.bytes().into())
}

fn host_program(launches: usize) -> Result<String> {
    let mut text = "module attributes {gpu.container_module} {
  gpu.module @kernels { gpu.func @k(%x: memref<4xf32>) kernel { gpu.return } }
  func.func @main() {
    %c1 = arith.constant 1 : index
    %x = memref.alloc() : memref<4xf32>\n"
        .to_owned();
    for step in 0..launches {
        writeln!(
            text,
            "    gpu.launch_func @kernels::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%x : memref<4xf32>)
    %v{step} = memref.load %x[%c1] : memref<4xf32>
    memref.store %v{step}, %x[%c1] : memref<4xf32>"
        )?;
    }
    Ok(text + "    return\n  }\n}\n")
}

/// Reads it, compiles it and runs it.
fn call(text: &str) -> Result<()> {
    let program = Device::cpu().load(&Module::parse("host.mlir", text)?, &Options::default())?;
    Ok(program.function("main")?.call(&[]).map(drop)?)
}
