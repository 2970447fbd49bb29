// A view of another type may reach past its argument, into another that lies in the same allocation.

// DEFINE: %{run} = kopt run %s --grid 1 --block 1 --arg iota:8 --arg '@0[:4]' --arg '@0[4:]' --arg zeros:2 --print 3
// RUN: %{run} --device cpu -O0 | FileCheck %s
// RUN: %{run} --device cpu -O3 | FileCheck %s

// CHECK: [{{ ?}}4, 99]
kernel.func @k(%all: memref<?xi32>, %low: memref<4xi32>, %high: memref<?xi32>, %seen: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %new = arith.constant 99 : i8
  %byte = kernel.reinterpret %low[%c16] : memref<4xi32> to memref<i8>
  %before = memref.load %high[%c0] : memref<?xi32>
  memref.store %new, %byte[] : memref<i8>
  %after = memref.load %high[%c0] : memref<?xi32>
  memref.store %before, %seen[%c0] : memref<2xi32>
  memref.store %after, %seen[%c1] : memref<2xi32>
  kernel.return
}
