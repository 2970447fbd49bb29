// RUN: kopt %s --kernel-simplify | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>
!v = memref<?xf32>

// CHECK-LABEL: @wraparound_under_a_guard
// CHECK: scf.if
// CHECK-NOT: arith.select
// CHECK: kernel.return
kernel.func @wraparound_under_a_guard(%a: f32, %x: !v)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = kernel.thread_id x
  %inner = arith.cmpi sgt, %t, %c0 : index
  scf.if %inner {
    %i = arith.subi %t, %c1 : index
    %negative = arith.cmpi slt, %i, %c0 : index
    %n = memref.dim %x, %c0 : !v
    %from_end = arith.addi %i, %n : index
    %at = arith.select %negative, %from_end, %i : index
    memref.store %a, %x[%at] : !v
  }
  kernel.return
}

// CHECK-LABEL: @wraparound_that_is_taken
// CHECK: arith.select
kernel.func @wraparound_that_is_taken(%a: f32, %x: !v)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = kernel.thread_id x
  %i = arith.subi %t, %c1 : index
  %negative = arith.cmpi slt, %i, %c0 : index
  %n = memref.dim %x, %c0 : !v
  %from_end = arith.addi %i, %n : index
  %at = arith.select %negative, %from_end, %i : index
  memref.store %a, %x[%at] : !v
  kernel.return
}

// CHECK-LABEL: @idle_guard
// CHECK-NOT: scf.if
// CHECK: memref.store
kernel.func @idle_guard(%a: f32, %x: !v)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c256 = arith.constant 256 : index
  %t = kernel.thread_id x
  %always = arith.cmpi slt, %t, %c256 : index
  scf.if %always {
    memref.store %a, %x[%t] : !v
  }
  kernel.return
}

// The sum wraps for large n.
// CHECK-LABEL: @may_wrap
// CHECK: arith.cmpi sgt
kernel.func @may_wrap(%n: i32, %out: memref<i1>)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %one = arith.constant 1 : i32
  %next = arith.addi %n, %one : i32
  %grows = arith.cmpi sgt, %next, %n : i32
  memref.store %grows, %out[] : memref<i1>
  kernel.return
}

// CHECK-LABEL: @inexact_function
// CHECK: math.exp
kernel.func @inexact_function(%out: memref<f32>)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %one = arith.constant 1.0 : f32
  %e = math.exp %one : f32
  memref.store %e, %out[] : memref<f32>
  kernel.return
}
