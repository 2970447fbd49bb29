//! The attributes that state facts about a kernel's launch, and their verifier.
//!
//! The optimiser takes a fact on trust, so one that is misspelt, misplaced or can never hold is an error.

use crate::Function;
use crate::ir::{Attr, Layout, Type, TypeKind};
use crate::ops::kernel;
use crate::rule::{Verdict, require};

/// On a kernel: the three sizes of its block.
pub const BLOCK: &str = "kernel.block";
/// On a kernel: a range for each size of its grid. A range is the least value, the greatest, and a multiple.
pub const GRID: &str = "kernel.grid";
/// On a kernel: eight numbers that describe the GPU to the cost model.
pub const MACHINE: &str = "kernel.machine";
/// On a kernel that is started in place of the user's launch: its block, and four numbers for each factor of its grid.
/// Such a kernel has three more `index` parameters, last, which take the grid that the user asked for.
pub const LAUNCH: &str = "kernel.launch_plan";
/// What stored text of the dialect's first form has in place of [`LAUNCH`]: the three divisors of the grid.
pub const MERGED: &str = "kernel.merged";
/// On an integer, its range. On an array, a range for each size, and then for each stride if it has a layout.
pub const KNOWN: &str = "kernel.known";
/// On an array: the alignment of its first element, in bytes.
pub const ALIGNMENT: &str = "kernel.alignment";
/// On an array: it overlaps no other, unless both are only read.
pub const EXCLUSIVE: &str = "kernel.exclusive";

pub(crate) fn verify(op: kernel::FuncOp) -> Verdict {
    let is_fact = |(name, _): &(&str, Attr)| name.starts_with("kernel.");
    for (name, value) in op.discardable_attributes().filter(is_fact) {
        of_kernel(name, value).map_err(|rule| format!("has '{name}', which {rule}"))?;
    }
    let function = op.cast::<Function>().expect("a kernel is a function");
    let parameters = function.signature().0.into_iter().zip(function.parameter_attributes());
    for (index, (ty, dictionary)) in parameters.enumerate() {
        for (name, value) in dictionary.as_dictionary().into_iter().flatten().filter(is_fact) {
            of_parameter(ty, name, value)
                .map_err(|rule| format!("has '{name}' on parameter {index}, which {rule}"))?;
        }
    }
    Ok(())
}

fn of_kernel(name: &str, value: Attr) -> Verdict {
    match name {
        BLOCK => {
            let threads = sizes(value)?.into_iter().fold(1, i64::saturating_mul);
            require(threads <= 1024, || format!("may have 1024 threads at most, not {threads}"))
        }
        GRID => ranges(value, 3, "one range for each axis"),
        MACHINE => {
            let is_size = |number: &i64| (1..1 << 20).contains(number);
            let is_valid =
                value.as_i64s().is_some_and(|numbers| numbers.len() == 8 && numbers.iter().all(is_size));
            require(is_valid, || format!("must be an array<i64> of eight positive numbers, not {value}"))
        }
        LAUNCH => {
            let numbers = value.as_i64s().unwrap_or_default();
            let is_factor = |factor: &[i64]| matches!(factor, [0..3, -1..3, (1..), (1..)]);
            let is_valid = numbers.len() >= 3 && numbers[3..].chunks(4).all(is_factor);
            require(is_valid, || format!("must be a block and then the factors of a grid, not {value}"))
        }
        MERGED => sizes(value).map(drop),
        _ => Err(format!("is no fact about a launch; a kernel takes '{BLOCK}', '{GRID}' and '{MACHINE}'")),
    }
}

fn of_parameter(ty: Type, name: &str, value: Attr) -> Verdict {
    match (name, ty.kind()) {
        (KNOWN, TypeKind::Integer(_) | TypeKind::Index) => ranges(value, 1, "one range"),
        (KNOWN, TypeKind::MemRef(array)) if array.layout == Layout::Identity => {
            ranges(value, array.rank(), "one range for each size")
        }
        // The strides may be left out.
        (KNOWN, TypeKind::MemRef(array)) => ranges(value, array.rank(), "")
            .or_else(|_| ranges(value, 2 * array.rank(), "one range for each size and each stride")),
        (ALIGNMENT, TypeKind::MemRef(_)) => {
            let is_valid = value.as_i32().is_some_and(|bytes| is_power_of_two(bytes.into()));
            require(is_valid, || format!("must be a power of two, not {value}"))
        }
        (EXCLUSIVE, TypeKind::MemRef(_)) => require(value.is_unit(), || {
            format!("takes no value, but has {value}; leave it out for an array that may overlap another")
        }),
        (KNOWN, _) => Err(format!("is a fact about an integer or an array, not about {ty}")),
        (ALIGNMENT | EXCLUSIVE, _) => Err(format!("is a fact about an array, not about {ty}")),
        _ => {
            Err(format!("is no fact about an argument; those are '{KNOWN}', '{ALIGNMENT}' and '{EXCLUSIVE}'"))
        }
    }
}

fn sizes(value: Attr) -> Result<Vec<i64>, String> {
    let sizes = value.as_i64s().filter(|sizes| sizes.len() == 3 && sizes.iter().all(|&size| size > 0));
    sizes.ok_or_else(|| format!("must be three positive sizes, as in array<i64: 256, 1, 1>, not {value}"))
}

fn ranges(value: Attr, count: usize, wanted: &str) -> Verdict {
    let numbers = value
        .as_i64s()
        .filter(|numbers| numbers.len() == 3 * count)
        .ok_or_else(|| format!("must be an array<i64> of {} numbers, {wanted}, not {value}", 3 * count))?;
    numbers.as_chunks().0.iter().try_for_each(|&[least, greatest, multiple]| {
        require(is_power_of_two(multiple), || format!("needs a power of two as a multiple, not {multiple}"))?;
        require(least <= greatest & -multiple, || {
            format!("can never hold: no multiple of {multiple} lies from {least} to {greatest}")
        })
    })
}

fn is_power_of_two(number: i64) -> bool {
    number > 0 && number.count_ones() == 1
}
