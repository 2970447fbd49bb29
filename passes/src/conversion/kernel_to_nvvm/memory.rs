//! Where the GPU keeps arrays.

use kopt_analysis::large_shared::LargeShared;
use kopt_dialects::Result;
use kopt_dialects::ir::{Attr, Builder, Value};
use kopt_dialects::ops::{arith, llvm, memref, nvvm};
use kopt_program::Program;
use kopt_program::space::Space;
use kopt_program::variable::{Contents, Variable};

use crate::conversion::arrays::{Access, Memory};
use crate::raise::llvm::Address;

pub struct GpuMemory<'c> {
    dynamic_shared: Option<llvm::GlobalOp<'c>>,
    large: LargeShared<'c>,
}

impl<'c> GpuMemory<'c> {
    pub fn new(large: LargeShared<'c>) -> Self {
        Self { dynamic_shared: None, large }
    }

    /// The start and the bytes of all dynamic shared memory. To PTX, it is an external shared array with no length.
    fn all_dynamic_shared(
        &mut self,
        program: &mut Program<'c>,
        b: Builder<'c>,
        alignment: u64,
    ) -> (Value<'c>, Value<'c>) {
        let variable = Variable {
            space: Space::Shared,
            bytes: 0,
            alignment,
            is_constant: false,
            is_public: false,
            contents: Contents::Elsewhere,
        };
        let global = *self.dynamic_shared.get_or_insert_with(|| {
            program.define(b.location, "dynamic_shared", |b, name| define(b, name, &variable))
        });
        global.set_alignment(global.alignment().unwrap_or(1).max(alignment as i64));
        let bytes = nvvm::read_ptx_sreg_dynamic_smem_size(b, b.int(32));
        (address_of(b, global.sym_name(), Space::Shared), b.resize(bytes, b.index()))
    }
}

impl<'c> Memory<'c> for GpuMemory<'c> {
    const TRACKS_ALLOCATIONS: bool = false;

    fn variable(
        &mut self,
        program: &mut Program<'c>,
        b: Builder<'c>,
        global: memref::GlobalOp<'c>,
    ) -> Result<'c, Value<'c>> {
        let Some(distance) = self.large.distance(global.sym_name()) else {
            return Ok(address_of(b, global.sym_name(), Variable::of(global)?.space));
        };
        let alignment = self.large.alignment;
        let (start, bytes) = self.all_dynamic_shared(program, b, alignment.max(16));
        let end = arith::andi(b, bytes, b.constant(b.index(), -(alignment as i64)));
        Ok(b.offset(start, b.int(8), arith::subi(b, end, b.constant(b.index(), distance as i64))))
    }

    fn local(
        &mut self,
        _: &mut Program<'c>,
        b: Builder<'c>,
        bytes: u64,
        alignment: u64,
    ) -> Result<'c, Value<'c>> {
        Ok(llvm::AllocaOp::build(b, b.pointer(), b.i32(1), b.integer_array(bytes, 8))
            .set_alignment(alignment as i64)
            .result())
    }

    fn dynamic_shared(
        &mut self,
        program: &mut Program<'c>,
        b: Builder<'c>,
        alignment: u64,
    ) -> Result<'c, (Value<'c>, Value<'c>)> {
        let (start, all) = self.all_dynamic_shared(program, b, alignment);
        let function = b.parent().cast().or_else(|| b.parent().enclosing()).expect("the op is in a function");
        Ok(match self.large.extra_bytes(function) {
            0 => (start, all),
            extra => {
                let extra = b.constant(b.index(), extra as i64);
                (start, arith::subi(b, arith::maxui(b, all, extra), extra))
            }
        })
    }

    fn access(
        &mut self,
        _: &mut Program<'c>,
        _: Builder<'c>,
        access: &Access<'_, 'c>,
        emit: impl FnOnce(Value<'c>, u64) -> Option<Value<'c>>,
    ) -> Result<'c> {
        // An address that is really accessed lies in its array, whatever the signs of the strides.
        if let Some(address) =
            access.address.defined_by::<llvm::GEPOp>().filter(|_| access.address != access.array.base)
        {
            address.set_in_bounds();
        }
        emit(access.address, access.alignment);
        Ok(())
    }
}

/// A generic pointer to an `llvm.mlir.global`.
pub fn address_of<'c>(b: Builder<'c>, name: &str, space: Space) -> Value<'c> {
    llvm::addrspacecast(b, b.pointer(), llvm::mlir_addressof(b, b.pointer_into(space as u32), name))
}

/// Replaces each `memref.global` with an `llvm.mlir.global` of bytes.
pub fn define_variables<'c>(program: &Program<'c>, memory: &GpuMemory<'c>) -> Result<'c> {
    // nvJitLink aligns dynamic shared memory to 16 bytes at most, so the arrays before it must end where it may start.
    let granule =
        memory.dynamic_shared.and_then(|global| global.alignment()).filter(|&bytes| bytes > 16).unwrap_or(1)
            as u64;
    for op in program.op.children().into_iter().filter_map(|op| op.cast::<memref::GlobalOp>()) {
        if !Address::all_in(op).is_empty() {
            return Err(op.error("a raised variable that holds another's address is for the simulator alone"));
        }
        let mut variable = Variable::of(op)?;
        if variable.space == Space::Shared && !matches!(variable.contents, Contents::Elsewhere) {
            variable.bytes = variable.bytes.next_multiple_of(granule);
            variable.alignment = variable.alignment.max(granule);
        }
        if memory.large.distance(op.sym_name()).is_none() {
            define(Builder::before(*op), op.sym_name(), &variable);
        }
        op.erase();
    }
    Ok(())
}

pub fn define<'c>(b: Builder<'c>, name: &str, variable: &Variable<'c>) -> llvm::GlobalOp<'c> {
    let is_elsewhere = matches!(variable.contents, Contents::Elsewhere);
    // PTX defines no variable of no bytes.
    let ty = b.integer_array(variable.bytes.max(u64::from(!is_elsewhere)), 8);
    let visible = variable.is_public || is_elsewhere;
    let global = llvm::GlobalOp::build(b, ty, name, Attr::linkage(*b, visible))
        .set_addr_space(variable.space as i32)
        .set_alignment(variable.alignment as i64);
    if variable.is_constant {
        global.set_constant();
    }
    let initialize_with = |value: fn(Builder<'c>, _) -> Value<'c>| {
        let b = Builder::at_end(global.initializer().add_block(&[], b.location), b.location);
        llvm::ReturnOp::build(b, Some(value(b, ty)));
    };
    match variable.contents {
        Contents::Elsewhere => {}
        Contents::Undefined => initialize_with(llvm::mlir_undef),
        Contents::Zeros => initialize_with(llvm::mlir_zero),
        Contents::Dense(_) => drop(global.set_value(Attr::string(*b, &variable.initial_bytes()))),
    }
    global
}
