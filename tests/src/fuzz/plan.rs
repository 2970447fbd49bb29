//! A launch and its arguments, and the rules by which a kernel can use them without a race.
//!
//! The outputs have one shape, the *domain*. Each of its cells belongs to one thread for the whole kernel.

use std::fmt;

use kopt::{Merge, ScalarType};

use super::choices::{Choices, Chooser};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    I1,
    I8,
    I16,
    I32,
    I64,
    Index,
    F16,
    F32,
    F64,
}

#[derive(Hash)]
pub struct Plan {
    pub grid: [usize; 3],
    pub block: [usize; 3],
    pub domain: Vec<Dimension>,
    /// Whether it keeps to aligned rows and has no inner loop, as it must for adjacent threads to be worth merging.
    pub is_streaming: bool,
    /// If its work is mostly in loops along [lines](Array::sides) of its arrays, their length.
    pub length: Option<usize>,
    /// The type of most data.
    pub theme: Type,
    /// The type of ids, sizes and loop counters.
    pub word: Type,
    /// The first is an output.
    pub arrays: Vec<Array>,
    /// The allocations that the arrays are views of, each with its length.
    pub buffers: Vec<(Type, usize)>,
    /// Words, which follow the arrays: a small count, any number, and then the domain's sizes.
    pub scalars: Vec<i64>,
    pub merge: Merge,
    pub exact_up_to: u32,
}

/// How one dimension of the domain is shared out.
#[derive(Clone, Copy, Hash)]
pub struct Dimension {
    pub size: usize,
    pub axis: usize,
    pub id: Id,
    pub spread: Spread,
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Id {
    Global,
    Block,
    Thread,
    /// The global id over so many, and the remainder of that.
    Quotient(usize),
    Remainder(usize),
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Spread {
    /// Each id has its own coordinate.
    Direct,
    /// And every one that is a whole number of strides further.
    Strided,
    /// Each has so many in a row.
    Chunks(usize),
}

#[derive(Clone, Hash)]
pub struct Array {
    pub role: Role,
    pub element: Type,
    pub buffer: usize,
    pub first: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    pub has_layout: bool,
    /// For an array of lines, each side's length, with the dimension of the domain that it follows, unless it is the line.
    /// The array has that shape, or is flat.
    pub sides: Vec<(usize, Option<usize>)>,
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Role {
    /// A thread reads and writes its own cells.
    Output,
    /// It overlaps an output, so a thread reads only its own cells.
    InPlace,
    /// Any thread reads any cell.
    Input,
    /// A line for each cell of the domain, which goes with that cell.
    Lines,
    /// A row for each thread of the grid.
    Scratch,
    /// Any thread updates any cell with this kind of atomic op, whose order does not matter.
    Target(&'static str),
}

const TYPES: [Type; 7] = [Type::I16, Type::I32, Type::F32, Type::F16, Type::I8, Type::I64, Type::F64];

/// The elements on either side of an array, which nothing may touch.
const MARGIN: usize = 16;

/// The most elements in an array that has a line for each cell.
const MAX_LINE_CELLS: usize = 100_000;

impl Plan {
    pub fn new(c: &mut Choices) -> Self {
        let mut plan = c.group("launch", Self::without_arrays);
        c.group("output", |c| plan.add_output(c));
        c.several(1, "output", |c| plan.add_output(c));
        c.group("input", |c| plan.add_input(c));
        c.several(2, "input", |c| plan.add_input(c));
        c.several(2, "extra", |c| plan.add_extra(c));
        if let Some(length) = plan.length {
            for role in [Role::Input, Role::Input, Role::Input, Role::Lines] {
                c.group("lines", |c| plan.add_lines(c, role, length));
            }
            c.several(1, "lines", |c| plan.add_lines(c, Role::Lines, length));
        }
        plan
    }

    pub fn threads(&self) -> usize {
        self.block.iter().product()
    }

    pub fn all_threads(&self) -> usize {
        self.threads() * self.grid.iter().product::<usize>()
    }

    pub fn count(&self, id: Id, axis: usize) -> usize {
        match id {
            Id::Global => self.grid[axis] * self.block[axis],
            Id::Block => self.grid[axis],
            Id::Thread => self.block[axis],
            Id::Quotient(by) => self.count(Id::Global, axis).div_ceil(by),
            Id::Remainder(by) => by,
        }
    }

    fn without_arrays(c: &mut Choices) -> Self {
        let (is_streaming, has_lines) =
            c.weigh(&[(7, (false, false)), (8, (true, false)), (8, (false, true))]);
        let axes = c.pick(if has_lines { &[1, 2, 2, 2, 2, 2, 2, 2, 3] } else { &[1, 1, 1, 1, 2, 2, 3] });
        let block = match axes {
            1 => [c.pick(&[32, 1, 7, 8, 33, 64, 64, 96, 100, 128, 256]), 1, 1],
            2 => c.pick(&[[8, 4, 1], [5, 3, 1], [1, 9, 1], [8, 8, 1], [32, 2, 1], [16, 16, 1], [32, 4, 1]]),
            _ => c.pick(&[[4, 4, 2], [3, 3, 3], [8, 2, 3]]),
        };
        let mut plan = Self {
            grid: std::array::from_fn(|axis| if axis < axes { 1 + c.below([13, 5, 3][axes - 1]) } else { 1 }),
            block,
            domain: Vec::new(),
            is_streaming,
            length: has_lines.then(|| c.pick(&[36, 48, 64, 33, 40, 70, 129, 300, 100, 44, 5, 4, 7, 3])),
            theme: c.weigh(&[
                (2, Type::I32),
                (2, Type::F32),
                (if is_streaming { 9 } else { 2 }, Type::F16),
                (1, Type::I8),
                (1, Type::I16),
                (1, Type::F64),
            ]),
            word: c.pick(&[Type::Index, Type::I64, Type::I32]),
            arrays: Vec::new(),
            buffers: Vec::new(),
            scalars: vec![
                c.below(7) as i64,
                c.pick(&[0, 1, -1, 12, -40, 100_000, i32::MAX.into(), i32::MIN.into()]),
            ],
            merge: match c.below(16) {
                0..=2 if !has_lines => Merge::Eager,
                4 => Merge::Off,
                5..7 if !has_lines || c.one_in(2) => Merge::Auto,
                _ => Merge::Drawn(c.below(1 << 16) as _),
            },
            exact_up_to: c.pick(if has_lines { &[1 << 14, 1 << 14, 24, 0] } else { &[1 << 14, 24, 24, 0] }),
        };
        let mut ids = Vec::from_iter((0..axes).rev().map(|axis| (Id::Global, axis)));
        match if is_streaming { 0 } else { c.below(4) } {
            3 if axes == 1 => ids = vec![(Id::Block, 0), (Id::Thread, 0)],
            2 | 3 if axes > 1 => ids.reverse(),
            _ if axes < 3 && c.one_in(4) => {
                let by = c.pick(&[8, 4, 3, 12, 16, 32, 50]);
                ids.splice(axes - 1.., [(Id::Quotient(by), 0), (Id::Remainder(by), 0)]);
            }
            _ => {}
        }
        for (id, axis) in ids {
            let dimension = c.group("dimension", |c| plan.dimension(c, id, axis));
            plan.scalars.push(dimension.size as i64);
            plan.domain.push(dimension);
        }
        let room = (MAX_LINE_CELLS / plan.shape().iter().product::<usize>()).max(4) / 4 * 4;
        plan.length = plan.length.map(|length| length.min(room));
        plan
    }

    fn dimension(&self, c: &mut Choices, id: Id, axis: usize) -> Dimension {
        let (chunk, turns) = (2 + c.below(3), 2 + c.below(if self.all_threads() > 1024 { 1 } else { 5 }));
        let (strided, chunks) = (
            match id {
                Id::Quotient(_) | Id::Remainder(_) => 0,
                _ if axis == 0 && self.is_streaming => 24,
                _ if axis == 0 => {
                    if self.length.is_some() {
                        2
                    } else {
                        9
                    }
                }
                _ => usize::from(!self.is_streaming),
            },
            if self.is_streaming { 0 } else { 2 - usize::from(self.length.is_some()) },
        );
        let (spread, each) = c.weigh(&[
            (7, (Spread::Direct, 1)),
            (strided, (Spread::Strided, turns)),
            (chunks, (Spread::Chunks(chunk), chunk)),
        ]);
        let reach = each * self.count(id, axis);
        let size = match c.below(8) {
            0 => reach,
            1 if spread != Spread::Strided => reach,
            2 | 3 => reach - c.below(self.block[axis].min(reach)),
            4 => 1 + c.below(reach + 3),
            _ => (reach - c.below(reach.div_ceil(2))).next_multiple_of(c.pick(&[16, 8, 4])),
        };
        let is_row = self.is_streaming && axis == 0 && !self.domain.is_empty();
        Dimension { size: if is_row { size.next_multiple_of(4) } else { size }, axis, id, spread }
    }

    fn shape(&self) -> Vec<usize> {
        self.domain.iter().map(|dimension| dimension.size).collect()
    }

    fn element(&self, c: &mut Choices) -> Type {
        if c.one_in(6) { c.pick(&TYPES) } else { self.theme }
    }

    fn add_output(&mut self, c: &mut Choices) {
        if !self.arrays.is_empty() && c.one_in(6) {
            return self.arrays.push(self.arrays[0].clone());
        }
        let element = self.element(c);
        self.allocate(c, Role::Output, element, self.shape());
    }

    fn add_input(&mut self, c: &mut Choices) {
        let (output, last) = (self.arrays[0].clone(), self.arrays[self.arrays.len() - 1].clone());
        let is_one_loop = matches!(self.domain[..], [Dimension { spread: Spread::Strided, .. }]);
        match c.below(12) {
            11 => self.arrays.push(Array { role: Role::InPlace, ..output }),
            // What one turn of a grid-stride loop writes, the turn before or after it reads.
            9 | 10 if is_one_loop && output.strides == [1] && self.arrays.len() == 1 => {
                self.arrays.push(Array { role: Role::InPlace, ..output });
                let later = &mut self.arrays[c.below(2)];
                later.first += self.grid[0] * self.block[0];
                self.buffers[0].1 += self.grid[0] * self.block[0];
            }
            8 if output.strides.last() == Some(&2) => {
                self.arrays.push(Array { role: Role::Input, first: output.first + 1, ..output });
            }
            7 if last.role == Role::Input && last.buffer != output.buffer => {
                self.arrays.push(Array { first: last.first + c.below(5), ..last });
            }
            _ => {
                let (element, halo) = (self.element(c), c.pick(&[0, 0, 8, 16, 3]));
                self.allocate(c, Role::Input, element, self.shape().iter().map(|size| size + halo).collect());
            }
        }
    }

    /// An input ignores some of the domain's dimensions, as the operand of a product does.
    fn add_lines(&mut self, c: &mut Choices, role: Role, length: usize) {
        let last = self.arrays[self.arrays.len() - 1].clone();
        if last.role == Role::Lines && c.one_in(4) {
            return self.arrays.push(last);
        }
        let all = self.domain.iter().enumerate().map(|(at, dimension)| (dimension.size, Some(at)));
        let ignored = c.below(self.domain.len() + usize::from(self.domain.len() == 1));
        let mut sides =
            Vec::from_iter(all.filter(|(_, at)| role == Role::Lines || *at != Some(ignored) && !c.one_in(8)));
        sides.insert(
            if length >= 8 && c.one_in(2) { c.below(sides.len() + 1) } else { sides.len() },
            (length, None),
        );
        let sizes = sides.iter().map(|(size, _)| *size);
        let (shape, element) =
            (if c.one_in(3) { vec![sizes.product()] } else { sizes.collect() }, self.element(c));
        self.allocate(c, role, element, shape);
        self.arrays.last_mut().expect("it has just been added").sides = sides;
    }

    fn add_extra(&mut self, c: &mut Choices) {
        let last = self.arrays[self.arrays.len() - 1].clone();
        let (role, element, shape) = match c.below(8) {
            0 => (Role::Input, self.element(c), vec![c.pick(&[4, 1, 7, 16, 36, 64])]),
            1 => (Role::Scratch, self.element(c), vec![self.all_threads(), 2]),
            2 if matches!(last.role, Role::Target(_)) => return self.arrays.push(last),
            _ => {
                let element = c.pick(&[Type::I32, Type::F32, Type::I64, Type::F64]);
                let kinds: &[_] = match element.is_float() {
                    true => &["add", "add", "sub", "max", "min", "nanmax", "nanmin"],
                    false => &["add", "add", "sub", "and", "or", "xor", "smax", "smin", "umax", "umin"],
                };
                let shape = c.pick::<&[usize]>(&[&[1], &[3], &[8], &[13], &[2, 5], &[9], &[300]]);
                (Role::Target(c.pick(kinds)), element, shape.into())
            }
        };
        self.allocate(c, role, element, shape);
    }

    fn allocate(&mut self, c: &mut Choices, role: Role, element: Type, shape: Vec<usize>) {
        let rarity = if self.is_streaming || self.length.is_some() { 20 } else { 4 };
        let has_layout = c.one_in(rarity);
        let (step, padding) =
            if has_layout { c.pick(&[(1, 0), (1, 4), (1, 1), (2, 0), (-1, 0)]) } else { (1, 0) };
        let (mut strides, mut length) =
            (vec![step], (shape[shape.len() - 1] + padding) * isize::unsigned_abs(step));
        for size in shape.iter().rev().skip(1) {
            strides.insert(0, length as isize);
            length *= size;
        }
        let skipped = if c.one_in(rarity) { 1 + c.below(4) } else { 0 };
        let first = MARGIN + skipped + if step < 0 { shape[shape.len() - 1] - 1 } else { 0 };
        self.buffers.push((element, length + 3 * MARGIN));
        self.arrays.push(Array {
            role,
            element,
            buffer: self.buffers.len() - 1,
            first,
            shape,
            strides,
            has_layout,
            sides: Vec::new(),
        });
    }
}

impl Type {
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub fn scalar(self) -> ScalarType {
        match self {
            Self::I1 => ScalarType::I1,
            Self::I8 => ScalarType::I8,
            Self::I16 => ScalarType::I16,
            Self::I32 => ScalarType::I32,
            Self::I64 | Self::Index => ScalarType::I64,
            Self::F16 => ScalarType::F16,
            Self::F32 => ScalarType::F32,
            Self::F64 => ScalarType::F64,
        }
    }

    pub fn bytes(self) -> usize {
        self.scalar().size()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Array {
    pub fn mlir_type(&self) -> String {
        let (sizes, strides) = ("?x".repeat(self.shape.len()), vec!["?"; self.shape.len()].join(", "));
        let layout =
            if self.has_layout { format!(", strided<[{strides}], offset: ?>") } else { String::new() };
        format!("memref<{sizes}{}{layout}>", self.element)
    }
}
