//! Runs one case on a device, and explains what differs.

use std::fmt::Write;

use kopt::{Device, Launch, Program};
use libtest_mimic::Failed;

use super::array::{Array, Layout, Mismatch};
use super::case::{Argument, Case};

/// How many wrong elements a failure lists.
const SHOWN: usize = 4;

pub fn run(case: &Case, program: &Program, device: &Device) -> Result<(), Failed> {
    match (launch(case, program, device), case.failure) {
        (Ok(results), None) => compare(case, &results),
        (Ok(_), Some(text)) => {
            Err(format!("expected a failure with '{text}', but the launch succeeded").into())
        }
        (Err(error), Some(text)) if error.to_string().contains(text) => Ok(()),
        (Err(error), Some(text)) => Err(format!("expected a failure with '{text}', but got: {error}").into()),
        (Err(error), None) => Err(error.into()),
    }
}

/// Returns the bytes of each array after the launch.
fn launch(case: &Case, program: &Program, device: &Device) -> kopt::Result<Vec<Vec<u8>>> {
    let (mut wholes, mut views) = (Vec::new(), Vec::new());
    for (_, Array { element, before, layout: Layout { first, shape, strides }, .. }) in case.arrays() {
        let whole =
            kopt::Array::from_bytes(device, element.scalar, &[before.len()], &element.encode(before))?;
        views.push(whole.view(*first as isize, shape, strides)?);
        wholes.push(whole);
    }
    let mut views = views.iter();
    let arguments = case.arguments.iter().filter_map(|argument| match argument {
        Argument::Scalar(scalar) => Some((*scalar).into()),
        Argument::Array(_) => views.next().map(kopt::Argument::from),
    });
    program.kernel(&case.kernel)?.launch(Launch::new(case.grid, case.block), &Vec::from_iter(arguments))?;
    device.synchronize()?;
    wholes.iter().map(kopt::Array::to_bytes).collect()
}

fn compare(case: &Case, results: &[Vec<u8>]) -> Result<(), Failed> {
    let mut report = String::new();
    for ((position, array), bytes) in case.arrays().zip(results) {
        let (mismatches, length, show) = (array.mismatches(bytes), array.after.len(), array.element.show);
        if !mismatches.is_empty() {
            writeln!(report, "argument {position}: {} of {length} elements are wrong", mismatches.len())?;
        }
        for &Mismatch { index, found, expected } in mismatches.iter().take(SHOWN) {
            write!(report, "  [{index}] is {}, not {}", show(found), show(expected))?;
            // For an elementwise op, these are the operands.
            for (other, input) in
                case.arrays().filter(|&(other, input)| other < position && input.before.len() == length)
            {
                write!(report, "; argument {other} has {}", (input.element.show)(input.before[index]))?;
            }
            report.push('\n');
        }
    }
    if report.is_empty() { Ok(()) } else { Err(report.into()) }
}
