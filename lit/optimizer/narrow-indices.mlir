// RUN: kopt %s --kernel-narrow-indices | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>
!v = memref<?xf32>

// CHECK-LABEL: @fits
// CHECK: arith.muli {{.*}} overflow<nsw> : i32
kernel.func @fits(%a: f32, %x: !v)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c2048 = arith.constant 2048 : index
  %block = kernel.block_id x
  %i = arith.muli %block, %c2048 : index
  memref.store %a, %x[%i] : !v
  kernel.return
}

// CHECK-LABEL: @too_large
// CHECK: arith.muli {{.*}} : index
kernel.func @too_large(%a: f32, %x: !v)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c2049 = arith.constant 2049 : index
  %block = kernel.block_id x
  %i = arith.muli %block, %c2049 : index
  memref.store %a, %x[%i] : !v
  kernel.return
}
