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

// -----

// CHECK-LABEL: @integers
kernel.func @integers(%v: i64, %x: memref<i64>) {
  // CHECK-NEXT: kernel.atomic add %arg0, %arg1[] : memref<i64>
  %0 = kernel.atomic add %v, %x[] : memref<i64>
  // CHECK-NEXT: kernel.atomic sub %arg0, %arg1[] : memref<i64>
  %1 = kernel.atomic sub %v, %x[] : memref<i64>
  // CHECK-NEXT: kernel.atomic and %arg0, %arg1[] : memref<i64>
  %2 = kernel.atomic and %v, %x[] : memref<i64>
  // CHECK-NEXT: kernel.atomic or %arg0, %arg1[] : memref<i64>
  %3 = kernel.atomic or %v, %x[] : memref<i64>
  // CHECK-NEXT: kernel.atomic xor %arg0, %arg1[] : memref<i64>
  %4 = kernel.atomic xor %v, %x[] : memref<i64>
  // CHECK-NEXT: kernel.atomic smax %arg0, %arg1[] : memref<i64>
  %5 = kernel.atomic smax %v, %x[] : memref<i64>
  // CHECK-NEXT: kernel.atomic smin %arg0, %arg1[] : memref<i64>
  %6 = kernel.atomic smin %v, %x[] : memref<i64>
  // CHECK-NEXT: kernel.atomic umax %arg0, %arg1[] : memref<i64>
  %7 = kernel.atomic umax %v, %x[] : memref<i64>
  // CHECK-NEXT: kernel.atomic umin %arg0, %arg1[] : memref<i64>
  %8 = kernel.atomic umin %v, %x[] : memref<i64>
  // CHECK-NEXT: kernel.atomic exch %arg0, %arg1[] : memref<i64>
  %9 = kernel.atomic exch %v, %x[] : memref<i64>
  // CHECK-NEXT: kernel.atomic inc %arg0, %arg1[] : memref<i64>
  %10 = kernel.atomic inc %v, %x[] : memref<i64>
  // CHECK-NEXT: kernel.atomic dec %arg0, %arg1[] : memref<i64>
  %11 = kernel.atomic dec %v, %x[] : memref<i64>
  kernel.return
}

// CHECK-LABEL: @floats
kernel.func @floats(%v: f64, %x: memref<f64>) {
  // CHECK-NEXT: kernel.atomic max %arg0, %arg1[] : memref<f64>
  %0 = kernel.atomic max %v, %x[] : memref<f64>
  // CHECK-NEXT: kernel.atomic min %arg0, %arg1[] : memref<f64>
  %1 = kernel.atomic min %v, %x[] : memref<f64>
  // CHECK-NEXT: kernel.atomic nanmax %arg0, %arg1[] : memref<f64>
  %2 = kernel.atomic nanmax %v, %x[] : memref<f64>
  // CHECK-NEXT: kernel.atomic nanmin %arg0, %arg1[] : memref<f64>
  %3 = kernel.atomic nanmin %v, %x[] : memref<f64>
  kernel.return
}

// CHECK-LABEL: @words
kernel.func @words(%v: f32, %old: f32, %x: memref<?xf32>, %i: index) {
  // CHECK-NEXT: kernel.atomic_cas %arg1, %arg0, %arg2[%arg3] scope(system) order(acquire) : memref<?xf32>
  %0 = kernel.atomic_cas %old, %v, %x[%i] scope(system) order(acquire) : memref<?xf32>
  // CHECK-NEXT: kernel.atomic_load %arg2[%arg3] order(acquire) : memref<?xf32>
  %1 = kernel.atomic_load %x[%i] order(acquire) : memref<?xf32>
  // CHECK-NEXT: kernel.atomic_store %arg0, %arg2[%arg3] scope(block) order(release) : memref<?xf32>
  kernel.atomic_store %v, %x[%i] scope(block) order(release) : memref<?xf32>
  kernel.return
}

// -----

kernel.func @bitwise(%v: f32, %x: memref<f32>) {
  // expected-error @+1 {{xor takes i32 or i64, not f32}}
  %0 = kernel.atomic xor %v, %x[] : memref<f32>
  kernel.return
}

// -----

kernel.func @exchange(%v: f16, %x: memref<f16>) {
  // expected-error @+1 {{exch takes i32, i64, f32 or f64, not f16}}
  %0 = kernel.atomic exch %v, %x[] : memref<f16>
  kernel.return
}

// -----

kernel.func @signless(%v: i32, %x: memref<i32>) {
  // expected-error @+1 {{max takes f32 or f64, not i32}}
  %0 = kernel.atomic max %v, %x[] : memref<i32>
  kernel.return
}

// -----

kernel.func @cas(%v: i16, %x: memref<i16>) {
  // expected-error @+1 {{takes i32, i64, f32 or f64, not i16}}
  %0 = kernel.atomic_cas %v, %v, %x[] : memref<i16>
  kernel.return
}

// -----

kernel.func @load(%x: memref<i32>) {
  // expected-error @+1 {{takes the order relaxed or acquire, not release}}
  %0 = kernel.atomic_load %x[] order(release) : memref<i32>
  kernel.return
}

// -----

kernel.func @store(%v: i32, %x: memref<i32>) {
  // expected-error @+1 {{takes the order relaxed or release, not acq_rel}}
  kernel.atomic_store %v, %x[] order(acq_rel) : memref<i32>
  kernel.return
}
