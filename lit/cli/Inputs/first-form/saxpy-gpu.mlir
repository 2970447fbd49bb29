module {
  gpu.module @kernels {
    gpu.func @saxpy(%arg0: f32, %arg1: memref<?xf32>, %arg2: memref<?xf32>) kernel {
      %c0 = arith.constant 0 : index
      %dim = memref.dim %arg2, %c0 : memref<?xf32>
      %block_id_x = gpu.block_id  x
      %block_dim_x = gpu.block_dim  x
      %0 = arith.muli %block_id_x, %block_dim_x : index
      %thread_id_x = gpu.thread_id  x
      %1 = arith.addi %0, %thread_id_x : index
      %2 = arith.cmpi ult, %1, %dim : index
      scf.if %2 {
        %3 = memref.load %arg1[%1] : memref<?xf32>
        %4 = memref.load %arg2[%1] : memref<?xf32>
        %5 = math.fma %arg0, %3, %4 : f32
        memref.store %5, %arg2[%1] : memref<?xf32>
      }
      gpu.return
    }
  }
}
