// RUN: kopt %s --kernel-promote-accumulators | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>
#long = array<i64: 16777216, 1073741824, 16>
!v = memref<?xf32>

// CHECK-LABEL: @apart
// CHECK: %[[FIRST:.*]] = memref.load
// CHECK: %[[LAST:.*]] = scf.for {{.*}} = %[[FIRST]])
// CHECK-NOT: memref.store
// CHECK: scf.yield
// CHECK: memref.store %[[LAST]]
kernel.func @apart(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %sum: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %t = kernel.thread_id x
  scf.for %k = %c0 to %c100 step %c1 {
    %old = memref.load %sum[%t] : !v
    %more = memref.load %x[%k] : !v
    %new = arith.addf %old, %more : f32
    memref.store %new, %sum[%t] : !v
  }
  kernel.return
}

// CHECK-LABEL: @may_overlap
// CHECK-NOT: iter_args
// CHECK: kernel.return
kernel.func @may_overlap(%x: !v {kernel.known = #long, kernel.alignment = 16}, %sum: !v {kernel.known = #long, kernel.alignment = 16})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %t = kernel.thread_id x
  scf.for %k = %c0 to %c100 step %c1 {
    %old = memref.load %sum[%t] : !v
    %more = memref.load %x[%k] : !v
    %new = arith.addf %old, %more : f32
    memref.store %new, %sum[%t] : !v
  }
  kernel.return
}

// CHECK-LABEL: @seen_by_others
// CHECK-NOT: iter_args
// CHECK: kernel.return
kernel.func @seen_by_others(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %sum: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %t = kernel.thread_id x
  scf.for %k = %c0 to %c100 step %c1 {
    %old = memref.load %sum[%t] : !v
    %more = memref.load %x[%k] : !v
    %new = arith.addf %old, %more : f32
    memref.store %new, %sum[%t] : !v
    kernel.barrier
  }
  kernel.return
}

// A plain load or store would claim an alignment that the cell may not have.
// CHECK-LABEL: @unaligned
// CHECK-NOT: iter_args
// CHECK: kernel.return
kernel.func @unaligned(%n: index, %a: f32, %cell: memref<f32>) attributes {kernel.block = #block} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %n step %c1 {
    memref.store %a, %cell[] {alignment = 1} : memref<f32>
  }
  kernel.return
}
