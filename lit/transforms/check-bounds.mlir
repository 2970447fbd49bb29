// RUN: kopt %s --kernel-check-bounds | FileCheck %s
// RUN: kopt %s --kernel-lower-to-gpu | not grep kernel.assert
// RUN: kopt %s --kernel-lower-to-gpu=check | grep kernel.assert
// RUN: kopt %s --kernel-lower-to-gpu=check=false | not grep kernel.assert
// RUN: kopt compile %s --check --emit gpu | grep kernel.assert

// CHECK-LABEL: @accesses
// CHECK:       %[[ROWS:.*]] = memref.dim %arg0, %c0
// CHECK:       %[[COLUMNS:.*]] = memref.dim %arg0, %c1
// CHECK:       arith.cmpi ult, %arg1, %[[ROWS]]
// CHECK:       arith.cmpi ult, %arg2, %[[COLUMNS]]
// CHECK:       "index [{}, {}] is out of bounds for shape [{}, {}]"(%arg1, %arg2, %[[ROWS]], %[[COLUMNS]])
// CHECK-NEXT:  memref.load
// CHECK:       "index [{}, {}] is out of bounds
// CHECK-NEXT:  kernel.atomic
// CHECK:       arith.addi %arg2, %c3
// CHECK:       "a vector of 4 at index [{}, {}] is out of bounds
// CHECK-NEXT:  vector.load
// CHECK-NEXT:  kernel.address_of
// CHECK-NEXT:  memref.load %arg3[]
kernel.func @accesses(%x: memref<?x?xf32>, %i: index, %j: index, %cell: memref<f32>) {
  %v = memref.load %x[%i, %j] : memref<?x?xf32>
  %old = kernel.atomic add %v, %x[%i, %j] : memref<?x?xf32>
  %row = vector.load %x[%i, %j] : memref<?x?xf32>, vector<4xf32>
  %pointer = kernel.address_of %x[%i, %j] : memref<?x?xf32>
  %only = memref.load %cell[] : memref<f32>
  kernel.return
}

// CHECK-LABEL: @views
// CHECK:       "a view of {} elements from {} in steps of {} is out of bounds for dimension 0, of size {}"
// CHECK-NEXT:  memref.subview
// CHECK:       "a view of {} bytes from {} is out of bounds for an array of {}"(%c16, %arg1,
// CHECK-NEXT:  memref.view
// CHECK:       "a cast to size 8 is out of bounds for dimension 0, of size {}"
// CHECK-NEXT:  memref.cast
kernel.func @views(%x: memref<?xi8>, %i: index) {
  %part = memref.subview %x[%i][4][-1] : memref<?xi8> to memref<4xi8, strided<[-1], offset: ?>>
  %floats = memref.view %x[%i][] : memref<?xi8> to memref<4xf32>
  %eight = memref.cast %x : memref<?xi8> to memref<8xi8>
  kernel.return
}

// A length that overflows is too long.
// CHECK-LABEL: @huge_view
// CHECK:       %[[LOW:.*]], %{{.*}} = arith.mului_extended
// CHECK:       %[[BYTES:.*]] = arith.select %{{.*}}, %[[LOW]], %c9223372036854775807
// CHECK:       "a view of {} bytes from {} is out of bounds for an array of {}"(%[[BYTES]],
kernel.func @huge_view(%x: memref<?xi8>, %i: index, %n: index) {
  %doubles = memref.view %x[%i][%n] : memref<?xi8> to memref<?xf64>
  kernel.return
}

// CHECK-LABEL: @behind_an_export
// CHECK-NOT:   kernel.assert
func.func private @behind_an_export(%i: index) -> f32 {
  %x = kernel.shared_array : memref<4xf32>
  %v = memref.load %x[%i] : memref<4xf32>
  return %v : f32
}

func.func @export(%i: index) -> f32 {
  %v = call @behind_an_export(%i) : (index) -> f32
  return %v : f32
}
