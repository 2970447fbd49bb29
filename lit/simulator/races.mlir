// Races, each beside the synchronisation that cures it.
// DEFINE: %{run} = kopt run %s --device cpu --check --kernel
// DEFINE: %{only} = FileCheck %s --implicit-check-not=error: --check-prefix

// RUN: not %{run} neighbours --grid 2 --block 64 --arg 0 --arg 1 2>&1 | %{only}=NEIGHBOURS
// RUN: %{run} neighbours --grid 2 --block 64 --arg 1 --arg 33
// RUN: %{run} neighbours --grid 2 --block 64 --arg 2 --arg 1
// A warp's barrier does not reach the next warp.
// RUN: not %{run} neighbours --grid 2 --block 64 --arg 2 --arg 32 2>&1 | FileCheck %s --check-prefix=WARPS
kernel.func @neighbours(%how: index, %distance: index) {
  %all = arith.constant -1 : i32
  %tile = kernel.shared_array : memref<64xindex>
  %t = kernel.thread_id x
  // WARPS: error: data race in shared memory: a write by block (0, 0, 0), thread (32, 0, 0)
  // NEIGHBOURS: races.mlir:[[@LINE+1]]:3: error: data race in shared memory: a write by block (0, 0, 0), thread (1, 0, 0)
  memref.store %t, %tile[%t] : memref<64xindex>
  scf.index_switch %how
  case 1 {
    kernel.barrier
    scf.yield
  }
  case 2 {
    kernel.sync_warp %all
    scf.yield
  }
  default {
  }
  %other = arith.xori %t, %distance : index
  // NEIGHBOURS: races.mlir:[[@LINE+1]]:{{.*}} note: it conflicts with a read by block (0, 0, 0), thread (0, 0, 0), and nothing orders the two
  %v = memref.load %tile[%other] : memref<64xindex>
  kernel.return
}

// RUN: not %{run} one_cell --grid 2 --block 1 --arg 0 --arg 1 2>&1 | %{only}=CELL
// Storing the same value is no race.
// RUN: %{run} one_cell --grid 4 --block 64 --arg 7 --arg 0
kernel.func @one_cell(%x: memref<index>, %factor: index) {
  %i = kernel.global_id x
  %v = arith.muli %i, %factor : index
  // CELL: races.mlir:[[@LINE+2]]:3: error: data race in global memory: a write by block (1, 0, 0), thread (0, 0, 0)
  // CELL: races.mlir:[[@LINE+1]]:3: note: it conflicts with a write by block (0, 0, 0)
  memref.store %v, %x[] : memref<index>
  kernel.return
}

// Two arguments that overlap are one memory.
// RUN: not %{run} copy --grid 1 --block 3 --arg iota:4 --arg '@0[1:]' 2>&1 | FileCheck %s --check-prefix=OVERLAP
// RUN: %{run} copy --grid 1 --block 3 --arg iota:4 --arg '@0[:]'
// OVERLAP: error: data race in global memory
kernel.func @copy(%from: memref<?xi32>, %to: memref<?xi32>) {
  %i = kernel.global_id x
  %v = memref.load %from[%i] : memref<?xi32>
  memref.store %v, %to[%i] : memref<?xi32>
  kernel.return
}

// Accesses of different widths conflict where they share a byte, and only there.
// RUN: not %{run} widths --grid 1 --block 2 --arg zeros:8 --arg 3 2>&1 | FileCheck %s --check-prefix=OVERLAP
// RUN: %{run} widths --grid 1 --block 2 --arg zeros:8 --arg 4
kernel.func @widths(%x: memref<8xi8>, %byte: index) {
  %c0 = arith.constant 0 : index
  %ones = arith.constant dense<1> : vector<4xi8>
  %t = kernel.thread_id x
  %reads = arith.index_cast %t : index to i1
  scf.if %reads {
    %v = memref.load %x[%byte] : memref<8xi8>
  } else {
    vector.store %ones, %x[%c0] : memref<8xi8>, vector<4xi8>
  }
  kernel.return
}

// A lock of relaxed atomics needs both fences, at a scope that holds every thread.
// RUN: %{run} locked --grid 8 --block 64 --arg 0 --arg 0 --arg 2 --arg 2 --print 1 | FileCheck %s --check-prefix=COUNT
// RUN: %{run} locked --grid 1 --block 512 --arg 0 --arg 0 --arg 1 --arg 1 --print 1 | FileCheck %s --check-prefix=COUNT
// RUN: not %{run} locked --grid 1 --block 2 --arg 0 --arg 0 --arg 0 --arg 2 2>&1 | FileCheck %s --check-prefix=OVERLAP
// RUN: not %{run} locked --grid 1 --block 2 --arg 0 --arg 0 --arg 2 --arg 0 2>&1 | FileCheck %s --check-prefix=OVERLAP
// RUN: not %{run} locked --grid 2 --block 1 --arg 0 --arg 0 --arg 1 --arg 2 2>&1 | FileCheck %s --check-prefix=OVERLAP
// RUN: not %{run} locked --grid 2 --block 1 --arg 0 --arg 0 --arg 2 --arg 1 2>&1 | FileCheck %s --check-prefix=OVERLAP
// COUNT: 512
func.func private @fence(%scope: index) {
  scf.index_switch %scope
  case 1 {
    kernel.fence block
    scf.yield
  }
  case 2 {
    kernel.fence device
    scf.yield
  }
  default {
  }
  return
}

kernel.func @locked(%lock: memref<i32>, %count: memref<i32>, %before: index, %after: index) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  scf.while : () -> () {
    %old = kernel.atomic_cas %zero, %one, %lock[] : memref<i32>
    %again = arith.cmpi ne, %old, %zero : i32
    scf.condition(%again)
  } do {
    scf.yield
  }
  func.call @fence(%before) : (index) -> ()
  %n = memref.load %count[] : memref<i32>
  kernel.nanosleep %one
  %more = arith.addi %n, %one : i32
  memref.store %more, %count[] : memref<i32>
  func.call @fence(%after) : (index) -> ()
  %held = kernel.atomic exch %zero, %lock[] : memref<i32>
  kernel.return
}

// RUN: %{run} narrow --grid 1 --block 2 --arg 0
// RUN: not %{run} narrow --grid 2 --block 1 --arg 0 2>&1 | %{only}=SCOPE
// SCOPE: error: data race in global memory: an atomic write
// SCOPE: block scope does not reach from one to the other
kernel.func @narrow(%x: memref<i32>) {
  %one = arith.constant 1 : i32
  %old = kernel.atomic add %one, %x[] scope(block) : memref<i32>
  kernel.return
}

// RUN: not %{run} peek --grid 1 --block 2 --arg 0 2>&1 | FileCheck %s --check-prefix=PEEK
// PEEK: note: it conflicts with a read
kernel.func @peek(%x: memref<i32>) {
  %one = arith.constant 1 : i32
  %old = kernel.atomic add %one, %x[] : memref<i32>
  %now = memref.load %x[] : memref<i32>
  kernel.return
}

// The writer was among the readers, but has not waited for the others.
// RUN: not %{run} overwrite --grid 1 --block 64 --arg 5 2>&1 | FileCheck %s --check-prefix=PEEK
kernel.func @overwrite(%x: memref<index>) {
  %c63 = arith.constant 63 : index
  %all = arith.constant -1 : i32
  %t = kernel.thread_id x
  %old = memref.load %x[] : memref<index>
  kernel.sync_warp %all
  %last = arith.cmpi eq, %t, %c63 : index
  scf.if %last {
    memref.store %t, %x[] : memref<index>
  }
  kernel.return
}

// Lanes 0 to 3 read a cell, and lane 0 writes it after waiting for all but one of them.
// RUN: not %{run} readers --grid 1 --block 4 --arg 0 --arg 13 2>&1 | FileCheck %s --check-prefix=OVERLAP
// RUN: not %{run} readers --grid 1 --block 4 --arg 0 --arg 11 2>&1 | FileCheck %s --check-prefix=OVERLAP
// RUN: not %{run} readers --grid 1 --block 4 --arg 0 --arg 7 2>&1 | FileCheck %s --check-prefix=OVERLAP
// RUN: %{run} readers --grid 1 --block 4 --arg 0 --arg 15
kernel.func @readers(%x: memref<i32>, %mask: i32) {
  %zero = arith.constant 0 : i32
  %id = kernel.thread_id x
  %t = arith.index_cast %id : index to i32
  %v = memref.load %x[] : memref<i32>
  %shifted = arith.shrui %mask, %t : i32
  %is_member = arith.trunci %shifted : i32 to i1
  scf.if %is_member {
    kernel.sync_warp %mask
  }
  %is_first = arith.cmpi eq, %t, %zero : i32
  scf.if %is_first {
    memref.store %mask, %x[] : memref<i32>
  }
  kernel.return
}
