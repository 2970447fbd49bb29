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

// -----

// CHECK-LABEL: @others
kernel.func @others(%x: memref<?x4xf32>, %i: index) {
  // CHECK-NEXT: kernel.dynamic_shared {alignment = 128 : i32} : memref<?xf16>
  %0 = kernel.dynamic_shared {alignment = 128 : i32} : memref<?xf16>
  // CHECK-NEXT: kernel.local_array : memref<8xvector<4xi32>>
  %1 = kernel.local_array : memref<8xvector<4xi32>>
  // CHECK-NEXT: kernel.local_array : memref<i1>
  %2 = kernel.local_array : memref<i1>
  // CHECK-NEXT: kernel.const_array dense<[1, 2]> : memref<2xi32>
  %3 = kernel.const_array dense<[1, 2]> : memref<2xi32>
  // CHECK-NEXT: kernel.address_of %arg0[%arg1, %arg1] : memref<?x4xf32>
  %4 = kernel.address_of %x[%i, %i] : memref<?x4xf32>
  kernel.return
}

// -----

// expected-error @+1 {{needs a static shape of under 2^63 bytes, not memref<4611686018427387904xf32>}}
%x = kernel.local_array : memref<4611686018427387904xf32>

// -----

// expected-error @+1 {{makes an array with the identity layout and no memory space, not memref<4xf32, strided<[2]>>}}
%x = kernel.local_array : memref<4xf32, strided<[2]>>

// -----

// expected-error @+1 {{needs an alignment that is a power of two up to 1024, not 2048}}
%x = kernel.local_array {alignment = 2048 : i32} : memref<4xf32>

// -----

// expected-error @+1 {{cannot make its array: i4 is not an element type}}
%x = kernel.local_array : memref<4xi4>

// -----

// expected-error @+1 {{makes an array of one dynamic dimension, as in memref<?xf32>, not memref<4xf32>}}
%x = kernel.dynamic_shared : memref<4xf32>

// -----

// expected-error @+1 {{needs an alignment that is a power of two up to 1024, not 0}}
%x = kernel.dynamic_shared {alignment = 0 : i32} : memref<?xf32>

// -----

// expected-error @+1 {{cannot make its array: i4 is not an element type}}
%x = kernel.const_array dense<1> : memref<2xi4>

// -----

// expected-error @+1 {{needs its table written as dense<…> of numbers}}
%x = kernel.const_array sparse<[[0]], [1]> : memref<2xi32>

// -----

kernel.func @rank(%x: memref<?x?xf32>) {
  // expected-error @+1 {{needs 2 indices for memref<?x?xf32>, not 0}}
  %0 = kernel.address_of %x[] : memref<?x?xf32>
  kernel.return
}

// -----

func.func @element(%x: memref<i4>) {
  // expected-error @+1 {{cannot use its array: i4 is not an element type}}
  %0 = kernel.address_of %x[] : memref<i4>
  return
}

// -----

kernel.func @table_of_vectors() {
  // expected-error @+1 {{needs its table written as dense<…> of numbers, not of vectors}}
  %table = kernel.const_array dense<"0x0000803F00000040"> : memref<1xvector<2xf32>>
  kernel.return
}

// -----

// CHECK-LABEL: @reinterpret
// CHECK-NEXT:  kernel.reinterpret %arg0[%arg1] : memref<?x3xi8> to memref<f64, strided<[], offset: ?>>
func.func @reinterpret(%x: memref<?x3xi8>, %offset: index) {
  %0 = kernel.reinterpret %x[%offset] : memref<?x3xi8> to memref<f64, strided<[], offset: ?>>
  return
}

// -----

func.func @reinterpret_with_a_shape(%x: memref<?xi8>, %offset: index) {
  // expected-error @+1 {{makes an array of rank 0 with no static offset and no memory space, as in memref<f32>, not memref<4xf32>}}
  %0 = kernel.reinterpret %x[%offset] : memref<?xi8> to memref<4xf32>
  return
}

// -----

// CHECK-LABEL: @array_at
// CHECK-NEXT:  kernel.array_at %arg0 : memref<f32>
func.func @array_at(%pointer: !llvm.ptr) {
  %0 = kernel.array_at %pointer : memref<f32>
  return
}

// -----

func.func @array_at_with_a_shape(%pointer: !llvm.ptr) {
  // expected-error @+1 {{makes an array of rank 0 with no static offset and no memory space, as in memref<f32>, not memref<4xf32>}}
  %0 = kernel.array_at %pointer : memref<4xf32>
  return
}
