// A vote of 0 returns, 1 says no, and 2 says yes.
kernel.func @counting(%votes: memref<?xi8>, %out: memref<?x3xi32>) {
  %returns = arith.constant 0 : i8
  %yes = arith.constant 2 : i8
  %i = kernel.global_id x
  %vote = memref.load %votes[%i] : memref<?xi8>
  %leaves = arith.cmpi eq, %vote, %returns : i8
  cf.cond_br %leaves, ^leave, ^stay
^leave:
  kernel.return
^stay:
  %p = arith.cmpi eq, %vote, %yes : i8
  %count = kernel.barrier_count %p
  %all = kernel.barrier_all %p
  %any = kernel.barrier_any %p
  %all_word = arith.extui %all : i1 to i32
  %any_word = arith.extui %any : i1 to i32
  affine.store %count, %out[symbol(%i), 0] : memref<?x3xi32>
  affine.store %all_word, %out[symbol(%i), 1] : memref<?x3xi32>
  affine.store %any_word, %out[symbol(%i), 2] : memref<?x3xi32>
  kernel.return
}

func.func private @ahead(%distance: index) -> index {
  %t = kernel.thread_id x
  %threads = kernel.block_dim x
  %sum = arith.addi %t, %distance : index
  %wrapped = arith.remui %sum, %threads : index
  return %wrapped : index
}

// Rotates three times. No result is used, so each op must stay for its ordering alone.
kernel.func @counting_barriers_order_memory(%x: memref<96xi32>) {
  %c37 = arith.constant 37 : index
  %true = arith.constant true
  %a = kernel.shared_array : memref<96xi32>
  %b = kernel.shared_array : memref<96xi32>
  %t = kernel.thread_id x
  %other = func.call @ahead(%c37) : (index) -> index
  %0 = memref.load %x[%t] : memref<96xi32>
  memref.store %0, %a[%t] : memref<96xi32>
  %count = kernel.barrier_count %true
  %1 = memref.load %a[%other] : memref<96xi32>
  memref.store %1, %b[%t] : memref<96xi32>
  %all = kernel.barrier_all %true
  %2 = memref.load %b[%other] : memref<96xi32>
  memref.store %2, %a[%t] : memref<96xi32>
  %any = kernel.barrier_any %true
  %3 = memref.load %a[%other] : memref<96xi32>
  memref.store %3, %x[%t] : memref<96xi32>
  kernel.return
}

// Thread t returns before round t, with the sum of the counts that it saw.
kernel.func @threads_leave_round_by_round(%out: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %true = arith.constant true
  %t = kernel.thread_id x
  cf.br ^round(%c0, %zero : index, i32)
^round(%k: index, %sum: i32):
  %done = arith.cmpi eq, %k, %t : index
  cf.cond_br %done, ^leave, ^count
^count:
  %count = kernel.barrier_count %true
  %more = arith.addi %sum, %count : i32
  %next = arith.addi %k, %c1 : index
  cf.br ^round(%next, %more : index, i32)
^leave:
  memref.store %sum, %out[%t] : memref<?xi32>
  kernel.return
}

// The array is the kernel's only one, which tempts a compiler to call it `noalias`.
kernel.func @global_memory_is_not_cached_across_a_barrier(%rounds: index, %x: memref<?xi32>) {
  %c37 = arith.constant 37 : index
  %t = kernel.thread_id x
  %other = func.call @ahead(%c37) : (index) -> index
  affine.for %round = 0 to %rounds {
    %mine = memref.load %x[%t] : memref<?xi32>
    %theirs = memref.load %x[%other] : memref<?xi32>
    kernel.barrier
    %sum = arith.addi %mine, %theirs : i32
    memref.store %sum, %x[%t] : memref<?xi32>
    kernel.barrier
  }
  kernel.return
}

// Each block takes one arm. They differ in one operand, which invites MLIR to merge them.
kernel.func @barriers_in_both_arms(%x: memref<?xi32>) {
  %c5 = arith.constant 5 : index
  %c37 = arith.constant 37 : index
  %copy = kernel.shared_array : memref<96xi32>
  %t = kernel.thread_id x
  %i = kernel.global_id x
  %block = kernel.block_id x
  %near = func.call @ahead(%c5) : (index) -> index
  %far = func.call @ahead(%c37) : (index) -> index
  %value = memref.load %x[%i] : memref<?xi32>
  memref.store %value, %copy[%t] : memref<96xi32>
  %odd = arith.index_castui %block : index to i1
  %moved = scf.if %odd -> i32 {
    kernel.barrier
    %other = memref.load %copy[%near] : memref<96xi32>
    scf.yield %other : i32
  } else {
    kernel.barrier
    %other = memref.load %copy[%far] : memref<96xi32>
    scf.yield %other : i32
  }
  memref.store %moved, %x[%i] : memref<?xi32>
  kernel.return
}

// Running sums within each %width lanes, through shared memory and no barrier of the block.
kernel.func @warp_synchronous_scan(%width: index, %masks: memref<?xi32>, %x: memref<?xi32>) {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %sums = kernel.shared_array : memref<64xi32>
  %t = kernel.thread_id x
  %position = arith.remui %t, %width : index
  %mask = memref.load %masks[%t] : memref<?xi32>
  %value = memref.load %x[%t] : memref<?xi32>
  %total = affine.for %round = 0 to 5 iter_args(%sum = %value) -> i32 {
    %distance = arith.shli %c1, %round : index
    memref.store %sum, %sums[%t] : memref<64xi32>
    kernel.sync_warp %mask
    %reaches = arith.cmpi uge, %position, %distance : index
    %earlier = scf.if %reaches -> i32 {
      %source = arith.subi %t, %distance : index
      %loaded = memref.load %sums[%source] : memref<64xi32>
      scf.yield %loaded : i32
    } else {
      scf.yield %zero : i32
    }
    kernel.sync_warp %mask
    %next = arith.addi %sum, %earlier : i32
    affine.yield %next : i32
  }
  memref.store %total, %x[%t] : memref<?xi32>
  kernel.return
}

// Neighbours swap values from different ops. The mask names eight lanes that have returned.
kernel.func @sync_warp_meets_across_arms(%x: memref<24xi32>, %out: memref<24xi32>) {
  %c1 = arith.constant 1 : index
  %c24 = arith.constant 24 : index
  %all = arith.constant -1 : i32
  %mail = kernel.shared_array : memref<24xi32>
  %lane = kernel.lane_id
  %idle = arith.cmpi uge, %lane, %c24 : index
  cf.cond_br %idle, ^leave, ^work
^leave:
  kernel.return
^work:
  %value = memref.load %x[%lane] : memref<24xi32>
  memref.store %value, %mail[%lane] : memref<24xi32>
  %odd = arith.index_castui %lane : index to i1
  %received = scf.if %odd -> i32 {
    kernel.sync_warp %all
    %below = arith.subi %lane, %c1 : index
    %other = memref.load %mail[%below] : memref<24xi32>
    scf.yield %other : i32
  } else {
    kernel.sync_warp %all
    %above = arith.addi %lane, %c1 : index
    %other = memref.load %mail[%above] : memref<24xi32>
    scf.yield %other : i32
  }
  memref.store %received, %out[%lane] : memref<24xi32>
  kernel.return
}

// One thread of each block publishes what all of them wrote, and the last block to do so reads everything.
kernel.func @last_block_sums(%x: memref<?xi32>, %copy: memref<?xi32>, %finished: memref<i32>, %total: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %false = arith.constant false
  %t = kernel.thread_id x
  %i = kernel.global_id x
  %value = memref.load %x[%i] : memref<?xi32>
  memref.store %value, %copy[%i] : memref<?xi32>
  kernel.barrier
  %leads = arith.cmpi eq, %t, %c0 : index
  %came_last = scf.if %leads -> i1 {
    kernel.fence device
    %before = kernel.atomic add %one, %finished[] : memref<i32>
    kernel.fence device
    %now = arith.addi %before, %one : i32
    %blocks = kernel.grid_dim x
    %all = arith.index_cast %blocks : index to i32
    %complete = arith.cmpi eq, %now, %all : i32
    scf.yield %complete : i1
  } else {
    scf.yield %false : i1
  }
  %is_last = kernel.barrier_any %came_last
  scf.if %is_last {
    %length = kernel.grid_size x
    %sum = scf.for %k = %c0 to %length step %c1 iter_args(%partial = %zero) -> i32 {
      %element = memref.load %copy[%k] : memref<?xi32>
      %next = arith.addi %partial, %element : i32
      scf.yield %next : i32
    }
    // Many threads storing one value is no race.
    memref.store %sum, %total[] : memref<i32>
  }
  kernel.return
}

kernel.func @nanosleep_ends(%durations: memref<?xi32>, %awake: memref<?xi1>) {
  %true = arith.constant true
  %t = kernel.thread_id x
  %duration = memref.load %durations[%t] : memref<?xi32>
  kernel.nanosleep %duration
  memref.store %true, %awake[%t] : memref<?xi1>
  kernel.return
}
