// RUN: kopt %s --kernel-forward-memory | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>
#long = array<i64: 16777216, 1073741824, 16>
!v = memref<?xf32>

// CHECK-LABEL: @apart
// CHECK-NOT: memref.load
kernel.func @apart(%a: f32, %x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %y: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c300 = arith.constant 300 : index
  %t = kernel.thread_id x
  memref.store %a, %x[%t] : !v
  memref.store %a, %y[%c300] : !v
  %again = memref.load %x[%t] : !v
  memref.store %again, %y[%t] : !v
  kernel.return
}

// CHECK-LABEL: @may_overlap
// CHECK: memref.load
kernel.func @may_overlap(%a: f32, %x: !v {kernel.known = #long, kernel.alignment = 16}, %y: !v {kernel.known = #long, kernel.alignment = 16})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c300 = arith.constant 300 : index
  %t = kernel.thread_id x
  memref.store %a, %x[%t] : !v
  memref.store %a, %y[%c300] : !v
  %again = memref.load %x[%t] : !v
  memref.store %again, %y[%t] : !v
  kernel.return
}

// CHECK-LABEL: @barrier
// CHECK: memref.load
kernel.func @barrier(%a: f32, %x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %y: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %t = kernel.thread_id x
  memref.store %a, %x[%t] : !v
  kernel.barrier
  %again = memref.load %x[%t] : !v
  memref.store %again, %y[%t] : !v
  kernel.return
}

// The kernel only reads %x, but the host or another kernel may write to it before setting the flag.
// CHECK-LABEL: @acquire
// CHECK-COUNT-2: memref.load
kernel.func @acquire(%flag: memref<i32>, %x: memref<f32> {kernel.exclusive}) attributes {kernel.block = #block} {
  %before = memref.load %x[] : memref<f32>
  %is_set = kernel.atomic_load %flag[] order(acquire) : memref<i32>
  %after = memref.load %x[] : memref<f32>
  kernel.printf "%f %f", %before, %after : f32, f32
  kernel.return
}
