// RUN: kopt %s --kernel-combine-atomics 2> %t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK < %t

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>
#long = array<i64: 16777216, 1073741824, 16>
!v = memref<?xf32>

// CHECK-LABEL: @one_cell
// CHECK: arith.constant -0.0
// CHECK: kernel.warp_reduce add
// CHECK: kernel.barrier
// CHECK: kernel.atomic add
kernel.func @one_cell(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %cells: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %t = kernel.thread_id x
  %v = memref.load %x[%t] : !v
  %old = kernel.atomic add %v, %cells[%c0] : !v
  kernel.return
}

// CHECK-LABEL: @bins
// CHECK: kernel.barrier
// CHECK: kernel.atomic add {{.*}} memref<16xf32, 3>
// CHECK: kernel.barrier
// CHECK: kernel.atomic add {{.*}} memref<16xf32>
kernel.func @bins(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %cells: memref<16xf32> {kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %t = kernel.thread_id x
  %v = memref.load %x[%t] : !v
  %whole = arith.fptosi %v : f32 to i32
  %bin = arith.index_cast %whole : i32 to index
  %old = kernel.atomic add %v, %cells[%bin] : memref<16xf32>
  kernel.return
}

// REMARK: not combined: its array may overlap another
// CHECK-LABEL: @may_overlap
// CHECK-NOT: kernel.warp_reduce
// CHECK: kernel.return
kernel.func @may_overlap(%x: !v {kernel.known = #long, kernel.alignment = 16}, %cells: !v {kernel.known = #long, kernel.alignment = 16})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %t = kernel.thread_id x
  %v = memref.load %x[%t] : !v
  %old = kernel.atomic add %v, %cells[%c0] : !v
  kernel.return
}

// REMARK: not combined: updates of this kind and type do not commute
// CHECK-LABEL: @exchange
// CHECK-NOT: kernel.warp_reduce
// CHECK: kernel.return
kernel.func @exchange(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %cells: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %t = kernel.thread_id x
  %v = memref.load %x[%t] : !v
  %old = kernel.atomic exch %v, %cells[%c0] : !v
  kernel.return
}

// REMARK: not combined: its scope is the system
// CHECK-LABEL: @system
// CHECK-NOT: kernel.warp_reduce
// CHECK: kernel.return
kernel.func @system(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %cells: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %t = kernel.thread_id x
  %v = memref.load %x[%t] : !v
  %old = kernel.atomic add %v, %cells[%c0] scope(system) : !v
  kernel.return
}

// REMARK: not combined: the kernel has a fence
// CHECK-LABEL: @fence
// CHECK-NOT: kernel.warp_reduce
// CHECK: kernel.return
kernel.func @fence(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %cells: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %t = kernel.thread_id x
  %v = memref.load %x[%t] : !v
  %old = kernel.atomic add %v, %cells[%c0] : !v
  kernel.fence device
  kernel.return
}

// CHECK-LABEL: @result_used
// CHECK-NOT: kernel.warp_reduce
kernel.func @result_used(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %cells: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %t = kernel.thread_id x
  %v = memref.load %x[%t] : !v
  %old = kernel.atomic add %v, %cells[%c0] : !v
  memref.store %old, %x[%t] : !v
  kernel.return
}
