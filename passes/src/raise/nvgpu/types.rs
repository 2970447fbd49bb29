//! Upstream's types for tensor cores. MLIR's C API has no view of them, so their parameters are read from their text.

use kopt_dialects::ir::{Attr, Float, Op, Type};
use kopt_dialects::matrix::Shape;
use kopt_dialects::ops::kernel::MatrixRole;
use kopt_program::fragment::Matrix;

const TENSOR_MAP_BYTES: i64 = 128;

/// What a value of one of those types becomes.
pub fn plain(ty: Type) -> Option<Type> {
    (ty.bits().is_none() && !ty.is_memref()).then_some(())?;
    let (cx, text) = (ty.cx(), ty.to_string());
    let array = |element, length| Type::memref(element, &[length], Attr::i64(cx, 0));
    Some(match text.split('<').next()? {
        "!gpu.mma_matrix" => matrix(ty)?.0.fragment(),
        "!nvgpu.mbarrier.group" => {
            array(cx.int(64), parameter(&text, "num_barriers").map_or(Ok(1), str::parse).ok()?)
        }
        "!nvgpu.tensormap.descriptor" => array(cx.int(8), TENSOR_MAP_BYTES),
        "!nvgpu.warpgroup.accumulator" => {
            let (sizes, _) = sizes_and_element(&text)?;
            cx.float(Float::F32).vector(&[sizes.iter().product::<i64>() / 128])
        }
        "!nvgpu.device.async.token" | "!nvgpu.mbarrier.token" | "!nvgpu.warpgroup.descriptor" => cx.int(64),
        _ => return None,
    })
}

/// A `!gpu.mma_matrix`, and whether its integers are unsigned. The side of the product that it lacks is left at 8.
pub fn matrix(ty: Type) -> Option<(Matrix, bool)> {
    let text = ty.to_string();
    let (sizes, name) = sizes_and_element(&text)?;
    let [rows, columns] = sizes[..] else { return None };
    let (role, shape) = match text.split('"').nth(1)? {
        "AOp" => (MatrixRole::A, Shape { m: rows, n: 8, k: columns }),
        "BOp" => (MatrixRole::B, Shape { m: 8, n: columns, k: rows }),
        _ => (MatrixRole::C, Shape { m: rows, n: columns, k: 8 }),
    };
    let element = match name {
        "f16" => ty.cx().float(Float::F16),
        "f32" => ty.cx().float(Float::F32),
        "f64" => ty.cx().float(Float::F64),
        "i32" => ty.cx().int(32),
        _ => ty.cx().int(8),
    };
    let line = if role == MatrixRole::C { 8 } else { (16 / element.size_in_memory() as i64).max(4) };
    let fits = shape.m % 8 == 0
        && shape.n % 8 == 0
        && shape.k % line == 0
        && sizes.iter().all(|size| (1..=64).contains(size));
    fits.then_some((Matrix { shape, role, element }, name == "ui8"))
}

/// The first static shape in a type's text, as in `memref<64x8xf32, 3>`.
pub fn sizes_and_element(text: &str) -> Option<(Vec<i64>, &str)> {
    let shaped = text
        .split('<')
        .find(|part| part.starts_with(|c: char| c.is_ascii_digit()))?
        .split([',', '>'])
        .next()?;
    let (sizes, element) = shaped.rsplit_once('x')?;
    Some((sizes.split('x').map(|size| size.parse().ok()).collect::<Option<_>>()?, element))
}

fn parameter<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    text.split_once(&format!("{name} = "))?.1.split([',', '>']).next()
}

/// What a tensor map's type says of how it copies.
#[derive(Clone, Copy, Debug)]
pub struct TensorMap {
    /// The bytes within which chunks of 16 are swizzled, or 0.
    pub swizzle: i64,
    /// Whether elements outside the array read as NaN, and not as zero.
    pub fills_nan: bool,
}

impl TensorMap {
    const ATTRIBUTE: &str = "kernel.tensor_map";

    pub(super) fn of(ty: Type) -> Result<Self, &'static str> {
        let text = ty.to_string();
        if parameter(&text, "interleave").is_some_and(|layout| layout != "none") {
            return Err("an interleaved tensor map is not supported");
        }
        let bytes = |name: &str| name.strip_prefix("swizzle_")?.trim_end_matches('b').parse().ok();
        let swizzle = parameter(&text, "swizzle").and_then(bytes).unwrap_or(0);
        Ok(Self { swizzle, fills_nan: parameter(&text, "oob") == Some("nan") })
    }

    pub(super) fn attach(self, op: Op) {
        op.set_attribute(Self::ATTRIBUTE, Attr::i64s(op.cx(), &[self.swizzle, self.fills_nan.into()]));
    }

    /// That of an `nvgpu.tma.create.descriptor`, once the pass has run.
    pub fn made_by(op: Op) -> Option<Self> {
        let [swizzle, fills_nan] = op.attribute(Self::ATTRIBUTE)?.as_i64s()?[..] else { return None };
        Some(Self { swizzle, fills_nan: fills_nan != 0 })
    }
}
