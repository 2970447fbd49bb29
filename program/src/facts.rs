//! What is known of a launch, and so may be assumed by a variant of its kernel.
//!
//! Facts are attributes on the `kernel.func`, so that each pass of the optimiser can be tried on its own:
//!
//! ```mlir
//! kernel.func @k(%n: i32 {kernel.known = array<i64: 0, 1000, 4>},
//!                %x: memref<?xf32> {kernel.known = array<i64: 1, 4096, 1>, kernel.alignment = 16, kernel.exclusive})
//!   attributes {kernel.block = array<i64: 256, 1, 1>, kernel.grid = array<i64: 1, 64, 1,  1, 1, 1,  1, 1, 1>}
//! ```
//!
//! Each [`Known`] is three numbers. An array's are those of its sizes, and then those of its strides if it has a layout.

use kopt_dialects::facts::{ALIGNMENT, BLOCK, EXCLUSIVE, GRID, KNOWN, MACHINE};
use kopt_dialects::ir::Attr;
use kopt_dialects::ops::kernel;
use serde::{Deserialize, Serialize};

pub use crate::known::Known;

/// The bytes of the widest load or store, and so the largest alignment or multiple that is worth knowing.
pub const WIDEST_ACCESS: i64 = 16;

/// The most blocks of a grid along each axis.
pub const LARGEST_GRID: [i32; 3] = [i32::MAX, 65535, 65535];

/// The launches of one kernel that a variant serves.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Facts {
    pub block: [u32; 3],
    /// The grid that the user asks for, whatever the variant makes of it.
    pub grid: [Known; 3],
    /// One for each parameter.
    pub parameters: Vec<Fact>,
}

/// What is known of one argument.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fact {
    #[default]
    None,
    /// An integer or an index, read as signed.
    Integer(Known),
    Array(ArrayFacts),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ArrayFacts {
    /// Of the element whose indices are all 0, in bytes.
    pub alignment: u32,
    /// It shares no byte with another argument or a device variable, unless the kernel writes to neither.
    pub exclusive: bool,
    pub sizes: Vec<Known>,
    /// In elements; empty if the parameter has the identity layout.
    pub strides: Vec<Known>,
}

impl Facts {
    /// The facts that a kernel carries, if it has any. What they leave out is unknown.
    pub fn of(kernel: kernel::FuncOp) -> Option<Self> {
        let block: [i64; 3] = kernel.attribute(BLOCK)?.as_i64s()?.try_into().ok()?;
        let any_grid = LARGEST_GRID.map(|most| Known::between(1, most.into()));
        let dictionaries = kernel.arg_attrs().and_then(Attr::as_array).unwrap_or_default();
        let fact = |(position, parameter): (usize, kopt_dialects::ir::Value)| {
            let entry = |name| dictionaries.get(position)?.entry(name);
            let mut known = Known::read(entry(KNOWN));
            let Some(array) = parameter.ty().as_memref() else {
                return known.pop().map_or(Fact::None, Fact::Integer);
            };
            known.resize(known.len().max(array.rank()), Known::between(0, i64::MAX));
            Fact::Array(ArrayFacts {
                alignment: entry(ALIGNMENT).and_then(Attr::as_i32).map_or(1, |bytes| bytes.max(1) as u32),
                exclusive: entry(EXCLUSIVE).is_some(),
                strides: known.split_off(array.rank()),
                sizes: known,
            })
        };
        block.iter().all(|size| (1..=1024).contains(size)).then_some(Self {
            block: block.map(|size| size as u32),
            grid: Known::read(kernel.attribute(GRID)).try_into().unwrap_or(any_grid),
            parameters: kernel.body().entry()?.arguments().into_iter().enumerate().map(fact).collect(),
        })
    }

    /// Puts the facts on a kernel, in place of any attributes that its parameters had.
    pub fn attach(&self, kernel: kernel::FuncOp) {
        let cx = kernel.cx();
        let dictionary = |fact: &Fact| match fact {
            Fact::None => Attr::dictionary(cx, &[]),
            Fact::Integer(known) => Attr::dictionary(cx, &[(KNOWN, Known::write(cx, [known]))]),
            Fact::Array(array) => {
                let known = Known::write(cx, array.sizes.iter().chain(&array.strides));
                let mut entries = vec![(KNOWN, known), (ALIGNMENT, Attr::i64(cx, array.alignment.into()))];
                entries.extend(array.exclusive.then(|| (EXCLUSIVE, Attr::unit(cx))));
                Attr::dictionary(cx, &entries)
            }
        };
        kernel.set_attribute(BLOCK, Attr::i64s(cx, &self.block.map(i64::from)));
        kernel.set_attribute(GRID, Known::write(cx, &self.grid));
        kernel.set_arg_attrs(Attr::array(cx, &Vec::from_iter(self.parameters.iter().map(dictionary))));
    }

    /// Takes the facts off a kernel, with any other attributes of its parameters.
    pub fn detach(kernel: kernel::FuncOp) {
        [BLOCK, GRID, MACHINE, "arg_attrs"].into_iter().for_each(|name| kernel.remove_attribute(name));
    }

    pub fn threads(&self) -> u32 {
        self.block.iter().product()
    }
}
