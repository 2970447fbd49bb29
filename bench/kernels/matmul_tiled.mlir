// c = a * b, through 16 x 16 tiles in shared memory. Sizes are multiples of 16.

!matrix = memref<?x?xf32>
!tile = memref<16x16xf32>

kernel.func @matmul_tiled(%a: !matrix, %b: !matrix, %c: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0.0 : f32
  %a_tile = kernel.shared_array : !tile
  %b_tile = kernel.shared_array : !tile
  %x = kernel.thread_id x
  %y = kernel.thread_id y
  %column = kernel.global_id x
  %row = kernel.global_id y
  %depth = memref.dim %a, %c1 : !matrix
  %total = scf.for %start = %c0 to %depth step %c16 iter_args(%so_far = %zero) -> f32 {
    %a_column = arith.addi %start, %x : index
    %b_row = arith.addi %start, %y : index
    %from_a = memref.load %a[%row, %a_column] : !matrix
    %from_b = memref.load %b[%b_row, %column] : !matrix
    memref.store %from_a, %a_tile[%y, %x] : !tile
    memref.store %from_b, %b_tile[%y, %x] : !tile
    kernel.barrier
    %with_tile = scf.for %k = %c0 to %c16 step %c1 iter_args(%sum = %so_far) -> f32 {
      %left = memref.load %a_tile[%y, %k] : !tile
      %right = memref.load %b_tile[%k, %x] : !tile
      %product = arith.mulf %left, %right : f32
      %next = arith.addf %sum, %product : f32
      scf.yield %next : f32
    }
    kernel.barrier
    scf.yield %with_tile : f32
  }
  memref.store %total, %c[%row, %column] : !matrix
  kernel.return
}
