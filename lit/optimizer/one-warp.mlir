// RUN: kopt %s --kernel-simplify --kernel-weaken-barriers 2> /dev/null | FileCheck %s

#grid = array<i64: 4, 4, 4,  1, 1, 1,  1, 1, 1>

// A step of an edit distance, in a frontend's 64 bits.
// CHECK-LABEL: @one_warp
// CHECK: arith.minsi %arg1, %arg2 : i32
// CHECK-NOT: kernel.barrier
// CHECK: kernel.sync_warp
kernel.func @one_warp(%out: memref<i64>, %above: i32, %left: i32, %diagonal: i64)
    attributes {kernel.block = array<i64: 4, 4, 1>, kernel.grid = #grid} {
  %one = arith.constant 1 : i64
  %a = arith.extsi %above : i32 to i64
  %b = arith.extsi %left : i32 to i64
  %deleted = arith.addi %a, %one : i64
  %inserted = arith.addi %b, %one : i64
  %first = arith.minsi %diagonal, %deleted : i64
  %least = arith.minsi %first, %inserted : i64
  memref.store %least, %out[] : memref<i64>
  kernel.barrier
  kernel.return
}

// CHECK-LABEL: @two_warps
// CHECK: kernel.barrier
kernel.func @two_warps() attributes {kernel.block = array<i64: 33, 1, 1>, kernel.grid = #grid} {
  kernel.barrier
  kernel.return
}
