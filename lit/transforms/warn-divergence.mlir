// RUN: kopt %s --kernel-warn-divergence --verify-diagnostics -o /dev/null
// RUN: kopt %s --kernel-lower-to-gpu --verify-diagnostics -o /dev/null

kernel.func @deadlock(%n: index) {
  %all = arith.constant -1 : i32
  %thread = kernel.thread_id x
  // expected-note @+1 {{this condition differs between threads}}
  %low = arith.cmpi ult, %thread, %n : index
  scf.if %low {
    // expected-warning @+1 {{'kernel.barrier' waits for every thread of the block, but only some may reach it; move it out of the condition}}
    kernel.barrier
  } else {
    // expected-warning @+1 {{'kernel.sync_warp' waits for every lane of the warp, but only some may reach it; move it out of the condition, or take its mask from a ballot of the condition}}
    kernel.sync_warp %all
  }
  kernel.return
}

kernel.func @branch(%n: index, %x: memref<index>) {
  %thread = kernel.thread_id x
  // expected-note @+1 {{this condition differs between threads}}
  %low = arith.cmpi ult, %thread, %n : index
  cf.cond_br %low, ^some, ^all
^some:
  // expected-warning @+1 {{'kernel.barrier' waits for every thread of the block}}
  kernel.barrier
  cf.br ^all
^all:
  memref.store %n, %x[] : memref<index>
  kernel.return
}

kernel.func @first_warp() {
  %c32 = arith.constant 32 : index
  %thread = kernel.thread_id x
  // expected-note @+1 {{this condition differs between warps}}
  %first = arith.cmpi ult, %thread, %c32 : index
  scf.if %first {
    // expected-warning @+1 {{'kernel.barrier' waits for every thread of the block}}
    kernel.barrier
  }
  kernel.barrier
  kernel.return
}

kernel.func @some_blocks(%n: index) {
  %block = kernel.block_id x
  // expected-note @+1 {{this condition differs between blocks}}
  %early = arith.cmpi ult, %block, %n : index
  scf.if %early {
    kernel.barrier
    // expected-warning @+1 {{'kernel.grid_sync' waits for every thread of the grid}}
    kernel.grid_sync
  }
  kernel.grid_sync
  kernel.return
}

kernel.func @trip_count(%n: index, %v: f32) {
  %all = arith.constant -1 : i32
  %first = kernel.global_id x
  %step = kernel.grid_size x
  // expected-note @+1 {{what steers this 'scf.for' differs between threads}}
  scf.for %i = %first to %n step %step {
    // expected-warning @+1 {{'kernel.warp_reduce' waits for every lane of the warp}}
    %sum = kernel.warp_reduce add %all, %v : f32
  }
  kernel.barrier
  kernel.return
}

kernel.func @breaks(%x: memref<?xi1>, %flag: i1) {
  %thread = kernel.thread_id x
  cf.br ^header
^header:
  // expected-warning @+1 {{'kernel.barrier' waits for every thread of the block}}
  kernel.barrier
  // expected-note @+1 {{this condition differs between threads}}
  %found = memref.load %x[%thread] : memref<?xi1>
  cf.cond_br %found, ^after, ^latch
^latch:
  cf.cond_br %flag, ^header, ^after
^after:
  kernel.barrier
  kernel.return
}

func.func private @wait() {
  // expected-warning @+1 {{'kernel.barrier' waits for every thread of the block}}
  kernel.barrier
  return
}

kernel.func @around_call(%n: index) {
  %thread = kernel.thread_id x
  // expected-note @+1 {{this condition differs between threads}}
  %low = arith.cmpi ult, %thread, %n : index
  scf.if %low {
    // expected-note @+1 {{called from here}}
    func.call @wait() : () -> ()
  }
  func.call @wait() : () -> ()
  kernel.return
}

// The caller goes on to wait, so this return ends no thread.
func.func private @returns_to_wait(%i: index, %n: index) {
  // expected-note @+1 {{this condition differs between threads}}
  %low = arith.cmpi ult, %i, %n : index
  cf.cond_br %low, ^some, ^rest
^some:
  // expected-warning @+1 {{'kernel.barrier' waits for every thread of the block}}
  kernel.barrier
  return
^rest:
  return
}

func.func private @position() -> index {
  %thread = kernel.thread_id x
  return %thread : index
}

kernel.func @through_calls(%n: index) {
  %thread = func.call @position() : () -> index
  %again = func.call @position() : () -> index
  func.call @returns_to_wait(%thread, %n) : (index, index) -> ()
  kernel.barrier
  kernel.return
}
