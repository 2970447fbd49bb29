// RUN: kopt %s --kernel-widen-accesses | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>
#long = array<i64: 16777216, 1073741824, 16>
!v = memref<?xf32>

// CHECK-LABEL: @aligned
// CHECK: vector.load {{.*}} {alignment = 8 : i64} {{.*}} vector<2xf32>
// CHECK: vector.store {{.*}} vector<2xf32>
kernel.func @aligned(%x: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive}, %y: !v {kernel.known = #long, kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %t = kernel.thread_id x
  %even = arith.muli %t, %c2 : index
  %odd = arith.addi %even, %c1 : index
  %a = memref.load %x[%even] : !v
  memref.store %a, %y[%odd] : !v
  %b = memref.load %x[%odd] : !v
  memref.store %b, %y[%even] : !v
  kernel.return
}

// CHECK-LABEL: @misaligned
// CHECK-NOT: vector.
kernel.func @misaligned(%x: !v {kernel.alignment = 4, kernel.exclusive}, %y: !v {kernel.alignment = 4, kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %t = kernel.thread_id x
  %even = arith.muli %t, %c2 : index
  %odd = arith.addi %even, %c1 : index
  %a = memref.load %x[%even] : !v
  memref.store %a, %y[%odd] : !v
  %b = memref.load %x[%odd] : !v
  memref.store %b, %y[%even] : !v
  kernel.return
}

// CHECK-LABEL: @may_overlap
// CHECK-NOT: vector.
kernel.func @may_overlap(%x: !v {kernel.known = #long, kernel.alignment = 16}, %y: !v {kernel.known = #long, kernel.alignment = 16})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %t = kernel.thread_id x
  %even = arith.muli %t, %c2 : index
  %odd = arith.addi %even, %c1 : index
  %a = memref.load %x[%even] : !v
  memref.store %a, %y[%odd] : !v
  %b = memref.load %x[%odd] : !v
  memref.store %b, %y[%even] : !v
  kernel.return
}
