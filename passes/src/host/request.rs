//! What host code asks of the driver.
//!
//! In the IR a request is a call of no function, with its number in an attribute.

use kopt_dialects::ir::{Attr, Builder, Op, Type, Value};
use kopt_dialects::ops::func;
use kopt_program::attributes::{REQUEST, REQUEST_CALLEE, WRITTEN};
use kopt_program::interface::{ArrayType, Parameter};

/// The comments name the operands, and then the results. A token is an i64; work without one has 0.
pub enum Request {
    /// → the function's arguments. Each array starts so many elements past its base.
    Arguments { offsets: Vec<i64> },
    /// (the function's results)
    Return,
    /// (each size) → a contiguous array of zeros.
    Allocate { array: ArrayType, on_device: bool },
    /// (array)
    Free(ArrayType),
    /// (array): the host is about to read it, or to write to it if the type says so.
    Access(ArrayType),
    /// (token, target, source). A transfer goes to the side where its target was allocated.
    Copy { array: ArrayType, is_transfer: bool },
    /// (token, the grid's three sizes, the block's, the cluster's, dynamic shared bytes, the arguments)
    Launch { kernel: String, parameters: Vec<Parameter> },
    /// (array, each size of a tile) → a tensor map.
    TensorMap { array: ArrayType, map: crate::raise::nvgpu::TensorMap },
    /// → a token that depends on no other.
    Fork,
    /// (token, other): work on the first waits for that on the second so far.
    Join,
    /// (token): the host waits.
    Wait,
    /// → the seconds since 1970, as an f64.
    Clock,
}

#[derive(Default)]
pub(super) struct Requests {
    pub list: Vec<Request>,
}

impl Requests {
    pub fn make<'c>(
        &mut self,
        b: Builder<'c>,
        request: Request,
        operands: &[Value<'c>],
        results: &[Type<'c>],
    ) -> Op<'c> {
        let written = match &request {
            Request::Copy { .. } => vec![1],
            Request::Launch { parameters, .. } => {
                let first = (operands.len() - parameters.len()) as i32;
                (first..)
                    .zip(parameters)
                    .filter(|(_, parameter)| parameter.is_written())
                    .map(|(at, _)| at)
                    .collect()
            }
            _ => Vec::new(),
        };
        let call = func::CallOp::build(b, results, REQUEST_CALLEE, operands);
        call.set_attribute(REQUEST, Attr::i64(*b, self.list.len() as i64));
        call.set_attribute(WRITTEN, Attr::i32s(*b, &written));
        self.list.push(request);
        *call
    }

    /// Makes the host wait for the work that has no token.
    pub fn wait(&mut self, b: Builder) {
        self.make(b, Request::Wait, &[b.i64(0)], &[]);
    }
}
