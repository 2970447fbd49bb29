//! Atomics and fences, in PTX's memory model.
//!
//! libNVVM drops orderings and scopes, and has no fences or atomic loads, so these are inline PTX. Only what
//! it emits anyway, a relaxed operation at device scope, is left to it, because then it infers the address
//! space.

use super::Result;
use super::builder::{Builder, emit};
use super::float::{Extremum, Nan};
use super::limits;
use super::operand::Operand;
use super::ptx::Effect;
use super::types::{GLOBAL, SHARED, Scalar, Ty};
use crate::llvm::{Access, Atomicity, FloatOp, Ordering, RmwOp, Scope};

/// The target of an atomic access, which PTX can reach.
#[derive(Clone)]
pub struct Cell {
    pointer: Operand,
    ordering: Ordering,
    /// As PTX names it.
    scope: &'static str,
    volatile: bool,
}

impl Cell {
    pub fn new(b: &Builder, pointer: Operand, access: Access, ty: Ty) -> Result<Self> {
        let bits = ty.bits();
        if !matches!(bits, 8 | 16 | 32 | 64) || ty.is_mask() {
            return Err(format!("an atomic value must have 1, 2, 4 or 8 whole bytes, not {bits} bits"));
        }
        if access.alignment < bits / 8 {
            return Err(format!(
                "an atomic value of {} bytes must be aligned to as many, not to {}",
                bits / 8,
                access.alignment
            ));
        }
        limits::check_atomic_target(access.pointer)?;
        let Access { atomicity, volatile, .. } = access;
        Ok(Self { pointer, ordering: atomicity.ordering, scope: b.scope(atomicity)?, volatile })
    }

    /// Strengthens the ordering to cover a failed comparison too, as PTX has one for both outcomes.
    pub fn failing_with(self, failure: Ordering) -> Self {
        let ordering = match (self.ordering, failure) {
            (_, Ordering::Sequential) | (Ordering::Relaxed, _) => failure,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
            (success, _) => success,
        };
        Self { ordering, ..self }
    }

    fn at(&self, pointer: &Operand) -> Self {
        Self { pointer: pointer.clone(), ..*self }
    }

    fn suits_libnvvm(&self, ty: Ty) -> bool {
        self.ordering == Ordering::Relaxed
            && self.scope == "gpu"
            && !self.volatile
            && ty.scalar().bits() >= 32
    }

    /// The start of an `ld`, `st` or `atom`. `strongest` is the most that it can order; a fence adds the
    /// rest.
    fn opcode(&self, name: &str, strongest: &str) -> String {
        let scope = self.scope;
        let space = match self.pointer.ty.space() {
            GLOBAL => ".global",
            SHARED => ".shared",
            _ => "",
        };
        let semantics = match self.ordering {
            Ordering::NotAtomic | Ordering::Relaxed => "relaxed",
            Ordering::Acquire => "acquire",
            Ordering::Release => "release",
            Ordering::AcquireRelease => "acq_rel",
            Ordering::Sequential => return format!("fence.sc.{scope}; {name}.{strongest}.{scope}{space}"),
        };
        format!("{name}.{semantics}.{scope}{space}")
    }

    fn purpose(&self, name: impl std::fmt::Debug) -> String {
        format!("{name:?} {:?} {} {}", self.ordering, self.scope, self.volatile)
    }
}

impl Builder {
    pub fn fence(&mut self, atomicity: Atomicity) -> Result<Operand> {
        let semantics = if atomicity.ordering == Ordering::Sequential { "sc" } else { "acq_rel" };
        let template = match atomicity.scope {
            Some(Scope::Thread) => String::new(),
            _ => format!("fence.{semantics}.{};", self.scope(atomicity)?),
        };
        Ok(self.ptx_template(&template, Effect::Memory, Ty::Void, &[]))
    }

    pub fn atomic_load(&mut self, cell: &Cell, ty: Ty) -> Operand {
        let template = format!("{}.b{} $0, [$1];", cell.opcode("ld", "acquire"), ty.bits());
        let register =
            self.ptx_template(&template, Effect::Memory, Ty::int(ty.bits().max(16)), &[&cell.pointer]);
        let bits = self.resize(&register, ty.bits(), false);
        self.reinterpret(&bits, ty)
    }

    pub fn atomic_store(&mut self, cell: &Cell, value: &Operand) -> Operand {
        let bits = self.word(value);
        let register = self.resize(&bits, bits.width().max(16), false);
        let template = format!("{}.b{} [$0], $1;", cell.opcode("st", "release"), bits.width());
        self.ptx_template(&template, Effect::Memory, Ty::Void, &[&cell.pointer, &register])
    }

    /// The value that was there, and whether it was replaced.
    pub fn compare_exchange(
        &mut self,
        cell: &Cell,
        expected: &Operand,
        desired: &Operand,
    ) -> Result<[Operand; 2]> {
        let ty = expected.ty;
        let (expected, desired) = (self.word(expected), self.word(desired));
        let seen = self.compare_and_swap(cell, &expected, &desired)?;
        Ok([self.reinterpret(&seen, ty), self.icmp("eq", &seen, &expected)])
    }

    pub fn read_modify_write(&mut self, cell: &Cell, op: RmwOp, value: &Operand) -> Result<Operand> {
        let ty = value.ty;
        let (op, value) = match op {
            RmwOp::Sub => (RmwOp::Add, self.binary("sub", &value.like(0), value)),
            RmwOp::FSub => (RmwOp::FAdd, self.negate("", value)),
            RmwOp::Exchange => (op, self.word(value)),
            _ => (op, value.clone()),
        };
        let old = match self.instruction_for(op, value.ty) {
            None => self.update_in_loop(cell, op, &value)?,
            Some((_, name)) if cell.suits_libnvvm(value.ty) => self.relaxed_in_libnvvm(cell, name, &value),
            Some((suffix, _)) => {
                let template = format!("{}.{suffix} $0, [$1], $2;", cell.opcode("atom", "acq_rel"));
                self.ptx_template(&template, Effect::Memory, value.ty, &[&cell.pointer, &value])
            }
        };
        Ok(self.reinterpret(&old, ty))
    }

    /// The end of the `atom` instruction for `op`, and libNVVM's name for it, if the target has one.
    fn instruction_for(&self, op: RmwOp, ty: Ty) -> Option<(String, &'static str)> {
        let (bits, scalar) = (ty.bits(), ty.scalar());
        let (stem, name) = match op {
            RmwOp::FAdd if scalar == Scalar::BFloat && !self.has(90) => return None,
            RmwOp::FAdd if scalar.is_narrow_float() && bits <= 32 => {
                return Some((
                    format!("add.noftz.{}{}", scalar.suffix(), if bits == 32 { "x2" } else { "" }),
                    "fadd",
                ));
            }
            _ if bits < 32 || ty.lanes().is_some() => return None,
            RmwOp::Exchange => ("exch.b", "xchg"),
            RmwOp::Add => ("add.u", "add"),
            RmwOp::And => ("and.b", "and"),
            RmwOp::Or => ("or.b", "or"),
            RmwOp::Xor => ("xor.b", "xor"),
            RmwOp::Max => ("max.s", "max"),
            RmwOp::Min => ("min.s", "min"),
            RmwOp::UMax => ("max.u", "umax"),
            RmwOp::UMin => ("min.u", "umin"),
            RmwOp::FAdd => ("add.f", "fadd"),
            RmwOp::Increment if bits == 32 => ("inc.u", "inc"),
            RmwOp::Decrement if bits == 32 => ("dec.u", "dec"),
            _ => return None,
        };
        Some((format!("{stem}{bits}"), name))
    }

    fn relaxed_in_libnvvm(&mut self, cell: &Cell, name: &str, value: &Operand) -> Operand {
        let (ty, pointer) = (value.ty, self.typed_pointer(&cell.pointer, value.ty));
        let stem = match name {
            "fadd" => format!("add.{}", ty.suffix()),
            "inc" | "dec" => format!("{name}.32"),
            _ => return emit!(self, ty, "atomicrmw {name} {pointer}, {value} monotonic"),
        };
        let symbol = format!("llvm.nvvm.atomic.load.{stem}.p{}{}", cell.pointer.ty.space(), ty.suffix());
        self.declare(&symbol, || {
            format!("declare {ty} @{symbol}({}, {ty})\n", cell.pointer.ty.pointing_to(ty))
        });
        emit!(self, ty, "call {ty} @{symbol}({pointer}, {value})")
    }

    /// Retries until no other thread came between. Bits are compared, as a NaN never equals itself.
    fn update_in_loop(&mut self, cell: &Cell, op: RmwOp, value: &Operand) -> Result<Operand> {
        let word = Ty::int(value.ty.bits());
        self.call_helper(&cell.purpose(op), word, &[&cell.pointer, value], |b, parameters| {
            let (cell, value) = (cell.at(&parameters[0]), &parameters[1]);
            b.retry(&cell, word, |b, guess| {
                let old = b.reinterpret(guess, value.ty);
                let new = b.update(op, &old, value)?;
                let new = b.word(&new);
                let seen = b.compare_and_swap(&cell, guess, &new)?;
                let done = b.icmp("eq", &seen, guess);
                Ok((seen, done))
            })
        })
    }

    fn update(&mut self, op: RmwOp, old: &Operand, value: &Operand) -> Result<Operand> {
        Ok(match op {
            RmwOp::Exchange => value.clone(),
            RmwOp::Add => self.binary("add", old, value),
            RmwOp::Sub => self.binary("sub", old, value),
            RmwOp::And => self.binary("and", old, value),
            RmwOp::Or => self.binary("or", old, value),
            RmwOp::Xor => self.binary("xor", old, value),
            RmwOp::Nand => {
                let both = self.binary("and", old, value);
                self.binary_with("xor", &both, u128::MAX)
            }
            RmwOp::Max => self.pick("sgt", old, value),
            RmwOp::Min => self.pick("slt", old, value),
            RmwOp::UMax => self.pick("ugt", old, value),
            RmwOp::UMin => self.pick("ult", old, value),
            RmwOp::FAdd => self.arithmetic(FloatOp::Add, "", old, value),
            RmwOp::FSub => self.arithmetic(FloatOp::Sub, "", old, value),
            RmwOp::FMax => self.extremum(Extremum::Max, Nan::Ignore, old, value),
            RmwOp::FMin => self.extremum(Extremum::Min, Nan::Ignore, old, value),
            RmwOp::FMaximum => self.extremum(Extremum::Max, Nan::Propagate, old, value),
            RmwOp::FMinimum => self.extremum(Extremum::Min, Nan::Propagate, old, value),
            RmwOp::Increment => {
                let (wraps, next) = (self.icmp("uge", old, value), self.binary_with("add", old, 1u32));
                self.select(&wraps, &old.like(0), &next)
            }
            // Zero wraps to the largest integer, so the minimum covers both ways to restart at `value`.
            RmwOp::Decrement => {
                let previous = self.binary_with("sub", old, 1u32);
                self.pick("ult", &previous, value)
            }
            RmwOp::SubIfFits => {
                let [difference, overflowed] = self.with_overflow("sub", false, old, value)?;
                self.select(&overflowed, old, &difference)
            }
            RmwOp::SubSaturating => self.saturating("sub", false, old, value)?,
        })
    }

    /// The integer that was there.
    fn compare_and_swap(&mut self, cell: &Cell, expected: &Operand, desired: &Operand) -> Result<Operand> {
        let ty = expected.ty;
        if ty.bits() == 8 {
            return self.call_helper(
                &cell.purpose("swap"),
                ty,
                &[&cell.pointer, expected, desired],
                |b, parameters| b.swap_byte(&cell.at(&parameters[0]), &parameters[1], &parameters[2]),
            );
        }
        if cell.suits_libnvvm(ty) {
            let pointer = self.typed_pointer(&cell.pointer, ty);
            let pair = emit!(self, ty, "cmpxchg {pointer}, {expected}, {desired} monotonic monotonic");
            return Ok(emit!(self, ty, "extractvalue {{ {ty}, i1 }} {}, 0", pair.text));
        }
        let template = format!("{}.cas.b{} $0, [$1], $2, $3;", cell.opcode("atom", "acq_rel"), ty.bits());
        Ok(self.ptx_template(&template, Effect::Memory, ty, &[&cell.pointer, expected, desired]))
    }

    /// Swaps the word around a byte, and tries again only if its other bytes were not as guessed.
    fn swap_byte(&mut self, cell: &Cell, expected: &Operand, desired: &Operand) -> Result<Operand> {
        let address = self.bits(&cell.pointer);
        let offset = self.binary_with("and", &address, 3u32);
        let back = self.binary("sub", &offset.like(0), &offset);
        let cell = cell.at(&emit!(self, cell.pointer.ty, "getelementptr i8, {}, {back}", cell.pointer));
        let offset = self.resize(&offset, 32, false);
        let shift = self.binary_with("shl", &offset, 3u32);
        let [expected, desired, byte] = [expected, desired, &expected.like(0xFF)].map(|byte| {
            let word = self.resize(byte, 32, false);
            self.binary("shl", &word, &shift)
        });
        let others = self.binary_with("xor", &byte, u128::MAX);
        let seen = self.retry(&cell, byte.ty, |b, guess| {
            let rest = b.binary("and", guess, &others);
            let (old, new) = (b.binary("or", &rest, &expected), b.binary("or", &rest, &desired));
            let seen = b.compare_and_swap(&cell, &old, &new)?;
            let seen_rest = b.binary("and", &seen, &others);
            Ok((seen, b.icmp("eq", &seen_rest, &rest)))
        })?;
        let seen = self.binary("lshr", &seen, &shift);
        Ok(self.resize(&seen, 8, false))
    }

    /// The loop of a helper. `attempt` takes a guess at the cell's integer, and gives the one it saw and
    /// whether it is done. The result is what the last attempt saw.
    fn retry(
        &mut self,
        cell: &Cell,
        ty: Ty,
        attempt: impl FnOnce(&mut Self, &Operand) -> Result<(Operand, Operand)>,
    ) -> Result<Operand> {
        let pointer = self.typed_pointer(&cell.pointer, ty);
        let first = emit!(self, ty, "load volatile {ty}, {pointer}, align {}", ty.bits() / 8);
        emit!(self, Ty::Void, "br label %attempt");
        self.label("attempt");
        let guess = emit!(self, ty, "phi {ty} [ {}, %entry ], [ %seen, %attempt ]", first.text);
        let (seen, done) = attempt(self, &guess)?;
        self.bind("%seen", &seen);
        emit!(self, Ty::Void, "br {done}, label %done, label %attempt");
        self.label("done");
        Ok(Operand::new(ty, "%seen"))
    }

    /// All the bits of a value, as one integer.
    fn word(&mut self, value: &Operand) -> Operand {
        self.reinterpret(value, Ty::int(value.ty.bits()))
    }

    fn scope(&self, atomicity: Atomicity) -> Result<&'static str> {
        match atomicity.scope {
            Some(Scope::Thread | Scope::Block) => Ok("cta"),
            Some(Scope::Cluster) => self.require(90, "the scope 'cluster'").map(|()| "cluster"),
            Some(Scope::Device) => Ok("gpu"),
            Some(Scope::System) => Ok("sys"),
            None => Err(
                "the syncscope must be singlethread, block, cluster or device, or left out for the system"
                    .into(),
            ),
        }
    }
}
