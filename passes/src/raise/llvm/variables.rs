//! An `llvm.mlir.global` as a `memref.global`.

use indexmap::IndexSet;
use kopt_dialects::Result;
use kopt_dialects::ir::{Attr, Builder, Layout, MemRef, Op, Type, Value};
use kopt_dialects::ops::llvm::{self, Any};
use kopt_dialects::ops::memref;
use kopt_program::space::Space;

use super::addresses::Displacement;
use super::calls;

/// On a variable whose initial value holds addresses: those of other variables, which only the simulator fills in.
pub const ADDRESSES: &str = "kernel.addresses";

/// So many bytes past the start of `variable`, stored at `offset`.
pub struct Address<'c> {
    pub offset: i64,
    pub variable: &'c str,
    pub past: i64,
}

impl<'c> Address<'c> {
    pub fn all_in(global: memref::GlobalOp<'c>) -> Vec<Self> {
        let read = |entry: Attr<'c>| {
            let [offset, variable, past] = entry.as_array()?[..] else { return None };
            Some(Self { offset: offset.as_i64()?, variable: variable.as_symbol()?, past: past.as_i64()? })
        };
        global.attribute(ADDRESSES).and_then(Attr::as_array).into_iter().flatten().filter_map(read).collect()
    }

    fn to_attr(&self, b: Builder<'c>) -> Attr<'c> {
        Attr::array(
            *b,
            &[Attr::i64(*b, self.offset), Attr::symbol(*b, self.variable), Attr::i64(*b, self.past)],
        )
    }
}

#[derive(Clone, Copy)]
pub struct Global<'c>(pub llvm::GlobalOp<'c>);

impl<'c> Global<'c> {
    pub fn bytes(self) -> u64 {
        self.0.global_type().llvm_layout().map_or(0, |layout| layout.size() as u64)
    }

    pub fn alignment(self) -> i64 {
        let natural = || self.0.global_type().llvm_layout().map_or(1, |layout| layout.align() as i64);
        self.0.alignment().unwrap_or_else(natural)
    }

    pub fn is_dynamic_shared(self) -> bool {
        self.space() == Space::Shared && (self.is_declaration() || self.bytes() == 0)
    }

    /// Whether the host can find it by its name, and change it.
    pub fn is_public(self) -> bool {
        self.space() != Space::Shared && (self.is_external() || self.0.externally_initialized())
    }

    /// The bits of its alignment, and of the size of each number in its type; and those numbers' types.
    pub fn declared(self) -> (u64, Vec<Type<'c>>) {
        fn scalars(ty: Type) -> Vec<Type> {
            let members = ty.fields().or(ty.as_llvm_array().map(|(_, element)| vec![element]));
            members.map_or(vec![ty.scalar()], |members| members.into_iter().flat_map(scalars).collect())
        }
        let types = scalars(self.0.global_type());
        let sizes = types.iter().map(|ty| ty.bits().map_or(1, |bits| bits.div_ceil(8)));
        (sizes.fold(self.alignment() as u64 | self.bytes(), |bits, size| bits | size), types)
    }

    /// Builds the `memref.global` beside it. `functions` are those whose address is taken.
    pub fn define(
        self,
        element: Type<'c>,
        functions: &IndexSet<&'c str>,
    ) -> Result<'c, memref::GlobalOp<'c>> {
        let (b, length) = (Builder::before(*self.0), self.bytes() / element.size_in_memory());
        let array = flat(element, Some(length)).as_memref().expect("it is an array");
        let space = Some(self.space()).filter(|space| *space != Space::Global).map(|space| space.to_attr(*b));
        let new =
            memref::GlobalOp::build(b, self.0.sym_name(), MemRef { memory_space: space, ..array }.to_type());
        new.set_alignment(self.alignment());
        if !self.is_public() {
            new.set_sym_visibility("private");
        }
        if self.0.constant() && !self.is_public() && self.space() != Space::Shared {
            new.set_constant();
        }
        if self.is_declaration() {
            return Ok(new);
        }
        let mut image = Image { size: self.bytes() as usize, bytes: Vec::new(), addresses: None, functions };
        let drawn = match (self.0.value(), self.0.initializer().entry().and_then(|block| block.terminator()))
        {
            (Some(value), _) => image.draw_attribute(0, self.0.global_type(), value),
            (_, Some(end)) => image.draw(0, end.operand(0)),
            _ => Some(()),
        };
        drawn.ok_or_else(|| {
            self.0.error(format!("the initial value of '{}' cannot be raised", self.0.sym_name()))
        })?;
        if let Some(addresses) = image.addresses {
            new.set_attribute(
                ADDRESSES,
                Attr::array(*b, &Vec::from_iter(addresses.iter().map(|it| it.to_attr(b)))),
            );
        }
        Ok(new.set_initial_value(match image.bytes.is_empty() {
            true => Attr::unit(*b),
            false => Attr::dense(element.tensor(&[length as i64]), &image.bytes),
        }))
    }

    fn space(self) -> Space {
        match self.0.addr_space() {
            3 => Space::Shared,
            4 => Space::Constant,
            _ => Space::Global,
        }
    }

    fn is_external(self) -> bool {
        self.0.linkage() == Attr::linkage(self.0.cx(), true)
    }

    fn is_declaration(self) -> bool {
        self.is_external() && self.0.value().is_none() && self.0.initializer().entry().is_none()
    }
}

/// An initial value.
struct Image<'a, 'c> {
    size: usize,
    /// Empty while all are zero.
    bytes: Vec<u8>,
    /// `None` if there is not even a function's.
    addresses: Option<Vec<Address<'c>>>,
    functions: &'a IndexSet<&'c str>,
}

impl<'c> Image<'_, 'c> {
    fn draw(&mut self, offset: i64, mut value: Value<'c>) -> Option<()> {
        let mut members = Vec::new();
        while let Some((op, position)) = value.defining_op().and_then(insertion) {
            let step =
                |(at, ty): (i64, Type<'c>), index: &i64| ty.member(*index).map(|(more, ty)| (at + more, ty));
            members.push((position.iter().try_fold((offset, value.ty()), step)?.0, op.operand(1)));
            value = op.operand(0);
        }
        match Any::of(value.defining_op()?)? {
            Any::Zero(_) | Any::Undef(_) | Any::Poison(_) => {}
            Any::Constant(op) => self.draw_attribute(offset, value.ty(), op.value())?,
            _ => self.draw_address(offset, value)?,
        }
        members.into_iter().rev().try_for_each(|(offset, member)| self.draw(offset, member))
    }

    fn draw_address(&mut self, offset: i64, mut value: Value<'c>) -> Option<()> {
        let mut past = 0i64;
        value.ty().bits().filter(|bits| *bits == 64)?;
        let base = loop {
            let op = value.defining_op()?;
            match Any::of(op)? {
                Any::AddressOf(op) => break op.global_name(),
                Any::Constant(op) => {
                    return self.write(offset, &past.wrapping_add(op.value().as_i64()?).to_le_bytes());
                }
                Any::IntToPtr(_) | Any::PtrToInt(_) => {}
                _ => past = past.wrapping_add(constant_displacement(op)?),
            }
            value = op.operand(0);
        };
        let addresses = self.addresses.get_or_insert_default();
        match calls::number(self.functions, base) {
            Some(number) => return self.write(offset, &number.to_le_bytes()),
            None => addresses.push(Address { offset, variable: base, past }),
        }
        Some(())
    }

    fn draw_attribute(&mut self, offset: i64, ty: Type<'c>, value: Attr<'c>) -> Option<()> {
        if let Some(members) = value.as_array() {
            return (0..).zip(members).try_for_each(|(index, member)| {
                ty.member(index).and_then(|(more, ty)| self.draw_attribute(offset + more, ty, member))
            });
        }
        if let Some(text) = value.as_bytes() {
            return self.write(offset, text);
        }
        // `#llvm.zero`, `#llvm.undef` and `#llvm.poison`.
        if !value.is_number() && !value.is_dense() && value.to_string().starts_with("#llvm.") {
            return Some(());
        }
        let dense =
            if value.is_number() { Attr::splat(value.value_type().vector(&[1]), value) } else { value };
        let ((shape, element), bytes) = (dense.as_elements()?, dense.as_dense_bytes()?);
        let size = ty.llvm_layout()?.size();
        if bytes.iter().all(|byte| *byte == 0) {
            return Some(());
        }
        // Only the whole may end in padding.
        let length = shape.iter().product::<i64>() as usize * element.size_in_memory() as usize;
        (length == size || ty.bits().is_some()).then_some(())?;
        self.write(offset, &Vec::from_iter(bytes.into_iter().cycle().take(length.min(size))))
    }

    fn write(&mut self, offset: i64, bytes: &[u8]) -> Option<()> {
        self.bytes.resize(self.size, 0);
        self.bytes.get_mut(offset as usize..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(())
    }
}

/// An op that puts its second operand into its first, and where.
fn insertion(op: Op<'_>) -> Option<(Op<'_>, Vec<i64>)> {
    match op.name() {
        "llvm.insertvalue" => Some((op, op.attribute("position")?.as_i64s()?)),
        "llvm.insertelement" => Some((op, vec![integer(op.operand(2))?])),
        _ => None,
    }
}

fn constant_displacement(op: Op) -> Option<i64> {
    let Displacement { terms, constant } = Displacement::of(op)?;
    let add =
        |sum: i64, (index, bytes): (Value, i64)| Some(sum.wrapping_add(integer(index)?.wrapping_mul(bytes)));
    terms.into_iter().try_fold(constant, add)
}

fn integer(value: Value) -> Option<i64> {
    value.defined_by::<llvm::ConstantOp>()?.value().as_i64()
}

/// The type of a flat array.
pub fn flat(element: Type, length: Option<u64>) -> Type {
    let shape = vec![length.map(|length| length as i64)];
    MemRef { shape, element, layout: Layout::Identity, memory_space: None }.to_type()
}
