//! The types that arrays hold, and how they lie in memory.

use std::alloc;

use crate::ir::{Float, Layout, MemRef, Type, TypeKind};

/// Why `ty` is not an element type, if it is not.
pub fn check_element_type(ty: Type) -> Result<(), String> {
    let is_number = |ty: Type| {
        matches!(ty.kind(), TypeKind::Integer(1 | 8 | 16 | 32 | 64) | TypeKind::Index | TypeKind::Float(_))
            || ty.fp8_mantissa_bits().is_some()
    };
    let valid = match ty.kind() {
        TypeKind::Complex(part) => matches!(part.as_float(), Some(Float::F32 | Float::F64)),
        TypeKind::Vector(shape, lane) => match shape[..] {
            [1..=4] => is_number(lane),
            [8] => matches!(lane.as_float(), Some(Float::F16 | Float::BF16)),
            _ => false,
        },
        _ => is_number(ty),
    };
    valid.then_some(()).ok_or_else(|| {
        format!(
            "{ty} is not an element type; those are i1, i8, i16, i32, i64, index, f8E4M3FN, f8E5M2, f16, bf16, \
             f32, f64, complex<f32>, complex<f64>, and vectors of 1 to 4 numbers (8 for f16 and bf16)"
        )
    })
}

/// The parts of `ty` if it is an array type, or else why it is not.
pub fn check_array_type(ty: Type) -> Result<MemRef, String> {
    let memref = ty.as_memref().ok_or_else(|| format!("an array must have a rank, which {ty} has not"))?;
    check_element_type(memref.element)?;
    if let TypeKind::Vector(shape, lane) = memref.element.kind()
        && shape == [3]
    {
        return Err(format!(
            "an array cannot hold {}, whose size and alignment differ; use a last dimension of 3, as in memref<?x3x{lane}>",
            memref.element
        ));
    }
    if memref.layout == Layout::Other {
        return Err(format!("an array's layout must be the identity or strided, which that of {ty} is not"));
    }
    Ok(memref)
}

impl Type<'_> {
    /// The bytes that a value of an element type takes in memory, where an i1 is a byte.
    pub fn size_in_memory(self) -> u64 {
        match self.kind() {
            TypeKind::Vector(shape, lane) => shape.iter().product::<i64>() as u64 * lane.size_in_memory(),
            _ => self.bits().expect("an element type has a size").div_ceil(8),
        }
    }

    /// The alignment of an element type: its size, at most 16, and for a complex number that of its parts.
    pub fn alignment_in_memory(self) -> u64 {
        match self.kind() {
            TypeKind::Complex(part) => part.size_in_memory(),
            _ => self.size_in_memory().min(16),
        }
    }
}

impl<'c> Type<'c> {
    /// The size and the alignment of an `!llvm.struct` or an `!llvm.array`.
    pub fn aggregate_layout(self) -> Option<alloc::Layout> {
        self.llvm_layout().filter(|_| self.bits().is_none())
    }

    /// The same of any type that LLVM can store. It aligns a number or a vector to its size, rounded up to a power of two.
    pub fn llvm_layout(self) -> Option<alloc::Layout> {
        if let Some(bits) = self.bits() {
            let size = bits.div_ceil(8).checked_next_power_of_two()? as usize;
            return alloc::Layout::from_size_align(size, size).ok();
        }
        let Some((length, element)) = self.as_llvm_array() else { return Some(self.struct_layout()?.0) };
        let element = element.llvm_layout()?;
        let size = element.size().checked_mul(length.try_into().ok()?)?;
        alloc::Layout::from_size_align(size, element.align()).ok()
    }

    /// The offset and the type of a struct's field, or of an element of an array or a vector.
    pub fn member(self, index: i64) -> Option<(i64, Self)> {
        if let Some(fields) = self.fields() {
            return Some((*self.struct_layout()?.1.get(index as usize)? as i64, fields[index as usize]));
        }
        let element = self.as_llvm_array().map_or(self.scalar(), |(_, element)| element);
        Some((index.wrapping_mul(element.llvm_layout()?.size() as i64), element))
    }

    /// With each field's offset.
    fn struct_layout(self) -> Option<(alloc::Layout, Vec<usize>)> {
        let (mut whole, mut offsets) = (alloc::Layout::new::<()>(), Vec::new());
        for field in self.fields()? {
            let field = field.llvm_layout()?;
            let alignment = if self.is_packed() { 1 } else { field.align() };
            let (longer, offset) =
                whole.extend(alloc::Layout::from_size_align(field.size(), alignment).ok()?).ok()?;
            whole = longer;
            offsets.push(offset);
        }
        Some((whole.pad_to_align(), offsets))
    }
}

/// Why a kernel cannot take a parameter of this type, if it cannot.
pub fn check_parameter_type(ty: Type) -> Result<(), String> {
    const MAX_BYTES: usize = 4096;
    match ty.aggregate_layout().map(|layout| layout.size()) {
        Some(1..=MAX_BYTES) => Ok(()),
        Some(size) => Err(format!("a struct may have 1 to {MAX_BYTES} bytes, and {ty} has {size}")),
        None if ty.is_pointer() => Ok(()),
        None if ty.is_memref() => check_array_type(ty).map(drop),
        None => check_element_type(ty),
    }
}

/// Whether `ty` is f16, bf16, or an element type that is a vector of them.
pub fn is_half(ty: Type) -> bool {
    matches!(ty.scalar().as_float(), Some(Float::F16 | Float::BF16)) && check_element_type(ty).is_ok()
}

impl MemRef<'_> {
    /// The bytes of a contiguous array of this type, if the shape is static and they fit 63 bits.
    pub fn size_in_memory(&self) -> Option<u64> {
        let bytes = self
            .shape
            .iter()
            .try_fold(self.element.size_in_memory() as i64, |bytes, size| bytes.checked_mul((*size)?));
        bytes.map(|bytes| bytes as u64)
    }
}
