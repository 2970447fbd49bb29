module {
  kernel.func @sum(%arg0: memref<?xf32>, %arg1: memref<1xf32>) {
    %c0 = arith.constant 0 : index
    %cst = arith.constant 0.000000e+00 : f32
    %dim = memref.dim %arg0, %c0 : memref<?xf32>
    %0 = kernel.global_id x
    %1 = kernel.grid_size x
    %2 = scf.for %arg2 = %0 to %dim step %1 iter_args(%arg3 = %cst) -> (f32) {
      %6 = memref.load %arg0[%arg2] : memref<?xf32>
      %7 = arith.addf %arg3, %6 : f32
      scf.yield %7 : f32
    }
    %3 = func.call @sum_across_warp(%2) : (f32) -> f32
    %4 = kernel.lane_id
    %5 = arith.cmpi eq, %4, %c0 : index
    scf.if %5 {
      %6 = kernel.atomic add %3, %arg1[%c0] : memref<1xf32>
    }
    kernel.return
  }
  func.func private @sum_across_warp(%arg0: f32) -> f32 {
    %c0_i32 = arith.constant 0 : i32
    %c1_i32 = arith.constant 1 : i32
    %c5_i32 = arith.constant 5 : i32
    %c-1_i32 = arith.constant -1 : i32
    %0 = scf.for %arg1 = %c0_i32 to %c5_i32 step %c1_i32 iter_args(%arg2 = %arg0) -> (f32)  : i32 {
      %1 = arith.shli %c1_i32, %arg1 : i32
      %2 = kernel.shuffle xor %c-1_i32, %arg2, %1 : f32
      %3 = arith.addf %arg2, %2 : f32
      scf.yield %3 : f32
    }
    return %0 : f32
  }
}

