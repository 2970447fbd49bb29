//! The one check that every launch passes, on any device. It allocates only to word a refusal, or for a pointer's array.

use kopt_program::interface::{self, ArrayType, Parameter, ScalarType};

use crate::{Argument, Array, Device, Error, Launch, Properties, Resources, Result};

pub(crate) fn check(
    device: &Device,
    kernel: &interface::Kernel,
    resources: &Resources,
    launch: &Launch,
    arguments: &[Argument],
) -> Result<()> {
    check_arguments(device, &kernel.parameters, arguments)
        .and_then(|()| check_shape(launch, device.properties(), resources, kernel.max_threads))
        .and_then(|()| check_cluster(launch, device, kernel))
        .map_err(|why| Error::invalid(format!("cannot launch '{}': {why}", kernel.name)))
}

pub(crate) fn check_call(
    device: &Device,
    function: &interface::Kernel,
    arguments: &[Argument],
) -> Result<()> {
    check_arguments(device, &function.parameters, arguments)
        .map_err(|why| Error::invalid(format!("cannot call '{}': {why}", function.name)))
}

/// The further check of a cooperative kernel, given how many of this launch's blocks the device holds at once.
pub(crate) fn check_resident(kernel: &interface::Kernel, launch: &Launch, most: usize) -> Result<()> {
    let blocks = launch.grid.0.into_iter().fold(1, usize::saturating_mul);
    if blocks <= most {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "cannot launch '{}': kernel.grid_sync needs all {blocks} blocks resident at once, and the device holds {most} \
         of this size; use a smaller grid, and a loop in the kernel",
        kernel.name
    )))
}

/// Returns the refusal unless the condition holds.
macro_rules! require {
    ($condition:expr, $($refusal:tt)*) => {
        if !$condition {
            return Err(format!($($refusal)*));
        }
    };
}

fn check_arguments(device: &Device, parameters: &[Parameter], arguments: &[Argument]) -> Result<(), String> {
    let (wanted, given) = (parameters.len(), arguments.len());
    require!(
        wanted == given,
        "it takes {wanted} argument{}, not {given}",
        if wanted == 1 { "" } else { "s" }
    );
    for (position, pair) in parameters.iter().zip(arguments).enumerate() {
        check_argument(device, pair).map_err(|why| format!("argument {position} {why}"))?;
        let is_protected = matches!(pair.1, Argument::Array(array) if array.is_read_only());
        require!(
            !is_protected || !pair.0.is_written(),
            "argument {position} is read-only, and the kernel may write to it"
        );
    }
    Ok(())
}

fn check_argument(device: &Device, pair: (&Parameter, &Argument)) -> Result<(), String> {
    match pair {
        (Parameter::Scalar { element, .. }, Argument::Scalar(scalar)) => {
            require!(*element == scalar.element(), "must be {element}, but is {}", scalar.element());
            Ok(())
        }
        (Parameter::Array(wanted), Argument::Array(array)) => {
            require!(array.device() == device, "is on another device, {}", array.device().name());
            check_array(wanted, array)
        }
        (Parameter::Pointer { .. }, Argument::Array(array)) => {
            let any = ArrayType::new(array.element(), vec![None; array.shape().len()], None);
            check_argument(device, (&Parameter::Array(any), pair.1))
        }
        (Parameter::Pointer { .. }, Argument::Scalar(address))
            if address.element() == ScalarType::I64.into() =>
        {
            Ok(())
        }
        (Parameter::Pointer { .. }, _) => Err("must be an array, or an address as an i64".into()),
        (Parameter::Bytes { size, .. }, Argument::Bytes(bytes)) => {
            require!(*size == bytes.len() as u64, "must have {size} bytes, but has {}", bytes.len());
            Ok(())
        }
        (Parameter::Scalar { element, .. }, Argument::Array(_)) => {
            Err(format!("must be {element}, but is an array"))
        }
        (Parameter::Array(wanted), Argument::Scalar(scalar)) => {
            Err(format!("must be an array of {}, but is a single {}", wanted.element, scalar.element()))
        }
        (Parameter::Bytes { size, .. }, _) => Err(format!("must be the {size} bytes of a struct")),
        _ => Err("is the bytes of a struct, but the parameter is none".into()),
    }
}

fn check_array(wanted: &ArrayType, array: &Array) -> Result<(), String> {
    let (element, shape, strides) = (wanted.element, array.shape(), array.strides());
    require!(element == array.element(), "must hold {element}, but holds {}", array.element());
    require!(
        wanted.shape.len() == shape.len(),
        "must have rank {}, but has shape {shape:?}",
        wanted.shape.len()
    );
    let sizes_fit = wanted.shape.iter().zip(shape).all(|(wanted, &size)| fits(*wanted, size as i64));
    require!(sizes_fit, "must have shape {}, but has shape {shape:?}", pattern(&wanted.shape));

    if shape.contains(&0) {
        return Ok(());
    }
    match &wanted.strides {
        None => require!(
            array.is_contiguous(),
            "must be contiguous in row-major order, but has shape {shape:?} and strides {strides:?}; \
             copy it, or give the parameter a strided layout"
        ),
        Some(wanted) => {
            // A stride along an axis of one element is never taken.
            let fit =
                (0..shape.len()).all(|axis| shape[axis] == 1 || fits(wanted[axis], strides[axis] as i64));
            require!(fit, "must have strides {}, but has strides {strides:?}", pattern(wanted));
        }
    }
    let (address, alignment) = (array.address, element.alignment() as u64);
    require!(
        address.is_multiple_of(alignment),
        "must be aligned to {alignment} bytes, but is at {address:#x}"
    );
    Ok(())
}

fn check_shape(
    launch: &Launch,
    limits: &Properties,
    resources: &Resources,
    max_threads: Option<u32>,
) -> Result<(), String> {
    let (grid, block) = (launch.grid.0, launch.block.0);
    let threads = block.into_iter().fold(1, usize::saturating_mul);
    require!(threads > 0, "a block needs at least one thread, but its shape is {block:?}");
    require!(
        threads <= limits.max_threads,
        "a block has at most {} threads, not {threads}",
        limits.max_threads
    );
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        let (size, most) = (block[axis], limits.max_block[axis]);
        require!(size <= most, "a block has at most {most} threads along {name}, not {size}");
        let (size, most) = (grid[axis], limits.max_grid[axis]);
        require!(size <= most, "a grid has at most {most} blocks along {name}, not {size}");
    }
    if let Some(most) = max_threads {
        require!(threads <= most as usize, "its max_threads is {most}, but the block has {threads} threads");
    }
    let (registers, most) = (resources.registers, resources.max_threads);
    require!(
        threads <= most,
        "at {registers} registers a thread, a block has at most {most} threads, not {threads}; \
         use a smaller block, or set max_threads on the kernel"
    );
    let (fixed, dynamic, most) =
        (resources.static_shared_bytes, launch.shared_bytes, limits.max_shared_bytes);
    require!(
        fixed.saturating_add(dynamic) <= most,
        "a block has at most {most} bytes of shared memory, not {fixed} static and {dynamic} dynamic"
    );
    Ok(())
}

fn check_cluster(launch: &Launch, device: &Device, kernel: &interface::Kernel) -> Result<(), String> {
    const MAX_BLOCKS: usize = 8;
    if !launch.has_clusters() && kernel.cluster.is_none() {
        return Ok(());
    }
    let (cluster, grid) = (launch.cluster_for(kernel).0, launch.grid.0);
    if let Some(fixed) = kernel.cluster {
        require!(fixed.map(|size| size as usize) == cluster, "its clusters are {fixed:?}, not {cluster:?}");
    }
    let blocks = cluster.into_iter().fold(1, usize::saturating_mul);
    require!((1..=MAX_BLOCKS).contains(&blocks), "a cluster has 1 to {MAX_BLOCKS} blocks, not {blocks}");
    require!(
        (0..3).all(|axis| grid[axis].is_multiple_of(cluster[axis])),
        "the grid {grid:?} is no whole number of clusters of {cluster:?}"
    );
    require!(device.arch().is_none_or(|arch| arch.has_clusters()), "clusters need sm_90 or later");
    require!(!kernel.cooperative, "a kernel with a grid_sync cannot have clusters");
    Ok(())
}

fn fits(wanted: Option<i64>, number: i64) -> bool {
    wanted.is_none_or(|wanted| wanted == number)
}

/// `[?, 3]`
fn pattern(numbers: &[Option<i64>]) -> String {
    let numbers = numbers.iter().map(|number| number.map_or("?".to_owned(), |number| number.to_string()));
    format!("[{}]", Vec::from_iter(numbers).join(", "))
}
