//! The host's ops that allocate, copy, launch and wait, as requests.
//!
//! A token names a stream. An async op runs on that of its first dependency, and hands the token on.

use kopt_dialects::ir::{Attr, Builder, DYNAMIC, Layout, MemRef, Op, Value};
use kopt_dialects::ops::arith::CmpIPredicate;
use kopt_dialects::ops::{gpu, kernel, memref};
use kopt_dialects::{Result, check_array_type};
use kopt_program::edit::Number;
use kopt_program::fault;
use kopt_program::interface::{ArrayType, Parameter};
use kopt_program::space::is_on_chip;

use super::check;
use super::request::{Request, Requests};
use super::targets::{Target, Targets, has_dynamic_offset};
use crate::describe::{as_array, as_parameter};
use crate::raise::nvgpu::TensorMap;
use crate::transforms::{metadata, size};

/// Leaves any other op as it is.
pub fn lower<'c>(op: Op<'c>, targets: &Targets, requests: &mut Requests) -> Result<'c> {
    use {gpu::Any as G, memref::Any as M};
    let mut lowering = Lowering { op, b: Builder::before(op), requests, token: None };
    let mut results = Vec::new();
    match (G::of(op), M::of(op)) {
        (_, Some(M::Alloc(alloc))) => results.push(lowering.allocate(alloc.dynamic_sizes(), false)?),
        // The stack holds only arrays of a static size.
        (_, Some(M::Alloca(alloca))) if !alloca.dynamic_sizes().is_empty() => {
            results.push(lowering.allocate(alloca.dynamic_sizes(), false)?);
        }
        (_, Some(M::Dealloc(dealloc))) => lowering.free(dealloc.memref())?,
        (_, Some(M::Copy(copy))) => lowering.copy(copy.target(), copy.source(), false)?,
        (Some(G::Alloc(alloc)), _) => {
            lowering.depend_on(alloc.async_dependencies());
            results.push(lowering.allocate(alloc.dynamic_sizes(), true)?);
        }
        (Some(G::Dealloc(dealloc)), _) => {
            lowering.depend_on(dealloc.async_dependencies());
            lowering.free(dealloc.memref())?;
        }
        (Some(G::Memcpy(copy)), _) => {
            lowering.depend_on(copy.async_dependencies());
            lowering.copy(copy.dst(), copy.src(), true)?;
        }
        (Some(G::Memset(fill)), _) => {
            lowering.depend_on(fill.async_dependencies());
            lowering.fill(fill.dst(), fill.value())?;
        }
        (Some(G::LaunchFunc(launch)), _) => {
            lowering.depend_on(launch.async_dependencies());
            lowering.launch(launch, targets)?;
        }
        (Some(G::Wait(wait)), _) => lowering.wait(wait.async_dependencies()),
        // A kernel may use any array.
        (Some(G::HostRegister(_) | G::HostUnregister(_)), _) => {}
        _ => match TensorMap::made_by(op) {
            Some(map) => results.push(lowering.tensor_map(map)?),
            None => return Ok(()),
        },
    }
    results.extend(lowering.token);
    op.replace(&results);
    Ok(())
}

struct Lowering<'a, 'c> {
    op: Op<'c>,
    b: Builder<'c>,
    requests: &'a mut Requests,
    /// What an async op runs on, and returns.
    token: Option<Value<'c>>,
}

impl<'c> Lowering<'_, 'c> {
    fn is_async(&self) -> bool {
        self.op.results().any(|result| !result.ty().is_memref())
    }

    fn depend_on(&mut self, tokens: Vec<Value<'c>>) {
        let mut tokens = tokens.into_iter();
        if self.is_async() {
            let own = tokens.next().unwrap_or_else(|| self.fork());
            self.join(own, tokens);
        } else {
            for token in tokens {
                self.requests.make(self.b, Request::Wait, &[token], &[]);
            }
        }
    }

    /// `gpu.wait async` is how a program asks for another stream.
    fn wait(&mut self, tokens: Vec<Value<'c>>) {
        if self.is_async() {
            let own = self.fork();
            self.join(own, tokens);
        } else {
            self.depend_on(tokens);
        }
    }

    fn fork(&mut self) -> Value<'c> {
        self.requests.make(self.b, Request::Fork, &[], &[self.b.int(64)]).result()
    }

    fn join(&mut self, own: Value<'c>, others: impl IntoIterator<Item = Value<'c>>) {
        for other in others {
            self.requests.make(self.b, Request::Join, &[own, other], &[]);
        }
        self.token = Some(own);
    }

    fn stream(&self) -> Value<'c> {
        self.token.unwrap_or_else(|| self.b.i64(0))
    }

    fn allocate(&mut self, dynamic_sizes: Vec<Value<'c>>, on_device: bool) -> Result<'c, Value<'c>> {
        let (b, result) = (self.b, self.op.result());
        let array = self.describe(result)?;
        if array.strides.is_some() {
            return Err(self
                .op
                .error("a new array must have the identity layout; take a view of it for another"));
        }
        let sizes = Number::mixed(array.shape.clone(), dynamic_sizes);
        let sizes = Vec::from_iter(sizes.into_iter().map(|size| size.value(b)));
        Ok(self.requests.make(b, Request::Allocate { array, on_device }, &sizes, &[result.ty()]).result())
    }

    fn tensor_map(&mut self, map: TensorMap) -> Result<'c, Value<'c>> {
        let mut operands = Vec::from_iter(self.op.operands());
        let cast = operands[0].defined_by::<memref::CastOp>();
        operands[0] = cast
            .ok_or_else(|| self.op.error("a tensor map's array must come straight from a memref.cast"))?
            .source();
        let request = Request::TensorMap { array: self.describe(operands[0])?, map };
        let rank = operands[0].ty().as_memref().map_or(0, |ty| ty.rank());
        if operands.len() != 1 + rank {
            return Err(self
                .op
                .error(format!("this needs a size of the box for each of the array's {rank} dimensions")));
        }
        Ok(self.requests.make(self.b, request, &operands, &[self.op.result().ty()]).result())
    }

    fn free(&mut self, array: Value<'c>) -> Result<'c> {
        let request = Request::Free(self.describe(array)?);
        self.requests.make(self.b, request, &[array], &[]);
        Ok(())
    }

    fn copy(&mut self, target: Value<'c>, source: Value<'c>, is_transfer: bool) -> Result<'c> {
        let array = self.describe(source).and_then(|_| self.describe(target))?;
        let operands = [self.stream(), target, source];
        self.requests.make(self.b, Request::Copy { array, is_transfer }, &operands, &[]);
        Ok(())
    }

    /// A copy from one element, which a view repeats.
    fn fill(&mut self, target: Value<'c>, value: Value<'c>) -> Result<'c> {
        let (b, rank) = (self.b, self.describe(target)?.shape.len());
        let cell = memref::alloca(b, value.ty().memref(&[], Attr::i64(*b, 0)), &[], &[]);
        memref::StoreOp::build(b, value, cell, &[]);
        let layout = Layout::Strided { strides: vec![Some(0); rank], offset: Some(0) };
        let ty =
            MemRef { shape: vec![None; rank], element: value.ty(), layout, memory_space: None }.to_type();
        let sizes = Vec::from_iter((0..rank).map(|axis| size(b, target, axis)));
        let source = memref::reinterpret_cast(
            b,
            ty,
            cell,
            &[],
            &sizes,
            &[],
            &[0],
            &vec![DYNAMIC; rank],
            &vec![0; rank],
        );
        self.copy(target, source, true)
    }

    fn launch(&mut self, op: gpu::LaunchFuncOp<'c>, targets: &Targets) -> Result<'c> {
        if op.async_object().is_some() {
            return Err(op.error("kopt cannot launch on a stream that the program has made itself"));
        }
        let Some(&Target { kernel, needs_offsets }) = targets.find(op) else {
            return Err(op.error(format!(
                "{} is no kernel of a gpu.module; kopt cannot launch a gpu.binary",
                op.kernel()
            )));
        };
        let (b, arguments) = (self.b, op.kernel_operands());
        for &argument in &arguments {
            check::passable(argument.ty()).map_err(|why| op.error(why))?;
            if is_on_chip(argument.ty()) {
                let ty = argument.ty();
                return Err(op.error(format!(
                    "the host cannot pass {ty}, of which a launch has many; allocate it in the kernel"
                )));
            }
            if needs_offsets && has_dynamic_offset(argument.ty()) {
                let is_whole = b.compare(metadata(b, argument)[0], CmpIPredicate::Eq, 0);
                let message = "this passes a view to a kernel that counts from an array's base, and a kernel's arrays start \
                               at their first element; take the view in the kernel";
                kernel::AssertOp::build(b, is_whole, message, &[])
                    .set_attribute(fault::CHECK, Attr::unit(*b));
            }
        }
        let is_written = |position| kernel.parameters.get(position).is_some_and(Parameter::is_written);
        let parameters =
            arguments.iter().enumerate().map(|(at, argument)| as_parameter(argument.ty(), is_written(at)));
        let request = Request::Launch { kernel: kernel.name.clone(), parameters: parameters.collect() };

        let grid = [op.grid_size_x(), op.grid_size_y(), op.grid_size_z()];
        let block = [op.block_size_x(), op.block_size_y(), op.block_size_z()];
        let shared = op.dynamic_shared_memory_size().unwrap_or_else(|| b.i64(0));
        let cluster = [op.cluster_size_x(), op.cluster_size_y(), op.cluster_size_z()]
            .map(|size| size.unwrap_or_else(|| b.i64(1)));
        let shape = grid
            .into_iter()
            .chain(block)
            .chain(cluster)
            .chain([shared])
            .map(|size| b.resize(size, b.int(64)));
        let operands = Vec::from_iter([self.stream()].into_iter().chain(shape).chain(arguments));
        self.requests.make(b, request, &operands, &[]);
        Ok(())
    }

    fn describe(&self, array: Value<'c>) -> Result<'c, ArrayType> {
        check_array_type(array.ty()).map(|ty| as_array(ty, false)).map_err(|why| self.op.error(why))
    }
}
