//! What each benchmark kernel must give, worked out on the host; and the suite that holds the simulator to it.

use std::f64::consts::{PI, SQRT_2};

use anyhow::{Context, Result, ensure};
use kopt::{Arch, Argument, Device, Kernel, OptLevel};

use crate::inputs::{self, Value};
use crate::workloads::{self, Scale, Workload};
use crate::{Choice, nvcc, outside, python};

pub fn run(choice: &Choice) -> Result<()> {
    let has_python = !choice.no_python && python::is_installed("kopt._native");
    let jobs = if has_python { outside::names()? } else { Vec::new() };
    let (device, chosen) = (Device::cpu(), choice.among(workloads::all(Scale::Small), &jobs)?);
    for workload in &chosen {
        for level in [OptLevel::O0, OptLevel::O3] {
            let kernel = workload.load(&device, level)?;
            check(workload, &kernel).with_context(|| format!("{} at -{level:?}", workload.name))?;
        }
    }
    for source in [&nvcc::plain_source(&chosen), workloads::BY_HAND, outside::twins().as_str()] {
        kopt_driver::cuda_to_cubin(source, Arch::new(9, 0))?;
    }
    println!(
        "{} kernels are right on the simulator at -O0 and -O3, and their CUDA C++ compiles",
        chosen.len()
    );
    if !has_python {
        println!("Python: skipped");
        return Ok(());
    }
    for workload in &chosen {
        check_with(workload, &device, |values| python::simulate(workload, values))
            .with_context(|| format!("{} in Python", workload.name))?;
    }
    println!("They are right from Python too");
    outside::simulate(choice, &jobs)
}

/// Launches the kernel once on the workload's inputs, and returns them if the result is right.
pub fn check(workload: &Workload, kernel: &Kernel) -> Result<Vec<Value>> {
    check_with(workload, kernel.device(), |values| {
        Ok(kernel.launch(workload.launch, &Vec::from_iter(values.iter().map(Argument::from)))?)
    })
}

fn check_with(
    workload: &Workload,
    device: &Device,
    launch: impl Fn(&[Value]) -> Result<()>,
) -> Result<Vec<Value>> {
    let values = inputs::make(&workload.inputs, device, &mut Vec::new())?;
    let numbers = |value: &Value| match value {
        Value::Number(number) => Ok(vec![f64::from(*number)]),
        Value::Array(element, array) => Ok(element.numbers(&array.to_bytes()?).collect()),
    };
    let given: Vec<Vec<f64>> = values.iter().map(numbers).collect::<Result<_>>()?;
    let (element, output) = inputs::output(&values)?;
    let mut expected = vec![0; inputs::size_in_bytes(output)];
    for (i, bytes) in expected.chunks_exact_mut(element.size()).enumerate() {
        element.encode(cell(workload, &given, i), bytes);
    }

    launch(&values)?;
    let error = element.error(&output.to_bytes()?, &expected);
    ensure!(error <= workload.tolerance, "the result is wrong by {error:.0e}");
    Ok(values)
}

/// Cell `i` of the output, in row-major order.
fn cell(workload: &Workload, given: &[Vec<f64>], i: usize) -> f64 {
    let sum = |count: usize, term: &dyn Fn(usize) -> f64| (0..count).map(term).sum::<f64>();
    let n = workload.sizes[workload.sizes.len() - 1];
    let (row, column) = (i / n, i % n);
    match (workload.name, given) {
        ("saxpy", [a, x, y]) => a[0] * x[i] + y[i],
        ("half_fma", [x, y, _]) => x[i] * y[i] + x[i],
        ("threshold", [src, _]) => 255.0 * f64::from(src[i] > 100.0),
        ("fir", [x, _]) => sum(17, &|k| ((k + 1) as f64 * PI / 18.0).sin().powi(2) / 9.0 * x[i + k]),
        ("black_scholes", [spot, strike, years, _]) => call_price(spot[i], strike[i], years[i]),
        ("stencil", _) if row % (n - 1) == 0 || column % (n - 1) == 0 => 0.0,
        ("stencil", [src, _]) => (src[i - n] + src[i + n] + src[i - 1] + src[i + 1]) / 4.0,
        ("softmax", [x, _]) => x[i].exp() / sum(n, &|j| x[row * n + j].exp()),
        ("transpose", [src, _]) => src[column * n + row],
        ("tree_sum", [x, _]) => x[i * 256..][..256].iter().sum(),
        ("matmul_naive" | "matmul_tiled", [a, b, _]) => sum(n, &|k| a[row * n + k] * b[k * n + column]),
        ("atomic_sum", [x, _]) => x.iter().sum(),
        ("atomic_max", [x, _]) => x.iter().copied().fold(0.0, f64::max),
        ("histogram", [x, _]) => x.iter().filter(|&&byte| byte == i as f64).count() as f64,
        ("nbody", [bodies, _]) => sum(n, &|j| {
            let gap = |axis| bodies[j * 4 + axis] - bodies[i / 3 * 4 + axis];
            gap(i % 3) * bodies[j * 4 + 3] / (sum(3, &|axis| gap(axis).powi(2)) + 0.01).powf(1.5)
        }),
        ("convolution", [src, weights, _]) => {
            sum(9, &|k| weights[k] * src[(row + k / 3) * (n + 2) + column + k % 3])
        }
        ("layer_norm", [x, gain, bias, _]) => {
            let mean = sum(n, &|j| x[row * n + j]) / n as f64;
            let variance = sum(n, &|j| (x[row * n + j] - mean).powi(2)) / n as f64;
            (x[i] - mean) / (variance + 1e-5).sqrt() * gain[column] + bias[column]
        }
        ("spmv", [starts, columns, values, x, _]) => {
            (starts[i] as usize..starts[i + 1] as usize).map(|k| values[k] * x[columns[k] as usize]).sum()
        }
        ("scan", [x, _]) => x[i / 256 * 256..=i].iter().sum(),
        ("normalize", [mean, scale, src, _]) => (src[i] - mean[0]) * scale[0],
        ("kmeans", [points, centres, _]) => {
            let distance = |c: &usize| sum(n, &|d| (points[i * n + d] - centres[c * n + d]).powi(2)) as u64;
            (0..centres.len() / n).min_by_key(distance).expect("there are centres") as f64
        }
        ("mandelbrot", [pitch, _]) => escape(column as f64 * pitch[0] - 2.0, row as f64 * pitch[0] - 1.1),
        (name, _) => unreachable!("{name} has no reference"),
    }
}

fn call_price(spot: f64, strike: f64, years: f64) -> f64 {
    let (rate, spread) = (0.02, 0.3 * years.sqrt());
    let normal = |z: f64| libm::erfc(-z / SQRT_2) / 2.0;
    let d1 = ((spot / strike).ln() + rate * years) / spread + spread / 2.0;
    spot * normal(d1) - strike * (-rate * years).exp() * normal(d1 - spread)
}

fn escape(x: f64, y: f64) -> f64 {
    let orbit =
        std::iter::successors(Some((0.0, 0.0)), |(re, im)| Some((re * re - im * im + x, 2.0 * re * im + y)));
    orbit.take(200).take_while(|(re, im): &(f64, f64)| re * re + im * im <= 4.0).count() as f64
}
