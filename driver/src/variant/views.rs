//! A variant has an array where its kernel has a pointer. The argument is then seen as a flat array of that element type.

use kopt_program::interface::Parameter;
use smallvec::SmallVec;

use crate::options::Reason;
use crate::{Argument, Array};

/// The arrays that take the place of arguments, each after its position.
#[derive(Default)]
pub(crate) struct Views(SmallVec<[(usize, Array); 8]>);

impl Views {
    /// `general` are the kernel's parameters, and `special` those of its variants.
    pub fn take(
        &mut self,
        general: &[Parameter],
        special: &[Parameter],
        arguments: &[Argument],
    ) -> Result<(), Reason> {
        for (position, pair) in general.iter().zip(special).enumerate() {
            let (Parameter::Pointer { .. }, Parameter::Array(wanted)) = pair else { continue };
            let Argument::Array(array) = arguments[position] else {
                return Err("a pointer is given as an address, which says nothing of the array there");
            };
            // C++ may step back from a pointer, or on past the view, as long as it stays in the allocation.
            if array.extent() != array.allocation() {
                return Err("a pointer is to a part of an array, and the kernel may reach the rest");
            }
            let view = array.flattened(wanted.element);
            self.0.push((
                position,
                view.ok_or("a pointer's array is not a whole number of the elements that are read")?,
            ));
        }
        Ok(())
    }

    pub fn apply<'a>(&'a self, arguments: &'a [Argument]) -> impl Iterator<Item = Argument<'a>> + Clone {
        let mut views = self.0.iter().peekable();
        arguments.iter().enumerate().map(move |(position, argument)| {
            views.next_if(|(own, _)| *own == position).map_or(*argument, |(_, view)| view.into())
        })
    }
}
