//! Makes a workload's arguments and compares its results, on all cores.

use std::thread;

use anyhow::{Result, bail};
use half::f16;
use kopt::{Argument, Array, Device, ScalarType};
use serde::Serialize;

/// The elements that one thread takes.
const CHUNK: usize = 1 << 22;

/// How to make an argument.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Input {
    Number(f32),
    Array { element: Element, shape: Vec<usize>, fill: Fill },
}

#[derive(Clone, Copy, Serialize)]
pub enum Element {
    U8,
    I32,
    F16,
    F32,
}

#[derive(Clone, Copy, Serialize)]
#[serde(tag = "kind")]
pub enum Fill {
    Zeros,
    Uniform {
        low: f32,
        high: f32,
    },
    Whole {
        below: u32,
    },
    /// Where each row of a sparse matrix starts.
    RowStarts,
}

/// An argument.
pub enum Value {
    Number(f32),
    Array(Element, Array),
}

/// The same at every call. Arrays pass through `staging`, which is kept because fresh pages are slow.
pub fn make(inputs: &[Input], device: &Device, staging: &mut Vec<u8>) -> Result<Vec<Value>> {
    let make = |(seed, input): (u64, &Input)| match *input {
        Input::Number(number) => Ok(Value::Number(number)),
        Input::Array { element, ref shape, fill } => {
            let array = Array::zeros(device, element.scalar(), shape)?;
            if !matches!(fill, Fill::Zeros) {
                let bytes = room(staging, &array);
                fill.write(element, seed, bytes);
                array.write_bytes(bytes)?;
            }
            Ok(Value::Array(element, array))
        }
    };
    (1..).zip(inputs).map(make).collect()
}

pub fn output(values: &[Value]) -> Result<(Element, &Array)> {
    let Some(Value::Array(element, array)) = values.last() else {
        bail!("the last argument must be the output")
    };
    Ok((*element, array))
}

/// The array's bytes, at the start of `staging`.
pub fn read<'a>(array: &Array, staging: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    let bytes = room(staging, array);
    array.read_bytes(bytes)?;
    Ok(bytes)
}

pub fn size_in_bytes(array: &Array) -> usize {
    array.shape().iter().product::<usize>() * array.element().size()
}

fn room<'a>(staging: &'a mut Vec<u8>, array: &Array) -> &'a mut [u8] {
    let size = size_in_bytes(array);
    staging.resize(size.max(staging.len()), 0);
    &mut staging[..size]
}

impl Fill {
    /// Rows have from 0 to 24 entries.
    pub fn row_start(row: usize) -> usize {
        12 * row + row * row % 13
    }

    fn write(self, element: Element, seed: u64, bytes: &mut [u8]) {
        in_parallel(bytes.chunks_mut(CHUNK * element.size()).enumerate(), |(chunk, bytes)| {
            let mut rng = fastrand::Rng::with_seed(seed << 32 | chunk as u64).fork();
            for (index, cell) in (chunk * CHUNK..).zip(bytes.chunks_exact_mut(element.size())) {
                let number = match self {
                    Self::Zeros => 0.0,
                    Self::Uniform { low, high } => (low + rng.f32() * (high - low)).into(),
                    Self::Whole { below } => rng.u32(..below).into(),
                    Self::RowStarts => Self::row_start(index) as f64,
                };
                element.encode(number, cell);
            }
        });
    }
}

impl Element {
    /// For integers, the share that differ. For floats, the largest difference over the largest expected
    /// magnitude, which is NaN if a NaN is found.
    pub fn error(self, found: &[u8], expected: &[u8]) -> f64 {
        let size = self.size();
        let chunks = found.chunks(CHUNK * size).zip(expected.chunks(CHUNK * size));
        let (counts, gaps): (Vec<_>, Vec<_>) =
            in_parallel(chunks.filter(|(a, b)| a != b), |(found, expected)| {
                let gaps = || self.numbers(found).zip(self.numbers(expected)).map(|(a, b)| (a - b).abs());
                (gaps().filter(|&gap| gap != 0.0).count(), largest(gaps()))
            })
            .into_iter()
            .unzip();
        let differing: usize = counts.iter().sum();
        if differing == 0 || matches!(self, Self::U8 | Self::I32) {
            return differing as f64 / (expected.len() / size) as f64;
        }
        let magnitude = |chunk| largest(self.numbers(chunk).map(f64::abs));
        largest(gaps) / largest(in_parallel(expected.chunks(CHUNK * size), magnitude))
    }

    pub fn numbers(self, bytes: &[u8]) -> impl Iterator<Item = f64> {
        bytes.chunks_exact(self.size()).map(move |cell| self.decode(cell))
    }

    pub fn size(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::F16 => 2,
            Self::I32 | Self::F32 => 4,
        }
    }

    pub fn encode(self, number: f64, cell: &mut [u8]) {
        match self {
            Self::U8 => cell[0] = number as u8,
            Self::I32 => cell.copy_from_slice(&(number as i32).to_ne_bytes()),
            Self::F16 => cell.copy_from_slice(&f16::from_f64(number).to_ne_bytes()),
            Self::F32 => cell.copy_from_slice(&(number as f32).to_ne_bytes()),
        }
    }

    fn decode(self, cell: &[u8]) -> f64 {
        match self {
            Self::U8 => cell[0].into(),
            Self::I32 => i32::from_ne_bytes([cell[0], cell[1], cell[2], cell[3]]).into(),
            Self::F16 => f16::from_ne_bytes([cell[0], cell[1]]).into(),
            Self::F32 => f32::from_ne_bytes([cell[0], cell[1], cell[2], cell[3]]).into(),
        }
    }

    fn scalar(self) -> ScalarType {
        match self {
            Self::U8 => ScalarType::I8,
            Self::I32 => ScalarType::I32,
            Self::F16 => ScalarType::F16,
            Self::F32 => ScalarType::F32,
        }
    }
}

impl<'a> From<&'a Value> for Argument<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Number(number) => (*number).into(),
            Value::Array(_, array) => array.into(),
        }
    }
}

/// Gives each item a thread.
pub fn in_parallel<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    thread::scope(|scope| {
        let workers = Vec::from_iter(items.into_iter().map(|item| scope.spawn(|| work(item))));
        workers.into_iter().map(|worker| worker.join().expect("no panic")).collect()
    })
}

/// A NaN with no sign counts as the largest.
fn largest(numbers: impl IntoIterator<Item = f64>) -> f64 {
    numbers.into_iter().max_by(f64::total_cmp).unwrap_or_default()
}
