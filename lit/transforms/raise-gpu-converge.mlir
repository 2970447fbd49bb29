// RUN: kopt %s --kernel-raise-gpu | FileCheck %s

// Only the reduction that some lanes miss may rest on the lanes that happen to be together.
// CHECK: scf.if
// CHECK: kernel.active_mask
// CHECK: } else {
// CHECK-NOT: kernel.active_mask
// CHECK: kernel.ballot
// CHECK-NOT: kernel.active_mask
gpu.module @m {
  gpu.func @k(%out: memref<32xi32>) kernel {
    %one = arith.constant 1 : i32
    %c16 = arith.constant 16 : index
    %lane = gpu.thread_id x
    %is_low = arith.cmpi ult, %lane, %c16 : index
    %own = scf.if %is_low -> i32 {
      %some = gpu.subgroup_reduce add %one : (i32) -> i32
      scf.yield %some : i32
    } else {
      scf.yield %one : i32
    }
    %all = gpu.subgroup_reduce add %own : (i32) -> i32
    memref.store %all, %out[%lane] : memref<32xi32>
    gpu.return
  }
}
