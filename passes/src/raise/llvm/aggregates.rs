//! Takes structs and arrays apart where they are loaded, stored or read, so that mostly numbers are left.
//!
//! ```text
//! %s = load {float, i32}, %p;  %x = extractvalue %s, 1     →     %x = load i32, %p + 4
//! ```

use kopt_dialects::ir::{Builder, Op, Type, Value};
use kopt_dialects::ops::llvm::{self, Any};
use kopt_program::edit::zeroed;

use super::memory::{PointerAccess, alignment_at, load, store};

/// A larger aggregate is loaded and stored whole.
const MAX_BYTES: usize = 1024;

/// A number, a vector or a pointer in an aggregate.
pub struct Leaf<'c> {
    pub position: Vec<i64>,
    pub offset: i64,
    pub ty: Type<'c>,
}

pub fn raise<'c>(b: Builder<'c>, op: Op<'c>) -> Option<Vec<Value<'c>>> {
    if let Some(op) = op.cast::<llvm::ExtractValueOp>() {
        return Some(vec![extract(b, op.container(), &op.position(), op.result().ty())]);
    }
    let access = PointerAccess::of(op).filter(|access| !access.is_volatile)?;
    access.ty.aggregate_layout().filter(|layout| layout.size() <= MAX_BYTES)?;
    let place = |leaf: &Leaf| {
        (
            b.offset(access.pointer(), b.int(8), b.i64(leaf.offset)),
            alignment_at(access.alignment, leaf.offset),
        )
    };
    let leaves = leaves(access.ty).into_iter();
    Some(match Any::of(op)? {
        Any::Store(op) => {
            leaves
                .for_each(|leaf| _ = store(b, extract(b, op.value(), &leaf.position, leaf.ty), place(&leaf)));
            Vec::new()
        }
        _ => vec![leaves.fold(zeroed(b, access.ty), |whole, leaf| {
            llvm::insertvalue(b, whole, load(b, leaf.ty, place(&leaf)).result(), &leaf.position)
        })],
    })
}

/// In the order of their offsets.
pub fn leaves(ty: Type) -> Vec<Leaf> {
    let count =
        ty.fields().map(|fields| fields.len() as i64).or(ty.as_llvm_array().map(|(length, _)| length));
    let Some(count) = count else { return vec![Leaf { position: Vec::new(), offset: 0, ty }] };
    let is_empty = ty.llvm_layout().is_none_or(|layout| layout.size() == 0);
    let members = (0..if is_empty { 0 } else { count }).filter_map(|index| Some((index, ty.member(index)?)));
    let inside = |(index, (start, member))| {
        leaves(member).into_iter().map(move |Leaf { position, offset, ty }| Leaf {
            position: [vec![index], position].concat(),
            offset: start + offset,
            ty,
        })
    };
    members.flat_map(inside).collect()
}

/// A member, from where it was put in if that can be seen.
fn extract<'c>(b: Builder<'c>, mut whole: Value<'c>, position: &[i64], ty: Type<'c>) -> Value<'c> {
    let mut position = position.to_vec();
    while !position.is_empty() {
        match whole.defining_op().and_then(Any::of) {
            Some(Any::InsertValue(op)) if position.starts_with(&op.position()) => {
                (whole, position) = (op.value(), position.split_off(op.position().len()));
            }
            Some(Any::InsertValue(op)) if !op.position().starts_with(&position) => whole = op.container(),
            Some(Any::ExtractValue(op)) => {
                (whole, position) = (op.container(), [op.position(), position].concat())
            }
            Some(Any::Zero(_) | Any::Undef(_) | Any::Poison(_)) => return zeroed(b, ty),
            _ => return llvm::extractvalue(b, ty, whole, &position),
        }
    }
    whole
}
