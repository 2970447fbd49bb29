//! Every position op, in launches of one to three dimensions.

use crate::harness::{Module, tabulate};

/// Where a thread is in a launch.
struct Place {
    grid: [usize; 3],
    block: [usize; 3],
    block_id: [usize; 3],
    thread_id: [usize; 3],
}

/// An op, and what it gives along an axis.
type Rule = (&'static str, fn(&Place, usize) -> usize);

const PER_AXIS: [Rule; 6] = [
    ("thread_id", |place, axis| place.thread_id[axis]),
    ("block_id", |place, axis| place.block_id[axis]),
    ("block_dim", |place, axis| place.block[axis]),
    ("grid_dim", |place, axis| place.grid[axis]),
    ("global_id", |place, axis| place.block_id[axis] * place.block[axis] + place.thread_id[axis]),
    ("grid_size", |place, axis| place.grid[axis] * place.block[axis]),
];

/// Grids and blocks: all sizes differ, with a partial last warp; the largest block; a single thread.
const LAUNCHES: [(&str, [usize; 3], [usize; 3]); 3] =
    [("uneven", [4, 2, 6], [7, 5, 3]), ("full", [3, 1, 1], [32, 32, 1]), ("single", [1, 1, 1], [1, 1, 1])];

pub fn module() -> Module {
    let mut module = Module::new("position", include_str!("position.mlir"));
    for (op, rule) in PER_AXIS {
        for (axis, letter) in ["x", "y", "z"].into_iter().enumerate() {
            record(&mut module, &format!("{op} {letter}"), move |place| rule(place, axis));
        }
    }
    record(&mut module, "warp_size", |_| 32);
    record(&mut module, "lane_id", |Place { block, thread_id: [x, y, z], .. }| {
        (x + block[0] * (y + block[1] * z)) % 32
    });
    module
}

/// Ids that do not fit 32 bits, with or without a sign.
pub fn huge_grid() -> Module {
    let source = "kernel.func @last_threads(%out: memref<2xindex>) {
        %c2 = arith.constant 2 : index
        %i = kernel.global_id x
        %threads = kernel.grid_size x
        %slot = affine.apply affine_map<(i, n) -> (n - 1 - i)>(%i, %threads)
        %is_last = arith.cmpi ult, %slot, %c2 : index
        scf.if %is_last {
          memref.store %i, %out[%slot] : memref<2xindex>
        }
        kernel.return
    }";
    let mut module = Module::new("position::huge_grid", source).gpu_only();
    for power in [31, 32] {
        module.case(format!("past_2_to_the_{power}"), move |case| {
            let threads = (1i64 << power) + 1024;
            case.kernel("last_threads")
                .grid([threads as usize / 1024])
                .block([1024])
                .output(&[threads - 1, threads - 2])
        });
    }
    module
}

/// Has every thread store what `op` gives it.
fn record(module: &mut Module, op: &str, rule: impl Fn(&Place) -> usize + Copy + Send + Sync + 'static) {
    let kernel = op.replace(' ', "_");
    module.define(format!(
        "kernel.func @{kernel}(%out: memref<?xindex>) {{
           %slot = func.call @slot() : () -> index
           %value = kernel.{op}
           memref.store %value, %out[%slot] : memref<?xindex>
           kernel.return
         }}"
    ));
    for (launch, grid, block) in LAUNCHES {
        let kernel = kernel.clone();
        module.case(format!("{kernel}_{launch}"), move |case| {
            let threads: usize = block.iter().product();
            let expected = tabulate(threads * grid.iter().product::<usize>(), |slot| {
                let (block_id, thread_id) =
                    (unflatten(slot / threads, grid), unflatten(slot % threads, block));
                rule(&Place { grid, block, block_id, thread_id }) as i64
            });
            case.kernel(&kernel).grid(grid).block(block).output(&expected)
        });
    }
}

fn unflatten(index: usize, [width, height, _]: [usize; 3]) -> [usize; 3] {
    [index % width, index / width % height, index / width / height]
}
