//! Reductions whose last warp has no synchronisation.

use crate::harness::{Module, random, tabulate};

const STEP: &str = "func.func private @step(%s: memref<64xi32>, %t: index, %distance: index) {
  %partner = arith.addi %t, %distance : index
  %mine = memref.load %s[%t] : memref<64xi32>
  %other = memref.load %s[%partner] : memref<64xi32>
  %sum = arith.addi %mine, %other : i32
  memref.store %sum, %s[%t] : memref<64xi32>
  return
}
";

const KERNEL: &str = "kernel.func @$name(%x: memref<?xi32>, %sums: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c32 = arith.constant 32 : index
  %s = kernel.shared_array : memref<64xi32>
  %t = kernel.thread_id x
  %i = kernel.global_id x
  %value = memref.load %x[%i] : memref<?xi32>
  memref.store %value, %s[%t] : memref<64xi32>
  kernel.barrier
  %is_last_warp = arith.cmpi ult, %t, %c32 : index
  scf.if %is_last_warp {
    $steps
  }
  %is_first = arith.cmpi eq, %t, %c0 : index
  scf.if %is_first {
    %block = kernel.block_id x
    %total = memref.load %s[%c0] : memref<64xi32>
    memref.store %total, %sums[%block] : memref<?xi32>
  }
  kernel.return
}";

pub fn module() -> Module {
    let call = "func.call @step(%s, %t, %distance) : (memref<64xi32>, index, index) -> ()";
    let inline = Vec::from_iter(STEP.lines().skip(1).take(5)).join("\n");
    let guarded =
        format!("%is_near = arith.cmpi ult, %t, %distance : index\nscf.if %is_near {{\n{inline}\n}}");
    let mut module = Module::new("lockstep", STEP).racy();
    for (kind, step) in [("call", call), ("inline", &inline), ("guarded", &guarded)] {
        let at = |n| {
            format!("scf.execute_region {{\n%distance = arith.constant {n} : index\n{step}\nscf.yield\n}}\n")
        };
        let unrolled = [32, 16, 8, 4, 2, 1].map(at).concat();
        let rolled = format!(
            "scf.for %k = %c0 to %c6 step %c1 {{\n%distance = arith.shrui %c32, %k : index\n{step}\n}}"
        );
        for (name, steps) in [(format!("unrolled_{kind}"), unrolled), (format!("loop_{kind}"), rolled)] {
            module.instantiate(KERNEL, &[("$name", &name), ("$steps", &steps)]);
            module.case(name, |case| {
                let x = random::<i32>(300 * 64);
                let sum = |block: usize| x[block * 64..][..64].iter().fold(0, |sum, &x| x.wrapping_add(sum));
                case.grid([300]).block([64]).input(&x).output(&tabulate(300, sum))
            });
        }
    }
    module
}
