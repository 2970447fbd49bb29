//! Turns each pointer whose allocation is known into an offset in an array.
//!
//! ```text
//! for (float *p = x; p != x + n; ++p) *p = 0;    →    for (i = 0; i != n; ++i) x[i] = 0;
//! ```
//!
//! Wherever such a pointer is used in any other way, `kernel.address_of` makes it again. So the rewrite is right for
//! every program, and the analyses see the array escape there.

use indexmap::{IndexMap, IndexSet};
use kopt_dialects::ir::{Attr, Builder, Op, Type, Use, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{kernel, llvm, memref};
use kopt_dialects::{Function, Result};
use kopt_program::Program;
use kopt_program::edit::{index, plus, times};
use rustc_hash::{FxHashMap, FxHashSet};

use super::addresses::Displacement;
use super::aggregates;
use super::copies::Transfer;
use super::elements::{AllocationUses, Element};
use super::memory::PointerAccess;
use super::pointers::{Allocation, Pointers, local_bytes, trace};
use super::variables::Global;
use crate::raise::llvm::variables::flat;

#[derive(Clone, Copy)]
pub struct Mode {
    /// Whether a kernel's pointer parameters become arrays.
    pub parameters: bool,
    /// Whether a checker is to see each access's alignment.
    pub check: bool,
}

/// `addressed` are the functions whose address is taken.
pub fn recover<'c>(program: &Program<'c>, addressed: &IndexSet<&'c str>, mode: Mode) -> Result<'c> {
    let (functions, mut census) = (program.functions(), AllocationUses::default());
    for &function in &functions {
        let pointers = trace(program, function, |_| mode.parameters && function.is_kernel());
        function.descendants().into_iter().for_each(|op| census.count(op, &pointers));
    }
    let any = program.op.cx().index();
    let named = FxHashSet::from_iter(program.op.all().into_iter().map(llvm::AddressOfOp::global_name));
    let old = Vec::from_iter(program.op.children().into_iter().filter_map(Op::cast::<llvm::GlobalOp>));
    let mut variables = FxHashMap::default();
    for &op in old.iter().filter(|op| !Global(**op).is_dynamic_shared()) {
        if Global(op).is_public() || named.contains(op.sym_name()) {
            variables
                .insert(op, Global(op).define(census.element(Allocation::Variable(op), any).ty, addressed)?);
        }
    }
    let dynamic = old.iter().map(|op| Global(*op)).filter(|global| global.is_dynamic_shared());
    let dynamic_alignment = dynamic.map(Global::alignment).max().unwrap_or(1);

    for function in functions.into_iter().filter(|function| function.entry().is_some()) {
        let trace = || trace(program, function, |value| census.is_accessed(Allocation::Parameter(value)));
        expand_transfers(function, &trace(), &census);
        let rewriter = Rewriter {
            function,
            mode,
            census: &census,
            variables: &variables,
            dynamic_alignment,
            pointers: trace(),
            arrays: IndexMap::new(),
            offsets: FxHashMap::default(),
            types: FxHashMap::default(),
        };
        rewriter.run();
    }
    old.into_iter().for_each(|op| op.erase());
    Ok(())
}

fn expand_transfers<'c>(function: Function<'c>, pointers: &Pointers<'c>, census: &AllocationUses<'c>) {
    for transfer in function.descendants().into_iter().filter_map(Transfer::of) {
        let word = function.cx().int(8 * transfer.granule as u32);
        let elements =
            transfer.pointers().filter_map(|pointer| Some(census.element(*pointers.get(&pointer)?, word).ty));
        let widest = elements.filter(|ty| ty.bits() <= word.bits()).max_by_key(|ty| ty.bits());
        transfer.expand(widest.unwrap_or(word));
    }
}

struct Rewriter<'a, 'c> {
    function: Function<'c>,
    mode: Mode,
    census: &'a AllocationUses<'c>,
    variables: &'a FxHashMap<llvm::GlobalOp<'c>, memref::GlobalOp<'c>>,
    dynamic_alignment: i64,
    pointers: Pointers<'c>,
    arrays: IndexMap<Allocation<'c>, (Value<'c>, Element<'c>)>,
    /// Each known pointer's offset in its array, in units; and the type that it had.
    offsets: FxHashMap<Value<'c>, Value<'c>>,
    types: FxHashMap<Value<'c>, Type<'c>>,
}

impl<'c> Rewriter<'_, 'c> {
    fn run(mut self) {
        let entry = self.function.entry().expect("it has a body");
        let (ops, start) = (self.function.descendants(), Builder::at_start(entry, self.function.location()));
        self.types.extend(self.pointers.keys().map(|pointer| (*pointer, pointer.ty())));
        let definitions = entry.arguments().into_iter().chain(ops.iter().flat_map(|op| op.results()));
        for allocation in Vec::from_iter(definitions.filter_map(|value| self.pointers.get(&value).copied())) {
            if !self.arrays.contains_key(&allocation) {
                let element = self.census.element(allocation, start.index());
                self.arrays.insert(allocation, (self.array(start, allocation, element.ty), element));
            }
        }
        let parameters = entry.arguments().into_iter().filter(|value| self.pointers.contains_key(value));
        self.offsets.extend(parameters.map(|parameter| (parameter, index(start, 0))));

        // What a branch or a loop passes on is now the offset.
        let mut passed = FxHashSet::default();
        for (operand, receiver) in ops.iter().flat_map(|op| op.forwarded_operands()) {
            if self.pointers.contains_key(&receiver) {
                receiver.set_type(start.index());
                self.offsets.insert(receiver, receiver);
                passed.insert(operand);
            }
        }
        let dead = Vec::from_iter(ops.into_iter().filter(|op| self.rewrite(*op, &passed)));
        dead.into_iter().rev().for_each(Op::erase);
        self.function.all::<llvm::ExtractValueOp>().into_iter().for_each(|op| {
            aggregates::raise(Builder::before(*op), *op).into_iter().for_each(|member| op.replace(&member));
        });
        self.function.set_signature(&Value::types(&entry.arguments()), &self.function.signature().1);
    }

    fn array(&self, b: Builder<'c>, allocation: Allocation<'c>, element: Type<'c>) -> Value<'c> {
        const MAX_ALIGNMENT: i64 = 1024;
        let aligned = |op: Op<'c>, bytes: i64| {
            op.set_attribute("alignment", Attr::i32(*b, bytes.min(MAX_ALIGNMENT) as i32));
            op.result()
        };
        match allocation {
            Allocation::Parameter(parameter) => {
                parameter.set_type(flat(element, None));
                parameter
            }
            Allocation::Local(op) => {
                let length = local_bytes(op).map(|bytes| bytes / element.size_in_memory());
                let natural = || op.elem_type().llvm_layout().map_or(1, |layout| layout.align() as i64);
                aligned(
                    *kernel::LocalArrayOp::build(b, flat(element, length)),
                    op.alignment().unwrap_or_else(natural),
                )
            }
            Allocation::DynamicShared(_) => {
                aligned(*kernel::DynamicSharedOp::build(b, flat(element, None)), self.dynamic_alignment)
            }
            Allocation::Variable(op) => {
                let global = self.variables[&op];
                let array = memref::get_global(b, global.r#type(), global.sym_name());
                let generic = flat(element, Some(Global(op).bytes() / element.size_in_memory()));
                if array.ty() == generic { array } else { memref::memory_space_cast(b, generic, array) }
            }
        }
    }

    /// Returns whether the op is to go.
    fn rewrite(&mut self, op: Op<'c>, passed: &FxHashSet<Use<'c>>) -> bool {
        let b = Builder::before(op);
        let made =
            op.results().next().filter(|it| self.pointers.contains_key(it) && !self.offsets.contains_key(it));
        if let Some(pointer) = made {
            let offset = self.offset(b, op);
            self.offsets.insert(pointer, offset);
            return true;
        }
        if let Some(results) = self.access(op).or_else(|| self.comparison(b, op).map(|value| vec![value])) {
            op.results().zip(results).for_each(|(old, new)| old.replace_uses(new));
            return true;
        }
        if let Some(bytes) = self.distance(b, op) {
            op.result().replace_uses(bytes);
            return true;
        }
        for operand in Vec::from_iter(op.operand_uses()) {
            let pointer = operand.value();
            if passed.contains(&operand) {
                op.set_operand(operand.index(), self.offset_of(b, pointer));
            } else if self.pointers.contains_key(&pointer) {
                let remade = self.address(b, pointer);
                // A difference of two addresses may yet ask where this one came from.
                self.pointers.insert(remade, self.pointers[&pointer]);
                self.offsets.insert(remade, self.offsets[&pointer]);
                op.set_operand(operand.index(), remade);
            }
        }
        false
    }

    /// An undefined pointer may as well be at the start.
    fn offset_of(&self, b: Builder<'c>, pointer: Value<'c>) -> Value<'c> {
        self.offsets.get(&pointer).copied().unwrap_or_else(|| index(b, 0))
    }

    /// That of the pointer that an op makes.
    fn offset(&self, b: Builder<'c>, op: Op<'c>) -> Value<'c> {
        if op.is::<arith::SelectOp>() {
            let [yes, no] = [1, 2].map(|arm| self.offset_of(b, op.operand(arm)));
            return arith::select(b, op.operand(0), yes, no);
        }
        let Some(Displacement { terms, constant }) = Displacement::of(op) else { return index(b, 0) };
        let unit = self.home(op.result()).1.unit as i64;
        let scaled =
            terms.into_iter().map(|(value, bytes)| match (b.resize_signed(value, b.index()), bytes / unit) {
                (value, 1) => value,
                (value, factor) => times(b, value, factor),
            });
        let before = Some(self.offset_of(b, op.operand(0))).filter(|offset| offset.as_constant() != Some(0));
        match before.into_iter().chain(scaled).reduce(|sum, term| arith::addi(b, sum, term)) {
            Some(sum) if constant == 0 => sum,
            Some(sum) => plus(b, sum, constant / unit),
            None => index(b, constant / unit),
        }
    }

    fn home(&self, pointer: Value<'c>) -> (Value<'c>, Element<'c>) {
        self.arrays[&self.pointers[&pointer]]
    }

    fn access(&self, op: Op<'c>) -> Option<Vec<Value<'c>>> {
        let access = PointerAccess::of(op)?;
        let allocation = self.pointers.get(&access.pointer())?;
        let (b, (array, Element { ty, unit })) = (Builder::before(op), self.arrays[allocation]);
        let size = ty.size_in_memory();
        let suits = match access.order() {
            Some(_) => access.ty == ty && !matches!(allocation, Allocation::Local(_)),
            None => true,
        };
        // Dividing the offset would hide a misaligned address from the checker.
        (suits && access.granule()? >= size && (unit == size || !self.mode.check)).then_some(())?;
        if let Some(stored) = op.cast::<llvm::StoreOp>().map(llvm::StoreOp::value)
            && self.pointers.contains_key(&stored)
        {
            op.set_operand(0, self.address(b, stored));
        }
        let at = match (self.offsets[&access.pointer()], (size / unit).ilog2()) {
            (offset, 0) => offset,
            (offset, shift) => arith::shrsi(b, offset, index(b, shift.into())),
        };
        Some(access.on_array(array, at, self.mode.check))
    }

    /// An array is never at address 0.
    fn comparison(&self, b: Builder<'c>, op: Op<'c>) -> Option<Value<'c>> {
        use CmpIPredicate::*;
        let predicate =
            CmpIPredicate::from_attr(op.attribute("predicate").filter(|_| op.name() == "llvm.icmp")?)?;
        let is_null =
            |pointer: Value| pointer.defined_by::<llvm::ZeroOp>().is_some() && pointer.ty() == b.pointer();
        let (x, y) = (op.operand(0), op.operand(1));
        match (self.pointers.get(&x), self.pointers.get(&y), predicate) {
            (Some(_), None, Eq | Ne) if is_null(y) => Some(b.bool(predicate == Ne)),
            (None, Some(_), Eq | Ne) if is_null(x) => Some(b.bool(predicate == Ne)),
            (Some(own), Some(other), _) if own == other => {
                let signed =
                    [(Ult, Slt), (Ule, Sle), (Ugt, Sgt), (Uge, Sge)].into_iter().find(|it| it.0 == predicate);
                Some(arith::cmpi(b, signed.map_or(predicate, |it| it.1), self.offsets[&x], self.offsets[&y]))
            }
            _ => None,
        }
    }

    /// `p - q`, within one array.
    fn distance(&self, b: Builder<'c>, op: Op<'c>) -> Option<Value<'c>> {
        let op = op.cast::<arith::SubIOp>()?;
        let [x, y] = [op.lhs(), op.rhs()].map(|address| address.defined_by().map(llvm::PtrToIntOp::arg));
        let (x, y) = x.zip(y).filter(|(x, y)| x.ty() == y.ty())?;
        (self.pointers.get(&x)? == self.pointers.get(&y)?).then_some(())?;
        let units = arith::subi(b, self.offsets[&x], self.offsets[&y]);
        Some(b.resize_signed(times(b, units, self.home(x).1.unit as i64), op.result().ty()))
    }

    fn address(&self, b: Builder<'c>, pointer: Value<'c>) -> Value<'c> {
        let ((array, Element { ty, unit }), offset) = (self.home(pointer), self.offsets[&pointer]);
        let generic = match unit == ty.size_in_memory() {
            true => kernel::address_of(b, array, &[offset]),
            false => b.offset(kernel::address_of(b, array, &[index(b, 0)]), b.int(8 * unit as u32), offset),
        };
        if self.types[&pointer] == b.pointer() {
            generic
        } else {
            llvm::addrspacecast(b, self.types[&pointer], generic)
        }
    }
}
