//! Addresses, loads and stores.

use super::atomic::Cell;
use super::builder::emit;
use super::mask::packed_type;
use super::metadata::Metadata;
use super::operand::Operand;
use super::types::{CLUSTER, CONSTANT, GENERIC, TENSOR, Ty};
use super::{Printer, Result, limits};
use crate::llvm::{Access, Instruction, Ordering, Type, TypeKind, Value};

impl<'m> Printer<'m> {
    pub fn alloca(&mut self, ty: Ty, element: Type<'m>, count: Value<'m>, alignment: u32) -> Result<Operand> {
        let bytes = count.bits().map_or(0, |count| count.saturating_mul(self.layout.size(element).into()));
        limits::check_local(bytes).and(limits::check_alignment(alignment))?;
        let (element, count) = (self.types.convert(element)?, self.operand(count)?);
        let generic = Ty::pointer(GENERIC);
        let typed = emit!(self.b, generic, "alloca {element}, {count}, align {alignment}");
        let untyped = emit!(self.b, generic, "bitcast {element}* {} to {generic}", typed.text);
        Ok(self.b.cast("addrspacecast", &untyped, ty))
    }

    pub fn element_pointer(
        &mut self,
        ty: Ty,
        element: Type<'m>,
        base: Value<'m>,
        indices: &[Value<'m>],
        in_bounds: bool,
    ) -> Result<Operand> {
        let pointee = self.pointee(element, indices)?;
        self.check_within_copy(element, base, indices)?;
        let (element, base) = (self.types.convert(element)?, self.operand(base)?);
        let indices: String =
            self.operands(indices.iter().copied())?.iter().map(|index| format!(", {index}")).collect();
        let (base, flags) = (self.b.typed_pointer(&base, element), if in_bounds { "inbounds " } else { "" });
        let typed = emit!(self.b, ty, "getelementptr {flags}{element}, {base}{indices}");
        Ok(emit!(self.b, ty, "bitcast {} {} to {ty}", ty.pointing_to(pointee), typed.text))
    }

    /// What the result of a `getelementptr` points to.
    pub fn pointee(&mut self, element: Type<'m>, indices: &[Value<'m>]) -> Result<Ty> {
        let step = |ty: Type<'m>, index: &Value| match ty.kind() {
            TypeKind::Array(_, member) | TypeKind::Vector(_, member) => Some(member),
            TypeKind::Struct { fields, .. } => fields.get(index.bits()? as usize).copied(),
            _ => None,
        };
        self.types.convert(element)?;
        let pointee = indices.iter().skip(1).try_fold(element, step);
        self.types.convert(pointee.ok_or("a struct's field must be chosen by a scalar constant")?)
    }

    /// Another block's shared memory is reached by its generic address.
    pub fn accessed(&mut self, pointer: Value<'m>) -> Result<Operand> {
        let pointer = self.operand(pointer)?;
        match pointer.ty.space() {
            CLUSTER => Ok(self.b.cast("addrspacecast", &pointer, Ty::pointer(GENERIC))),
            TENSOR => Err("only the tcgen05 intrinsics reach tensor memory".into()),
            _ => Ok(pointer),
        }
    }

    pub fn load(&mut self, load: Instruction<'m>, access: Access<'m>, ty: Ty) -> Result<Operand> {
        if access.atomicity.ordering != Ordering::NotAtomic {
            let cell = self.cell(access, ty)?;
            return Ok(self.b.atomic_load(&cell, ty));
        }
        let (stored, pointer) = (self.stored_type(ty)?, self.accessed(access.pointer)?);
        let pointer = self.b.typed_pointer(&pointer, stored);
        let hints = self.metadata.range(ty, &Metadata::bounds(load)) + &self.metadata.invariance(load);
        let value = emit!(
            self.b,
            stored,
            "load {}{stored}, {pointer}, align {}{hints}",
            volatile(access),
            alignment(access)
        );
        Ok(if ty.is_mask() { self.b.unpack(&value, ty) } else { self.b.hide_halves(&value) })
    }

    pub fn store(&mut self, access: Access<'m>, value: &Operand) -> Result<Operand> {
        if access.atomicity.ordering != Ordering::NotAtomic {
            let cell = self.cell(access, value.ty)?;
            return Ok(self.b.atomic_store(&cell, value));
        }
        let (stored, pointer) = (self.stored_type(value.ty)?, self.accessed(access.pointer)?);
        check_writable(&pointer)?;
        let value = if value.ty.is_mask() { self.b.pack(value, stored) } else { self.b.hide_halves(value) };
        let pointer = self.b.typed_pointer(&pointer, stored);
        Ok(emit!(
            self.b,
            Ty::Void,
            "store {}{value}, {pointer}, align {}",
            volatile(access),
            alignment(access)
        ))
    }

    /// The target of an atomic access to a `ty`.
    pub fn cell(&mut self, access: Access<'m>, ty: Ty) -> Result<Cell> {
        let pointer = self.accessed(access.pointer)?;
        Cell::new(&self.b, pointer, access, ty)
    }

    fn stored_type(&self, ty: Ty) -> Result<Ty> {
        if ty.space() == TENSOR {
            return Err("an address in tensor memory has 32 bits; keep it in memory as an i32".into());
        }
        if ty.is_mask() {
            return Ok(Ty::int(packed_type(ty)?.bits().next_multiple_of(8)));
        }
        if self.types.holds_mask(ty) {
            return Err(
                "an aggregate that holds a vector of i1 must be loaded and stored member by member".into()
            );
        }
        Ok(ty)
    }
}

pub fn check_writable(pointer: &Operand) -> Result<()> {
    if pointer.ty.space() == CONSTANT { Err("a kernel cannot write constant memory".into()) } else { Ok(()) }
}

fn alignment(access: Access) -> u64 {
    limits::promised_alignment(access.alignment.into())
}

fn volatile(access: Access) -> &'static str {
    if access.volatile { "volatile " } else { "" }
}
