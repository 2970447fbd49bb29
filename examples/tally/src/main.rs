//! Tally, a small array language: `tally FILE ARRAY…` runs a program, with an array such as `1,2,3` for each input.

mod lower;
mod syntax;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

use kopt::{Array, Device, Launch, Options, Result, ScalarType};

const THREADS: usize = 256;
const MAX_BLOCKS: usize = 1024;

fn main() -> ExitCode {
    let Err(error) = command() else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}

fn command() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let file = arguments.next().ok_or("usage: tally FILE ARRAY…, with each array written as 1,2,3")?;
    let source = std::fs::read_to_string(&file).map_err(|error| format!("cannot read {file}: {error}"))?;
    let number = |text: &str| text.parse().map_err(|_| format!("'{text}' is not a number"));
    let inputs: Vec<Vec<f32>> =
        arguments.map(|array| array.split(',').map(number).collect()).collect::<Result<_, _>>()?;
    for (name, values) in run(&Device::open("auto")?, &file, &source, &inputs)? {
        println!("{name} = {values:?}");
    }
    Ok(())
}

/// Compiles and runs a program, and returns its outputs by name.
fn run<'a>(
    device: &Device,
    file: &'a str,
    source: &'a str,
    inputs: &[Vec<f32>],
) -> Result<Vec<(&'a str, Vec<f32>)>> {
    let program = syntax::parse(file, source)?;
    let kernel = device.load(&lower::lower(file, &program)?, &Options::default())?.kernel(lower::KERNEL)?;

    if inputs.len() != program.inputs.len() {
        let message =
            format!("the program has {} inputs, but {} were given", program.inputs.len(), inputs.len());
        return Err(program.inputs[0].error(message));
    }
    let (length, mut arrays) = (inputs[0].len(), Vec::new());
    for (name, values) in program.inputs.iter().zip(inputs) {
        if values.len() != length {
            return Err(
                name.error(format!("this input has {} elements, but the first has {length}", values.len()))
            );
        }
        arrays.push(Array::from_slice(device, values)?);
    }
    for output in &program.outputs {
        arrays.push(Array::zeros(device, ScalarType::F32, &[if output.is_sum { 1 } else { length }])?);
    }

    let launch = Launch::new(length.div_ceil(THREADS).min(MAX_BLOCKS), THREADS);
    kernel.launch(launch, &Vec::from_iter(arrays.iter().map(Into::into)))?;
    device.synchronize()?;
    let outputs = program.outputs.iter().zip(&arrays[inputs.len()..]);
    outputs.map(|(output, array)| Ok((output.name.text, array.to_vec()?))).collect()
}
