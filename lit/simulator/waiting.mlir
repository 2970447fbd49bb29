// Threads that wait: for one that never comes, and for one that has not started yet.
// DEFINE: %{run} = kopt run %s --device cpu --kernel

// RUN: not %{run} split --grid 3 --block 64 2>&1 | FileCheck %s --check-prefix=SPLIT
kernel.func @split() {
  %c16 = arith.constant 16 : index
  %all = arith.constant -1 : i32
  %lane = kernel.lane_id
  %low = arith.cmpi ult, %lane, %c16 : index
  // SPLIT: error: deadlock in block (0, 0, 0)
  scf.if %low {
    // SPLIT: waiting.mlir:[[@LINE+1]]:5: note: threads 0-15, 32-47 wait here for the whole block
    kernel.barrier
  } else {
    // SPLIT: waiting.mlir:[[@LINE+1]]:5: note: threads 16-31, 48-63 wait here for the lanes in mask 0xffffffff
    kernel.sync_warp %all
  }
  kernel.return
}

// RUN: not %{run} different_ops --grid 1 --block 2 2>&1 | FileCheck %s --check-prefix=OPS
kernel.func @different_ops() {
  %both = arith.constant 3 : i32
  %lane = kernel.lane_id
  %odd = arith.index_cast %lane : index to i1
  scf.if %odd {
    // OPS-DAG: waiting.mlir:[[@LINE+1]]:{{.*}} note: thread 1 waits here for the lanes in mask 0x00000003
    %ballot = kernel.ballot %both, %odd
  } else {
    // OPS-DAG: waiting.mlir:[[@LINE+1]]:{{.*}} note: thread 0 waits here
    kernel.sync_warp %both
  }
  kernel.return
}

// RUN: not %{run} absent_block --grid 2 --block 2 2>&1 | FileCheck %s --check-prefix=GRID
// RUN: not %{run} absent_block --grid 265 --block 1024 2>&1 | FileCheck %s --check-prefix=RESIDENT
// RESIDENT: needs all 265 blocks resident at once, and the device holds 264
kernel.func @absent_block() {
  %block = kernel.block_id x
  %odd = arith.index_cast %block : index to i1
  scf.if %odd {
    // GRID: waiting.mlir:[[@LINE+1]]:5: error: deadlock in block (1, 0, 0): other blocks have ended without reaching this grid_sync
    kernel.grid_sync
  }
  kernel.return
}

// Every block waits for all the others, which on a GPU works while they are resident together.
// RUN: %{run} rendezvous --grid 300 --block 2 --arg 0 --print 0 | FileCheck %s --check-prefix=MET
// RUN: %{run} rendezvous --grid 300 --block 2 --arg 0 --print 0 --check | FileCheck %s --check-prefix=MET
// MET: 600
kernel.func @rendezvous(%arrived: memref<i64>) {
  %one = arith.constant 1 : i64
  %threads = kernel.grid_size x
  %all = arith.index_cast %threads : index to i64
  %ticket = kernel.atomic add %one, %arrived[] : memref<i64>
  scf.while : () -> () {
    %seen = kernel.atomic_load %arrived[] : memref<i64>
    %again = arith.cmpi ne, %seen, %all : i64
    scf.condition(%again)
  } do {
    scf.yield
  }
  kernel.return
}

// Polling with a plain load is a race, but it must not hang.
// RUN: %{run} plain_flag --grid 1 --block 2 --arg 0 --print 0 | FileCheck %s --check-prefix=FLAG
// FLAG: 1
kernel.func @plain_flag(%flag: memref<i32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %t = kernel.thread_id x
  %sets = arith.index_cast %t : index to i1
  cf.cond_br %sets, ^set, ^wait
^set:
  memref.store %one, %flag[] : memref<i32>
  kernel.return
^wait:
  %seen = memref.load %flag[] : memref<i32>
  %again = arith.cmpi eq, %seen, %zero : i32
  cf.cond_br %again, ^wait, ^done
^done:
  kernel.return
}

// Ctrl-C ends a kernel that never does.
// RUN: not timeout --signal=INT 1 %{run} forever --grid 2 --block 2
kernel.func @forever() {
  cf.br ^again
^again:
  cf.br ^again
}
