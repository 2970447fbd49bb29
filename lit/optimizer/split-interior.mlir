// RUN: kopt %s --kernel-specialize --kernel-simplify --kernel-split-interior 2> /dev/null | FileCheck %s
// RUN: kopt %s --kernel-optimize 2>&1 > /dev/null | FileCheck %s --check-prefix=REMARK

!v = memref<16777216xf32>

// REMARK: spared the threads that are far from the edges this test
// REMARK: unrolled this loop by 16
// REMARK: adjacent threads along x into one
// CHECK-LABEL: @clamped
// CHECK: scf.if
// CHECK-NOT: arith.m{{in|ax}}si
// CHECK: memref.store
// CHECK: else
// CHECK: arith.maxsi
// CHECK: arith.minsi
// CHECK: {kernel.cold}
// CHECK: {kernel.interior}
kernel.func @clamped(%x: !v {kernel.alignment = 16, kernel.exclusive}, %y: !v {kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = array<i64: 256, 1, 1>, kernel.grid = array<i64: 65536, 65536, 65536,  1, 1, 1,  1, 1, 1>} {
  %i = kernel.global_id x
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = arith.constant -50 : index
  %end = arith.constant 51 : index
  %last = arith.constant 16777215 : index
  %zero = arith.constant 0.0 : f32
  %total = scf.for %k = %first to %end step %c1 iter_args(%old = %zero) -> f32 {
    %moved = arith.addi %i, %k : index
    %natural = arith.maxsi %moved, %c0 : index
    %at = arith.minsi %natural, %last : index
    %v = memref.load %x[%at] : !v
    %new = arith.addf %old, %v : f32
    scf.yield %new : f32
  }
  memref.store %total, %y[%i] : !v
  kernel.return
}
