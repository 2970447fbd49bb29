//! CUDA's encoding of a tensor map.

use cudarc::driver::sys::{self, CUtensorMapDataType as Type};
use kopt_program::interface::ScalarType;
use kopt_simulator::tensor_map::TensorMap;

use super::context::Context;
use crate::Result;

pub fn encode(context: &Context, map: &TensorMap, scalar: ScalarType) -> Result<[u64; 16]> {
    use sys::CUtensorMapFloatOOBfill::*;
    use sys::CUtensorMapSwizzle::*;
    let ty = match (scalar, map.element_bytes) {
        (ScalarType::F16, _) => Type::CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
        (ScalarType::BF16, _) => Type::CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
        (ScalarType::F32, _) => Type::CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
        (ScalarType::F64, _) => Type::CU_TENSOR_MAP_DATA_TYPE_FLOAT64,
        (_, 1) => Type::CU_TENSOR_MAP_DATA_TYPE_UINT8,
        (_, 2) => Type::CU_TENSOR_MAP_DATA_TYPE_UINT16,
        (_, 4) => Type::CU_TENSOR_MAP_DATA_TYPE_INT32,
        _ => Type::CU_TENSOR_MAP_DATA_TYPE_INT64,
    };
    let swizzle = match map.swizzle {
        0 => CU_TENSOR_MAP_SWIZZLE_NONE,
        32 => CU_TENSOR_MAP_SWIZZLE_32B,
        64 => CU_TENSOR_MAP_SWIZZLE_64B,
        _ => CU_TENSOR_MAP_SWIZZLE_128B,
    };
    let fill = match map.fill {
        0 => CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        _ => CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA,
    };
    let sizes = Vec::from_iter(map.dimensions.iter().map(|dimension| u64::from(dimension.size)));
    let strides = Vec::from_iter(map.dimensions.iter().map(|dimension| dimension.stride).chain([0]));
    let tile = Vec::from_iter(map.dimensions.iter().map(|dimension| dimension.tile));
    let mut encoded = sys::CUtensorMap { opaque: [0; 16] };
    // SAFETY: each list has an entry for each dimension, and the driver only reads them. It takes no stride for the first.
    context.call("make a tensor map", || unsafe {
        sys::cuTensorMapEncodeTiled(
            &mut encoded,
            ty,
            sizes.len() as u32,
            map.address as _,
            sizes.as_ptr(),
            strides[1..].as_ptr(),
            tile.as_ptr(),
            [1; 5].as_ptr(),
            sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
            swizzle,
            sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_NONE,
            fill,
        )
        .result()
    })?;
    Ok(encoded.opaque)
}
