//! Arrays: their elements, their shapes, and views of them.

use kopt_dialects::ir::DYNAMIC;

use super::text::list;
use super::tree::Known;
use super::{Builder, Step, Type, Value};
use crate::{ElementType, ScalarType};

impl Builder {
    /// Reads an element.
    pub fn load(&mut self, array: Value, indices: &[Value]) -> Value {
        self.op("memref.load", &[&[array], indices].concat())
    }

    /// Writes an element.
    pub fn store(&mut self, value: Value, array: Value, indices: &[Value]) {
        self.op("memref.store", &[&[value, array], indices].concat());
    }

    /// The size of a dimension, as an `index`.
    pub fn dim(&mut self, array: Value, dimension: usize) -> Value {
        self.op(&format!("memref.dim {dimension}"), &[array])
    }

    /// An array that the threads of a block share. Its shape is static, and its contents start undefined.
    ///
    /// ```
    /// # use kopt::{ScalarType, build::*};
    /// # kopt::cache::set_folder(None);
    /// # let mut b = Builder::new("example");
    /// b.kernel("broadcast", [("x", Type::array(ScalarType::F32, &[Some(64)]))], |b, [x]| {
    ///     let tile = b.shared_array(Type::array(ScalarType::F32, &[Some(64)]));
    ///     let (i, zero) = (b.op("kernel.thread_id x", &[]), b.index(0));
    ///     let own = b.load(x, &[i]);
    ///     b.store(own, tile, &[i]);
    ///     b.op("kernel.barrier", &[]);
    ///     let first = b.load(tile, &[zero]);
    ///     b.store(first, x, &[i]);
    /// });
    /// # b.finish()?;
    /// # Ok::<(), kopt::Error>(())
    /// ```
    pub fn shared_array(&mut self, ty: Type) -> Value {
        self.apply("kernel.shared_array", &[], Some(ty)).pop().unwrap_or_default()
    }

    /// The same, but private to the thread.
    pub fn local_array(&mut self, ty: Type) -> Value {
        self.apply("kernel.local_array", &[], Some(ty)).pop().unwrap_or_default()
    }

    /// The named ops that are not in the table, because their form depends on the array's type.
    pub(super) fn view(
        &mut self,
        name: &str,
        words: &[&str],
        operands: &[Value],
        result: Option<&Type>,
    ) -> Step<Value> {
        let usage = match name {
            "memref.dim" | "memref.stride" => "the number of a dimension after its name, and an array",
            "memref.subview" => {
                "at, range or all for each dimension, and an array, an index for each at, and three for each range"
            }
            "memref.reinterpret_cast" => "an array, then an index for each new size and for each new stride",
            "memref.view" => {
                "a whole array of i8, an offset, an index for each dynamic size, and the new type"
            }
            "memref.cast" => "an array and its new type, which has strides if the old one does",
            _ => return Err(format!("the builder has no op named '{name}'")),
        };
        let types = self.operands(operands)?;
        let refusal =
            || format!("'{name}' takes {usage}; it got '{}' and ({})", words.join(" "), list(&types));
        let [ty @ Type::Array { element, shape, strides }, rest @ ..] = &types[..] else {
            return Err(refusal());
        };
        if rest.iter().any(|ty| *ty != Type::Index) {
            return Err(refusal());
        }
        let (array, indices, rank) = (operands[0], &operands[1..], shape.len());
        match (name, words, result) {
            ("memref.dim" | "memref.stride", [dimension], _) if indices.is_empty() => {
                let dimension =
                    dimension.parse::<usize>().ok().filter(|&index| index < rank).ok_or_else(refusal)?;
                if name == "memref.stride" {
                    return Ok(self.metadata(array, *element, rank)?[2 + rank + dimension]);
                }
                let dimension = self.index(dimension as i64);
                self.emit_one(name, String::new(), &[array, dimension], Type::Index)
            }
            ("memref.subview", _, _)
                if words.len() == rank && operand_count(words) == Some(indices.len()) =>
            {
                if rank == 0 {
                    Ok(array)
                } else {
                    self.subview(array, *element, &ty.strides(), words, indices)
                }
            }
            ("memref.reinterpret_cast", [], _) if indices.len() % 2 == 0 => {
                self.reinterpret(array, *element, rank, indices)
            }
            // Without strides the type would also claim that the view starts where its whole array does.
            ("memref.cast", [], Some(to @ Type::Array { strides: new, .. }))
                if indices.is_empty() && (strides.is_none() || new.is_some()) =>
            {
                self.emit_one(name, String::new(), operands, to.clone())
            }
            ("memref.view", [], Some(to)) if *element == ScalarType::I8.into() && !indices.is_empty() => {
                self.emit_one(name, String::new(), operands, to.clone())
            }
            _ => Err(refusal()),
        }
    }

    fn subview(
        &mut self,
        array: Value,
        element: ElementType,
        strides: &[Option<i64>],
        words: &[&str],
        mut indices: &[Value],
    ) -> Step<Value> {
        let (mut parts, mut new_strides) = (Parts::default(), Vec::new());
        for (dimension, (&word, stride)) in words.iter().zip(strides).enumerate() {
            let (start, length, step);
            (start, length, step, indices) = match (word, indices) {
                ("at", [index, rest @ ..]) => (*index, Ok(1), Ok(1), rest),
                ("range", [start, length, step, rest @ ..]) => {
                    (*start, Err(*length), self.stride(*step), rest)
                }
                _ => (self.index(0), Err(self.dim(array, dimension)), Ok(1), indices),
            };
            parts.offsets.push(Err(start));
            parts.sizes.push(length);
            parts.strides.push(step);
            if word != "at" {
                new_strides.push(stride.zip(step.ok()).and_then(|(stride, step)| stride.checked_mul(step)));
            }
        }
        let ty = Type::strided(element, &vec![None; new_strides.len()], &new_strides);
        self.emit_view("memref.subview", array, &parts, ty)
    }

    fn reinterpret(
        &mut self,
        array: Value,
        element: ElementType,
        rank: usize,
        indices: &[Value],
    ) -> Step<Value> {
        let (metadata, (sizes, strides)) =
            (self.metadata(array, element, rank)?, indices.split_at(indices.len() / 2));
        let parts = Parts {
            offsets: vec![Err(metadata[1])],
            sizes: sizes.iter().copied().map(Err).collect(),
            strides: strides.iter().map(|&stride| self.stride(stride)).collect(),
        };
        let strides = Vec::from_iter(parts.strides.iter().map(|stride| stride.ok()));
        let ty = Type::strided(element, &vec![None; sizes.len()], &strides);
        self.emit_view("memref.reinterpret_cast", metadata[0], &parts, ty)
    }

    /// The base, the offset, the sizes and the strides.
    fn metadata(&mut self, array: Value, element: ElementType, rank: usize) -> Step<Vec<Value>> {
        let results = [vec![Type::array(element, &[])], vec![Type::Index; 1 + 2 * rank]].concat();
        self.emit("memref.extract_strided_metadata", String::new(), &[array], &results)
    }

    /// A stride of 1 goes into the type, where it lets neighbouring accesses be merged.
    fn stride(&self, stride: Value) -> Number {
        if self.known(stride) == Known::Constant(1) { Ok(1) } else { Err(stride) }
    }

    fn emit_view(&mut self, name: &str, array: Value, parts: &Parts, ty: Type) -> Step<Value> {
        let (mut operands, mut counts, mut properties) = (vec![array], vec![1], Vec::new());
        for (name, numbers) in
            [("offsets", &parts.offsets), ("sizes", &parts.sizes), ("strides", &parts.strides)]
        {
            let dynamic = Vec::from_iter(numbers.iter().filter_map(|number| number.err()));
            counts.push(dynamic.len());
            operands.extend(dynamic);
            let colon = if numbers.is_empty() { "" } else { ": " };
            let statics = list(numbers.iter().map(|number| number.unwrap_or(DYNAMIC)));
            properties.push(format!("static_{name} = array<i64{colon}{statics}>"));
        }
        properties.push(format!("operandSegmentSizes = array<i32: {}>", list(counts)));
        self.emit_one(name, list(properties), &operands, ty)
    }
}

/// A static number, or else the value that holds it.
type Number = Result<i64, Value>;

#[derive(Default)]
struct Parts {
    offsets: Vec<Number>,
    sizes: Vec<Number>,
    strides: Vec<Number>,
}

fn operand_count(words: &[&str]) -> Option<usize> {
    let count = |word: &&str| match *word {
        "all" => Some(0),
        "at" => Some(1),
        "range" => Some(3),
        _ => None,
    };
    words.iter().map(count).sum()
}

impl Type {
    /// Whether every value of type `other` is also one of this type.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let agree = |ours: &[Option<i64>], theirs: &[Option<i64>]| {
            ours.len() == theirs.len()
                && ours.iter().zip(theirs).all(|(ours, theirs)| ours.is_none() || ours == theirs)
        };
        match (self, other) {
            (
                Self::Array { element, shape, strides },
                Self::Array { element: theirs, shape: sizes, strides: layout },
            ) => {
                element == theirs
                    && agree(shape, sizes)
                    && strides.as_ref().map_or(layout.is_none(), |strides| agree(strides, &other.strides()))
            }
            _ => self == other,
        }
    }

    fn strides(&self) -> Vec<Option<i64>> {
        match self {
            Self::Array { strides: Some(strides), .. } => strides.clone(),
            Self::Array { shape, .. } => {
                let product = |sizes: &[Option<i64>]| {
                    sizes.iter().try_fold(1i64, |product, size| product.checked_mul((*size)?))
                };
                (1..=shape.len()).map(|inner| product(&shape[inner..])).collect()
            }
            _ => Vec::new(),
        }
    }
}
