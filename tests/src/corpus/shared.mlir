// Reverses each block's part of both arrays. The odd length of the first tests the second's alignment.
kernel.func @two_arrays_stay_apart(%bytes: memref<?xi8>, %longs: memref<?xi64>) {
  %c66 = arith.constant 66 : index
  %shared_bytes = kernel.shared_array : memref<67xi8>
  %shared_longs = kernel.shared_array : memref<67xi64>
  %t = kernel.thread_id x
  %i = kernel.global_id x
  %byte = memref.load %bytes[%i] : memref<?xi8>
  %long = memref.load %longs[%i] : memref<?xi64>
  memref.store %byte, %shared_bytes[%t] : memref<67xi8>
  memref.store %long, %shared_longs[%t] : memref<67xi64>
  kernel.barrier
  %mirror = arith.subi %c66, %t : index
  %other_byte = memref.load %shared_bytes[%mirror] : memref<67xi8>
  %other_long = memref.load %shared_longs[%mirror] : memref<67xi64>
  memref.store %other_byte, %bytes[%i] : memref<?xi8>
  memref.store %other_long, %longs[%i] : memref<?xi64>
  kernel.return
}

kernel.func @transpose(%source: memref<?x?xi32>, %target: memref<?x?xi32>) {
  %c8 = arith.constant 8 : index
  %tile = kernel.shared_array : memref<8x8xi32>
  %x = kernel.thread_id x
  %y = kernel.thread_id y
  %column = kernel.global_id x
  %row = kernel.global_id y
  %value = memref.load %source[%row, %column] : memref<?x?xi32>
  memref.store %value, %tile[%y, %x] : memref<8x8xi32>
  kernel.barrier
  %block_x = kernel.block_id x
  %block_y = kernel.block_id y
  %top = arith.muli %block_x, %c8 : index
  %left = arith.muli %block_y, %c8 : index
  %target_row = arith.addi %top, %y : index
  %target_column = arith.addi %left, %x : index
  %moved = memref.load %tile[%x, %y] : memref<8x8xi32>
  memref.store %moved, %target[%target_row, %target_column] : memref<?x?xi32>
  kernel.return
}

// A barrier in a loop, after a branch that divides the threads.
kernel.func @tree_sum(%x: memref<?xi32>, %sums: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %partial = kernel.shared_array : memref<256xi32>
  %t = kernel.thread_id x
  %i = kernel.global_id x
  %threads = kernel.block_dim x
  %value = memref.load %x[%i] : memref<?xi32>
  memref.store %value, %partial[%t] : memref<256xi32>
  kernel.barrier
  %last = scf.while (%width = %threads) : (index) -> index {
    %half = arith.shrui %width, %c1 : index
    %more = arith.cmpi ne, %half, %c0 : index
    scf.condition(%more) %half : index
  } do {
  ^bb0(%half: index):
    %active = arith.cmpi ult, %t, %half : index
    scf.if %active {
      %partner = arith.addi %t, %half : index
      %mine = memref.load %partial[%t] : memref<256xi32>
      %other = memref.load %partial[%partner] : memref<256xi32>
      %sum = arith.addi %mine, %other : i32
      memref.store %sum, %partial[%t] : memref<256xi32>
    }
    kernel.barrier
    scf.yield %half : index
  }
  %first = arith.cmpi eq, %t, %c0 : index
  scf.if %first {
    %block = kernel.block_id x
    %total = memref.load %partial[%c0] : memref<256xi32>
    memref.store %total, %sums[%block] : memref<?xi32>
  }
  kernel.return
}

func.func private @mailbox() -> memref<64xi32> {
  %array = kernel.shared_array : memref<64xi32>
  return %array : memref<64xi32>
}

// Writes through one call's result, and reads through another's.
kernel.func @one_array_for_every_call(%x: memref<64xi32>, %out: memref<64xi32>) {
  %c33 = arith.constant 33 : index
  %c64 = arith.constant 64 : index
  %t = kernel.thread_id x
  %value = memref.load %x[%t] : memref<64xi32>
  %written = func.call @mailbox() : () -> memref<64xi32>
  memref.store %value, %written[%t] : memref<64xi32>
  kernel.barrier
  %read = func.call @mailbox() : () -> memref<64xi32>
  %ahead = arith.addi %t, %c33 : index
  %sender = arith.remui %ahead, %c64 : index
  %received = memref.load %read[%sender] : memref<64xi32>
  memref.store %received, %out[%t] : memref<64xi32>
  kernel.return
}

// Reverses an array that is shorter than the block.
kernel.func @returned_threads_hold_up_no_barrier(%x: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %copy = kernel.shared_array : memref<128xi32>
  %t = kernel.thread_id x
  %length = memref.dim %x, %c0 : memref<?xi32>
  %idle = arith.cmpi uge, %t, %length : index
  cf.cond_br %idle, ^leave, ^work
^leave:
  kernel.return
^work:
  %value = memref.load %x[%t] : memref<?xi32>
  memref.store %value, %copy[%t] : memref<128xi32>
  kernel.barrier
  %last = arith.subi %length, %c1 : index
  %mirror = arith.subi %last, %t : index
  %other = memref.load %copy[%mirror] : memref<128xi32>
  memref.store %other, %x[%t] : memref<?xi32>
  kernel.return
}
