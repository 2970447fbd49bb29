// The softmax of each row, by one warp.

!matrix = memref<?x?xf32>

kernel.func @softmax(%x: !matrix, %out: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c32 = arith.constant 32 : index
  %all = arith.constant -1 : i32
  %sixteen = arith.constant 16 : i32
  %zero = arith.constant 0.0 : f32
  %lowest = arith.constant -3.0e38 : f32
  %thread = kernel.global_id x
  %row = arith.divsi %thread, %c32 : index
  %lane = kernel.lane_id
  %columns = memref.dim %x, %c1 : !matrix
  %own_top = scf.for %j = %lane to %columns step %c32 iter_args(%so_far = %lowest) -> f32 {
    %value = memref.load %x[%row, %j] : !matrix
    %next = arith.maxnumf %so_far, %value : f32
    scf.yield %next : f32
  }
  %top = scf.for %k = %c0 to %c5 step %c1 iter_args(%so_far = %own_top) -> f32 {
    %shift = arith.index_cast %k : index to i32
    %distance = arith.shrsi %sixteen, %shift : i32
    %other = kernel.shuffle xor %all, %so_far, %distance : f32
    %next = arith.maxnumf %so_far, %other : f32
    scf.yield %next : f32
  }
  %own_total = scf.for %j = %lane to %columns step %c32 iter_args(%so_far = %zero) -> f32 {
    %value = memref.load %x[%row, %j] : !matrix
    %below = arith.subf %value, %top : f32
    %power = math.exp %below : f32
    %next = arith.addf %so_far, %power : f32
    scf.yield %next : f32
  }
  %total = scf.for %k = %c0 to %c5 step %c1 iter_args(%so_far = %own_total) -> f32 {
    %shift = arith.index_cast %k : index to i32
    %distance = arith.shrsi %sixteen, %shift : i32
    %other = kernel.shuffle xor %all, %so_far, %distance : f32
    %next = arith.addf %so_far, %other : f32
    scf.yield %next : f32
  }
  scf.for %j = %lane to %columns step %c32 {
    %value = memref.load %x[%row, %j] : !matrix
    %below = arith.subf %value, %top : f32
    %power = math.exp %below : f32
    %share = arith.divf %power, %total : f32
    memref.store %share, %out[%row, %j] : !matrix
  }
  kernel.return
}
