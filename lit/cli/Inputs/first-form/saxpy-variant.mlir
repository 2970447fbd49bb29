module {
  kernel.func @saxpy(%arg0: f32, %arg1: memref<?xf32> {llvm.noalias}, %arg2: memref<?xf32> {llvm.noalias}, %arg3: index, %arg4: index, %arg5: index) attributes {kernel.merged = array<i64: 4, 1, 1>, max_threads = 256 : i32} {
    %0 = kernel.block_id x
    %1 = kernel.thread_id x
    %2 = arith.index_cast %0 : index to i32
    %c1024_i32 = arith.constant 1024 : i32
    %3 = arith.muli %2, %c1024_i32 overflow<nsw> : i32
    %4 = arith.index_cast %1 : index to i32
    %c4_i32 = arith.constant 4 : i32
    %5 = arith.muli %4, %c4_i32 overflow<nsw> : i32
    %6 = arith.addi %3, %5 overflow<nsw> : i32
    %7 = arith.index_cast %6 : i32 to index
    %8 = vector.load %arg1[%7] {alignment = 16 : i64} : memref<?xf32>, vector<4xf32>
    %9:4 = vector.to_elements %8 : vector<4xf32>
    %10 = vector.load %arg2[%7] {alignment = 16 : i64} : memref<?xf32>, vector<4xf32>
    %11:4 = vector.to_elements %10 : vector<4xf32>
    %12 = math.fma %arg0, %9#0, %11#0 : f32
    %13 = math.fma %arg0, %9#1, %11#1 : f32
    %14 = math.fma %arg0, %9#2, %11#2 : f32
    %15 = math.fma %arg0, %9#3, %11#3 : f32
    %16 = vector.from_elements %12, %13, %14, %15 : vector<4xf32>
    vector.store %16, %arg2[%7] {alignment = 16 : i64} : memref<?xf32>, vector<4xf32>
    kernel.return
  }
}
