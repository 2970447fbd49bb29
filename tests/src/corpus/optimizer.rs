//! Kernels on which a careless optimiser goes wrong, and which random ones do not resemble.

use crate::harness::{Module, random, tabulate};

/// Each thread updates three cells with one value each, and uses no result. `CELL` is a constant or is loaded.
const UPDATES: &str = "
    kernel.func @NAME(%values: memref<?x3xf32>, %order: memref<3xindex>, %cells: memref<3xf32>) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %i = func.call @number() : () -> index
      scf.for %constant = %c0 to %c3 step %c1 {
        %loaded = memref.load %order[%constant] : memref<3xindex>
        %value = memref.load %values[%i, %constant] : memref<?x3xf32>
        %old = kernel.atomic KIND %value, %cells[%CELL] : memref<3xf32>
      }
      kernel.return
    }";

pub fn module() -> Module {
    let mut module = Module::new("optimizer", include_str!("optimizer.mlir"));
    control(&mut module);
    integers(&mut module);
    special_values(&mut module);
    faults_of_libnvvm(&mut module);
    for blocks in [4, 5] {
        module.case(format!("{blocks}_blocks_share_a_table"), move |case| {
            let x = random::<i32>(blocks * 40);
            let expected = tabulate(blocks * 40, |i| {
                let (block, mirror) = (i / 40, 39 - i % 40);
                let negatives = x[block * 40..][..40].iter().filter(|&&value| value < 0).count();
                (block % 2 * mirror + mirror * mirror + negatives) as i32
            });
            case.kernel("blocks_share_a_table").grid([blocks]).block([40]).inout(&x, &expected)
        });
    }
    module
}

fn control(module: &mut Module) {
    module.case("loop_passes_on_a_result", |case| case.scalar(1000).output(&[1002]));
    module.case("local_array_in_a_loop", |case| case.inout(&[7, 1, 20, 300], &[7, 8, 28, 328]));
    module.case("callee_never_returns", |case| case.block([2]).inout(&[3, 4], &[6, 8]));
    module.case("callee_gives_up", |case| {
        case.kernel("callee_never_returns").input(&[-3]).fails("it is negative")
    });
    module.case("wide_switches", |case| {
        let keys = [0, 1, 2, -1, u32::MAX.into(), (1i64 << 32) + 1, (1 << 32) + 2, i64::MIN + 1];
        case.block([8]).input(&keys).output(&[0, 1, 0, 4, 0, 0, 2, 0])
    });
    module.case("switch_of_128_bits", |case| case.block([2]).inout(&[1, 2], &[0, 0]));
}

fn faults_of_libnvvm(module: &mut Module) {
    module.case("negative_part", |case| {
        let bits = |values: [f32; 4]| values.map(|value| value.to_bits() as i32);
        case.block([4]).inout(&bits([-0.0, 0.0, -2.0, f32::NAN]), &bits([0.0, 0.0, -2.0, 0.0]))
    });
    module.case("cell_beside_a_column", |case| {
        let (shape, chosen) = ([82, 15, 8], 7);
        let before = vec![5; shape.iter().product()];
        let expected = tabulate(before.len(), |i| match (i / 8 / 15, i / 8 % 15) {
            (1..81, 1 | 4 | 7 | 10) => 6,
            (row, 2 | 5 | 8 | 11) if row == chosen => 1,
            _ => 5,
        });
        case.block([8, 4]).inout(&before, &expected).shape(shape).scalar(chosen as i64)
    });
    module.case("own_write_or_read_only", |case| {
        let (x, table) = (random::<i32>(256), tabulate(257, |i| 3 * i as i32 - 100));
        let expected = tabulate(256, |i| if table[i] < 2 { table[i + 1] } else { table[i] ^ x[i] } + 1);
        case.grid([4]).block([64]).inout(&x, &expected).input(&table)
    });
}

fn integers(module: &mut Module) {
    for (start, threads) in [(0i8, 64), (120, 1), (100, 200), (-12, 8)] {
        module.case(format!("narrow_integers_from_{start}"), move |case| {
            let expected = tabulate(2 * threads, |i| {
                let first = start.wrapping_add(i as i8);
                let end = first.wrapping_add(9);
                let sum: i32 = (first as u8..end as u8).map(|k| i32::from((k as i8 / 3) as u8)).sum();
                if first < end { !sum } else { sum }
            });
            case.kernel("narrow_integers").grid([2]).block([threads]).scalar(start).output(&expected)
        });
    }
    module.case("knowledge_ends_with_its_branch", |case| {
        let x = random::<i32>(64);
        case.grid([2]).block([32]).inout(&x, &tabulate(64, |i| x[i].max(0) / 4 + x[i] / 4))
    });
}

/// Combined updates, in registers and in shared memory, by blocks whose last warp is partial.
fn special_values(module: &mut Module) {
    const NAN: f32 = f32::NAN;
    const INFINITY: f32 = f32::INFINITY;
    type Update = fn(f32, f32) -> f32;
    let kinds: [(&str, Update); 5] = [
        ("add", |old, value| old + value),
        ("max", |old, value| if old < value { value } else { old }),
        ("min", |old, value| if old > value { value } else { old }),
        ("nanmax", |old, value| if old < value || old.is_nan() { value } else { old }),
        ("nanmin", |old, value| if old > value || old.is_nan() { value } else { old }),
    ];
    // What each cell starts as, and the two values that threads take turns to update it with.
    let menus = [
        ("zeros", [(-0.0, [-0.0, -0.0]), (-0.0, [0.0, 0.0]), (0.0, [-0.0, -0.0])]),
        ("nans", [(1.0, [NAN, NAN]), (NAN, [2.0, NAN]), (1.0, [NAN, 2.0])]),
        ("infinities", [(NAN, [-INFINITY, -INFINITY]), (NAN, [INFINITY, NAN]), (1.0, [INFINITY, -1.0])]),
    ];
    for (kind, update) in kinds {
        for cell in ["constant", "loaded"] {
            let kernel = format!("{kind}_at_{cell}");
            module.instantiate(UPDATES, &[("NAME", &kernel), ("KIND", kind), ("CELL", cell)]);
            for (name, menu) in menus {
                let kernel = kernel.clone();
                module.case(format!("{kernel}_of_{name}"), move |case| {
                    let threads = 3 * 5 * 3 * 3;
                    let values = tabulate(threads * 3, |i| menu[i % 3].1[i / 3 % 2]);
                    let after = menu.map(|(old, pair)| (0..threads).map(|i| pair[i % 2]).fold(old, update));
                    let case =
                        case.kernel(&kernel).grid([3]).block([5, 3, 3]).input(&values).shape([threads, 3]);
                    case.input(&[0i64, 1, 2]).inout(&menu.map(|(old, _)| old), &after)
                });
            }
        }
    }
}
