// The plan that each kind of kernel gets, and what is said to limit it.
// RUN: kopt %s --kernel-optimize 2>&1 > /dev/null | grep remark | FileCheck %s

#square = array<i64: 16, 16, 1>
#squares = array<i64: 256, 256, 256,  256, 256, 256,  1, 1, 1>
#line = array<i64: 256, 1, 1>
#lines = array<i64: 65536, 65536, 65536,  1, 1, 1,  1, 1, 1>
!m = memref<4096x4096xf32>
!v = memref<16777216xf32>

// Four spellings of one copy.
// CHECK: :[[#@LINE+2]]:1: remark: merged 2 adjacent threads along y and 2 adjacent threads along x into one
// CHECK-NEXT: is limited by the memory's bandwidth: it moves 134 MB
kernel.func @rows(%a: !m {kernel.alignment = 16, kernel.exclusive}, %b: !m {kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #square, kernel.grid = #squares} {
  %x = kernel.global_id x
  %y = kernel.global_id y
  %v = memref.load %a[%y, %x] : !m
  memref.store %v, %b[%y, %x] : !m
  kernel.return
}

// CHECK: :[[#@LINE+1]]:1: remark: merged 2 adjacent threads along y and 2 adjacent threads along x into one
kernel.func @flat_index(%a: !v {kernel.alignment = 16, kernel.exclusive}, %b: !v {kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #square, kernel.grid = #squares} {
  %width = arith.constant 4096 : index
  %x = kernel.global_id x
  %y = kernel.global_id y
  %row = arith.muli %y, %width : index
  %at = arith.addi %row, %x : index
  %v = memref.load %a[%at] : !v
  memref.store %v, %b[%at] : !v
  kernel.return
}

// CHECK: :[[#@LINE+2]]:1: remark: exchanged the axes, so that threads run along y, then x
// CHECK: :[[#@LINE+1]]:1: remark: merged 4 adjacent threads along y into one
kernel.func @columns(%a: !m {kernel.alignment = 16, kernel.exclusive}, %b: !m {kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #square, kernel.grid = #squares} {
  %i = kernel.global_id x
  %j = kernel.global_id y
  %v = memref.load %a[%i, %j] : !m
  memref.store %v, %b[%i, %j] : !m
  kernel.return
}

// CHECK: :[[#@LINE+2]]:1: remark: split the thread's id where the kernel divides it
// CHECK: :[[#@LINE+1]]:1: remark: merged 4 adjacent threads along x % 4096 into one
kernel.func @flat_id(%a: !m {kernel.alignment = 16, kernel.exclusive}, %b: !m {kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #line, kernel.grid = #lines} {
  %width = arith.constant 4096 : index
  %t = kernel.global_id x
  %y = arith.divui %t, %width : index
  %x = arith.remui %t, %width : index
  %v = memref.load %a[%y, %x] : !m
  memref.store %v, %b[%y, %x] : !m
  kernel.return
}

// CHECK: :[[#@LINE+1]]:1: remark: reshaped the block to
kernel.func @tiny_blocks(%a: !m {kernel.exclusive}, %b: !m {kernel.exclusive})
    attributes {kernel.block = array<i64: 4, 4, 1>, kernel.grid = array<i64: 1024, 1024, 1024, 1024, 1024, 1024, 1, 1, 1>} {
  %x = kernel.global_id x
  %y = kernel.global_id y
  %v = memref.load %a[%y, %x] : !m
  memref.store %v, %b[%y, %x] : !m
  kernel.return
}

// Each load ignores one axis, so a thread gets a tile of the result. The loop is too short for shared memory to pay.
// CHECK: :[[#@LINE+1]]:1: remark: merged {{.*}} threads along y and {{.*}} threads along x into one
kernel.func @product(%a: !m {kernel.alignment = 16, kernel.exclusive}, %b: !m {kernel.alignment = 16, kernel.exclusive},
    %c: !m {kernel.alignment = 16, kernel.exclusive}) attributes {kernel.block = #square, kernel.grid = #squares} {
  %x = kernel.global_id x
  %y = kernel.global_id y
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 16 : index
  %zero = arith.constant 0.0 : f32
  %total = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %zero) -> f32 {
    %p = memref.load %a[%y, %k] : !m
    %q = memref.load %b[%k, %x] : !m
    %next = math.fma %p, %q, %sum : f32
    scf.yield %next : f32
  }
  memref.store %total, %c[%y, %x] : !m
  kernel.return
}

// The barrier ties each thread to its block, so the loop is not staged.
// CHECK: :[[#@LINE+2]]:1: remark: threads are not merged: too few would be left to fill the GPU
// CHECK-NEXT: is limited by latency: its 4096 threads fill 2% of the GPU
kernel.func @row_sums(%a: !m {kernel.exclusive}, %sums: memref<4096xf32> {kernel.exclusive})
    attributes {kernel.block = #line, kernel.grid = array<i64: 16, 16, 16,  1, 1, 1,  1, 1, 1>} {
  %y = kernel.global_id x
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 4096 : index
  %zero = arith.constant 0.0 : f32
  %total = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %zero) -> f32 {
    // CHECK: :[[#@LINE+1]]:10: remark: this load does not coalesce: it steps 16384 bytes along x within a block, so a warp touches 32 cache lines
    %p = memref.load %a[%y, %k] : !m
    %next = arith.addf %sum, %p : f32
    scf.yield %next : f32
  }
  kernel.barrier
  memref.store %total, %sums[%y] : memref<4096xf32>
  kernel.return
}

kernel.func @gather(%places: memref<16777216xindex> {kernel.exclusive}, %a: !v {kernel.exclusive}, %b: !v {kernel.exclusive})
    attributes {kernel.block = #line, kernel.grid = #lines} {
  %i = kernel.global_id x
  %at = memref.load %places[%i] : memref<16777216xindex>
  // CHECK: :[[#@LINE+1]]:8: remark: this load may not coalesce, as data decides its index
  %v = memref.load %a[%at] : !v
  memref.store %v, %b[%i] : !v
  kernel.return
}

// The loop keeps one load in flight, since each store takes the next load's line from the cache.
// RUN: kopt %s --kernel-optimize 2> /dev/null | FileCheck %s --check-prefix=ROLLED
// ROLLED-NOT: {loop_annotation
// ROLLED-LABEL: @rows_in_place
// ROLLED: {loop_annotation
kernel.func @rows_in_place(%a: memref<4096x4095xf32> {kernel.exclusive})
    attributes {kernel.block = #line, kernel.grid = array<i64: 16, 16, 16,  1, 1, 1,  1, 1, 1>} {
  %y = kernel.global_id x
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 4095 : index
  scf.for %k = %c0 to %n step %c1 {
    %p = memref.load %a[%y, %k] : memref<4096x4095xf32>
    %twice = arith.addf %p, %p : f32
    memref.store %twice, %a[%y, %k] : memref<4096x4095xf32>
  }
  kernel.barrier
  kernel.return
}
