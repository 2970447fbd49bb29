// RUN: kopt %s --split-input-file --verify-diagnostics --mlir-print-op-generic | kopt --split-input-file | FileCheck %s

// CHECK-LABEL: @clusters
// CHECK-NEXT:  kernel.cluster_dim x
// CHECK-NEXT:  kernel.cluster_id y
// CHECK-NEXT:  kernel.cluster_block_id z
// CHECK-NEXT:  kernel.cluster_barrier
kernel.func @clusters() {
  %0 = kernel.cluster_dim x
  %1 = kernel.cluster_id y
  %2 = kernel.cluster_block_id z
  kernel.cluster_barrier
  kernel.return
}

// -----

// CHECK-LABEL: @hints
// CHECK-NEXT:  kernel.hinted_load streaming %arg0[%arg1] : memref<?xf32>
// CHECK-NEXT:  kernel.hinted_store global %0, %arg0[%arg1] : memref<?xf32>
kernel.func @hints(%x: memref<?xf32>, %i: index) {
  %0 = kernel.hinted_load streaming %x[%i] : memref<?xf32>
  kernel.hinted_store global %0, %x[%i] : memref<?xf32>
  kernel.return
}

// -----

kernel.func @odd_copy(%x: memref<?xf32>, %i: index) {
  // expected-error @+1 {{copies 4, 8 or 16 bytes, not 12}}
  kernel.async_copy %x[%i], %x[%i] {count = 3 : i32} : memref<?xf32>, memref<?xf32>
  kernel.return
}

// -----

kernel.func @strided_copy(%x: memref<?xf32, strided<[?]>>, %y: memref<4xf32>, %i: index) {
  // expected-error @+1 {{needs arrays that have a stride of 1, to copy several elements}}
  kernel.async_copy %x[%i], %y[%i] {count = 2 : i32} : memref<?xf32, strided<[?]>>, memref<4xf32>
  kernel.return
}

// -----

kernel.func @short_fragment(%x: memref<?x?xf32>, %i: index, %c: vector<4xf32>) {
  // expected-error @+1 {{needs vector<8xf32> for matrix c of this shape, not vector<4xf32>}}
  kernel.matrix_store %c, %x[%i, %i] : vector<4xf32>, memref<?x?xf32>
  kernel.return
}

// -----

kernel.func @mixed_factors(%a: vector<8xf16>, %b: vector<8xbf16>) {
  %c = arith.constant dense<0.0> : vector<8xf32>
  // expected-error @+1 {{cannot add the product of f16 and bf16 to f32}}
  %0 = kernel.matrix_multiply %a, %b, %c : vector<8xf16>, vector<8xbf16>, vector<8xf32>
  kernel.return
}

// -----

func.func @load_with_a_store_hint(%x: memref<f32>) {
  // expected-error @+1 {{takes all, global, streaming, last_use or volatile; write_through is for stores}}
  %0 = kernel.hinted_load write_through %x[] : memref<f32>
  return
}

// -----

func.func @store_with_a_load_hint(%x: memref<f32>, %value: f32) {
  // expected-error @+1 {{takes all, global, streaming or write_through; volatile is for loads}}
  kernel.hinted_store volatile %value, %x[] : memref<f32>
  return
}
