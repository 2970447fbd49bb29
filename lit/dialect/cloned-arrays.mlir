// A pass of upstream's that copies a loop's body makes no second array.
// RUN: kopt %s --pass-pipeline='builtin.module(kernel.func(affine-loop-unroll{unroll-factor=-1}))' | FileCheck %s

// CHECK:         kernel.{{shared|local}}_array
// CHECK-NEXT:    kernel.{{shared|local}}_array
// CHECK-NOT:     _array
// CHECK-COUNT-6: memref.store
kernel.func @k(%v: i32) {
  affine.for %i = 0 to 3 {
    %shared = kernel.shared_array : memref<3xi32>
    %local = kernel.local_array : memref<3xi32>
    memref.store %v, %shared[%i] : memref<3xi32>
    memref.store %v, %local[%i] : memref<3xi32>
  }
  kernel.return
}
