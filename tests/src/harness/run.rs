//! Runs one case on a device, and explains what differs.

use std::collections::BTreeMap;
use std::fmt::Write;

use kopt::{Device, Diagnostic, Launch, Program, Severity};
use libtest_mimic::Failed;

use super::array::{Array, Layout, Mismatch};
use super::case::{Argument, Case, Results};
use crate::device_lock::with_device_lock;

/// How many wrong elements a failure lists.
const SHOWN: usize = 4;

pub fn run(case: &Case, program: &Program, device: &Device) -> Result<(), Failed> {
    if let Some(earlier) = &case.earlier {
        run(earlier, program, device)?;
    }
    let results = with_device_lock(device, |device| execute(case, program, device))?;
    compare(case, &results)?;
    case.property.iter().for_each(|property| property(&results));
    Ok(())
}

fn execute(case: &Case, program: &Program, device: &Device) -> Result<Results, Failed> {
    let upload = |(position, array): (usize, &Array)| {
        let bytes = array.element.encode(&array.before);
        Ok((position, kopt::Array::from_bytes(device, array.seen_as, &[array.length()], &bytes)?))
    };
    let arrays: BTreeMap<_, _> = case.arrays().map(upload).collect::<kopt::Result<_>>()?;
    let mut diagnostics = Vec::new();
    judge(
        launch(case, program, &arrays, &mut diagnostics).and_then(|()| device.synchronize()),
        &case.failure,
    )?;
    has_no_warning(&diagnostics)?;
    let download = |(position, array): (usize, kopt::Array)| Ok((position, array.to_bytes()?));
    Ok(Results(arrays.into_iter().map(download).collect::<kopt::Result<_>>()?))
}

/// `diagnostics` gets those of the launch's variant.
fn launch(
    case: &Case,
    program: &Program,
    arrays: &BTreeMap<usize, kopt::Array>,
    diagnostics: &mut Vec<Diagnostic>,
) -> kopt::Result<()> {
    let view = |position, Layout { first, shape, strides }: &Layout| {
        arrays[&position].view(*first as isize, shape, strides)
    };
    let views = case.arguments.iter().enumerate().filter_map(|(position, argument)| match argument {
        Argument::Scalar(_) | Argument::Bytes(_) => None,
        Argument::Array(array) => Some(view(position, &array.layout)),
        Argument::Alias(position, layout) => Some(view(*position, layout)),
    });
    let views: Vec<_> = views.collect::<kopt::Result<_>>()?;
    let mut views = views.iter();
    let arguments = case.arguments.iter().filter_map(|argument| match argument {
        Argument::Scalar(scalar) => Some((*scalar).into()),
        Argument::Bytes(bytes) => Some(kopt::Argument::Bytes(bytes)),
        _ => views.next().map(kopt::Argument::from),
    });
    let launch = Launch::new(case.grid, case.block).with_shared_bytes(case.shared_bytes);
    let (kernel, arguments) = (program.kernel(&case.kernel)?, Vec::from_iter(arguments));
    *diagnostics = kernel.explain(launch, &arguments)?.diagnostics;
    kernel.launch(launch, &arguments)
}

/// `failure` is what the error must say, and is empty if there must be none.
fn judge(outcome: kopt::Result<()>, failure: &[String]) -> Result<(), Failed> {
    match outcome {
        outcome if failure.is_empty() => Ok(outcome?),
        Ok(()) => Err(format!("expected a failure with {failure:?}, but the launch succeeded").into()),
        Err(error) if failure.iter().all(|text| error.to_string().contains(text)) => Ok(()),
        Err(error) => Err(format!("expected a failure with {failure:?}, but got: {error}").into()),
    }
}

fn compare(case: &Case, results: &Results) -> Result<(), Failed> {
    let mut report = String::new();
    for ((position, array), bytes) in case.arrays().zip(results.0.values()) {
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

pub(super) fn has_no_warning(diagnostics: &[Diagnostic]) -> Result<(), Failed> {
    let is_about_check = |diagnostic: &Diagnostic| diagnostic.message.starts_with("--check cannot test");
    match diagnostics.iter().find(|it| it.severity != Severity::Remark && !is_about_check(it)) {
        Some(diagnostic) => Err(format!("a correct kernel gets no warning, but: {diagnostic}").into()),
        None => Ok(()),
    }
}
