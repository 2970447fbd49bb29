// Transposes through 32 x 32 tiles in shared memory, with blocks of 32 x 8. Sizes are multiples of 32.

!matrix = memref<?x?xf32>
!tile = memref<32x32xf32>

kernel.func @transpose(%src: !matrix, %dst: !matrix) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %tile = kernel.shared_array : !tile
  %tx = kernel.thread_id x
  %ty = kernel.thread_id y
  %bx = kernel.block_id x
  %by = kernel.block_id y
  %x0 = arith.muli %bx, %c32 : index
  %y0 = arith.muli %by, %c32 : index
  scf.for %k = %c0 to %c32 step %c8 {
    %line = arith.addi %ty, %k : index
    %row = arith.addi %y0, %line : index
    %column = arith.addi %x0, %tx : index
    %value = memref.load %src[%row, %column] : !matrix
    memref.store %value, %tile[%line, %tx] : !tile
  }
  kernel.barrier
  scf.for %k = %c0 to %c32 step %c8 {
    %line = arith.addi %ty, %k : index
    %row = arith.addi %x0, %line : index
    %column = arith.addi %y0, %tx : index
    %value = memref.load %tile[%tx, %line] : !tile
    memref.store %value, %dst[%row, %column] : !matrix
  }
  kernel.return
}
