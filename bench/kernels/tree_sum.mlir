// Sums each block's elements by halving, in shared memory.

kernel.func @tree_sum(%x: memref<?xf32>, %partial: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %buf = kernel.shared_array : memref<256xf32>
  %length = memref.dim %x, %c0 : memref<?xf32>
  %tid = kernel.thread_id x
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
  %threads = kernel.block_dim x
  %half = arith.divsi %threads, %c2 : index
  %last = scf.while (%step = %half) : (index) -> index {
    %more = arith.cmpi sgt, %step, %c0 : index
    scf.condition(%more) %step : index
  } do {
  ^bb0(%step: index):
    %adds = arith.cmpi slt, %tid, %step : index
    scf.if %adds {
      %other = arith.addi %tid, %step : index
      %left = memref.load %buf[%tid] : memref<256xf32>
      %right = memref.load %buf[%other] : memref<256xf32>
      %sum = arith.addf %left, %right : f32
      memref.store %sum, %buf[%tid] : memref<256xf32>
    }
    kernel.barrier
    %next = arith.divsi %step, %c2 : index
    scf.yield %next : index
  }
  %leads = arith.cmpi eq, %tid, %c0 : index
  scf.if %leads {
    %block = kernel.block_id x
    %total = memref.load %buf[%c0] : memref<256xf32>
    memref.store %total, %partial[%block] : memref<?xf32>
  }
  kernel.return
}
