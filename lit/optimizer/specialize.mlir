// RUN: kopt %s --kernel-specialize --kernel-simplify | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>

// Only the size that is exact becomes part of the type.
// CHECK: @k(%[[X:.*]]: memref<?x7xindex>
// CHECK-SAME: max_threads = 256
// CHECK-DAG: %[[SIZE:.*]] = arith.constant 256
// CHECK-DAG: %[[BLOCKS:.*]] = kernel.grid_dim x
// CHECK: memref.store %[[SIZE]], %[[X]][%[[BLOCKS]], %c7]
kernel.func @k(%x: memref<?x?xindex> {kernel.known = array<i64: 1, 100, 1,  7, 7, 1>})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c1 = arith.constant 1 : index
  %size = kernel.block_dim x
  %blocks = kernel.grid_dim x
  %columns = memref.dim %x, %c1 : memref<?x?xindex>
  memref.store %size, %x[%blocks, %columns] : memref<?x?xindex>
  kernel.return
}
