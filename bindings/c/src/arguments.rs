//! The arguments of a launch or a call, which are set one at a time.

use std::ffi::c_void;

use kopt::{Argument, OwnedArgument, Scalar};
use smallvec::SmallVec;

use crate::boundary::{Result, bytes, invalid};
use crate::types::{decode, kopt_type};

/// # Safety
/// As for [`bytes`].
pub(crate) unsafe fn scalar(element: kopt_type, data: *const c_void, size: usize) -> Result<OwnedArgument> {
    Ok(OwnedArgument::Scalar(Scalar::from_bytes(decode(element)?, bytes(data, size)?)?))
}

/// All of them, or an error that names the first that is not set, and their `owner`.
pub(crate) fn lend<'a>(
    kept: &'a [Option<OwnedArgument>],
    owner: &str,
) -> Result<SmallVec<[Argument<'a>; 16]>> {
    let mut arguments = SmallVec::new();
    for (index, argument) in kept.iter().enumerate() {
        let unset = || invalid(format!("the {owner}'s argument {index} is not set"));
        arguments.push(argument.as_ref().ok_or_else(unset)?.lend());
    }
    Ok(arguments)
}
