//! What the host must know to call a module: its kernels, their parameters, and how they can fail.

use std::fmt;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::fault::Faults;
use crate::launch::LaunchPlan;
use crate::mangle::cpp_names;

/// The outside of a module.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    /// The entry points, in source order.
    pub kernels: Vec<Kernel>,
    /// The assertions, if there are any.
    pub faults: Option<Faults>,
    /// The device variables that the host can reach.
    pub variables: Vec<Variable>,
    /// The kernels that may have variants.
    pub candidates: Vec<Candidate>,
    /// For a variant, how to start it, unless that is as the user asks.
    pub plan: Option<LaunchPlan>,
    /// Whether it is known that the stages before the optimiser have no warning or remark for it.
    #[serde(default)]
    pub is_unremarkable: bool,
}

/// A kernel that may have variants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub kernel: String,
    /// The variables that it reaches and that can change, each with whether any kernel may write to it.
    pub variables: Vec<(String, bool)>,
    /// Whether it may get at memory by an address, so that no array is known to be apart from the rest.
    pub has_pointers: bool,
    /// The parameters of its variants, which have arrays in place of the pointers that they can follow.
    pub parameters: Vec<Parameter>,
}

impl Interface {
    /// Gives each kernel the shortest name in C++ that no other has.
    pub fn use_cpp_names(&mut self) {
        let mut counts = FxHashMap::<String, usize>::default();
        self.kernels
            .iter()
            .flat_map(|kernel| cpp_names(&kernel.name))
            .for_each(|name| *counts.entry(name).or_default() += 1);
        for kernel in &mut self.kernels {
            let unique = cpp_names(&kernel.name).into_iter().find(|name| counts[name] == 1);
            kernel.name = unique.unwrap_or_else(|| kernel.name.clone());
        }
    }
}

/// A public `memref.global` that the module defines, in global or constant memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    /// The name in the source.
    pub name: String,
    /// The name in the PTX and the cubin.
    pub symbol: String,
    /// The type of each element.
    pub element: ElementType,
    /// The size of each dimension. The elements lie in row-major order.
    pub shape: Vec<usize>,
    /// Whether the code counts on it never changing.
    pub constant: bool,
}

/// An entry point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kernel {
    /// The name in the source.
    pub name: String,
    /// The name in the PTX and the cubin.
    pub symbol: String,
    /// The parameters, as the source has them.
    pub parameters: Vec<Parameter>,
    /// The bytes of the shared arrays that the kernel and its callees declare.
    pub static_shared_bytes: u64,
    /// What a launch on a GPU must add to its dynamic shared bytes, for the arrays that a cubin has no room for.
    pub extra_shared_bytes: u64,
    /// The most threads that a block may have, if the kernel bounds them.
    pub max_threads: Option<u32>,
    /// Whether it may wait for the whole grid, all of whose blocks must then be resident at once.
    pub cooperative: bool,
    /// The blocks of each cluster, if the kernel fixes them.
    pub cluster: Option<[u32; 3]>,
}

/// A kernel's parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Parameter {
    /// Passed by value, as its bytes in memory.
    #[non_exhaustive]
    Scalar {
        /// The value's type.
        element: ElementType,
    },
    /// Passed as the pointer to its first element, then its dynamic sizes, then its dynamic strides.
    Array(ArrayType),
    /// A bare pointer. It takes a contiguous array of any type, or an address as an `i64`.
    #[non_exhaustive]
    Pointer {
        /// Whether the kernel may write through it.
        written: bool,
    },
    /// A struct, or any other value that has no element type, passed as its bytes in memory.
    #[non_exhaustive]
    Bytes {
        /// How many there are, padding included.
        size: u64,
        /// The parameter's alignment among the kernel's.
        alignment: u64,
    },
}

impl Kernel {
    /// A kernel with no shared memory, no bound on its blocks, and no need of a cooperative launch.
    #[doc(hidden)]
    pub fn new(name: &str, symbol: &str, parameters: Vec<Parameter>) -> Self {
        let (name, symbol) = (name.to_owned(), symbol.to_owned());
        Self {
            name,
            symbol,
            parameters,
            static_shared_bytes: 0,
            extra_shared_bytes: 0,
            max_threads: None,
            cooperative: false,
            cluster: None,
        }
    }
}

impl From<ElementType> for Parameter {
    fn from(element: ElementType) -> Self {
        Self::Scalar { element }
    }
}

impl Parameter {
    #[doc(hidden)]
    pub fn pointer(written: bool) -> Self {
        Self::Pointer { written }
    }

    #[doc(hidden)]
    pub fn bytes(size: u64, alignment: u64) -> Self {
        Self::Bytes { size, alignment }
    }

    /// Whether the kernel may write to an array that is passed here.
    pub fn is_written(&self) -> bool {
        matches!(self, Self::Array(ArrayType { written: true, .. }) | Self::Pointer { written: true })
    }
}

/// What a kernel requires of an array argument. `None` stands for a number that the launch passes, as an i64.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ArrayType {
    /// The type of each element.
    pub element: ElementType,
    /// The size of each dimension.
    pub shape: Vec<Option<i64>>,
    /// The stride of each dimension in elements; absent when the array must be contiguous in row-major order.
    pub strides: Option<Vec<Option<i64>>>,
    /// Whether the kernel may write to the array.
    pub written: bool,
}

/// A number's type. Integers are signless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ScalarType {
    /// A boolean, one byte in memory.
    I1,
    /// An 8-bit integer.
    I8,
    /// A 16-bit integer.
    I16,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer; also `index` and an address.
    I64,
    /// IEEE half precision.
    F16,
    /// The upper half of an `f32`.
    BF16,
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
    /// `complex<f32>`.
    Complex64,
    /// `complex<f64>`.
    Complex128,
}

/// The type of a scalar parameter or of an array's elements: a number, or a short vector of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ElementType {
    /// The type of the number, or of each lane.
    pub scalar: ScalarType,
    /// The length, for a vector.
    pub lanes: Option<u8>,
}

impl ScalarType {
    /// The bytes that a value takes in memory.
    pub fn size(self) -> usize {
        match self {
            Self::I1 | Self::I8 => 1,
            Self::I16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 | Self::Complex64 => 8,
            Self::Complex128 => 16,
        }
    }
}

impl ElementType {
    /// The bytes that a value takes in memory. A 3-vector, which only a scalar can be, is padded to four lanes.
    pub fn size(self) -> usize {
        self.scalar.size() * usize::from(self.lanes.unwrap_or(1)).next_power_of_two()
    }

    /// The alignment that an address of such a value must have.
    pub fn alignment(self) -> usize {
        match self.scalar {
            // As NumPy and C align them.
            ScalarType::Complex64 | ScalarType::Complex128 => self.size() / 2,
            _ => self.size().min(16),
        }
    }
}

impl From<ScalarType> for ElementType {
    fn from(scalar: ScalarType) -> Self {
        Self { scalar, lanes: None }
    }
}

/// As MLIR spells it.
impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::I1 => "i1",
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Complex64 => "complex<f32>",
            Self::Complex128 => "complex<f64>",
        })
    }
}

/// As MLIR spells it.
impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.lanes {
            None => self.scalar.fmt(f),
            Some(lanes) => write!(f, "vector<{lanes}x{}>", self.scalar),
        }
    }
}

impl ArrayType {
    /// An array that the kernel may write to.
    #[doc(hidden)]
    pub fn new(element: ElementType, shape: Vec<Option<i64>>, strides: Option<Vec<Option<i64>>>) -> Self {
        Self { element, shape, strides, written: true }
    }
}
