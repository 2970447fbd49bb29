//! Damaged data: `.npy` files, the values of `--arg`, entries of the cache, bundles and manifests.

use std::fs;

use fastrand::Rng;
use libtest_mimic::Failed;

use super::command::Folder;
use super::mutate::{self, pick};

/// kopt only writes manifests. This is the project's one reader.
#[expect(dead_code, reason = "the test parses manifests, and only the example uses their fields")]
#[path = "../../../examples/ahead-of-time/src/manifest.rs"]
mod reader;

const SAXPY: &str = include_str!("../../../examples/saxpy.mlir");

const SYNONYMS: &[&str] = &[
    "b1 i1 u1 i2 i4 u4 i8 f2 f4 f8 f16 c8 c16 V0 V4 U4 S99999999999999999999 O M8[s] m8",
    "True False None 0 [] {} ()",
    "zeros ones iota random",
    "null true false [] {} -1 1e999",
];

/// A parameter's type, and the descriptor, order, shape and size of a file that fits it.
const FILES: &[(&str, &str, &str, &str, usize)] = &[
    ("memref<?x?xi32>", "<i4", "False", "(2, 3)", 24),
    ("memref<?x?x?xf32>", ">f4", "True", "(2, 3, 2)", 48),
    ("memref<?x?xf64, strided<[?, ?]>>", "<f8", "True", "(0, 3)", 0),
    ("memref<?xvector<4xf16>>", "<f2", "True", "(2, 4)", 16),
    ("memref<?xi1>", "|b1", "False", "(5,)", 5),
    ("complex<f32>", ">c8", "False", "()", 8),
    ("!llvm.ptr", "<u8", "False", "(1, 0, 2)", 0),
];

/// A parameter's type, and a value for it. Argument 0 is an array of 4 by 6 `f32`s.
const LITERALS: &[(&str, &str)] = &[
    ("i8", "-128"),
    ("index", "0xff"),
    ("bf16", "-2.5e3"),
    ("complex<f64>", "1.5-2j"),
    ("vector<2xi1>", "[true, 0]"),
    ("memref<?x?xf16>", "[[1, 2.5], [inf, -4]]"),
    ("memref<?x?x?xi16>", "iota:2x0x4"),
    ("memref<?x?xvector<2xf32>>", "random:3x1"),
    ("memref<?x?xf32, strided<[?, ?]>>", "@0[3:0:-2, 1:5:1]"),
    ("memref<?xf32, strided<[?]>>", "@0[..., -1]"),
    ("!llvm.ptr", "i32:[1, 2]"),
];

pub fn npy(random: &mut Rng, folder: &Folder) -> Result<(), Failed> {
    let (ty, descriptor, order, shape, size) = pick(random, FILES);
    let mut header = format!("{{'descr': '{descriptor}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let is_header_damaged = random.u8(..3) > 0;
    if is_header_damaged {
        header = mutate::text(random, &header, "", SYNONYMS);
    }
    let (version, length) = (random.u8(1..=3), (header.len() as u32).to_le_bytes());
    let length = &length[..if version == 1 { 2 } else { 4 }];
    let file = [b"\x93NUMPY", &[version, 0][..], length, header.as_bytes(), &vec![1; size]].concat();
    folder.write("x.npy", if is_header_damaged { file } else { mutate::bytes(random, &file) })?;
    pass(random, folder, ty, "x.npy")
}

pub fn literal(random: &mut Rng, folder: &Folder) -> Result<(), Failed> {
    let (ty, value) = pick(random, LITERALS);
    let damaged = match random.bool() {
        true => mutate::text(random, value, value, SYNONYMS),
        false => String::from_utf8_lossy(&mutate::bytes(random, value.as_bytes())).replace('\0', " "),
    };
    pass(random, folder, ty, &damaged)
}

/// Gives the value to a kernel that does nothing. Whatever is accepted must be saved as a file that is accepted too.
fn pass(random: &mut Rng, folder: &Folder, ty: &str, value: &str) -> Result<(), Failed> {
    folder
        .write("k.mlir", format!("kernel.func @k(%base: memref<4x6xf32>, %x: {ty}) {{ kernel.return }}"))?;
    let launch = |value| ["k.mlir", "--grid=1", "--block=1", "--arg=iota:4x6", "--arg", value];
    if random.u8(..4) == 0 {
        return folder.kopt(&[&["compile", "--emit=kernel"][..], &launch(value)].concat()).map(drop);
    }
    let run = |value, output| folder.kopt(&[&["run", "--device=cpu", output][..], &launch(value)].concat());
    if run(value, "--save=1=saved.npy")?.is_some() && run("saved.npy", "-O0")?.is_none() {
        return Err(folder.failure(&format!("{value} is saved as a file that is refused")));
    }
    Ok(())
}

/// The result must be that of the first run.
pub fn cache(random: &mut Rng, folder: &Folder) -> Result<(), Failed> {
    folder.write("k.mlir", SAXPY)?;
    let command = ["compile", "k.mlir", "--emit", pick(random, &["gpu", "ptx", "manifest"])];
    let expected = folder.kopt(&command)?.ok_or("the example is refused")?;
    for shard in fs::read_dir(folder.path("cache"))? {
        for entry in fs::read_dir(shard?.path())? {
            let path = entry?.path();
            fs::write(&path, mutate::bytes(random, &fs::read(&path)?))?;
        }
    }
    if folder.kopt(&command)? == Some(expected) {
        Ok(())
    } else {
        Err(folder.failure("the output has changed"))
    }
}

/// A bundle with any damage is refused.
pub fn bundle(random: &mut Rng, folder: &Folder) -> Result<(), Failed> {
    const LAUNCH: &str = "--grid 1 --block 4 --arg 2 --arg iota:4 --arg ones:4";
    folder.write("k.mlir", SAXPY)?;
    folder.kopt(&["bundle", "k.mlir", "--target=cpu", "--launch", LAUNCH, "-o", "k.kopt"])?;
    let sound = fs::read(folder.path("k.kopt"))?;
    let run = Vec::from_iter(["run", "k.kopt", "--device=cpu"].into_iter().chain(LAUNCH.split(' ')));
    for bytes in [sound.clone()].into_iter().chain((0..4).map(|_| mutate::bytes(random, &sound))) {
        folder.write("k.kopt", &bytes)?;
        if folder.kopt(&run)?.is_some() != (bytes == sound) {
            return Err(folder.failure("a bundle must run if and only if it is whole"));
        }
    }
    Ok(())
}

/// A manifest that is still accepted must pass each array's address.
pub fn manifest(random: &mut Rng, folder: &Folder) -> Result<(), Failed> {
    use reader::{Argument, Manifest};
    folder.write("k.mlir", SAXPY)?;
    let json = folder.kopt(&["compile", "k.mlir", "--emit=manifest"])?.ok_or("the example is refused")?;
    let json = String::from_utf8(json)?;
    let vector = |address| Argument::Vector { address, length: 7 };
    let arguments = [Argument::Number(1.0), vector(0x1000), vector(0x2000)];
    for _ in 0..200 {
        let damaged = match random.bool() {
            true => mutate::text(random, &json, &json, SYNONYMS),
            false => String::from_utf8_lossy(&mutate::bytes(random, json.as_bytes())).into(),
        };
        let words =
            Manifest::parse(&damaged).and_then(|manifest| manifest.kernel("saxpy")?.words(&arguments));
        if words.is_ok_and(|words| words[1] != 0x1000 || !words.contains(&0x2000)) {
            return Err(format!("this manifest is misread:\n{damaged}").into());
        }
    }
    Ok(())
}
