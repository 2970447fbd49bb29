//! Random matrix products whose sums may be reordered, each compared with the exact product within a tolerance.

use fastrand::Rng;
use half::{bf16, f16};
use kopt::{Array, Device, Launch, Merge, Module, OptLevel, Options, ScalarType, Severity};
use libtest_mimic::Failed;

/// What each addition may lose of the terms' magnitudes: tensor cores truncate, where a float's sum rounds.
const LOSS: f64 = 2.0 * f32::EPSILON as f64;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Element {
    Half,
    Brain,
    Signed,
    Unsigned,
    Float,
    Integer,
}

impl Element {
    fn scalar(self) -> ScalarType {
        use ScalarType::*;
        [F16, BF16, I8, I8, F32, I32][self as usize]
    }

    fn widening(self) -> &'static str {
        match self {
            Self::Signed => "arith.extsi",
            Self::Unsigned => "arith.extui",
            _ => "arith.extf",
        }
    }

    /// Floats are of many magnitudes, so that the order of a sum matters.
    fn draw(self, random: &mut Rng) -> impl Iterator<Item = u8> + use<> {
        let float = (random.f32() - 0.5) * 2f32.powi(random.i32(-6..6));
        let bits = match self {
            Self::Half => f16::from_f32(float).to_bits().into(),
            Self::Brain => bf16::from_f32(float).to_bits().into(),
            Self::Float => float.to_bits(),
            _ => random.u32(..1 << 24),
        };
        bits.to_le_bytes().into_iter().take(self.scalar().size())
    }

    fn value(self, bytes: &[u8]) -> f64 {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
        match self {
            Self::Half => f16::from_bits(bits as u16).into(),
            Self::Brain => bf16::from_bits(bits as u16).into(),
            Self::Signed => (bits as i8).into(),
            Self::Float => f32::from_bits(bits).into(),
            Self::Unsigned | Self::Integer => (bits as i32).into(),
        }
    }
}

/// A batch of matrices, as a view into a buffer that may have gaps.
struct Matrices {
    element: Element,
    buffer: Array,
    view: Array,
    first: usize,
}

impl Matrices {
    fn new(device: &Device, element: Element, shape: [usize; 3], random: &mut Rng) -> kopt::Result<Self> {
        let ([batch, rows, columns], first) = (shape, [0, 0, 0, 1, 8][random.usize(..5)]);
        let mut pitch = |side: usize| [side, side.next_multiple_of(16), side + 1][random.usize(..3)];
        let (row, column) = (pitch(columns), pitch(rows));
        let strides = if random.bool() { [rows * row, row, 1] } else { [columns * column, 1, column] };
        let length = first + batch * strides[0];
        let bytes = Vec::from_iter((0..length).flat_map(|_| element.draw(random)));
        let buffer = Array::from_bytes(device, element.scalar(), &[length], &bytes)?;
        let view = buffer.view(first as isize, &shape, &strides.map(|stride| stride as isize))?;
        Ok(Self { element, buffer, view, first })
    }

    fn read(&self) -> kopt::Result<Vec<f64>> {
        let bytes = self.buffer.to_bytes()?;
        Ok(bytes.chunks(self.element.scalar().size()).map(|each| self.element.value(each)).collect())
    }

    fn position(&self, index: [usize; 3]) -> usize {
        self.first
            + index.iter().zip(self.view.strides()).map(|(at, stride)| at * *stride as usize).sum::<usize>()
    }
}

/// `c += a × b`, but for the terms before `skipped`, and only above the diagonal if `is_triangular`.
#[derive(Debug)]
struct Product {
    elements: [Element; 3],
    /// The batch, m, n and k.
    sizes: [usize; 4],
    skipped: usize,
    is_triangular: bool,
    /// The launch's axes for the rows and the columns.
    axes: [usize; 2],
    has_flag: bool,
}

impl Product {
    fn new(random: &mut Rng) -> Self {
        use Element::*;
        let mut byte = || [Signed, Unsigned][random.usize(..2)];
        let all = [[Half, Half, Float], [Brain, Brain, Float], [byte(), byte(), Integer]];
        let mut size = |range| random.usize(range).next_multiple_of([1, 16][random.usize(..2)]);
        let sizes = [size(17..80), size(17..80), size(48..200)];
        Self {
            elements: all[random.usize(..3)],
            sizes: [random.usize(1..3), sizes[0], sizes[1], sizes[2]],
            skipped: [0, 0, 3, 8][random.usize(..4)],
            is_triangular: random.u8(..4) == 0,
            axes: [[0, 1], [1, 0]][random.usize(..2)],
            has_flag: random.bool(),
        }
    }

    fn text(&self) -> String {
        let [a, b, c] = self.elements.map(|it| format!("memref<?x?x?x{}, strided<[?, ?, ?]>>", it.scalar()));
        let [left, right, sum] = self.elements.map(Element::scalar);
        let [widen_left, widen_right, _] = self.elements.map(Element::widening);
        let (kind, flag) = match sum {
            ScalarType::I32 => ('i', ""),
            _ => ('f', if self.has_flag { "fastmath<reassoc>" } else { "" }),
        };
        let ([rows, columns], skipped) = (self.axes.map(|axis| ['x', 'y'][axis]), self.skipped);
        let diagonal = if self.is_triangular { "%i" } else { "%c0" };
        format!(
            "kernel.func @k(%a: {a}, %b: {b}, %c: {c}) {{
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %c2 = arith.constant 2 : index
              %first = arith.constant {skipped} : index
              %i = kernel.global_id {rows}
              %j = kernel.global_id {columns}
              %z = kernel.global_id z
              %m = memref.dim %c, %c1 : {c}
              %n = memref.dim %c, %c2 : {c}
              %end = memref.dim %a, %c2 : {a}
              %is_row = arith.cmpi slt, %i, %m : index
              %is_column = arith.cmpi slt, %j, %n : index
              %is_above = arith.cmpi sge, %j, {diagonal} : index
              %is_inside = arith.andi %is_row, %is_column : i1
              %is_wanted = arith.andi %is_inside, %is_above : i1
              scf.if %is_wanted {{
                %start = memref.load %c[%z, %i, %j] : {c}
                %total = scf.for %k = %first to %end step %c1 iter_args(%sum = %start) -> {sum} {{
                  %x = memref.load %a[%z, %i, %k] : {a}
                  %y = memref.load %b[%z, %k, %j] : {b}
                  %u = {widen_left} %x : {left} to {sum}
                  %v = {widen_right} %y : {right} to {sum}
                  %term = arith.mul{kind} %u, %v {flag} : {sum}
                  %next = arith.add{kind} %sum, %term {flag} : {sum}
                  scf.yield %next : {sum}
                }}
                memref.store %total, %c[%z, %i, %j] : {c}
              }}
              kernel.return
            }}"
        )
    }

    /// For each element of the result's buffer, its exact value and how far it may be from that.
    fn expected(&self, [a, b, c]: &[Matrices; 3]) -> kopt::Result<Vec<(f64, f64)>> {
        let ([batch, m, n, depth], left, right) = (self.sizes, a.read()?, b.read()?);
        let loss = if c.element == Element::Float { LOSS * depth as f64 } else { 0.0 };
        let mut all = Vec::from_iter(c.read()?.into_iter().map(|old| (old, 0.0)));
        for [z, i, j] in (0..batch * m * n).map(|at| [at / (m * n), at / n % m, at % n]) {
            if !self.is_triangular || j >= i {
                let cell = &mut all[c.position([z, i, j])];
                let terms =
                    (self.skipped..depth).map(|k| left[a.position([z, i, k])] * right[b.position([z, k, j])]);
                *cell = terms
                    .chain([cell.0])
                    .fold((0.0, 0.0), |(sum, slack), term| (sum + term, slack + loss * term.abs()));
            }
        }
        Ok(all)
    }
}

pub fn test(device: &Device, seed: u64) -> Result<(), Failed> {
    let mut random = Rng::with_seed(seed);
    let product = Product::new(&mut random);
    let ([batch, m, n, k], [left, right, sum]) = (product.sizes, product.elements);
    let mut matrices = |element, shape| Matrices::new(device, element, shape, &mut random);
    let all =
        [matrices(left, [batch, m, k])?, matrices(right, [batch, k, n])?, matrices(sum, [batch, m, n])?];
    let expected = product.expected(&all)?;

    let mut options = Options::default();
    (options.opt_level, options.remarks, options.reassociate) = (OptLevel::O3, true, !product.has_flag);
    // The low bits of a seed can rule cooperation out.
    options.merge = Merge::Drawn((random.u16(..) | 0xff).into());
    let (block, mut grid) = ([[16, 16], [32, 4], [8, 8]][random.usize(..3)], [1, 1, batch]);
    for (axis, size) in product.axes.into_iter().zip([m, n]) {
        grid[axis] = size.div_ceil(block[axis]);
    }
    let kernel = device.load(&Module::parse("product.mlir", product.text())?, &options)?.kernel("k")?;
    let (launch, arguments) = (Launch::new(grid, block), all.each_ref().map(|it| (&it.view).into()));
    let remarks = kernel.explain(launch, &arguments)?.diagnostics;
    kernel.launch(launch, &arguments)?;
    // On a GPU, a tiling that is drawn at random may spill.
    let says = |words| remarks.iter().any(|remark| remark.message.contains(words));
    if remarks.iter().any(|remark| remark.severity != Severity::Remark)
        || !(says("gave this loop to the tensor cores") || says("needs more registers"))
    {
        let remarks = String::from_iter(remarks.iter().map(|remark| format!("\n{remark}")));
        return Err(format!("the tensor cores did not get {product:?} at {}{remarks}", options.merge).into());
    }

    let is_close =
        |(_, (found, (exact, slack))): &(usize, (f64, (f64, f64)))| (found - exact).abs() <= *slack;
    match all[2].read()?.into_iter().zip(expected).enumerate().find(|cell| !is_close(cell)) {
        Some((at, (found, (exact, slack)))) => {
            Err(format!("[{at}] is {found}, not {exact} ± {slack:.1e}, in {product:?} at {}", options.merge)
                .into())
        }
        None => Ok(()),
    }
}
