// RUN: kopt %s --kernel-structure 2>&1 | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>

// A thread that returned would have to stay with its warp, which waits for it.
// CHECK: remark: not optimised: some threads may return instead of coming here
// CHECK: cf.cond_br
kernel.func @k()
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c9 = arith.constant 9 : index
  %t = kernel.thread_id x
  %leaves = arith.cmpi sgt, %t, %c9 : index
  cf.cond_br %leaves, ^end, ^wait
^wait:
  kernel.barrier
  cf.br ^end
^end:
  kernel.return
}
