//! The benchmark kernels, with their inputs and launch shapes.

use kopt::{Device, Dim3, Kernel, Launch, Module, OptLevel, Options};

use crate::inputs::Element::{F16, F32, I32, U8};
use crate::inputs::{Fill, Input};

/// The first this many are bound by memory or arithmetic, and give the headline's mean.
pub const HEADLINE: usize = 11;
/// The three after them are bound by atomics. The rest have awkward sizes.
pub const CLASSIC: usize = 14;

/// Every kernel after the optimiser's rewrites, applied by hand for the full sizes.
pub const BY_HAND: &str = include_str!("../kernels/by_hand.cu");

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Full,
    /// A few microseconds on a GPU, and quick on the simulator.
    Small,
}

/// One job, written in `kernels/NAME.mlir`, `kernels/NAME.cu`, `kernels/by_hand.cu` and `peers/kernels.py`.
pub struct Workload {
    pub name: &'static str,
    pub mlir: &'static str,
    pub cuda: &'static str,
    pub launch: Launch,
    /// The last is the output.
    pub inputs: Vec<Input>,
    /// The sizes that the CUDA C++ kernels take after the inputs.
    pub sizes: Vec<usize>,
    /// The fewest bytes that the job must read and write; `None` where arithmetic bounds it.
    pub traffic: Option<usize>,
    /// By how much the grid shrinks along x and y, by hand.
    pub merged: [usize; 2],
    /// The largest [error](crate::inputs::Element::error) of a right result.
    pub tolerance: f64,
}

macro_rules! workload {
    ($name:ident $inputs:tt, $launch:expr, $sizes:expr, $traffic:expr, $merged:expr) => {
        Workload {
            name: stringify!($name),
            mlir: include_str!(concat!("../kernels/", stringify!($name), ".mlir")),
            cuda: include_str!(concat!("../kernels/", stringify!($name), ".cu")),
            launch: $launch,
            inputs: vec! $inputs,
            sizes: $sizes.into(),
            traffic: $traffic.into(),
            merged: $merged,
            tolerance: 1e-5,
        }
    };
}

#[rustfmt::skip]
pub fn all(scale: Scale) -> Vec<Workload> {
    let pick = |full: usize, small: usize| if scale == Scale::Full { full } else { small };
    let (n, side, matrix, rows) = (pick(1 << 27, 1 << 16), pick(8192, 256), pick(2048, 96), pick(65536, 64));
    let (odd, bodies, points) = (pick(100_000_007, 50_021), pick(100_003, 509), pick(5_000_011, 5003));
    let (height, width, lines, sparse) = (pick(6007, 157), pick(8191, 211), pick(50_021, 53), pick(3_000_017, 5003));

    let array = |element, shape: &[usize], fill| Input::Array { element, shape: shape.to_vec(), fill };
    let between = |length, low, high| array(F32, &[length], Fill::Uniform { low, high });
    let unit = |element, shape: &[usize]| array(element, shape, Fill::Uniform { low: 0.0, high: 1.0 });
    let whole = |element, shape: &[usize], below| array(element, shape, Fill::Whole { below });
    let zeros = |element, shape: &[usize]| array(element, shape, Fill::Zeros);
    let each = |count: usize, block: usize| Launch::new(count.div_ceil(block), block);
    let tiled = |[y, x]: [usize; 2], block: [usize; 2]| Launch::new([x.div_ceil(block[0]), y.div_ceil(block[1])], block);
    let (strided, image, square) = (Launch::new(pick(132 * 16, 32), 256), [side; 2], [matrix; 2]);
    let (picture, entries) = ([height, width], Fill::row_start(sparse));

    vec![
        workload!(saxpy[Input::Number(0.5), unit(F32, &[n]), unit(F32, &[n])], each(n, 256), [n], 12 * n, [4, 1]),
        workload!(half_fma[unit(F16, &[n]), unit(F16, &[n]), zeros(F16, &[n])], each(n, 256), [n], 6 * n, [8, 1])
            .within(1e-3),
        workload!(threshold[whole(U8, &[2 * n], 256), zeros(U8, &[2 * n])], strided, [2 * n], 4 * n, [1, 1])
            .within(0.0),
        workload!(fir[unit(F32, &[n + 16]), zeros(F32, &[n])], each(n, 256), [n], 8 * n, [4, 1]),
        workload!(black_scholes[
                between(n / 2, 5.0, 30.0), between(n / 2, 1.0, 100.0), between(n / 2, 0.25, 10.0), zeros(F32, &[n / 2])
            ], each(n / 2, 256), [n / 2], 8 * n, [4, 1]),
        workload!(stencil[unit(F32, &image), zeros(F32, &image)], tiled(image, [32, 8]), [side], 8 * side * side, [1, 4]),
        workload!(softmax[unit(F32, &[rows, 1024]), zeros(F32, &[rows, 1024])],
            each(32 * rows, 256), [1024], 8 * rows * 1024, [1, 1]),
        workload!(transpose[unit(F32, &image), zeros(F32, &image)],
            Launch::new([side / 32; 2], [32, 8]), [side], 8 * side * side, [1, 1]),
        workload!(tree_sum[unit(F32, &[n]), zeros(F32, &[n / 256])], each(n, 256), [n], 4 * n, [4, 1]),
        workload!(matmul_naive[unit(F32, &square), unit(F32, &square), zeros(F32, &square)],
            tiled(square, [16, 16]), [matrix], None, [4, 4]),
        workload!(matmul_tiled[unit(F32, &square), unit(F32, &square), zeros(F32, &square)],
            tiled(square, [16, 16]), [matrix], None, [4, 4]),

        // A sum of floats depends on their order.
        workload!(atomic_sum[between(n / 4, -1.0, 1.001), zeros(F32, &[1])], each(n / 4, 256), [n / 4], n, [16, 1])
            .within(2e-3),
        workload!(atomic_max[unit(F32, &[n / 4]), zeros(F32, &[1])], each(n / 4, 256), [n / 4], n, [16, 1]).within(0.0),
        workload!(histogram[whole(U8, &[n], 256), zeros(I32, &[256])], strided, [n], n, [1, 1]).within(0.0),

        workload!(nbody[unit(F32, &[bodies, 4]), zeros(F32, &[bodies, 3])], each(bodies, 128), [bodies], None, [2, 1])
            .within(1e-4),
        workload!(convolution[unit(F32, &[height + 2, width + 2]), unit(F32, &[3, 3]), zeros(F32, &picture)],
            tiled(picture, [32, 8]), picture, 8 * height * width, [1, 4]),
        workload!(layer_norm[
                unit(F32, &[lines, 1000]), unit(F32, &[1000]), unit(F32, &[1000]), zeros(F32, &[lines, 1000])
            ], Launch::new(lines, 128), [lines, 1000], 8 * lines * 1000, [2, 1]),
        workload!(spmv[
                array(I32, &[sparse + 1], Fill::RowStarts), whole(I32, &[entries], sparse as u32),
                unit(F32, &[entries]), unit(F32, &[sparse]), zeros(F32, &[sparse])
            ], each(sparse, 256), [sparse], 8 * entries + 12 * sparse, [1, 1]),
        workload!(scan[unit(F32, &[odd]), zeros(F32, &[odd])], each(odd, 256), [odd], 8 * odd, [4, 1]),
        workload!(normalize[Input::Number(114.5), Input::Number(0.017), whole(U8, &[odd], 256), zeros(F32, &[odd])],
            each(odd, 256), [odd], 5 * odd, [4, 1]),
        // Whole coordinates make every distance exact, so that ties fall the same way.
        workload!(kmeans[whole(F32, &[points, 7], 256), whole(F32, &[19, 7], 256), zeros(I32, &[points])],
            each(points, 256), [points, 19, 7], 32 * points, [2, 1]).within(0.0),
        // Near the set's edge, a count depends on which products are fused.
        workload!(mandelbrot[Input::Number(3.0 / width as f32), zeros(I32, &picture)],
            tiled(picture, [16, 16]), picture, None, [1, 1]).within(5e-3),
    ]
}

impl Workload {
    pub fn load(&self, device: &Device, level: OptLevel) -> kopt::Result<Kernel> {
        let mut options = Options::default();
        options.opt_level = level;
        device.load(&Module::parse(format!("{}.mlir", self.name), self.mlir)?, &options)?.kernel(self.name)
    }

    pub fn launch_by_hand(&self) -> Launch {
        let (Dim3([x, y, _]), [along_x, along_y]) = (self.launch.grid, self.merged);
        Launch::new([x.div_ceil(along_x), y.div_ceil(along_y)], self.launch.block)
    }

    fn within(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }
}
