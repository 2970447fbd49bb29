// A warp may store a matrix where its other lanes have just loaded it.
// RUN: kopt run %s --device cpu --check --grid 1 --block 32 --arg iota:16x16 --print 0 | FileCheck %s
// CHECK: [ 1.0, 17.0, 33.0,

!matrix = !gpu.mma_matrix<16x16xf32, "COp">
gpu.module @m {
  gpu.func @transpose(%x: memref<16x16xf32>) kernel {
    %c0 = arith.constant 0 : index
    %m = gpu.subgroup_mma_load_matrix %x[%c0, %c0] {leadDimension = 16 : index, transpose} : memref<16x16xf32> -> !matrix
    gpu.subgroup_mma_store_matrix %m, %x[%c0, %c0] {leadDimension = 16 : index} : !matrix, memref<16x16xf32>
    gpu.return
  }
}
