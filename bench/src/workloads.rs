//! The benchmark kernels, with their inputs and launch shapes.

use kopt::{Argument, Array, Device, Launch, Result, Scalar, ScalarType};

const LENGTH: usize = 1 << 27;
const MATRIX: usize = 2048;

/// One job, written in `kernels/NAME.mlir` and in `kernels/NAME.cu`.
pub struct Workload {
    pub name: &'static str,
    pub mlir: &'static str,
    pub cuda: &'static str,
    pub launch: Launch,
    /// The last is the output.
    pub inputs: Vec<Input>,
    /// The size that the CUDA C++ kernel takes after the inputs.
    pub size: usize,
    /// The fewest bytes that the job must read and write; `None` where arithmetic bounds it.
    pub traffic: Option<usize>,
}

macro_rules! workload {
    ($name:literal, $($field:ident: $value:expr),*) => {
        Workload {
            name: $name,
            mlir: include_str!(concat!("../kernels/", $name, ".mlir")),
            cuda: include_str!(concat!("../kernels/", $name, ".cu")),
            $($field: $value),*
        }
    };
}

pub fn all() -> Vec<Workload> {
    use Input::*;
    vec![
        workload!("saxpy",
            launch: Launch::new(LENGTH / 256, 256),
            inputs: vec![Number(0.5f32.into()), Uniform(&[LENGTH]), Uniform(&[LENGTH])],
            size: LENGTH,
            traffic: Some(12 * LENGTH)
        ),
        workload!("matmul_tiled",
            launch: Launch::new([MATRIX / 16; 2], [16, 16]),
            inputs: vec![Uniform(&[MATRIX; 2]), Uniform(&[MATRIX; 2]), Zeros(&[MATRIX; 2])],
            size: MATRIX,
            traffic: None
        ),
    ]
}

/// How to make an argument. Arrays hold `f32`, and have the given shape.
pub enum Input {
    Number(Scalar),
    Zeros(&'static [usize]),
    /// Random numbers from 0 to 1.
    Uniform(&'static [usize]),
}

/// An argument.
pub enum Value {
    Scalar(Scalar),
    Array(Array),
}

impl Input {
    pub fn make(&self, device: &Device, rng: &mut fastrand::Rng) -> Result<Value> {
        // Repeating is much quicker than drawing, and a prime period lines up with no row or block.
        const PERIOD: usize = 1_000_003;
        Ok(match *self {
            Self::Number(scalar) => Value::Scalar(scalar),
            Self::Zeros(shape) => Value::Array(Array::zeros(device, ScalarType::F32, shape)?),
            Self::Uniform(shape) => {
                let count: usize = shape.iter().product();
                let period: Vec<u8> = (0..PERIOD).flat_map(|_| rng.f32().to_ne_bytes()).collect();
                let bytes = &period.repeat(count.div_ceil(PERIOD))[..count * size_of::<f32>()];
                Value::Array(Array::from_bytes(device, ScalarType::F32, shape, bytes)?)
            }
        })
    }
}

impl<'a> From<&'a Value> for Argument<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Scalar(scalar) => (*scalar).into(),
            Value::Array(array) => array.into(),
        }
    }
}
