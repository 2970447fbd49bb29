//! Where the simulator keeps each `memref.global`.

use indexmap::{IndexMap, IndexSet};
use kopt_analysis::calls::Calls;
use kopt_dialects::Result;
use kopt_dialects::ir::Op;
use kopt_dialects::ops::memref;
use kopt_passes::raise::llvm::Address;
use kopt_program::Program;
use kopt_program::space::Space;
use kopt_program::variable::{Contents, Variable};

use crate::buffer::{Buffer, PAGE};

pub struct Variables {
    pub globals: IndexMap<String, Global>,
    /// Each shared array's offset in a block's memory. Those that no kernel uses together may overlap.
    pub shared: IndexMap<String, u64>,
    /// For each kernel, where its last shared array ends.
    pub shared_bytes: Vec<u64>,
}

/// A device variable or a constant table.
pub struct Global {
    pub buffer: Buffer,
    pub is_constant: bool,
}

impl Variables {
    pub fn of<'c>(program: &Program<'c>) -> Result<'c, Self> {
        let calls = Calls::new(program);
        let kernels = program.functions().into_iter().filter(|function| function.is_kernel());
        let named = |kernel| {
            let ops = calls.reachable_ops(kernel).into_iter();
            IndexSet::<_>::from_iter(ops.filter_map(|op| Some(op.cast::<memref::GetGlobalOp>()?.name())))
        };
        let mut users = IndexMap::<&str, Vec<usize>>::new();
        let mut variables =
            Self { globals: IndexMap::new(), shared: IndexMap::new(), shared_bytes: Vec::new() };
        for (number, names) in kernels.map(named).enumerate() {
            names.into_iter().for_each(|name| users.entry(name).or_default().push(number));
            variables.shared_bytes.push(0);
        }
        for op in program.op.children().into_iter().filter_map(|op| op.cast::<memref::GlobalOp>()) {
            variables.place(op, users.get(op.sym_name()).map_or(&[], Vec::as_slice))?;
        }
        program
            .op
            .children()
            .into_iter()
            .filter_map(Op::cast)
            .try_for_each(|op| variables.fill_in_addresses(op))?;
        Ok(variables)
    }

    fn fill_in_addresses<'c>(&self, op: memref::GlobalOp<'c>) -> Result<'c> {
        for Address { offset, variable, past } in Address::all_in(op) {
            let buffers = [op.sym_name(), variable].map(|name| Some(&self.globals.get(name)?.buffer));
            let room = |own: &&Buffer| (0..=own.addresses().count() as i64 - 8).contains(&offset);
            let Some((own, target)) = buffers[0].filter(room).zip(buffers[1]) else {
                return Err(op.error(format!(
                    "the simulator cannot put the address of '{variable}' in this variable"
                )));
            };
            own.write(offset as usize, &target.addresses().start.wrapping_add_signed(past).to_le_bytes());
        }
        Ok(())
    }

    fn place<'c>(&mut self, op: memref::GlobalOp<'c>, kernels: &[usize]) -> Result<'c> {
        let (name, variable) = (op.sym_name(), Variable::of(op)?);
        let refuse = |reason: String| op.error(format!("the simulator cannot hold '{name}': {reason}"));
        if variable.alignment > PAGE {
            return Err(refuse(format!("it aligns to at most {PAGE} bytes, not {}", variable.alignment)));
        }
        if variable.space == Space::Shared {
            let end = kernels.iter().map(|&kernel| self.shared_bytes[kernel]).max().unwrap_or(0);
            let offset = end.next_multiple_of(variable.alignment);
            // No launch gets past the gate with anything near this much.
            let end = offset.saturating_add(variable.bytes).min(1 << 40);
            kernels.iter().for_each(|&kernel| self.shared_bytes[kernel] = end);
            self.shared.insert(name.into(), offset);
            return Ok(());
        }
        if matches!(variable.contents, Contents::Elsewhere) {
            return Err(refuse("it is defined in linked CUDA code; use a GPU".into()));
        }
        let buffer = Buffer::zeros(variable.bytes as usize).map_err(|error| refuse(error.to_string()))?;
        buffer.write(0, &variable.initial_bytes());
        self.globals.insert(name.into(), Global { buffer, is_constant: variable.is_constant });
        Ok(())
    }
}
