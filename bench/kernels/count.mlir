// Counts the grid's threads through shared memory. Every thread waits, and no array grows with the grid.

kernel.func @count(%total: memref<1xi64>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %of_block = kernel.shared_array : memref<i64>
  %thread = kernel.thread_id x
  %leads = arith.cmpi eq, %thread, %c0 : index
  scf.if %leads {
    memref.store %zero, %of_block[] : memref<i64>
  }
  kernel.barrier
  %earlier = kernel.atomic add %one, %of_block[] scope(block) : memref<i64>
  kernel.barrier
  scf.if %leads {
    %threads = memref.load %of_block[] : memref<i64>
    %before = kernel.atomic add %threads, %total[%c0] : memref<1xi64>
  }
  kernel.return
}
