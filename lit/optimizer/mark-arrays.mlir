// RUN: kopt %s --kernel-mark-arrays | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>
#long = array<i64: 16777216, 1073741824, 16>
!v = memref<?xf32>

// CHECK: @apart(%arg0: memref<?xf32> {llvm.noalias}, %arg1: memref<?xf32> {llvm.noalias}) {
kernel.func @apart(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %y: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %t = kernel.thread_id x
  %a = memref.load %x[%t] : !v
  memref.store %a, %y[%t] : !v
  kernel.return
}

// Threads may talk through the array that is written.
// CHECK: @barrier(%arg0: memref<?xf32> {llvm.noalias}, %arg1: memref<?xf32>) {
kernel.func @barrier(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %y: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %t = kernel.thread_id x
  %a = memref.load %x[%t] : !v
  memref.store %a, %y[%t] : !v
  kernel.barrier
  kernel.return
}

// CHECK: @may_overlap(%arg0: memref<?xf32>, %arg1: memref<?xf32>) {
kernel.func @may_overlap(%x: !v {kernel.known = #long, kernel.alignment = 16}, %y: !v {kernel.known = #long, kernel.alignment = 16})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %t = kernel.thread_id x
  %a = memref.load %x[%t] : !v
  memref.store %a, %y[%t] : !v
  kernel.return
}

// The host or another kernel may write to %x before it sets the flag.
// CHECK: @acquire(%arg0: memref<i32>, %arg1: memref<f32>) {
kernel.func @acquire(%flag: memref<i32> {kernel.exclusive}, %x: memref<f32> {kernel.exclusive})
    attributes {kernel.block = #block} {
  %is_set = kernel.atomic_load %flag[] order(acquire) : memref<i32>
  %a = memref.load %x[] : memref<f32>
  kernel.return
}

// CHECK: @fence(%arg0: memref<f32>) {
kernel.func @fence(%x: memref<f32> {kernel.exclusive}) attributes {kernel.block = #block} {
  kernel.fence device
  %a = memref.load %x[] : memref<f32>
  kernel.return
}

// Neither of these lets a thread see such a write.
// CHECK: @relaxed(%arg0: memref<i32>, %arg1: memref<f32> {llvm.noalias}) {
kernel.func @relaxed(%flag: memref<i32> {kernel.exclusive}, %x: memref<f32> {kernel.exclusive})
    attributes {kernel.block = #block} {
  %is_set = kernel.atomic_load %flag[] : memref<i32>
  kernel.fence block
  %a = memref.load %x[] : memref<f32>
  kernel.return
}
