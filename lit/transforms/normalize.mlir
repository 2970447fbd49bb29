// RUN: kopt %s --kernel-normalize --split-input-file --verify-diagnostics | FileCheck %s

// An fma of f32, and a format that kernel.printf refuses, stay.
// CHECK-LABEL: @respelled
// CHECK:       kernel.assert %arg0, "plain {}"
// CHECK:       kernel.hfma %arg1, %arg1, %arg1 : f16
// CHECK:       math.fma {{.*}} : f32
// CHECK:       kernel.printf "%f\0A", %arg2 : f32
// CHECK:       gpu.printf "%f %f\0A"
// CHECK:       kernel.dynamic_shared : memref<?xi8>
kernel.func @respelled(%ok: i1, %h: f16, %f: f32) {
  cf.assert %ok, "plain {}"
  %a = math.fma %h, %h, %h : f16
  %b = math.fma %f, %f, %f : f32
  gpu.printf "%f\n", %f : f32
  gpu.printf "%f %f\n", %f : f32
  %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
  kernel.return
}

// CHECK-LABEL: @atomics
// CHECK:       kernel.atomic nanmax %arg1, %arg0[]
// CHECK:       %[[FIRST:.*]] = kernel.atomic_load %arg0[]
// CHECK:       %[[OLD:.*]] = scf.while (%[[GUESS:.*]] = %[[FIRST]])
// CHECK:         %[[NEW:.*]] = arith.mulf %[[GUESS]], %[[GUESS]]
// CHECK:         %[[SEEN:.*]] = kernel.atomic_cas %[[GUESS]], %[[NEW]], %arg0[]
// CHECK:         %[[AGAIN:.*]] = arith.cmpi ne, {{.*}} : i32
// CHECK:         scf.condition(%[[AGAIN]]) %[[SEEN]]
// CHECK:       return %[[OLD]]
func.func private @atomics(%x: memref<f32>, %v: f32) -> f32 {
  %a = memref.atomic_rmw maxnumf %v, %x[] : (f32, memref<f32>) -> f32
  %b = memref.generic_atomic_rmw %x[] : memref<f32> {
  ^bb0(%old: f32):
    %square = arith.mulf %old, %old : f32
    memref.atomic_yield %square : f32
  }
  return %b : f32
}

// CHECK-LABEL: @copy
// CHECK:       scf.for %[[I:.*]] =
// CHECK:         scf.for %[[J:.*]] =
// CHECK:           %[[V:.*]] = memref.load %arg0[%[[I]], %[[J]]]
// CHECK:           memref.store %[[V]], %arg1[%[[I]], %[[J]]]
func.func private @copy(%from: memref<?x3xf32>, %to: memref<?x3xf32>) {
  memref.copy %from, %to : memref<?x3xf32> to memref<?x3xf32>
  return
}

// CHECK-LABEL:   @rows_stay_wide
// CHECK:         vector.load {{.*}} vector<4xf32>
// CHECK-COUNT-6: memref.load
// CHECK-NEXT:    vector.from_elements
func.func private @rows_stay_wide(%x: memref<?x?xf32>, %i: index) {
  %row = vector.load %x[%i, %i] : memref<?x?xf32>, vector<4xf32>
  %tile = vector.load %x[%i, %i] : memref<?x?xf32>, vector<2x3xf32>
  return
}

// The vector runs down a column, and is padded past its end.
// CHECK-LABEL: @column
// CHECK:       %[[INSIDE:.*]] = arith.cmpi ult, %arg1,
// CHECK:       %[[NEXT:.*]] = arith.addi %arg1, %c1
// CHECK:       scf.if %[[INSIDE]]
// CHECK-NEXT:    memref.load %arg0[%arg1, %arg2]
// CHECK:         scf.yield %arg3
// CHECK:         memref.load %arg0[%[[NEXT]], %arg2]
func.func private @column(%x: memref<?x?xf32>, %i: index, %j: index, %padding: f32) {
  %v = vector.transfer_read %x[%i, %j], %padding {permutation_map = affine_map<(i, j) -> (i)>}
      : memref<?x?xf32>, vector<2xf32>
  return
}

// The mask of a transposed write is in the array's order.
// CHECK-LABEL: @transposed_mask
// CHECK:       %[[MASK:.*]]:6 = vector.to_elements %arg2
// CHECK:       scf.if %[[MASK]]#0
// CHECK:       scf.if %[[MASK]]#2
// CHECK:       scf.if %[[MASK]]#4
// CHECK:       scf.if %[[MASK]]#1
func.func private @transposed_mask(%x: memref<?x?xf32>, %i: index, %mask: vector<3x2xi1>, %v: vector<2x3xf32>) {
  vector.transfer_write %v, %x[%i, %i], %mask {in_bounds = [true, true], permutation_map = affine_map<(i, j) -> (j, i)>}
      : vector<2x3xf32>, memref<?x?xf32>
  return
}

// CHECK-LABEL: @compress
// CHECK:       %[[MASK:.*]]:2 = vector.to_elements %arg2
// CHECK:       %[[TAKEN:.*]] = arith.index_castui %[[MASK]]#0
// CHECK:       %[[NEXT:.*]] = arith.addi %arg1, %[[TAKEN]]
// CHECK:       scf.if %[[MASK]]#1
// CHECK-NEXT:    memref.store %{{.*}}#1, %arg0[%[[NEXT]]]
func.func private @compress(%x: memref<?xf32>, %i: index, %mask: vector<2xi1>, %v: vector<2xf32>) {
  vector.compressstore %x[%i], %mask, %v : memref<?xf32>, vector<2xi1>, vector<2xf32>
  return
}

// -----

func.func private @byte(%x: memref<i8>, %v: i8) {
  // expected-error @+1 {{'memref.atomic_rmw' takes i32, i64, f32 or f64, and for addf also f16 or bf16, not i8}}
  %old = memref.atomic_rmw addi %v, %x[] : (i8, memref<i8>) -> i8
  return
}

// -----

kernel.func @long_print(%a: i8) {
  // expected-error @+1 {{the GPU's printf takes at most 32 operands}}
  gpu.printf "",
    %a, %a, %a, %a, %a, %a, %a, %a, %a, %a, %a,
    %a, %a, %a, %a, %a, %a, %a, %a, %a, %a, %a,
    %a, %a, %a, %a, %a, %a, %a, %a, %a, %a, %a :
    i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8,
    i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8,
    i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8
  kernel.return
}

// -----

// CHECK-LABEL: @two_masks
// CHECK:       arith.andi %arg4, %arg3 : vector<2xi1>
func.func private @two_masks(%x: memref<?xi32>, %i: index, %v: vector<2xi32>, %outer: vector<2xi1>, %inner: vector<2xi1>) {
  vector.mask %outer { vector.transfer_write %v, %x[%i], %inner : vector<2xi32>, memref<?xi32> } : vector<2xi1>
  return
}

// -----

kernel.func @other_lanes(%x: memref<?xi8>, %i: index, %v: vector<2xi32>) {
  // expected-error @+1 {{a transfer moves whole elements, and vector<2xi32> is not made of i8}}
  vector.transfer_write %v, %x[%i] : vector<2xi32>, memref<?xi8>
  kernel.return
}

// -----

kernel.func @other_shape(%x: memref<?xvector<2xi32>>, %i: index, %v: vector<4xi32>) {
  // expected-error @+1 {{vector<4xi32> is not made of vector<2xi32>}}
  vector.transfer_write %v, %x[%i] : vector<4xi32>, memref<?xvector<2xi32>>
  kernel.return
}
