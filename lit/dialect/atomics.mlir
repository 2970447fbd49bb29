// RUN: kopt %s --split-input-file --verify-diagnostics --mlir-print-op-generic | kopt --split-input-file | FileCheck %s

// CHECK-LABEL: @updates
// CHECK-NEXT:  kernel.atomic add %arg0, %arg1[%arg2, %arg2] : memref<?x?xf32>
// CHECK-NEXT:  kernel.atomic add %arg0, %arg1[%arg2, %arg2] scope(block) order(acq_rel) : memref<?x?xf32>
kernel.func @updates(%v: f32, %x: memref<?x?xf32>, %i: index) {
  %0 = kernel.atomic add %v, %x[%i, %i] scope(device) : memref<?x?xf32>
  %1 = kernel.atomic add %v, %x[%i, %i] order(acq_rel) scope(block) : memref<?x?xf32>
  kernel.return
}

// -----

kernel.func @rank(%v: f32, %x: memref<?x?xf32>, %i: index) {
  // expected-error @+1 {{needs 2 indices for memref<?x?xf32>, not 1}}
  %0 = kernel.atomic add %v, %x[%i] : memref<?x?xf32>
  kernel.return
}

// -----

kernel.func @byte(%v: i8, %x: memref<i8>) {
  // expected-error @+1 {{f32 or f64, not i8}}
  %0 = kernel.atomic add %v, %x[] : memref<i8>
  kernel.return
}
