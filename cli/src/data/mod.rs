//! A launch's data: from `--arg` to the host, to the device, and back.

mod generate;
mod literal;
pub mod npy;
mod npy_header;
mod number;
pub mod print;
mod slice;
mod tensor;

use std::path::{Path, PathBuf};

use kopt::{Argument, Array, Device, ElementType, OwnedArgument, Parameter, Scalar, ScalarType, Signature};

use crate::files;
use crate::report::Result;
use slice::Slices;
use tensor::{Dtype, Tensor};

/// An argument on the host.
#[derive(Debug)]
pub enum Value {
    Tensor(Tensor),
    /// A number for a pointer.
    Address(Tensor),
    /// A part of the argument at that position.
    View(usize, Slices),
    /// An array of this shape that nothing will read, and that so takes no memory.
    Blank(ElementType, Vec<usize>),
}

/// Whether the elements of generated arrays matter.
#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Used,
    Unused,
}

/// Reads each `--arg` as the type of its parameter. Shapes and layouts are left to the launch to check.
pub fn read(kernel: &Signature, texts: &[String], contents: Contents) -> Result<Vec<Value>, String> {
    let (name, wanted, given) = (&kernel.name, kernel.parameters.len(), texts.len());
    if wanted != given {
        return Err(format!(
            "'{name}' needs one --arg for each parameter, which makes {wanted}, not {given}"
        ));
    }
    let value = |(position, (parameter, text)): (usize, (&Parameter, &String))| {
        read_one(position, parameter, text, contents)
            .map_err(|why| format!("argument {position} of '{name}': {why}"))
    };
    kernel.parameters.iter().zip(texts).enumerate().map(value).collect()
}

/// The files that an `--arg` may name, depending on whether its parameter takes a type in front.
pub fn files_of(text: &str) -> impl Iterator<Item = PathBuf> {
    let after_type = text.split_once(':').filter(|(name, _)| npy::named_type(name).is_some());
    let names = [text].into_iter().chain(after_type.map(|(_, rest)| rest));
    names.filter(|name| npy::is_named(name)).map(PathBuf::from)
}

fn read_one(position: usize, parameter: &Parameter, text: &str, contents: Contents) -> Result<Value, String> {
    if text.to_ascii_lowercase().contains(".npz") && !npy::is_named(text) {
        return Err(format!("{text} {}", npy_header::ARCHIVE));
    }
    if let (Contents::Unused, Parameter::Array(array), Some((generator, shape))) =
        (contents, parameter, text.split_once(':'))
        && generate::NAMES.contains(&generator)
        && !npy::is_named(text)
    {
        return Ok(Value::Blank(array.element, generate::sizes(shape)?));
    }
    let value = match element_of(parameter) {
        Some(element) => read_as(position, parameter, element, text),
        None => read_untyped(position, parameter, text),
    };
    value.map_err(|why| match Path::new(text).is_file() && !npy::is_named(text) {
        true => format!("{text} is not read, as its name does not end in .npy; write it with NumPy's save"),
        false => why,
    })
}

/// A pointer or a struct has no element type, so the value says which it has.
fn read_untyped(position: usize, parameter: &Parameter, text: &str) -> Result<Value, String> {
    if let Some((name, value)) = text.split_once(':')
        && let Some(scalar) = npy::named_type(name)
    {
        return read_as(position, parameter, scalar.into(), value);
    }
    let is_pointer = matches!(parameter, Parameter::Pointer { .. });
    if npy::is_named(text) {
        let file = files::read(Path::new(text))?;
        let tensor = npy::decode(&file, npy::scalar_type(&file)).map_err(|why| format!("{text} {why}"))?;
        return Ok(Value::Tensor(tensor.into_row_major()));
    }
    match literal::parse(text, ScalarType::I64) {
        Ok(address) if is_pointer && address.shape.is_empty() => Ok(Value::Address(address)),
        _ if is_pointer && text.starts_with('@') => {
            read_as(position, parameter, ScalarType::I64.into(), text)
        }
        _ => Err(format!("the kernel does not say what type it holds; put one in front, as in f32:{text}")),
    }
}

fn read_as(
    position: usize,
    parameter: &Parameter,
    element: ElementType,
    text: &str,
) -> Result<Value, String> {
    let tensor = if npy::is_named(text) {
        npy::decode(&files::read(Path::new(text))?, element.scalar).map_err(|why| format!("{text} {why}"))?
    } else if let Some(view) = text.strip_prefix('@') {
        let (base, slices) = view.split_at(view.find('[').unwrap_or(view.len()));
        let base = base.parse().map_err(|_| format!("'{text}' is not a view; write one like @1[3:]"))?;
        return Ok(Value::View(base, slices.parse()?));
    } else if let Some((generator, shape)) = text.split_once(':') {
        generate::tensor(generator, shape, element, position as u64)?
    } else {
        literal::parse(text, element.scalar)?
    };
    let shape = &tensor.shape;
    if let Some(lanes) = element.lanes
        && shape.last() != Some(&lanes.into())
    {
        return Err(format!("{element} needs a last axis of {lanes}, but the shape is {shape:?}"));
    }
    if matches!(parameter, Parameter::Scalar { .. }) && !without_lanes(shape, element).is_empty() {
        return Err(format!("it must be a single {element}, but has shape {shape:?}"));
    }
    // Only a strided parameter can take Fortran's order, and even it needs a vector's lanes side by side.
    let strided =
        matches!(parameter, Parameter::Array(array) if array.strides.is_some() && element.lanes.is_none());
    Ok(Value::Tensor(if strided { tensor } else { tensor.into_row_major() }))
}

/// The arguments of a launch, on its device.
pub struct Arguments(Vec<Slot>);

enum Slot {
    Scalar(Scalar, Tensor),
    Bytes(Tensor),
    Array { array: Array, storage: Array, input: Tensor },
    View(Array, Dtype),
}

impl Arguments {
    pub fn upload(device: &Device, parameters: &[Parameter], values: Vec<Value>) -> Result<Self> {
        let (mut slots, mut views) = (Vec::new(), Vec::new());
        for (position, (parameter, value)) in parameters.iter().zip(values).enumerate() {
            slots.push(match value {
                Value::Tensor(tensor) => Some(Slot::upload(device, parameter, tensor)?),
                Value::Address(tensor) => {
                    Some(Slot::Scalar(Scalar::from_bytes(ScalarType::I64, &tensor.bytes)?, tensor))
                }
                Value::Blank(element, shape) => {
                    Some(Slot::View(blank(device, position, element, &shape)?, element.scalar.into()))
                }
                Value::View(base, slices) => {
                    views.push((position, base, slices));
                    None
                }
            });
        }
        for (position, base, slices) in views {
            let refuse = |why: String| format!("argument {position}: {why}");
            let (array, dtype) = match slots.get(base) {
                Some(Some(Slot::Array { array, input, .. })) => (array, input.dtype),
                Some(Some(Slot::View(array, dtype))) => (array, *dtype),
                _ => {
                    return Err(
                        refuse(format!("@{base} must name an array argument, or an earlier view")).into()
                    );
                }
            };
            let view = slices.apply(array.shape(), array.strides()).map_err(refuse)?;
            slots[position] = Some(Slot::View(array.view(view.offset, &view.shape, &view.strides)?, dtype));
        }
        Ok(Self(slots.into_iter().flatten().collect()))
    }

    pub fn for_launch(&self) -> Vec<Argument<'_>> {
        let arguments = self.0.iter().map(|slot| match slot {
            &Slot::Scalar(scalar, _) => Argument::Scalar(scalar),
            Slot::Bytes(tensor) => Argument::Bytes(&tensor.bytes),
            Slot::Array { array, .. } | Slot::View(array, _) => Argument::Array(array),
        });
        arguments.collect()
    }

    pub fn is_array(&self, position: usize) -> bool {
        matches!(self.0[position], Slot::Array { .. } | Slot::View(..))
    }

    /// The argument as it is now, in the dtype that came in.
    pub fn download(&self, position: usize) -> Result<Tensor> {
        let (array, dtype) = match &self.0[position] {
            Slot::Scalar(_, input) | Slot::Bytes(input) => return Ok(input.clone()),
            Slot::Array { array, input, .. } => (array, input.dtype),
            Slot::View(array, dtype) => (array, *dtype),
        };
        download_as(array, dtype)
    }

    /// Undoes what launches have written.
    pub fn restore(&self) -> Result<()> {
        for slot in &self.0 {
            if let Slot::Array { storage, input, .. } = slot {
                storage.write_bytes(&input.bytes)?;
            }
        }
        Ok(())
    }
}

impl Slot {
    fn upload(device: &Device, parameter: &Parameter, input: Tensor) -> kopt::Result<Self> {
        let element = element_of(parameter).unwrap_or(input.dtype.scalar.into());
        if let Parameter::Bytes { .. } = parameter {
            return Ok(Self::Bytes(input));
        }
        if let Parameter::Scalar { .. } = parameter {
            let mut padded = input.bytes.clone();
            padded.resize(element.size(), 0);
            return Ok(Self::Scalar(Scalar::from_bytes(element, &padded)?, input));
        }
        let shape = without_lanes(&input.shape, element);
        if !input.fortran_order {
            let array = Array::from_bytes(device, element, shape, &input.bytes)?;
            return Ok(Self::Array { storage: array.clone(), array, input });
        }
        // Fortran's order is the row-major order of the transpose.
        let storage = Array::from_bytes(device, element, &reversed(shape), &input.bytes)?;
        Ok(Self::Array { array: storage.view(0, shape, &reversed(storage.strides()))?, storage, input })
    }
}

/// A host function's result. A struct is its bytes.
pub fn download(result: &OwnedArgument) -> Result<Tensor> {
    Ok(match result {
        OwnedArgument::Array(array) => download_as(array, array.element().scalar.into())?,
        OwnedArgument::Bytes(bytes) => Tensor::new(ScalarType::I8, vec![bytes.len()], bytes.clone()),
        OwnedArgument::Scalar(value) => {
            let ElementType { scalar, lanes } = value.element();
            let bytes = &value.bytes()[..scalar.size() * usize::from(lanes.unwrap_or(1))];
            Tensor::new(scalar, Vec::from_iter(lanes.map(usize::from)), bytes.to_vec())
        }
    })
}

fn download_as(array: &Array, dtype: Dtype) -> Result<Tensor> {
    let shape = array.shape().iter().copied().chain(array.element().lanes.map(usize::from)).collect();
    Ok(Tensor::new(dtype, shape, array.to_bytes()?))
}

fn element_of(parameter: &Parameter) -> Option<ElementType> {
    match parameter {
        Parameter::Scalar { element, .. } => Some(*element),
        Parameter::Array(array) => Some(array.element),
        _ => None,
    }
}

fn without_lanes(shape: &[usize], element: ElementType) -> &[usize] {
    &shape[..shape.len() - usize::from(element.lanes.is_some())]
}

fn reversed<T: Copy>(items: &[T]) -> Vec<T> {
    items.iter().rev().copied().collect()
}

/// Arguments that are only to be described. Some of their arrays have no memory, so no kernel may run on them.
pub fn describe(kernel: &Signature, texts: &[String]) -> Result<Vec<OwnedArgument>> {
    let values = read(kernel, texts, Contents::Unused)?;
    let arguments = Arguments::upload(&Device::cpu(), &kernel.parameters, values)?;
    Ok(arguments.for_launch().iter().map(OwnedArgument::new).collect())
}

/// An array at an address of its own, behind which there is no memory.
#[allow(unsafe_code)]
fn blank(device: &Device, position: usize, element: ElementType, shape: &[usize]) -> kopt::Result<Array> {
    let stride =
        |axis: usize| shape[axis + 1..].iter().fold(1, |all: isize, &size| all.saturating_mul(size as isize));
    let strides = Vec::from_iter((0..shape.len()).map(stride));
    // SAFETY: only `describe` asks for these, and its callers compile, which neither launches nor copies.
    unsafe { Array::from_raw(device, (position as u64 + 1) << 50, element, shape, &strides, ()) }
}
