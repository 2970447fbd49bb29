//! A warpgroup's products, as PTX's `wgmma`. An instruction takes 64 rows, all columns, and 32 bytes along k.

use kopt_dialects::Result;
use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::matrix::Shape;
use kopt_dialects::ops::kernel::{self, Axis, MatrixRole};
use kopt_dialects::ops::nvgpu::{self, Any};
use kopt_dialects::ops::{arith, llvm, memref};
use kopt_program::edit::{index, lanes, plus, times};
use kopt_program::fragment::Matrix;
use kopt_program::intrinsics::{call, shared_pointer};

use super::Written;
use super::types::{TensorMap, sizes_and_element};

const ROWS: i64 = 64;
/// A descriptor counts in units of so many bytes.
const UNIT: i64 = 16;

pub fn raise<'c>(
    b: Builder<'c>,
    op: Op<'c>,
    view: Any<'c>,
    written: &Written<'c>,
) -> Result<'c, Vec<Value<'c>>> {
    let unsupported = || op.error(format!("kopt has no lowering for this '{}'", op.name()));
    let sides = |position: usize| {
        let text = written[position].to_string();
        let (sizes, element) = sizes_and_element(&text).ok_or_else(unsupported)?;
        Ok((<[i64; 2]>::try_from(sizes).map_err(|_| unsupported())?, element.to_owned()))
    };
    Ok(match view {
        Any::WarpgroupMmaInitAccumulator(_) => vec![b.float_constant(op.result().ty(), 0.0)],
        Any::WarpgroupGenerateDescriptor(op) => {
            let swizzle = TensorMap::of(written[1]).map_err(|why| op.error(why))?.swizzle;
            vec![descriptor(b, op.tensor(), swizzle, sides(1)?.0[0])]
        }
        Any::WarpgroupMma(op) => {
            let (([m, k], element), ([_, n], _)) = (sides(0)?, sides(1)?);
            vec![multiply(b, op, Shape { m, n, k }, &element).ok_or_else(unsupported)?]
        }
        Any::WarpgroupMmaStore(op) => {
            store(b, op, sides(0)?.0[1]);
            Vec::new()
        }
        _ => return Err(unsupported()),
    })
}

/// From the lowest bits: the address; the distances between groups of columns, and of eight rows; and the swizzle.
fn descriptor<'c>(b: Builder<'c>, array: Value<'c>, swizzle: i64, rows: i64) -> Value<'c> {
    let address = llvm::ptrtoint(b, b.int(64), shared_pointer(b, array, &[index(b, 0); 2]));
    let address = arith::andi(b, arith::shrui(b, address, b.i64(UNIT.ilog2().into())), b.i64(0x3fff));
    let mode = [0, 128, 64, 32].into_iter().position(|bytes| bytes == swizzle).unwrap_or(0) as i64;
    let width = swizzle.max(1);
    arith::ori(b, address, b.i64((rows * width / UNIT) << 16 | (8 * width / UNIT) << 32 | mode << 62))
}

/// The distances between the instructions' operands are those that upstream's programs lay their tiles out for.
fn multiply<'c>(
    b: Builder<'c>,
    op: nvgpu::WarpgroupMmaOp<'c>,
    Shape { m, n, k }: Shape,
    element: &str,
) -> Option<Value<'c>> {
    let (name, bytes) = [("f16", "f16", 2), ("bf16", "bf16", 2), ("f32", "tf32", 4)]
        .into_iter()
        .find_map(|(written, name, bytes)| (written == element).then_some((name, bytes)))?;
    let transposed = ["transposeA", "transposeB"].map(|name| u8::from(op.attribute(name).is_some()));
    (m % ROWS == 0 && (bytes == 2 || transposed == [0, 0])).then_some(())?;
    let (depth, count) = (32 / bytes, n as usize / 2);
    let layouts = if bytes == 2 { format!(", {}, {}", transposed[0], transposed[1]) } else { String::new() };
    let registers = Vec::from_iter((0..count).map(|each| format!("${each}"))).join(", ");
    let (lhs, rhs) = (2 * count, 2 * count + 1);
    let text = format!(
        "wgmma.mma_async.sync.aligned.m{ROWS}n{n}k{depth}.f32.{name}.{name} {{{registers}}}, ${lhs}, ${rhs}, 1, 1, 1{layouts};"
    );
    let constraints =
        String::from_iter((0..count).map(|_| "=f,".into()).chain((0..count).map(|each| format!("{each},"))))
            + "l,l";

    call(b, "wgmma.fence.sync.aligned", &[], &[]);
    let mut sums = lanes::split(b, op.matrix_c());
    for (part, sums) in (0..).zip(sums.chunks_mut(count)) {
        for step in (0..k).step_by(depth as usize) {
            let moved =
                |descriptor, elements: i64| arith::addi(b, descriptor, b.i64(elements * bytes / UNIT));
            let descriptors =
                [moved(op.descriptor_a(), step + part * k * k), moved(op.descriptor_b(), step * k)];
            let (ty, operands) = (b.structure(&Value::types(sums)), [sums, &descriptors[..]].concat());
            let new =
                llvm::InlineAsmOp::build(b, Some(ty), &operands, &text, &constraints).set_has_side_effects();
            sums.iter_mut().enumerate().for_each(|(field, sum)| *sum = b.field(new.result(), field));
        }
    }
    call(b, "wgmma.commit_group.sync.aligned", &[], &[]);
    let pending = op.attribute("waitGroup").and_then(|groups| groups.as_i64()).unwrap_or(1);
    call(b, "wgmma.wait_group.sync.aligned", &[], &[b.i64(pending)]);
    Some(lanes::join(b, op.result().ty(), &sums))
}

/// Of each 64 rows, a warp has 16, in the layout of its own products.
fn store<'c>(b: Builder<'c>, op: nvgpu::WarpgroupMmaStoreOp<'c>, columns: i64) {
    let element = op.matrix_d().ty().scalar();
    let places = Matrix { shape: Shape { m: 16, n: columns, k: 8 }, role: MatrixRole::C, element }.places(b);
    let first = times(b, arith::shrui(b, kernel::thread_id(b, Axis::X), index(b, 5)), 16);
    for (part, sums) in (0..).zip(lanes::split(b, op.matrix_d()).chunks(places.len())) {
        for (&sum, &[row, column]) in sums.iter().zip(&places) {
            memref::StoreOp::build(
                b,
                sum,
                op.dst_memref(),
                &[plus(b, arith::addi(b, first, row), part * ROWS), column],
            );
        }
    }
}
