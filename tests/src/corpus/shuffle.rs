//! `kernel.shuffle`: every mode with every type, segments, and partial masks.

use half::{bf16, f16};

use crate::harness::{Element, Module, random, tabulate};

const MODES: [&str; 4] = ["idx", "up", "down", "xor"];

pub fn module() -> Module {
    let mut module = Module::new("shuffle", include_str!("shuffle.mlir"));
    for mode in MODES {
        shuffle::<bool>(&mut module, mode, 32);
        shuffle::<i8>(&mut module, mode, 32);
        shuffle::<i16>(&mut module, mode, 32);
        shuffle::<i64>(&mut module, mode, 32);
        shuffle::<f16>(&mut module, mode, 32);
        shuffle::<bf16>(&mut module, mode, 32);
        shuffle::<f32>(&mut module, mode, 32);
        shuffle::<f64>(&mut module, mode, 32);
        for width in [1, 2, 4, 8, 16, 32] {
            shuffle::<i32>(&mut module, mode, width);
        }
    }
    module.case("each_half_has_its_own_mask", |case| {
        let x = random::<i32>(64);
        let expected = tabulate(64, |i| if i % 32 < 16 { x[i ^ 1] } else { x[i / 32 * 32 + 20] });
        case.block([64]).input(&x).output(&expected)
    });
    module
}

/// Warp `w` shuffles by the offset `w - 2`: from below 0 to past 32.
fn shuffle<T: Element>(module: &mut Module, mode: &'static str, width: usize) {
    let (name, t) = (format!("{mode}_{}_width_{width}", T::MLIR), T::MLIR);
    let attributes = if width == 32 { String::new() } else { format!("{{width = {width} : i32}}") };
    module.define(format!(
        "kernel.func @{name}(%x: memref<?x{t}>, %offsets: memref<?xi32>, %out: memref<?x{t}>) {{
           %all = arith.constant -1 : i32
           %i = kernel.global_id x
           %value = memref.load %x[%i] : memref<?x{t}>
           %offset = memref.load %offsets[%i] : memref<?xi32>
           %result = kernel.shuffle {mode} %all, %value, %offset {attributes} : {t}
           memref.store %result, %out[%i] : memref<?x{t}>
           kernel.return
         }}"
    ));
    module.case(name, move |case| {
        let threads = 40 * 32;
        let x = random::<T>(threads);
        let offsets = tabulate(threads, |i| i as i32 / 32 - 2);
        let expected = tabulate(threads, |i| x[i / 32 * 32 + source_lane(mode, i % 32, offsets[i], width)]);
        case.grid([10]).block([128]).input(&x).input(&offsets).output(&expected)
    });
}

fn source_lane(mode: &str, lane: usize, offset: i32, width: usize) -> usize {
    let offset = offset.rem_euclid(32) as usize;
    let start = lane / width * width;
    match mode {
        "idx" => start + offset % width,
        "up" if lane >= start + offset => lane - offset,
        "down" if lane + offset < start + width => lane + offset,
        "xor" if lane ^ offset < start + width => lane ^ offset,
        _ => lane,
    }
}
