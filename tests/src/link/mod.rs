//! Linking: each kind of file, with and without link-time optimisation, and calls in both directions.
//!
//! A scenario becomes `cubin::link::NAME::MODE`, which needs no GPU, and `gpu::link::NAME::MODE`, which runs it.

mod foreign;

use std::fs;
use std::process::Command;

use half::f16;
use kopt::cuda::Toolkit;
use kopt::{Arch, Array, Device, Launch, Link, Module, Options, Stage};
use libtest_mimic::{Failed, Trial};

type Outcome<T = ()> = Result<T, Failed>;

/// Makes a file for an architecture.
type Maker = fn(Arch) -> Outcome<Link>;

struct Scenario {
    name: &'static str,
    module: &'static str,
    link: Maker,
    run: fn(&Device, &Module, &Options) -> Outcome,
}

const X: [f32; 4] = [-1.5, 0.0, 2.0, 7.25];

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    let skip = std::env::var_os("KOPT_TEST_REQUIRE_GPU").is_none() && kopt::cuda::gpu_count() == 0;
    for Scenario { name, module, link, run } in scenarios() {
        for (mode, lto) in [("plain", false), ("lto", true)] {
            let prepare = move |arch| -> Outcome<_> {
                let mut options = Options::default();
                (options.arch, options.link, options.lto) = (Some(arch), vec![link(arch)?], lto);
                Ok((Module::parse(name, module)?, options))
            };
            let assemble = move || {
                let (module, options) = prepare(Arch::new(9, 0))?;
                let cubin = module.compile(Stage::Cubin, &options)?;
                agree(cubin.bytes().windows(8).any(|name| name == b".text.k\0"), true)
            };
            let launch = move || {
                let device = Device::gpu(0)?;
                let (module, options) = prepare(device.arch().ok_or("a GPU has an architecture")?)?;
                crate::device_lock::with_device_lock(&device, |device| run(device, &module, &options))
            };
            trials.push(Trial::test(format!("cubin::link::{name}::{mode}"), assemble));
            trials.push(Trial::test(format!("gpu::link::{name}::{mode}"), launch).with_ignored_flag(skip));
        }
    }
    trials
}

fn scenarios() -> Vec<Scenario> {
    let libraries: [(_, Maker); 7] = [
        ("cu", |_| cuda("extern \"C\" __device__ float affine(float x) { return 3 * x + 1; }")),
        ("ptx", |_| Ok(Link::new("affine.ptx", include_str!("affine.ptx"))?)),
        ("ltoir", lto_ir),
        ("cubin", |arch| nvcc(arch, "-cubin", "affine.cubin")),
        ("fatbin", |arch| nvcc(arch, "-fatbin", "affine.fatbin")),
        ("object", |arch| nvcc(arch, "-c", "affine.o")),
        ("archive", |arch| nvcc(arch, "-lib", "affine.a")),
    ];
    let (caller, library) = (include_str!("caller.mlir"), include_str!("affine.mlir"));
    let mut all = Vec::from(libraries.map(|(name, link)| Scenario { name, module: caller, link, run: call }));
    all.extend([
        Scenario { name: "assertion", module: caller, link: libraries[0].1, run: fail },
        Scenario {
            name: "both_ways",
            module: include_str!("halves.mlir"),
            link: |_| cuda(include_str!("halves.cu")),
            run: halves,
        },
        Scenario {
            name: "negation",
            module: include_str!("negation.mlir"),
            link: |_| cuda("extern \"C\" __device__ long negate(short *x) { return short(-*x); }"),
            run: negation,
        },
        Scenario {
            name: "column",
            module: include_str!("column.mlir"),
            link: |_| cuda(include_str!("column.cu")),
            run: column,
        },
        Scenario {
            name: "cuda_kernel",
            module: library,
            link: |_| cuda(include_str!("caller.cu")),
            run: cuda_kernel,
        },
    ]);
    all
}

fn call(device: &Device, module: &Module, options: &Options) -> Outcome {
    let x = Array::from_slice(device, &X)?;
    device.load(module, options)?.kernel("k")?.launch(Launch::new(1, X.len()), &[(&x).into()])?;
    agree(x.to_vec::<f32>()?, X.map(|x| 3.0 * x + 1.0).into())
}

/// Only the host reads the fault record, so link-time optimisation could take it for dead.
fn fail(device: &Device, module: &Module, options: &Options) -> Outcome {
    let x = Array::from_slice(device, &[f32::NAN])?;
    let launched = device.load(module, options)?.kernel("k")?.launch(Launch::new(1, 1), &[(&x).into()]);
    let error = launched.and_then(|()| device.synchronize()).err().ok_or("the assertion held")?;
    agree(error.to_string().contains("a number"), true)
}

fn halves(device: &Device, module: &Module, options: &Options) -> Outcome {
    let [x, y] = [(); 2].map(|()| Array::from_slice(device, &[f16::NAN; 4]));
    let (x, y) = (x?, y?);
    device.load(module, options)?.kernel("k")?.launch(Launch::new(1, 4), &[(&x).into(), (&y).into()])?;
    let expected = [[0.0, 1.0, 2.0, 3.0], [0.0, 2.0, 4.0, 6.0]].map(|row| row.map(f16::from_f32).into());
    agree([x.to_vec::<f16>()?, y.to_vec()?], expected)
}

fn negation(device: &Device, module: &Module, options: &Options) -> Outcome {
    let (x, y) = (Array::from_slice(device, &[i16::MIN; 2])?, Array::from_slice(device, &[0i64; 2])?);
    device.load(module, options)?.kernel("k")?.launch(Launch::new(1, 1), &[(&x).into(), (&y).into()])?;
    agree(y.to_vec::<i64>()?, vec![i16::MIN.into(); 2])
}

fn column(device: &Device, module: &Module, options: &Options) -> Outcome {
    let expected = Vec::from_iter((0..82 * 4 * 8).map(|i| match (i / 8 / 4, i / 8 % 4) {
        (1..81, 1) => 1,
        (7, 2) => 2,
        _ => 0,
    }));
    let a = Array::from_slice(device, &vec![0i32; expected.len()])?;
    let arguments = [(&a).into(), 4i64.into(), 7i64.into()];
    device.load(module, options)?.kernel("k")?.launch(Launch::new(1, 8), &arguments)?;
    agree(a.to_vec()?, expected)
}

fn cuda_kernel(device: &Device, module: &Module, options: &Options) -> Outcome {
    let x = Array::from_slice(device, &X)?;
    device.synchronize()?;
    foreign::launch(&module.compile(Stage::Cubin, options)?, &x)?;
    agree(x.to_vec::<f32>()?, X.map(|x| 3.0 * x + 1.0).into())
}

fn cuda(source: &str) -> Outcome<Link> {
    Ok(Link::new("library.cu", source)?)
}

fn lto_ir(arch: Arch) -> Outcome<Link> {
    let mut options = Options::default();
    options.arch = Some(arch);
    let library = Module::parse("affine.mlir", include_str!("affine.mlir"))?;
    Ok(Link::new("affine.ltoir", library.compile(Stage::LtoIr, &options)?.bytes())?)
}

/// From PTX, since the nvcc of NVIDIA's wheels has no headers.
fn nvcc(arch: Arch, product: &str, name: &str) -> Outcome<Link> {
    let home = Toolkit::find()?.files().jitlink.ancestors().nth(2).ok_or("the toolkit has no folder")?;
    let (nvcc, folder) = (home.join("bin/nvcc"), tempfile::tempdir()?);
    fs::write(folder.path().join("affine.ptx"), include_str!("affine.ptx"))?;
    let run = |arguments: &[&str]| -> Outcome {
        let mut command = Command::new(&nvcc);
        command.current_dir(&folder).args(["-rdc=true", "-arch", &arch.to_string()]).args(arguments);
        let output = command.output().map_err(|why| format!("cannot run {}: {why}", nvcc.display()))?;
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
    };
    let input =
        if product == "-lib" { run(&["-c", "affine.ptx"]).map(|()| "affine.o")? } else { "affine.ptx" };
    run(&[product, input, "-o", name])?;
    Ok(Link::read(folder.path().join(name))?)
}

fn agree<T: PartialEq + std::fmt::Debug>(found: T, expected: T) -> Outcome {
    if found == expected { Ok(()) } else { Err(format!("found {found:?}, not {expected:?}").into()) }
}
