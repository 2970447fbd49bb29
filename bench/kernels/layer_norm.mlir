// Gives each row a mean of 0 and a variance of 1, then scales and shifts it. A block of 128 threads takes a row.

!matrix = memref<?x?xf32>
!vector = memref<?xf32>

kernel.func @layer_norm(%x: !matrix, %gain: !vector, %bias: !vector, %out: !matrix) {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %epsilon = arith.constant 1.0e-5 : f32
  %row = kernel.block_id x
  %tid = kernel.thread_id x
  %threads = kernel.block_dim x
  %columns = memref.dim %x, %c1 : !matrix
  %whole = arith.index_cast %columns : index to i64
  %count = arith.sitofp %whole : i64 to f32
  %own_sum = scf.for %j = %tid to %columns step %threads iter_args(%so_far = %zero) -> f32 {
    %value = memref.load %x[%row, %j] : !matrix
    %next = arith.addf %so_far, %value : f32
    scf.yield %next : f32
  }
  %sum = func.call @block_sum(%own_sum) : (f32) -> f32
  %mean = arith.divf %sum, %count : f32
  %own_squares = scf.for %j = %tid to %columns step %threads iter_args(%so_far = %zero) -> f32 {
    %value = memref.load %x[%row, %j] : !matrix
    %centred = arith.subf %value, %mean : f32
    %square = arith.mulf %centred, %centred : f32
    %next = arith.addf %so_far, %square : f32
    scf.yield %next : f32
  }
  %squares = func.call @block_sum(%own_squares) : (f32) -> f32
  %variance = arith.divf %squares, %count : f32
  %padded = arith.addf %variance, %epsilon : f32
  %deviation = math.sqrt %padded : f32
  scf.for %j = %tid to %columns step %threads {
    %value = memref.load %x[%row, %j] : !matrix
    %gain_j = memref.load %gain[%j] : !vector
    %bias_j = memref.load %bias[%j] : !vector
    %centred = arith.subf %value, %mean : f32
    %normal = arith.divf %centred, %deviation : f32
    %scaled = arith.mulf %normal, %gain_j : f32
    %shifted = arith.addf %scaled, %bias_j : f32
    memref.store %shifted, %out[%row, %j] : !matrix
  }
  kernel.return
}

func.func private @block_sum(%own: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %buf = kernel.shared_array : memref<128xf32>
  %tid = kernel.thread_id x
  memref.store %own, %buf[%tid] : memref<128xf32>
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
      %left = memref.load %buf[%tid] : memref<128xf32>
      %right = memref.load %buf[%other] : memref<128xf32>
      %sum = arith.addf %left, %right : f32
      memref.store %sum, %buf[%tid] : memref<128xf32>
    }
    kernel.barrier
    %next = arith.divsi %step, %c2 : index
    scf.yield %next : index
  }
  %total = memref.load %buf[%c0] : memref<128xf32>
  kernel.barrier
  return %total : f32
}
