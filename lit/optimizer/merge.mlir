// RUN: kopt %s --kernel-hoist-arrays --kernel-specialize --kernel-simplify --kernel-merge 2> %t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK < %t

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>
#long = array<i64: 16777216, 1073741824, 16>
!v = memref<?xf32>

// The grid may not be a multiple of 4, so the last threads must know the user's.
// REMARK: merged 4 adjacent threads along x into one
// CHECK-LABEL: @threads
// CHECK-SAME: %arg2: index
// CHECK-SAME: kernel.launch_plan = array<i64: 256, 1, 1, 0, 0, 256, 1024>
// CHECK: scf.for {{.*}} to %c4
// CHECK: arith.muli %arg2,
// CHECK: scf.if
// CHECK: {kernel.copies}
kernel.func @threads(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %y: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %i = kernel.global_id x
  %a = memref.load %x[%i] : !v
  memref.store %a, %y[%i] : !v
  kernel.return
}

// A shuffle ties a thread to its lane.
// REMARK: merged 4 blocks along x into one
kernel.func @warp(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %y: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %i = kernel.global_id x
  %a = memref.load %x[%i] : !v
  %all = arith.constant -1 : i32
  %b = kernel.shuffle xor %all, %a, %all : f32
  memref.store %a, %y[%i] : !v
  kernel.return
}

// Each block gets its own %own. All would fill %common alike, so they share it.
// REMARK: merged 4 blocks along x into one
// CHECK-LABEL: @shared
// CHECK: memref.store {{.*}} memref<256x4xf32, 3>
// CHECK: memref.store {{.*}} memref<256xf32, 3>
// CHECK-COUNT-2: kernel.barrier
kernel.func @shared(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %y: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %i = kernel.global_id x
  %a = memref.load %x[%i] : !v
  %own = kernel.shared_array : memref<256xf32>
  %common = kernel.shared_array : memref<256xf32>
  %t = kernel.thread_id x
  %one = arith.constant 1.0 : f32
  memref.store %a, %own[%t] : memref<256xf32>
  memref.store %one, %common[%t] : memref<256xf32>
  kernel.barrier
  memref.store %a, %y[%i] : !v
  kernel.return
}

// A guard on x makes %guarded differ along x alone. %updated is read under the guard, so each block needs its own.
// REMARK: merged 16 blocks along y and 2 blocks along x into one
// CHECK-LABEL: @guarded_tiles
// CHECK: memref.store {{.*}} memref<256x2xf32, 3>
// CHECK: memref.store {{.*}} memref<16x256x2xf32, 3>
kernel.func @guarded_tiles(%n: index, %x: !v {kernel.exclusive}, %y: !v {kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = array<i64: 256, 256, 256, 256, 256, 256, 1, 1, 1>} {
  %guarded = kernel.shared_array : memref<256xf32>
  %updated = kernel.shared_array : memref<256xf32>
  %t = kernel.thread_id x
  %i = kernel.global_id x
  %j = kernel.block_id y
  %a = memref.load %x[%t] : !v
  %b = memref.load %x[%i] : !v
  %c = memref.load %x[%j] : !v
  %is_inside = arith.cmpi slt, %i, %n : index
  scf.if %is_inside {
    memref.store %b, %guarded[%t] : memref<256xf32>
    %old = memref.load %updated[%t] : memref<256xf32>
    %new = arith.addf %old, %a : f32
    memref.store %new, %updated[%t] : memref<256xf32>
  }
  kernel.barrier
  memref.store %c, %y[%i] : !v
  kernel.return
}

// REMARK: merged 4 adjacent iterations of this grid-stride loop into one
// CHECK-LABEL: @iterations
// CHECK-NOT: kernel.launch_plan
// CHECK: {kernel.copies}
kernel.func @iterations(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %first = kernel.global_id x
  %stride = kernel.grid_size x
  %n = memref.dim %x, %c0 : !v
  scf.for %i = %first to %n step %stride {
    %a = memref.load %x[%i] : !v
    %b = arith.addf %a, %a : f32
    %later = arith.addi %i, %stride : index
    memref.store %b, %x[%i] : !v
  }
  kernel.return
}

// An iteration reads what the same thread wrote in the one before.
// REMARK: threads are not merged: 
// CHECK-LABEL: @turns_in_order
// CHECK-NOT: kernel.copies
// CHECK: kernel.return
kernel.func @turns_in_order(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %first = kernel.global_id x
  %stride = kernel.grid_size x
  %n = memref.dim %x, %c0 : !v
  scf.for %i = %first to %n step %stride {
    %a = memref.load %x[%i] : !v
    %b = arith.addf %a, %a : f32
    %later = arith.addi %i, %stride : index
    memref.store %b, %x[%later] : !v
  }
  kernel.return
}

// REMARK: threads are not merged: too few would be left
// CHECK-LABEL: @small
// CHECK-NOT: kernel.copies
// CHECK: kernel.return
kernel.func @small(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %y: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = array<i64: 64, 64, 64,  1, 1, 1,  1, 1, 1>} {
  %i = kernel.global_id x
  %a = memref.load %x[%i] : !v
  memref.store %a, %y[%i] : !v
  kernel.return
}

// REMARK: threads are not merged: threads may wait for each other
// CHECK-LABEL: @polls
// CHECK-NOT: kernel.copies
// CHECK: kernel.return
kernel.func @polls(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %y: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %i = kernel.global_id x
  %a = memref.load %x[%i] : !v
  %flag = kernel.atomic_load %y[%c0] order(acquire) : !v
  memref.store %a, %y[%i] : !v
  kernel.return
}

// REMARK: threads are not merged: this op may depend on how threads are scheduled
// CHECK-LABEL: @schedule
// CHECK-NOT: kernel.copies
// CHECK: kernel.return
kernel.func @schedule(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %y: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %i = kernel.global_id x
  %a = memref.load %x[%i] : !v
  kernel.grid_sync
  memref.store %a, %y[%i] : !v
  kernel.return
}

// REMARK: threads are not merged: the threads that this waits for
// CHECK-LABEL: @divergent
// CHECK-NOT: kernel.copies
// CHECK: kernel.return
kernel.func @divergent(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %y: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c9 = arith.constant 9 : index
  %i = kernel.global_id x
  %a = memref.load %x[%i] : !v
  %few = arith.cmpi slt, %i, %c9 : index
  scf.if %few {
    kernel.barrier
  }
  memref.store %a, %y[%i] : !v
  kernel.return
}

// The last block steps back and repeats others, which is harmless as long as it does not store for them.
// CHECK-LABEL: @repeats
// CHECK: arith.minsi
// CHECK: memref.load
// CHECK: scf.if %{{.*}} {
// CHECK-NEXT: memref.store
kernel.func @repeats(%x: !v {kernel.known = #long, kernel.exclusive}, %y: !v {kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : !v
  %i = kernel.global_id x
  scf.for %k = %c0 to %n step %c1 {
    %a = memref.load %x[%k] : !v
    memref.store %a, %y[%i] : !v
  }
  kernel.return
}

// A store outside the loop needs that test too.
// CHECK-LABEL: @repeats_a_last_store
// CHECK: arith.minsi
// CHECK: memref.load
// CHECK: scf.if %{{.*}} {
// CHECK-NEXT: memref.store
kernel.func @repeats_a_last_store(%x: !v {kernel.known = #long, kernel.exclusive}, %y: !v {kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %n = memref.dim %x, %c0 : !v
  %i = kernel.global_id x
  %total = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %zero) -> f32 {
    %a = memref.load %x[%k] : !v
    %next = arith.addf %sum, %a : f32
    scf.yield %next : f32
  }
  memref.store %total, %y[%i] : !v
  kernel.return
}

// A repeated block would read what its first run is writing.
// CHECK-LABEL: @reads_its_output
// CHECK-NOT: arith.minsi
// CHECK: {kernel.copies}
kernel.func @reads_its_output(%x: !v {kernel.known = #long, kernel.exclusive}, %y: !v {kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : !v
  %i = kernel.global_id x
  scf.for %k = %c0 to %n step %c1 {
    %a = memref.load %x[%k] : !v
    %b = memref.load %y[%i] : !v
    %sum = arith.addf %a, %b : f32
    memref.store %sum, %y[%i] : !v
  }
  kernel.return
}

// CHECK-LABEL: @guard_in_a_loop
// CHECK: {kernel.copies}
kernel.func @guard_in_a_loop(%x: !v {kernel.known = #long, kernel.exclusive}, %y: !v {kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = array<i64: 4096, 4096, 4096,  1, 1, 1,  1, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : !v
  %m = memref.dim %y, %c0 : !v
  %i = kernel.global_id x
  scf.for %k = %c0 to %n step %c1 {
    %a = memref.load %x[%k] : !v
    %inside = arith.cmpi ult, %i, %m : index
    scf.if %inside {
      memref.store %a, %y[%i] : !v
    }
  }
  kernel.return
}

// A smaller grid might not be a multiple of the cluster.
// CHECK-LABEL: @clusters
// CHECK-NOT: kernel.launch_plan
// CHECK: kernel.return
kernel.func @clusters(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid, nvvm.cluster_dim = array<i32: 4, 1, 1>} {
  %i = kernel.global_id x
  %a = memref.load %x[%i] : !v
  %b = arith.addf %a, %a : f32
  memref.store %b, %x[%i] : !v
  kernel.return
}
