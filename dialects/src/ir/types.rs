//! Types, and the context handle that makes them.

use super::{Attr, Nullable, handle};
use crate::ffi::{lend, mlir};

handle! {
    /// A context, as the maker of types.
    Cx(MlirContext)
}

handle! {
    /// A type. [`Type::kind`] takes it apart.
    Type(MlirType), printed by mlirTypePrint
}

/// What a type is made of.
#[derive(Clone, PartialEq)]
pub enum TypeKind<'c> {
    /// A signless integer of this many bits.
    Integer(u32),
    Index,
    Float(Float),
    Complex(Type<'c>),
    /// A vector of fixed shape.
    Vector(Vec<i64>, Type<'c>),
    /// A ranked memref.
    MemRef(MemRef<'c>),
    /// An `!llvm.ptr` into this address space.
    Pointer(u32),
    Other,
}

/// The floating-point types that kernels compute with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Float {
    F16,
    BF16,
    F32,
    F64,
}

/// A ranked memref type. `None` stands for a number that is known only at run time.
#[derive(Clone, PartialEq)]
pub struct MemRef<'c> {
    pub shape: Vec<Option<i64>>,
    pub element: Type<'c>,
    pub layout: Layout,
    pub memory_space: Option<Attr<'c>>,
}

/// How a memref's indices map to positions in memory, in elements.
#[derive(Clone, PartialEq)]
pub enum Layout {
    /// Contiguous, in row-major order.
    Identity,
    Strided {
        strides: Vec<Option<i64>>,
        offset: Option<i64>,
    },
    /// An affine map that no strides describe.
    Other,
}

/// How MLIR stores a size, a stride or an offset that is not static.
pub const DYNAMIC: i64 = i64::MIN;

impl<'c> Cx<'c> {
    pub(crate) fn has_op(self, name: &str) -> bool {
        mlir!(mlirContextIsRegisteredOperation(self.raw, lend(name)))
    }

    pub fn int(self, bits: u32) -> Type<'c> {
        Type::wrap(mlir!(mlirIntegerTypeGet(self.raw, bits)))
    }

    pub fn index(self) -> Type<'c> {
        Type::wrap(mlir!(mlirIndexTypeGet(self.raw)))
    }

    pub fn float(self, float: Float) -> Type<'c> {
        Type::wrap(match float {
            Float::F16 => mlir!(mlirF16TypeGet(self.raw)),
            Float::BF16 => mlir!(mlirBF16TypeGet(self.raw)),
            Float::F32 => mlir!(mlirF32TypeGet(self.raw)),
            Float::F64 => mlir!(mlirF64TypeGet(self.raw)),
        })
    }

    /// The generic `!llvm.ptr`.
    pub fn pointer(self) -> Type<'c> {
        self.pointer_into(0)
    }

    pub fn pointer_into(self, address_space: u32) -> Type<'c> {
        Type::wrap(mlir!(mlirLLVMPointerTypeGet(self.raw, address_space)))
    }

    /// An `!llvm.struct`.
    pub fn structure(self, fields: &[Type<'c>]) -> Type<'c> {
        Type::wrap(mlir!(mlirLLVMStructTypeLiteralGet(
            self.raw,
            fields.len() as isize,
            fields.as_ptr().cast(),
            false
        )))
    }

    /// An `!llvm.array` of integers, of any length.
    pub fn integer_array(self, length: u64, bits: u64) -> Type<'c> {
        // The C API's constructor takes only 32 bits of length.
        Type::wrap(mlir!(mlirTypeParseGet(self.raw, lend(&format!("!llvm.array<{length} x i{bits}>")))))
    }

    pub fn function(self, inputs: &[Type<'c>], results: &[Type<'c>]) -> Type<'c> {
        let (inputs, results) =
            ((inputs.len() as isize, inputs.as_ptr()), (results.len() as isize, results.as_ptr()));
        Type::wrap(mlir!(mlirFunctionTypeGet(
            self.raw,
            inputs.0,
            inputs.1.cast(),
            results.0,
            results.1.cast()
        )))
    }
}

impl<'c> Type<'c> {
    pub(crate) fn read(cx: Cx<'c>, text: &str) -> Option<Self> {
        Attr::read(cx, text)?.as_ty()
    }

    pub fn cx(self) -> Cx<'c> {
        Cx::wrap(mlir!(mlirTypeGetContext(self.raw)))
    }

    pub fn kind(self) -> TypeKind<'c> {
        let raw = self.raw;
        if mlir!(mlirTypeIsAInteger(raw)) && mlir!(mlirIntegerTypeIsSignless(raw)) {
            TypeKind::Integer(mlir!(mlirIntegerTypeGetWidth(raw)))
        } else if mlir!(mlirTypeIsAIndex(raw)) {
            TypeKind::Index
        } else if let Some(float) = self.as_float() {
            TypeKind::Float(float)
        } else if mlir!(mlirTypeIsAComplex(raw)) {
            TypeKind::Complex(Self::wrap(mlir!(mlirComplexTypeGetElementType(raw))))
        } else if mlir!(mlirTypeIsAVector(raw)) && !mlir!(mlirVectorTypeIsScalable(raw)) {
            TypeKind::Vector(self.dimensions().collect(), self.scalar())
        } else if let Some(memref) = self.as_memref() {
            TypeKind::MemRef(memref)
        } else if self.is_pointer() {
            TypeKind::Pointer(mlir!(mlirLLVMPointerTypeGetAddressSpace(raw)))
        } else {
            TypeKind::Other
        }
    }

    pub fn as_float(self) -> Option<Float> {
        let floats = [Float::F32, Float::F64, Float::F16, Float::BF16];
        mlir!(mlirTypeIsAFloat(self.raw))
            .then(|| floats.into_iter().find(|&float| self.cx().float(float) == self))?
    }

    /// 3 for `f8E4M3FN` and 2 for `f8E5M2`.
    pub fn fp8_mantissa_bits(self) -> Option<i64> {
        let formats =
            [(mlir!(mlirTypeIsAFloat8E4M3FN(self.raw)), 3), (mlir!(mlirTypeIsAFloat8E5M2(self.raw)), 2)];
        formats.into_iter().find_map(|(is_it, bits)| is_it.then_some(bits))
    }

    pub fn is_pointer(self) -> bool {
        mlir!(mlirTypeIDEqual(mlir!(mlirTypeGetTypeID(self.raw)), mlir!(mlirLLVMPointerTypeGetTypeID())))
    }

    /// Whether this is a tensor or a scalable vector, neither of which a device can hold.
    pub fn is_abstract(self) -> bool {
        mlir!(mlirTypeIsATensor(self.raw))
            || mlir!(mlirTypeIsAVector(self.raw)) && mlir!(mlirVectorTypeIsScalable(self.raw))
    }

    /// Whether this is a memref, ranked or not.
    pub fn is_memref(self) -> bool {
        mlir!(mlirTypeIsAMemRef(self.raw)) || mlir!(mlirTypeIsAUnrankedMemRef(self.raw))
    }

    pub fn as_memref(self) -> Option<MemRef<'c>> {
        mlir!(mlirTypeIsAMemRef(self.raw)).then(|| MemRef {
            shape: self.dimensions().map(MemRef::known).collect(),
            element: Self::wrap(mlir!(mlirShapedTypeGetElementType(self.raw))),
            layout: self.layout(),
            memory_space: Attr::wrap(mlir!(mlirMemRefTypeGetMemorySpace(self.raw))).non_null(),
        })
    }

    /// The inputs and the results of a builtin function type.
    pub fn as_function(self) -> Option<(Vec<Self>, Vec<Self>)> {
        let raw = self.raw;
        mlir!(mlirTypeIsAFunction(raw)).then(|| {
            let inputs = (0..mlir!(mlirFunctionTypeGetNumInputs(raw)))
                .map(|i| mlir!(mlirFunctionTypeGetInput(raw, i)));
            let results = (0..mlir!(mlirFunctionTypeGetNumResults(raw)))
                .map(|i| mlir!(mlirFunctionTypeGetResult(raw, i)));
            (inputs.map(Self::wrap).collect(), results.map(Self::wrap).collect())
        })
    }

    /// The result of an `!llvm.func`, unless that is void.
    pub fn llvm_result(self) -> Option<Self> {
        self.to_string().starts_with("!llvm.func<").then_some(())?;
        let result = Self::wrap(mlir!(mlirLLVMFunctionTypeGetReturnType(self.raw)));
        result.llvm_layout().map(|_| result)
    }

    /// The types of the fields of an `!llvm.struct`.
    pub fn fields(self) -> Option<Vec<Self>> {
        let count = mlir!(mlirTypeIsALLVMStructType(self.raw))
            .then(|| mlir!(mlirLLVMStructTypeGetNumElementTypes(self.raw)))?;
        Some((0..count).map(|i| Self::wrap(mlir!(mlirLLVMStructTypeGetElementType(self.raw, i)))).collect())
    }

    /// Whether this is an `!llvm.struct` without padding.
    pub fn is_packed(self) -> bool {
        mlir!(mlirTypeIsALLVMStructType(self.raw)) && mlir!(mlirLLVMStructTypeIsPacked(self.raw))
    }

    /// The length and the element type of an `!llvm.array`.
    pub fn as_llvm_array(self) -> Option<(i64, Self)> {
        let length = Some(mlir!(koptLlvmArrayLength(self.raw))).filter(|length| *length >= 0)?;
        Some((length, Self::wrap(mlir!(mlirLLVMArrayTypeGetElementType(self.raw)))))
    }

    /// The `T` of an `!async.value<T>`.
    pub fn async_payload(self) -> Option<Self> {
        // The C API has none of that dialect's types.
        let text = self.to_string();
        let payload = text.strip_prefix("!async.value<")?.strip_suffix('>')?;
        Self::wrap(mlir!(mlirTypeParseGet(self.cx().raw, lend(payload)))).non_null()
    }

    /// The width of any float, even one that kernels do not compute with.
    pub fn float_width(self) -> Option<u32> {
        mlir!(mlirTypeIsAFloat(self.raw)).then(|| mlir!(mlirFloatTypeGetWidth(self.raw)))
    }

    pub fn field(self, index: usize) -> Self {
        self.fields().expect("it is a struct")[index]
    }

    /// A vector's element type; any other type itself.
    pub fn scalar(self) -> Self {
        if mlir!(mlirTypeIsAVector(self.raw)) {
            Self::wrap(mlir!(mlirShapedTypeGetElementType(self.raw)))
        } else {
            self
        }
    }

    /// For a vector, the vector of the same shape over `scalar`; for any other type, `scalar`.
    pub fn with_scalar(self, scalar: Self) -> Self {
        if mlir!(mlirTypeIsAVector(self.raw)) {
            scalar.vector(&self.dimensions().collect::<Vec<_>>())
        } else {
            scalar
        }
    }

    pub fn vector(self, shape: &[i64]) -> Self {
        Self::wrap(mlir!(mlirVectorTypeGet(shape.len() as isize, shape.as_ptr(), self.raw)))
    }

    pub fn tensor(self, shape: &[i64]) -> Self {
        Self::wrap(mlir!(mlirRankedTensorTypeGet(
            shape.len() as isize,
            shape.as_ptr(),
            self.raw,
            mlir!(mlirAttributeGetNull())
        )))
    }

    /// The memref of this shape over this type, with the identity layout.
    pub fn memref(self, shape: &[i64], memory_space: Attr<'c>) -> Self {
        Self::wrap(mlir!(mlirMemRefTypeContiguousGet(
            self.raw,
            shape.len() as isize,
            shape.as_ptr(),
            memory_space.raw
        )))
    }

    /// The width of a number, a complex number or a whole vector.
    pub fn bits(self) -> Option<u64> {
        match self.kind() {
            TypeKind::Integer(bits) => Some(bits.into()),
            TypeKind::Float(Float::F16 | Float::BF16) => Some(16),
            TypeKind::Float(Float::F32) => Some(32),
            TypeKind::Float(Float::F64) | TypeKind::Index | TypeKind::Pointer(_) => Some(64),
            TypeKind::Complex(part) => Some(2 * part.bits()?),
            TypeKind::Vector(shape, lane) => {
                shape.iter().try_fold(lane.bits()?, |bits, &size| bits.checked_mul(size as u64))
            }
            TypeKind::MemRef(_) => None,
            TypeKind::Other => self.fp8_mantissa_bits().map(|_| 8),
        }
    }

    pub(super) fn dimensions(self) -> impl Iterator<Item = i64> {
        (0..mlir!(mlirShapedTypeGetRank(self.raw)))
            .map(move |i| mlir!(mlirShapedTypeGetDimSize(self.raw, i as isize)))
    }

    fn layout(self) -> Layout {
        let layout = mlir!(mlirMemRefTypeGetLayout(self.raw));
        if mlir!(mlirAttributeIsAAffineMap(layout))
            && mlir!(mlirAffineMapIsIdentity(mlir!(mlirAffineMapAttrGetValue(layout))))
        {
            return Layout::Identity;
        }
        let (mut strides, mut offset) = (vec![0; self.dimensions().count()], 0);
        match mlir!(mlirMemRefTypeGetStridesAndOffset(self.raw, strides.as_mut_ptr(), &mut offset)).value {
            0 => Layout::Other,
            _ => Layout::Strided {
                strides: strides.into_iter().map(MemRef::known).collect(),
                offset: MemRef::known(offset),
            },
        }
    }
}

impl<'c> MemRef<'c> {
    /// Reads a size, a stride or an offset as MLIR stores it.
    pub fn known(number: i64) -> Option<i64> {
        (number != DYNAMIC).then_some(number)
    }

    /// The type with these parts.
    pub fn to_type(&self) -> Type<'c> {
        let stored =
            |numbers: &[Option<i64>]| Vec::from_iter(numbers.iter().map(|number| number.unwrap_or(DYNAMIC)));
        let (shape, none) = (stored(&self.shape), mlir!(mlirAttributeGetNull()));
        let layout = match &self.layout {
            Layout::Strided { strides, offset } => {
                let (cx, strides) = (self.element.cx().raw, stored(strides));
                mlir!(mlirStridedLayoutAttrGet(
                    cx,
                    offset.unwrap_or(DYNAMIC),
                    strides.len() as isize,
                    strides.as_ptr()
                ))
            }
            Layout::Identity | Layout::Other => none,
        };
        let space = self.memory_space.map_or(none, |space| space.raw);
        Type::wrap(mlir!(mlirMemRefTypeGet(
            self.element.raw,
            shape.len() as isize,
            shape.as_ptr(),
            layout,
            space
        )))
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn static_shape(&self) -> Option<Vec<i64>> {
        self.shape.iter().copied().collect()
    }
}
