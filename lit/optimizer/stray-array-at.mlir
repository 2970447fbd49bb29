// An array at a pointer may lie past the argument that the pointer is from, in another of the same allocation.

// DEFINE: %{run} = kopt run %s --grid 1 --block 1 --arg iota:8 --arg '@0[:4]' --arg '@0[4:]' --arg zeros:2 --print 3
// RUN: %{run} --device cpu -O0 | FileCheck %s
// RUN: %{run} --device cpu -O3 | FileCheck %s

// CHECK: [{{ ?}}4, 99]
kernel.func @k(%all: memref<?xi32>, %low: memref<?xi32>, %high: memref<?xi32>, %seen: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %new = arith.constant 99 : i32
  %pointer = kernel.address_of %low[%c4] : memref<?xi32>
  %cell = kernel.array_at %pointer : memref<i32>
  %before = memref.load %high[%c0] : memref<?xi32>
  memref.store %new, %cell[] : memref<i32>
  %after = memref.load %high[%c0] : memref<?xi32>
  memref.store %before, %seen[%c0] : memref<2xi32>
  memref.store %after, %seen[%c1] : memref<2xi32>
  kernel.return
}
