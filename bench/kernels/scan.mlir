// The running sums within each block, by doubling in shared memory.

kernel.func @scan(%x: memref<?xf32>, %out: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %buf = kernel.shared_array : memref<256xf32>
  %length = memref.dim %x, %c0 : memref<?xf32>
  %tid = kernel.thread_id x
  %threads = kernel.block_dim x
  %i = kernel.global_id x
  %in_range = arith.cmpi slt, %i, %length : index
  %own = scf.if %in_range -> f32 {
    %x_i = memref.load %x[%i] : memref<?xf32>
    scf.yield %x_i : f32
  } else {
    scf.yield %zero : f32
  }
  memref.store %own, %buf[%tid] : memref<256xf32>
  kernel.barrier
  %last = scf.while (%step = %c1) : (index) -> index {
    %more = arith.cmpi slt, %step, %threads : index
    scf.condition(%more) %step : index
  } do {
  ^bb0(%step: index):
    %adds = arith.cmpi sge, %tid, %step : index
    %earlier = scf.if %adds -> f32 {
      %other = arith.subi %tid, %step : index
      %value = memref.load %buf[%other] : memref<256xf32>
      scf.yield %value : f32
    } else {
      scf.yield %zero : f32
    }
    kernel.barrier
    %so_far = memref.load %buf[%tid] : memref<256xf32>
    %sum = arith.addf %so_far, %earlier : f32
    memref.store %sum, %buf[%tid] : memref<256xf32>
    kernel.barrier
    %next = arith.muli %step, %c2 : index
    scf.yield %next : index
  }
  scf.if %in_range {
    %sum = memref.load %buf[%tid] : memref<256xf32>
    memref.store %sum, %out[%i] : memref<?xf32>
  }
  kernel.return
}
