// c = a * b, for matrices whose sizes are multiples of 16. A block of 16 x 16 threads computes one tile
// of c. It brings the tiles of a and b through shared memory, where each element read serves 16 threads.
//
//   kopt run examples/matmul.mlir --grid 2,2 --block 16,16 --arg iota:32x48 --arg ones:48x32 --arg zeros:32x32

!matrix = memref<?x?xf32>
!tile = memref<16x16xf32>

kernel.func @matmul(%a: !matrix, %b: !matrix, %c: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0.0 : f32

  // Each block has its own pair.
  %a_tile = kernel.shared_array : !tile
  %b_tile = kernel.shared_array : !tile

  // This thread's place in the tile, and in c. x runs along a row, so a warp reads adjacent elements.
  %x = kernel.thread_id x
  %y = kernel.thread_id y
  %column = kernel.global_id x
  %row = kernel.global_id y

  %depth = memref.dim %a, %c1 : !matrix
  %total = scf.for %start = %c0 to %depth step %c16 iter_args(%so_far = %zero) -> f32 {
    // Each thread fetches one element of each tile.
    %a_column = arith.addi %start, %x : index
    %b_row = arith.addi %start, %y : index
    %from_a = memref.load %a[%row, %a_column] : !matrix
    %from_b = memref.load %b[%b_row, %column] : !matrix
    memref.store %from_a, %a_tile[%y, %x] : !tile
    memref.store %from_b, %b_tile[%y, %x] : !tile

    // No thread reads the tiles until all have filled them.
    kernel.barrier
    %with_tile = scf.for %k = %c0 to %c16 step %c1 iter_args(%sum = %so_far) -> f32 {
      %left = memref.load %a_tile[%y, %k] : !tile
      %right = memref.load %b_tile[%k, %x] : !tile
      %next = math.fma %left, %right, %sum : f32
      scf.yield %next : f32
    }

    // No thread overwrites them until all have read them.
    kernel.barrier
    scf.yield %with_tile : f32
  }
  memref.store %total, %c[%row, %column] : !matrix
  kernel.return
}
