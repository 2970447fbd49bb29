//! A launch as a list of numbers, and the facts that a variant may assume of them.
//!
//! Each number has a coarse *class*, such as "a size that is large and round". Launches whose classes are all the same
//! are *compatible*. The first gets the tightest facts: small numbers exactly, and large ones to within a factor of 2. In a
//! later one that no variant covers, each number that has moved is known only to within a factor of 16.

use kopt_program::facts::{ArrayFacts, Fact, Facts, Known, LARGEST_GRID, WIDEST_ACCESS};
use kopt_program::interface::{ArrayType, ElementType, Parameter, ScalarType};
use smallvec::SmallVec;

use crate::options::{MAX_EXACT, Reason};
use crate::{Argument, Array, Launch};

/// The largest number that leaves room for arithmetic in 32 bits.
const BOUNDED: i64 = 1 << 30;

/// The block, the grid, and then each argument's numbers. Only a kernel with dozens of arrays makes it allocate.
#[derive(Default)]
pub(super) struct Profile(SmallVec<[Number; 128]>);

/// What a variant assumes of each number, and the number's class in the launch that it was made for.
#[derive(Clone)]
pub(crate) struct Assumptions(Vec<(Known, i32)>);

#[derive(Clone, Copy)]
struct Number {
    value: i64,
    role: Role,
}

#[derive(Clone, Copy)]
enum Role {
    /// A block's size, or a number that a parameter's type has too.
    Fixed,
    /// With the most blocks that the axis can have.
    Grid(i32),
    Size,
    Stride,
    /// With its bits.
    Integer(u32),
    Address,
    /// 1 if the array is apart from the rest.
    Exclusive,
}

impl Profile {
    /// Reads a launch that has passed the gate.
    pub fn read<'a>(
        &mut self,
        launch: &Launch,
        arguments: impl Iterator<Item = (&'a Parameter, Argument<'a>)> + Clone,
        has_pointers: bool,
    ) -> Result<(), Reason> {
        launch.block.0.into_iter().for_each(|size| self.push(Role::Fixed, size as i64));
        for (size, most) in launch.grid.0.into_iter().zip(LARGEST_GRID) {
            self.push(Role::Grid(most), size as i64);
        }
        let mut extents = SmallVec::<[_; 32]>::new();
        for (position, (parameter, argument)) in arguments.clone().enumerate() {
            if let Argument::Array(array) = argument {
                extents.push((position, array.extent(), parameter.is_written()));
            }
        }
        let mut own = extents.iter();
        for (parameter, argument) in arguments {
            match (parameter, argument) {
                (Parameter::Scalar { element, .. }, Argument::Scalar(scalar)) if is_integer(*element) => {
                    let (mut bytes, bits) = ([0; 8], element.size() as u32 * 8);
                    bytes[8 - element.size()..].copy_from_slice(scalar.bytes());
                    self.push(Role::Integer(bits), i64::from_le_bytes(bytes) >> (64 - bits));
                }
                (_, Argument::Array(array)) => {
                    let (position, extent, is_written) = own.next().expect("each array has an extent");
                    let Parameter::Array(wanted) = parameter else { continue };
                    if *is_written && wanted.strides.is_some() && array.may_overlap_itself() {
                        return Err("it may write to an array whose elements overlap each other");
                    }
                    let is_shared = extents.iter().any(|(other, theirs, they_write)| {
                        let overlap = extent.start.max(theirs.start) < extent.end.min(theirs.end);
                        other != position && overlap && (*is_written || *they_write)
                    });
                    self.push_array(wanted, array, !has_pointers && !is_shared);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn push_array(&mut self, wanted: &ArrayType, array: &Array, is_exclusive: bool) {
        self.push(Role::Address, array.address as i64);
        self.push(Role::Exclusive, is_exclusive.into());
        for (fixed, &size) in wanted.shape.iter().zip(array.shape()) {
            self.push(fixed.map_or(Role::Size, |_| Role::Fixed), size as i64);
        }
        // The gate lets a stride that is never taken differ from the type's.
        for (fixed, &stride) in wanted.strides.iter().flatten().zip(array.strides()) {
            self.push(fixed.map_or(Role::Stride, |_| Role::Fixed), fixed.unwrap_or(stride as i64));
        }
    }

    fn push(&mut self, role: Role, value: i64) {
        self.0.push(Number { value, role });
    }

    /// A grid follows from the sizes as a rule, so where those are all exact, a large one is too.
    pub fn tightest(&self, exact_up_to: u32) -> Assumptions {
        let mut sizes =
            self.0.iter().filter(|number| matches!(number.role, Role::Size | Role::Integer(_))).peekable();
        let is_settled =
            sizes.peek().is_some() && sizes.all(|size| size.value.unsigned_abs() <= exact_up_to.into());
        let tightest = |number: &Number| match number.role {
            Role::Grid(_) if is_settled && exact_up_to > 0 => (Known::exactly(number.value), number.class()),
            _ => (number.tightest(exact_up_to), number.class()),
        };
        Assumptions(self.0.iter().map(tightest).collect())
    }

    /// What to assume, given that the assumptions of a compatible launch did not last.
    pub fn loosen(&self, previous: &Assumptions, is_open: bool) -> Assumptions {
        let loosen = |(number, &(known, class)): (&Number, _)| (number.loosen(known, is_open), class);
        Assumptions(self.0.iter().zip(&previous.0).map(loosen).collect())
    }
}

impl Assumptions {
    pub(super) fn hold(&self, profile: &Profile) -> bool {
        self.0.iter().zip(&profile.0).all(|((known, _), number)| known.holds(number.value))
    }

    pub(super) fn is_compatible(&self, profile: &Profile) -> bool {
        self.0.iter().zip(&profile.0).all(|((_, class), number)| *class == number.class())
    }

    /// The tightest that hold wherever either of the two does. `None` if they are not compatible.
    pub fn span(&self, other: &Self) -> Option<Self> {
        let span = |(&(one, class), &(other, theirs)): (&(Known, i32), &(Known, i32))| {
            let (min, max) = (one.min.min(other.min), one.max.max(other.max));
            (class == theirs)
                .then_some((Known { min, max, multiple: one.multiple.min(other.multiple) }, class))
        };
        self.0.iter().zip(&other.0).map(span).collect::<Option<_>>().map(Self)
    }

    /// The reverse of [`Self::to_facts`], but for the classes, which only the choice of a new variant needs.
    pub(super) fn of_facts(facts: &Facts) -> Self {
        let mut all =
            Vec::from_iter(facts.block.map(|size| Known::exactly(size.into())).into_iter().chain(facts.grid));
        for fact in &facts.parameters {
            match fact {
                Fact::None => {}
                Fact::Integer(known) => all.push(*known),
                Fact::Array(ArrayFacts { alignment, exclusive, sizes, strides }) => {
                    all.push(Known { multiple: (*alignment).into(), ..Known::ANY });
                    all.push(Known::between((*exclusive).into(), 1));
                    all.extend(sizes.iter().chain(strides));
                }
            }
        }
        Self(all.into_iter().map(|known| (known, 0)).collect())
    }

    /// Undoes the flattening of [`Profile::read`].
    pub fn to_facts<'a>(&self, parameters: impl Iterator<Item = &'a Parameter>) -> Facts {
        let mut all = self.0.iter().map(|(known, _)| *known);
        let mut next = || all.next().expect("the profile was read for these parameters");
        let (block, grid) = ([(); 3].map(|()| next().min as u32), [(); 3].map(|()| next()));
        let fact = |parameter: &Parameter| match parameter {
            Parameter::Scalar { element, .. } if is_integer(*element) => Fact::Integer(next()),
            Parameter::Array(array) => Fact::Array(ArrayFacts {
                alignment: next().multiple as u32,
                exclusive: next().min == 1,
                sizes: array.shape.iter().map(|_| next()).collect(),
                strides: array.strides.iter().flatten().map(|_| next()).collect(),
            }),
            _ => Fact::None,
        };
        Facts { block, grid, parameters: parameters.map(fact).collect() }
    }
}

impl Number {
    /// Numbers of one role and class have the same [`Self::range`].
    fn class(self) -> i32 {
        let value = self.value;
        match (self.role, value) {
            (Role::Fixed | Role::Exclusive, _) | (Role::Size, 0) | (Role::Stride, 0 | 1) => value as i32,
            (Role::Address, _) => self.multiple() as i32,
            (Role::Size, 1..=MAX_EXACT) => 1,
            (Role::Size, ..=BOUNDED) => 2 + i32::from(value % WIDEST_ACCESS == 0),
            (Role::Grid(_) | Role::Stride | Role::Integer(_), 0..=BOUNDED) => 2,
            (Role::Integer(_), _) if i32::try_from(value).is_ok() => 3,
            _ => 4,
        }
    }

    fn range(self) -> Known {
        let (min, max) = match (self.role, self.value) {
            (Role::Fixed, _) | (Role::Size, 0) | (Role::Stride, 0 | 1) => return Known::exactly(self.value),
            (Role::Exclusive, value) => (value, 1),
            (Role::Grid(most), ..=BOUNDED) => (1, BOUNDED.min(most.into())),
            (Role::Grid(most), _) => (1, most.into()),
            (Role::Size | Role::Stride, 1..=BOUNDED) => (1, BOUNDED),
            (Role::Size, _) => (0, i64::MAX),
            (Role::Stride | Role::Address, _) => return Known::ANY,
            (Role::Integer(bits), value) => {
                let most = i64::MAX >> (64 - if i32::try_from(value).is_ok() { bits.min(32) } else { bits });
                if (0..=BOUNDED).contains(&value) { (0, most.min(BOUNDED)) } else { (!most, most) }
            }
        };
        Known::between(min, max)
    }

    fn multiple(self) -> i64 {
        1 << (self.value | WIDEST_ACCESS).trailing_zeros()
    }

    /// The part of the range between the powers of `2^bits` on either side of the number.
    fn bucket(self, bits: u32) -> Known {
        let range = self.range();
        let Some(logarithm) = self.value.checked_ilog2() else { return range };
        let floor = 1i64 << (logarithm / bits * bits);
        let min = if floor > 1 { floor.max(range.min) } else { range.min };
        Known::between(min, floor.checked_mul(1 << bits).map_or(range.max, |next| range.max.min(next - 1)))
    }

    fn tightest(self, exact_up_to: u32) -> Known {
        match self.role {
            Role::Fixed | Role::Exclusive => self.range(),
            Role::Address => Known { multiple: self.multiple(), ..Known::ANY },
            _ if self.value.unsigned_abs() <= exact_up_to.into() => Known::exactly(self.value),
            _ => Known { multiple: self.multiple(), ..self.bucket(1) },
        }
    }

    /// The lower bound stays near the number, since the optimiser judges by it how much work a launch has.
    /// A scalar that has moved once is apt to be a counter or a seed, so it gets no upper bound.
    fn loosen(self, known: Known, is_open: bool) -> Known {
        let bucket = self.bucket(4);
        if matches!(self.role, Role::Address) || known.holds(self.value) && known.min >= bucket.min {
            return known;
        }
        let common = known.multiple.min(self.multiple());
        Known {
            min: bucket.min,
            max: if is_open || matches!(self.role, Role::Integer(_)) { self.range().max } else { bucket.max },
            multiple: if known.exact().is_some() || common == known.multiple { common } else { 1 },
        }
    }
}

fn is_integer(element: ElementType) -> bool {
    use ScalarType::*;
    element.lanes.is_none() && matches!(element.scalar, I8 | I16 | I32 | I64)
}
