//! The kernel ABI: the values that each argument becomes.

use bytemuck::bytes_of;
use kopt_program::interface::Parameter;

use crate::Argument;

/// Gives `push` the bytes of each value, which lie in the argument itself: a scalar, or else an array's pointer,
/// its dynamic sizes and its dynamic strides. The gate has matched the argument to the parameter.
pub(crate) fn expand<'a>(parameter: &Parameter, argument: &'a Argument, mut push: impl FnMut(&'a [u8])) {
    const { assert!(size_of::<usize>() == size_of::<i64>()) };
    fn dynamic<'a, T: bytemuck::NoUninit>(
        wanted: &[Option<i64>],
        values: &'a [T],
    ) -> impl Iterator<Item = &'a [u8]> {
        wanted.iter().zip(values).filter(|(wanted, _)| wanted.is_none()).map(|(_, value)| bytes_of(value))
    }
    match (parameter, argument) {
        (_, Argument::Scalar(scalar)) => push(scalar.bytes()),
        (Parameter::Array(wanted), Argument::Array(array)) => {
            push(bytes_of(&array.address));
            dynamic(&wanted.shape, array.shape()).for_each(&mut push);
            dynamic(wanted.strides.as_deref().unwrap_or_default(), array.strides()).for_each(push);
        }
        (_, Argument::Array(array)) => push(bytes_of(&array.address)),
        (_, Argument::Bytes(bytes)) => push(bytes),
    }
}
