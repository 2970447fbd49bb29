// RUN: kopt %s --split-input-file --verify-diagnostics --mlir-print-op-generic | kopt --split-input-file | FileCheck %s

// CHECK-LABEL: @arrays
// CHECK-NEXT:  kernel.shared_array {alignment = 16 : i32} : memref<32x32xf32>
kernel.func @arrays() {
  %tile = kernel.shared_array {alignment = 16 : i32} : memref<32x32xf32>
  kernel.return
}

// -----

// expected-error @+1 {{needs a static shape of under 2^63 bytes, not memref<?xf32>}}
%x = kernel.shared_array : memref<?xf32>

// -----

// expected-error @+1 {{makes an array with the identity layout and no memory space, not memref<4xf32, 3>}}
%x = kernel.shared_array : memref<4xf32, 3>

// -----

// expected-error @+1 {{needs an alignment that is a power of two up to 1024, not 12}}
%x = kernel.shared_array {alignment = 12 : i32} : memref<4xf32>
