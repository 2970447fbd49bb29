// RUN: kopt %s --kernel-hoist-arrays --kernel-simplify --kernel-promote-own-cells --kernel-hoist-loads --kernel-simplify \
// RUN:   | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 1, 1, 1,  1, 1, 1,  1, 1, 1>
!v = memref<256xf32>

// CHECK-LABEL: @own_cell
// CHECK: kernel.barrier
// CHECK: %[[OTHER:.*]] = memref.load
// CHECK-NEXT: arith.addf %arg0, %[[OTHER]]
kernel.func @own_cell(%a: f32, %out: !v {kernel.exclusive}) attributes {kernel.block = #block, kernel.grid = #grid} {
  %cells = kernel.shared_array : !v
  %c0 = arith.constant 0 : index
  %t = kernel.thread_id x
  memref.store %a, %cells[%t] : !v
  kernel.barrier
  %own = memref.load %cells[%t] : !v
  %first = memref.load %cells[%c0] : !v
  %sum = arith.addf %own, %first : f32
  memref.store %sum, %out[%t] : !v
  kernel.return
}

// A neighbour stores to the cell too.
// CHECK-LABEL: @common_cell
// CHECK-COUNT-2: kernel.barrier
// CHECK-NEXT: memref.load
kernel.func @common_cell(%a: f32, %b: f32, %out: !v {kernel.exclusive}) attributes {kernel.block = #block, kernel.grid = #grid} {
  %cells = kernel.shared_array : memref<257xf32>
  %c1 = arith.constant 1 : index
  %t = kernel.thread_id x
  %next = arith.addi %t, %c1 : index
  memref.store %a, %cells[%t] : memref<257xf32>
  kernel.barrier
  memref.store %b, %cells[%next] : memref<257xf32>
  kernel.barrier
  %own = memref.load %cells[%t] : memref<257xf32>
  memref.store %own, %out[%t] : !v
  kernel.return
}

// Only the array that nothing writes is read early, and under the same condition.
// CHECK-LABEL: @early_load
// CHECK: scf.if %arg0
// CHECK-NEXT: memref.load %arg1
// CHECK: kernel.barrier
// CHECK-NEXT: scf.if %arg0
// CHECK-NEXT: memref.load %arg2
kernel.func @early_load(%wanted: i1, %x: !v {kernel.exclusive}, %y: !v {kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %t = kernel.thread_id x
  kernel.barrier
  scf.if %wanted {
    %p = memref.load %x[%t] : !v
    %q = memref.load %y[%t] : !v
    %sum = arith.addf %p, %q : f32
    memref.store %sum, %y[%t] : !v
  }
  kernel.return
}
