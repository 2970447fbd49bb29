//! Vector accesses that are masked, padded, permuted, scattered or of several dimensions, one element at a time.

use kopt_dialects::Result;
use kopt_dialects::ir::{Attr, Builder, Op, Type, TypeKind, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::memref;
use kopt_dialects::ops::vector::{self, Any};
use kopt_program::edit::lanes;

use crate::transforms::size;

/// The element of an array that a part of a vector goes with.
struct Place<'c> {
    indices: Vec<Value<'c>>,
    /// It is accessed only if all of these hold.
    conditions: Vec<Value<'c>>,
}

/// Upstream lets a transfer reinterpret the array's bits, and does not say how.
pub fn check_transfer(op: Op) -> Result {
    let (array, vector, map) = match Any::of(op) {
        Some(Any::TransferRead(op)) => (op.base(), op.result(), op.permutation_map()),
        Some(Any::TransferWrite(op)) => (op.base(), op.value_to_store(), op.permutation_map()),
        _ => return Ok(()),
    };
    let (Some(array), Some(along)) = (array.ty().as_memref(), map.as_dimension_map()) else { return Ok(()) };
    let (ty, element) = (vector.ty(), array.element);
    let (outer, inner) = (shape(ty).unwrap_or_default(), shape(element).unwrap_or_default());
    match ty.scalar() == element.scalar() && outer.get(along.len()..) == Some(&inner) {
        true => Ok(()),
        false => Err(op.error(format!(
            "a transfer moves whole elements, and {ty} is not made of {element}; use vector.bitcast or vector.shape_cast"
        ))),
    }
}

/// Builds the accesses and returns the op's results, if it is such an op.
pub fn scalarize<'c>(b: Builder<'c>, op: Op<'c>) -> Option<Vec<Value<'c>>> {
    match Any::of(op)? {
        Any::Mask(mask) => masked(b, mask),
        _ if op.parent()?.is::<vector::MaskOp>() => None,
        _ => access(b, op, None),
    }
}

/// A `vector.mask` around a transfer adds to that transfer's mask.
fn masked<'c>(b: Builder<'c>, op: vector::MaskOp<'c>) -> Option<Vec<Value<'c>>> {
    let inner = op.mask_region().entry()?.first()?;
    let is_transfer = inner.is::<vector::TransferReadOp>() || inner.is::<vector::TransferWriteOp>();
    is_transfer.then(|| access(b, inner, Some(op.mask())))?
}

fn access<'c>(b: Builder<'c>, op: Op<'c>, outer_mask: Option<Value<'c>>) -> Option<Vec<Value<'c>>> {
    let array = op.operands().find(|operand| operand.ty().is_memref())?;
    let element = array.ty().as_memref()?.element;
    let stays_wide = |ty: Type| ty == element || shape(ty).is_none_or(|shape| shape.len() == 1);
    let read = |places, fallbacks| Some(vec![read(b, array, op.result().ty(), places, fallbacks)]);
    let write = |places, value| {
        write(b, array, places, &parts(b, value, element));
        Some(Vec::new())
    };
    let both = |mask: Option<_>| mask.into_iter().chain(outer_mask).reduce(|x, y| arith::andi(b, x, y));
    match Any::of(op)? {
        Any::Load(op) if !stays_wide(op.result().ty()) => {
            read(block(b, &op.indices(), op.result().ty(), None)?, Vec::new())
        }
        Any::Store(op) if !stays_wide(op.value_to_store().ty()) => {
            write(block(b, &op.indices(), op.value_to_store().ty(), None)?, op.value_to_store())
        }
        Any::MaskedLoad(op) => {
            read(block(b, &op.indices(), op.result().ty(), Some(op.mask()))?, lanes::split(b, op.pass_thru()))
        }
        Any::MaskedStore(op) => {
            write(block(b, &op.indices(), op.value_to_store().ty(), Some(op.mask()))?, op.value_to_store())
        }
        Any::Gather(op) => {
            read(scattered(b, &op.offsets(), op.indices(), op.mask())?, lanes::split(b, op.pass_thru()))
        }
        Any::Scatter(op) => write(scattered(b, &op.offsets(), op.indices(), op.mask())?, op.value_to_store()),
        Any::ExpandLoad(op) => read(packed(b, &op.indices(), op.mask())?, lanes::split(b, op.pass_thru())),
        Any::CompressStore(op) => write(packed(b, &op.indices(), op.mask())?, op.value_to_store()),
        Any::TransferRead(op) => {
            let transfer = Transfer::new(array, op.indices(), op.permutation_map(), op.in_bounds())?;
            let places = transfer.places(b, op.result().ty(), both(op.mask()))?;
            let padding = vec![op.padding(); places.len()];
            read(places, padding)
        }
        Any::TransferWrite(op) => {
            let transfer = Transfer::new(array, op.indices(), op.permutation_map(), op.in_bounds())?;
            write(transfer.places(b, op.value_to_store().ty(), both(op.mask()))?, op.value_to_store())
        }
        _ => None,
    }
}

/// `fallbacks` has a value for each place, if any place has a condition.
fn read<'c>(
    b: Builder<'c>,
    array: Value<'c>,
    ty: Type<'c>,
    places: Vec<Place<'c>>,
    fallbacks: Vec<Value<'c>>,
) -> Value<'c> {
    let part = |(number, place): (usize, &Place<'c>)| {
        let load = |b| memref::load(b, array, &place.indices);
        match place.condition(b) {
            None => load(b),
            Some(condition) => b.if_else(condition, fallbacks[number].ty(), load, |_| fallbacks[number]),
        }
    };
    let lanes = places.iter().enumerate().map(part).flat_map(|part| lanes::split(b, part));
    lanes::join(b, ty, &Vec::from_iter(lanes))
}

fn write<'c>(b: Builder<'c>, array: Value<'c>, places: Vec<Place<'c>>, parts: &[Value<'c>]) {
    for (place, part) in places.iter().zip(parts) {
        let store = |b| {
            memref::StoreOp::build(b, *part, array, &place.indices);
        };
        match place.condition(b) {
            None => store(b),
            Some(condition) => b.if_then(condition, store),
        }
    }
}

/// A vector cut into an array's elements, which may be vectors themselves.
fn parts<'c>(b: Builder<'c>, value: Value<'c>, element: Type<'c>) -> Vec<Value<'c>> {
    let count = shape(element).map_or(1, |shape| shape.iter().product::<i64>() as usize);
    lanes::split(b, value).chunks(count).map(|lanes| lanes::join(b, element, lanes)).collect()
}

/// A block of the vector's shape in the array's last dimensions.
fn block<'c>(
    b: Builder<'c>,
    start: &[Value<'c>],
    ty: Type<'c>,
    mask: Option<Value<'c>>,
) -> Option<Vec<Place<'c>>> {
    let shape = shape(ty)?;
    let first = start.len().checked_sub(shape.len())?;
    let mut mask = mask.into_iter().flat_map(|mask| lanes::split(b, mask));
    let place = |position: Vec<i64>| {
        let mut indices = start.to_vec();
        indices[first..].iter_mut().zip(position).for_each(|(index, step)| *index = advance(b, *index, step));
        Place { indices, conditions: Vec::from_iter(mask.next()) }
    };
    Some(positions(&shape).into_iter().map(place).collect())
}

/// Each lane has its own signed distance along the last dimension.
fn scattered<'c>(
    b: Builder<'c>,
    start: &[Value<'c>],
    distances: Value<'c>,
    mask: Value<'c>,
) -> Option<Vec<Place<'c>>> {
    let ((last, outer), _) = start.split_last().zip(shape(mask.ty()))?;
    let place = |(distance, enabled): (Value<'c>, _)| {
        let distance =
            if distance.ty() == b.index() { distance } else { arith::index_cast(b, b.index(), distance) };
        Place { indices: [outer, &[arith::addi(b, *last, distance)]].concat(), conditions: vec![enabled] }
    };
    Some(lanes::split(b, distances).into_iter().zip(lanes::split(b, mask)).map(place).collect())
}

/// The enabled lanes lie side by side along the last dimension.
fn packed<'c>(b: Builder<'c>, start: &[Value<'c>], mask: Value<'c>) -> Option<Vec<Place<'c>>> {
    let ((&(mut next), outer), _) = start.split_last().zip(shape(mask.ty()))?;
    let place = |enabled| {
        let indices = [outer, &[next]].concat();
        next = arith::addi(b, next, b.resize(enabled, b.index()));
        Place { indices, conditions: vec![enabled] }
    };
    Some(lanes::split(b, mask).into_iter().map(place).collect())
}

/// What `vector.transfer_read` and `transfer_write` have in common.
struct Transfer<'c> {
    array: Value<'c>,
    start: Vec<Value<'c>>,
    /// For each dimension of the vector, that of the array which it runs along; `None` is a broadcast.
    along: Vec<Option<usize>>,
    in_bounds: Vec<bool>,
}

impl<'c> Transfer<'c> {
    fn new(array: Value<'c>, start: Vec<Value<'c>>, map: Attr<'c>, in_bounds: Attr<'c>) -> Option<Self> {
        let in_bounds = in_bounds.as_array()?.into_iter().map(|flag| flag.as_i64() != Some(0)).collect();
        Some(Self { array, start, along: map.as_dimension_map()?, in_bounds })
    }

    fn places(&self, b: Builder<'c>, ty: Type<'c>, mask: Option<Value<'c>>) -> Option<Vec<Place<'c>>> {
        let shape = shape(ty)?;
        let mask = mask.map(|mask| lanes::split(b, mask));
        // A mask's dimensions are in the array's order, and it has none for a broadcast.
        let mut axes: Vec<_> =
            self.along.iter().enumerate().filter_map(|(axis, along)| Some(((*along)?, axis))).collect();
        axes.sort();
        let place = |position: Vec<i64>| {
            let (mut indices, mut conditions, mut lane) = (self.start.clone(), Vec::new(), 0);
            for &(dimension, axis) in &axes {
                indices[dimension] = advance(b, indices[dimension], position[axis]);
                if !self.in_bounds[axis] {
                    let size = size(b, self.array, dimension);
                    conditions.push(arith::cmpi(b, CmpIPredicate::Ult, indices[dimension], size));
                }
                lane = lane * shape[axis] + position[axis];
            }
            conditions.extend(mask.as_ref().map(|mask| mask[lane as usize]));
            Place { indices, conditions }
        };
        Some(positions(&shape[..self.along.len()]).into_iter().map(place).collect())
    }
}

impl<'c> Place<'c> {
    fn condition(&self, b: Builder<'c>) -> Option<Value<'c>> {
        self.conditions.iter().copied().reduce(|all, next| arith::andi(b, all, next))
    }
}

fn shape(ty: Type) -> Option<Vec<i64>> {
    match ty.kind() {
        TypeKind::Vector(shape, _) => Some(shape),
        _ => None,
    }
}

/// Every position in a shape, in row-major order.
fn positions(shape: &[i64]) -> Vec<Vec<i64>> {
    shape.iter().fold(vec![Vec::new()], |outer, &size| {
        outer.iter().flat_map(|outer| (0..size).map(move |index| [outer, &[index][..]].concat())).collect()
    })
}

fn advance<'c>(b: Builder<'c>, index: Value<'c>, step: i64) -> Value<'c> {
    if step == 0 { index } else { arith::addi(b, index, b.constant(b.index(), step)) }
}
