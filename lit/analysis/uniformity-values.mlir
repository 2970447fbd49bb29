// RUN: kopt %s --test-kernel-uniformity --verify-diagnostics -o /dev/null

kernel.func @position(%n: index) {
  %c32 = arith.constant 32 : index
  %size = kernel.grid_size x
  %block = kernel.block_id y
  %thread = kernel.thread_id y
  %first = arith.muli %block, %n : index
  // expected-remark @+1 {{(grid grid block thread) under grid}}
  kernel.printf "%ld%ld%ld%ld", %n, %size, %first, %thread : index, index, index, index
  // Rows of 48 threads put two of these in one warp.
  %x = gpu.thread_id x
  %warp = arith.divui %x, %c32 : index
  %dim = gpu.block_dim x
  %id = gpu.block_id x
  // expected-remark @+1 {{(thread grid block) under grid}}
  kernel.printf "%ld%ld%ld", %warp, %dim, %id : index, index, index
  kernel.return
}

kernel.func @collectives(%mask: i32) {
  %lane = kernel.lane_id
  %mine = kernel.lane_mask eq
  %p = arith.cmpi eq, %mine, %mask : i32
  %0 = kernel.barrier_count %p
  %1 = kernel.ballot %mask, %p
  %2 = kernel.ballot %mine, %p
  %3 = kernel.active_mask
  // expected-remark @+1 {{(block warp thread thread)}}
  kernel.printf "%d%d%d%d", %0, %1, %2, %3 : i32, i32, i32, i32
  %broadcast = kernel.shuffle idx %mask, %lane, %mask : index
  %segments = kernel.shuffle idx %mask, %lane, %mask {width = 8 : i32} : index
  %gather = kernel.shuffle idx %mask, %lane, %mine : index
  %butterfly = kernel.shuffle xor %mask, %lane, %mask : index
  // expected-remark @+1 {{(warp thread thread thread)}}
  kernel.printf "%ld%ld%ld%ld", %broadcast, %segments, %gather, %butterfly : index, index, index, index
  kernel.return
}

kernel.func @loads(%x: memref<?xindex>, %i: index) {
  %thread = kernel.thread_id x
  %shared = kernel.shared_array : memref<4xindex>
  %local = kernel.local_array : memref<4xindex>
  kernel.barrier
  %0 = memref.load %x[%i] : memref<?xindex>
  %1 = memref.load %x[%thread] : memref<?xindex>
  %2 = memref.load %shared[%i] : memref<4xindex>
  %3 = memref.load %local[%i] : memref<4xindex>
  // expected-remark @+1 {{(grid thread block thread)}}
  kernel.printf "%ld%ld%ld%ld", %0, %1, %2, %3 : index, index, index, index
  kernel.return
}

// Under a lock, each thread finds what the one before it left.
func.func private @acquire(%lock: memref<i32>) {
  %one = arith.constant 1 : i32
  %old = kernel.atomic exch %one, %lock[] order(acquire) : memref<i32>
  return
}

func.func private @read(%x: memref<index>) {
  %0 = memref.load %x[] : memref<index>
  // expected-remark @+1 {{(thread)}}
  kernel.printf "%ld", %0 : index
  return
}

kernel.func @locked(%x: memref<index>, %lock: memref<i32>) {
  func.call @acquire(%lock) : (memref<i32>) -> ()
  func.call @read(%x) : (memref<index>) -> ()
  kernel.return
}

// Threads that skip the barrier read before the store, and the rest after it.
kernel.func @epochs(%x: memref<index>, %n: index) {
  %thread = kernel.thread_id x
  %stays = arith.cmpi ult, %thread, %n : index
  scf.if %stays {
    kernel.barrier
    memref.store %n, %x[] : memref<index>
    kernel.barrier
  }
  %0 = memref.load %x[] : memref<index>
  // expected-remark @+1 {{(thread)}}
  kernel.printf "%ld", %0 : index
  kernel.return
}

func.func private @__nv_llabs(i64) -> i64
func.func private @linked(i64) -> i64

kernel.func @unknown(%v: i64, %x: memref<i64>) {
  %0 = func.call @__nv_llabs(%v) : (i64) -> i64
  %1 = func.call @linked(%v) : (i64) -> i64
  %2 = kernel.atomic add %v, %x[] : memref<i64>
  %3 = nvvm.read.ptx.sreg.tid.x : i32
  // expected-remark @+1 {{(grid thread thread thread)}}
  kernel.printf "%ld%ld%ld%d", %0, %1, %2, %3 : i64, i64, i64, i32
  kernel.return
}

func.func private @countdown(%n: index, %v: index) -> (index, index) {
  %c1 = arith.constant 1 : index
  %more = arith.cmpi ugt, %n, %c1 : index
  %r:2 = scf.if %more -> (index, index) {
    %less = arith.subi %n, %c1 : index
    %inner:2 = func.call @countdown(%less, %v) : (index, index) -> (index, index)
    scf.yield %inner#0, %inner#1 : index, index
  } else {
    scf.yield %n, %v : index, index
  }
  // expected-remark @+1 {{(block thread) under block}}
  kernel.printf "%ld%ld", %n, %v : index, index
  return %r#0, %r#1 : index, index
}

kernel.func @recursion() {
  %block = kernel.block_id x
  %thread = kernel.thread_id x
  %r:2 = func.call @countdown(%block, %thread) : (index, index) -> (index, index)
  // expected-remark @+1 {{(block thread) under grid}}
  kernel.printf "%ld%ld", %r#0, %r#1 : index, index
  kernel.return
}

func.func @exported(%n: index) {
  // expected-remark @+1 {{(thread) under thread}}
  kernel.printf "%ld", %n : index
  return
}

func.func private @indirect(%n: index) {
  // expected-remark @+1 {{(thread) under thread}}
  kernel.printf "%ld", %n : index
  return
}

kernel.func @takes_address() {
  %f = func.constant @indirect : (index) -> ()
  kernel.return
}
