// Adds the elements of x to total, in three steps: within each thread, across each warp, then across the
// grid. Any grid will do; blocks must be whole warps, a multiple of 32 threads.
//
//   kopt run examples/sum.mlir --grid 4 --block 64 --arg iota:1000 --arg zeros:1 --print 1

kernel.func @sum(%x: memref<?xf32>, %total: memref<1xf32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %length = memref.dim %x, %c0 : memref<?xf32>

  // Stepping by the size of the grid covers an array of any length.
  %first = kernel.global_id x
  %threads = kernel.grid_size x
  %of_thread = scf.for %i = %first to %length step %threads iter_args(%sum = %zero) -> f32 {
    %element = memref.load %x[%i] : memref<?xf32>
    %next = arith.addf %sum, %element : f32
    scf.yield %next : f32
  }

  %of_warp = func.call @sum_across_warp(%of_thread) : (f32) -> f32

  // One atomic for each warp, not 32.
  %lane = kernel.lane_id
  %leads = arith.cmpi eq, %lane, %c0 : index
  scf.if %leads {
    %before = kernel.atomic add %of_warp, %total[%c0] : memref<1xf32>
  }
  kernel.return
}

// A device function. Lanes trade sums with partners 1, 2, 4, 8 and 16 away, so that each ends with the total.
func.func private @sum_across_warp(%value: f32) -> f32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c5 = arith.constant 5 : i32
  %every_lane = arith.constant -1 : i32
  %total = scf.for %round = %c0 to %c5 step %c1 iter_args(%mine = %value) -> f32 : i32 {
    %distance = arith.shli %c1, %round : i32
    %partners = kernel.shuffle xor %every_lane, %mine, %distance : f32
    %both = arith.addf %mine, %partners : f32
    scf.yield %both : f32
  }
  return %total : f32
}
