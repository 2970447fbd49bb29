//! Attributes. A reader, whose name starts with `as_`, gives `None` for another kind.

use super::{Cx, Nullable, Type, TypeKind, handle};
use crate::ffi::{self, MlirStringRef, lend, mlir};

handle! {
    /// A constant of any kind.
    Attr(MlirAttribute), printed by mlirAttributePrint
}

impl<'c> Attr<'c> {
    pub fn cx(self) -> Cx<'c> {
        Cx::wrap(mlir!(mlirAttributeGetContext(self.raw)))
    }

    /// A dialect's attribute that the C API cannot make, from its text.
    pub(crate) fn parse(cx: Cx<'c>, text: &str) -> Self {
        Self::read(cx, text).expect("the text is an attribute")
    }

    pub(crate) fn read(cx: Cx<'c>, text: &str) -> Option<Self> {
        Self::wrap(mlir!(koptReadAttribute(cx.raw, lend(text)))).non_null()
    }

    pub fn unit(cx: Cx<'c>) -> Self {
        Self::wrap(mlir!(mlirUnitAttrGet(cx.raw)))
    }

    /// An integer or an index, truncated to its type.
    pub fn integer(ty: Type<'c>, value: i64) -> Self {
        Self::wrap(mlir!(mlirIntegerAttrGet(ty.raw, value)))
    }

    /// The nearest value of a float type.
    pub fn float(ty: Type<'c>, value: f64) -> Self {
        Self::wrap(mlir!(mlirFloatAttrDoubleGet(ty.cx().raw, ty.raw, value)))
    }

    /// A vector with `lane` in every lane.
    pub fn splat(vector: Type<'c>, lane: Self) -> Self {
        Self::wrap(mlir!(mlirDenseElementsAttrSplatGet(vector.raw, lane.raw)))
    }

    /// A tensor of these bytes, which must be all of its elements as they lie in memory.
    pub fn dense(tensor: Type<'c>, bytes: &[u8]) -> Self {
        let raw = mlir!(mlirDenseElementsAttrRawBufferGet(tensor.raw, bytes.len(), bytes.as_ptr().cast()));
        Self::wrap(raw).non_null().expect("the bytes fill the tensor")
    }

    pub fn i32(cx: Cx<'c>, value: i32) -> Self {
        Self::integer(cx.int(32), value.into())
    }

    pub fn i64(cx: Cx<'c>, value: i64) -> Self {
        Self::integer(cx.int(64), value)
    }

    pub fn string(cx: Cx<'c>, text: &(impl AsRef<[u8]> + ?Sized)) -> Self {
        Self::wrap(mlir!(mlirStringAttrGet(cx.raw, lend(text))))
    }

    pub fn symbol(cx: Cx<'c>, name: &str) -> Self {
        Self::wrap(mlir!(mlirFlatSymbolRefAttrGet(cx.raw, lend(name))))
    }

    pub fn ty(_: Cx<'c>, ty: Type<'c>) -> Self {
        Self::wrap(mlir!(mlirTypeAttrGet(ty.raw)))
    }

    pub fn i32s(cx: Cx<'c>, values: &[i32]) -> Self {
        Self::wrap(mlir!(mlirDenseI32ArrayGet(cx.raw, values.len() as isize, values.as_ptr())))
    }

    pub fn i64s(cx: Cx<'c>, values: &[i64]) -> Self {
        Self::wrap(mlir!(mlirDenseI64ArrayGet(cx.raw, values.len() as isize, values.as_ptr())))
    }

    pub fn array(cx: Cx<'c>, items: &[Self]) -> Self {
        Self::wrap(mlir!(mlirArrayAttrGet(cx.raw, items.len() as isize, items.as_ptr().cast())))
    }

    pub fn dictionary(cx: Cx<'c>, entries: &[(&str, Self)]) -> Self {
        let entries: Vec<_> = entries.iter().map(|(name, value)| value.named(name)).collect();
        Self::wrap(mlir!(mlirDictionaryAttrGet(cx.raw, entries.len() as isize, entries.as_ptr())))
    }

    /// An entry of a dictionary.
    pub fn entry(self, name: &str) -> Option<Self> {
        mlir!(mlirAttributeIsADictionary(self.raw)).then_some(())?;
        Self::wrap(mlir!(mlirDictionaryAttrGetElementByName(self.raw, lend(name)))).non_null()
    }

    /// The `llvm` dialect's fast-math flag that allows an approximate function.
    pub fn approximation(cx: Cx<'c>) -> Self {
        Self::parse(cx, "#llvm.fastmath<afn>")
    }

    /// The same for an `arith` or a `math` op.
    pub fn arith_approximation(cx: Cx<'c>) -> Self {
        Self::parse(cx, "#arith.fastmath<afn>")
    }

    /// The `llvm` dialect's fast-math flags as those of an `arith` or a `math` op.
    pub fn as_arith_fastmath(self) -> Option<Self> {
        let flags = self.to_string().strip_prefix("#llvm.fastmath")?.to_owned();
        Some(Self::parse(self.cx(), &format!("#arith.fastmath{flags}")))
    }

    /// The `llvm` dialect's hint that a loop is not to be unrolled.
    pub fn no_unrolling(cx: Cx<'c>) -> Self {
        Self::parse(cx, "#llvm.loop_annotation<unroll = <disable = true>>")
    }

    /// The same dialect's hint that a loop is to be unrolled so many times.
    pub fn unrolling(cx: Cx<'c>, count: u32) -> Self {
        Self::parse(cx, &format!("#llvm.loop_annotation<unroll = <count = {count} : i32>>"))
    }

    /// The linkage of an `llvm` symbol that other modules see, or of one that they do not.
    pub fn linkage(cx: Cx<'c>, visible: bool) -> Self {
        let linkage = match visible {
            true => ffi::MlirLLVMLinkage_MlirLLVMLinkageExternal,
            false => ffi::MlirLLVMLinkage_MlirLLVMLinkageInternal,
        };
        Self::wrap(mlir!(mlirLLVMLinkageAttrGet(cx.raw, linkage)))
    }

    /// Dense elements under another shaped type with as many elements.
    pub fn reshape(self, ty: Type<'c>) -> Self {
        assert!(self.is_dense());
        Self::wrap(mlir!(mlirDenseElementsAttrReshapeGet(self.raw, ty.raw)))
    }

    pub(super) fn named(self, name: &str) -> ffi::MlirNamedAttribute {
        mlir!(mlirNamedAttributeGet(mlir!(mlirIdentifierGet(self.cx().raw, lend(name))), self.raw))
    }

    pub(super) fn unnamed(named: ffi::MlirNamedAttribute) -> (&'c str, Self) {
        (text(mlir!(mlirIdentifierStr(named.name))), Self::wrap(named.attribute))
    }

    /// The type of a typed attribute.
    pub fn value_type(self) -> Type<'c> {
        Type::wrap(mlir!(mlirAttributeGetType(self.raw)))
    }

    pub fn is_unit(self) -> bool {
        mlir!(mlirAttributeIsAUnit(self.raw))
    }

    /// Whether this is `dense<…>` of numbers. Over any other element type, MLIR keeps strings.
    pub fn is_dense(self) -> bool {
        mlir!(mlirAttributeIsADenseElements(self.raw)) && {
            let element = Type::wrap(mlir!(mlirShapedTypeGetElementType(self.value_type().raw)));
            element == element.scalar() && !element.is_pointer() && element.bits().is_some()
        }
    }

    /// Whether this is one integer or float.
    pub fn is_number(self) -> bool {
        mlir!(mlirAttributeIsAInteger(self.raw)) || mlir!(mlirAttributeIsAFloat(self.raw))
    }

    /// Whether this is a `dense_resource<…>`, whose data lies outside the module's ops.
    pub fn is_resource(self) -> bool {
        mlir!(mlirAttributeIsADenseResourceElements(self.raw))
    }

    /// The shape and the element type of `dense<…>`, `sparse<…>` and the like.
    pub fn as_elements(self) -> Option<(Vec<i64>, Type<'c>)> {
        let ty = mlir!(mlirAttributeIsAElements(self.raw)).then(|| self.value_type())?;
        Some((ty.dimensions().collect(), Type::wrap(mlir!(mlirShapedTypeGetElementType(ty.raw)))))
    }

    pub fn as_i32(self) -> Option<i32> {
        self.as_i64()?.try_into().ok()
    }

    /// A signless integer of up to 64 bits, or an index, sign-extended.
    pub fn as_i64(self) -> Option<i64> {
        let fits = || matches!(self.value_type().kind(), TypeKind::Integer(1..=64) | TypeKind::Index);
        (mlir!(mlirAttributeIsAInteger(self.raw)) && fits())
            .then(|| mlir!(mlirIntegerAttrGetValueInt(self.raw)))
    }

    /// A float, rounded to an `f64`.
    pub fn as_f64(self) -> Option<f64> {
        mlir!(mlirAttributeIsAFloat(self.raw)).then(|| mlir!(mlirFloatAttrGetValueDouble(self.raw)))
    }

    /// The names and values in a dictionary.
    pub fn as_dictionary(self) -> Option<Vec<(&'c str, Self)>> {
        let count = mlir!(mlirAttributeIsADictionary(self.raw))
            .then(|| mlir!(mlirDictionaryAttrGetNumElements(self.raw)))?;
        Some((0..count).map(|i| Self::unnamed(mlir!(mlirDictionaryAttrGetElement(self.raw, i)))).collect())
    }

    pub fn as_bytes(self) -> Option<&'c [u8]> {
        mlir!(mlirAttributeIsAString(self.raw)).then(|| ffi::bytes(mlir!(mlirStringAttrGetValue(self.raw))))
    }

    /// A string. One that is not UTF-8 reads as U+FFFD; `kernel-check-program` refuses those where it matters.
    pub fn as_string(self) -> Option<&'c str> {
        mlir!(mlirAttributeIsAString(self.raw)).then(|| text(mlir!(mlirStringAttrGetValue(self.raw))))
    }

    pub fn as_symbol(self) -> Option<&'c str> {
        mlir!(mlirAttributeIsAFlatSymbolRef(self.raw))
            .then(|| text(mlir!(mlirFlatSymbolRefAttrGetValue(self.raw))))
    }

    /// The two names of `@table::@symbol`.
    pub fn as_nested_symbol(self) -> Option<(&'c str, &'c str)> {
        let raw = self.raw;
        (mlir!(mlirAttributeIsASymbolRef(raw)) && mlir!(mlirSymbolRefAttrGetNumNestedReferences(raw)) == 1)
            .then(|| {
                (
                    text(mlir!(mlirSymbolRefAttrGetRootReference(raw))),
                    text(mlir!(mlirSymbolRefAttrGetLeafReference(raw))),
                )
            })
    }

    pub fn as_ty(self) -> Option<Type<'c>> {
        mlir!(mlirAttributeIsAType(self.raw)).then(|| Type::wrap(mlir!(mlirTypeAttrGetValue(self.raw))))
    }

    pub fn as_i32s(self) -> Option<Vec<i32>> {
        let count = mlir!(mlirAttributeIsADenseI32Array(self.raw))
            .then(|| mlir!(mlirDenseArrayGetNumElements(self.raw)))?;
        Some((0..count).map(|i| mlir!(mlirDenseI32ArrayGetElement(self.raw, i))).collect())
    }

    pub fn as_i64s(self) -> Option<Vec<i64>> {
        let count = mlir!(mlirAttributeIsADenseI64Array(self.raw))
            .then(|| mlir!(mlirDenseArrayGetNumElements(self.raw)))?;
        Some((0..count).map(|i| mlir!(mlirDenseI64ArrayGetElement(self.raw, i))).collect())
    }

    pub fn as_array(self) -> Option<Vec<Self>> {
        let count =
            mlir!(mlirAttributeIsAArray(self.raw)).then(|| mlir!(mlirArrayAttrGetNumElements(self.raw)))?;
        Some((0..count).map(|i| Self::wrap(mlir!(mlirArrayAttrGetElement(self.raw, i)))).collect())
    }

    /// For each result of an affine map, the dimension that it is, or `None` if it is anything else.
    pub fn as_dimension_map(self) -> Option<Vec<Option<usize>>> {
        let map =
            mlir!(mlirAttributeIsAAffineMap(self.raw)).then(|| mlir!(mlirAffineMapAttrGetValue(self.raw)))?;
        let results =
            (0..mlir!(mlirAffineMapGetNumResults(map))).map(|i| mlir!(mlirAffineMapGetResult(map, i)));
        let dimension =
            |e| mlir!(mlirAffineExprIsADim(e)).then(|| mlir!(mlirAffineDimExprGetPosition(e)) as usize);
        Some(results.map(dimension).collect())
    }

    /// Dense numbers as they lie in memory, with a byte for an i1. Of a splat, only one element.
    pub fn as_dense_bytes(self) -> Option<Vec<u8>> {
        let raw = self.raw;
        self.is_dense().then_some(())?;
        let element = Type::wrap(mlir!(mlirShapedTypeGetElementType(self.value_type().raw)));
        let total = mlir!(mlirElementsAttrGetNumElements(raw)) as usize;
        let count = if mlir!(mlirDenseElementsAttrIsSplat(raw)) { total.min(1) } else { total };
        Some(match element.bits()? {
            1 => {
                (0..count).map(|i| mlir!(mlirDenseElementsAttrGetBoolValue(raw, i as isize)).into()).collect()
            }
            bits => {
                let data = mlir!(mlirDenseElementsAttrGetRawData(raw)).cast();
                ffi::bytes(MlirStringRef { data, length: count * bits.div_ceil(8) as usize }).to_vec()
            }
        })
    }
}

fn text<'c>(string: MlirStringRef) -> &'c str {
    std::str::from_utf8(ffi::bytes(string)).unwrap_or("\u{FFFD}")
}
