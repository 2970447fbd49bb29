//! What host code asks of the driver.
//!
//! In the IR a request is a call of no function, with its number in an attribute.

use kopt_dialects::ir::{Attr, Builder, Op, Type, Use, Value};
use kopt_dialects::ops::func;

use crate::interface::{ArrayType, Parameter};

/// No symbol has an empty name, so a source cannot hold such a call.
const CALLEE: &str = "";
const NUMBER: &str = "kopt.request";
const WRITTEN: &str = "kopt.written";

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
    TensorMap { array: ArrayType, map: crate::transforms::raise_nvgpu::TensorMap },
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
        let call = func::CallOp::build(b, results, CALLEE, operands);
        call.set_attribute(NUMBER, Attr::i64(*b, self.list.len() as i64));
        call.set_attribute(WRITTEN, Attr::i32s(*b, &written));
        self.list.push(request);
        *call
    }

    /// Makes the host wait for the work that has no token.
    pub fn wait(&mut self, b: Builder) {
        self.make(b, Request::Wait, &[b.i64(0)], &[]);
    }
}

/// Which request `op` makes, if it is one.
pub fn request_number(op: Op) -> Option<usize> {
    op.cast::<func::CallOp>()
        .filter(|call| call.callee() == CALLEE)?
        .attribute(NUMBER)?
        .as_i64()?
        .try_into()
        .ok()
}

/// Whether a request may write to this array.
pub(crate) fn is_written(operand: Use) -> bool {
    let written = operand.owner().attribute(WRITTEN).and_then(Attr::as_i32s);
    written.is_some_and(|written| written.contains(&(operand.index() as i32)))
}
