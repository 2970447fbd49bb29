// RUN: kopt %s --kernel-count-loops | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>
#long = array<i64: 16777216, 1073741824, 16>

// CHECK-LABEL: @counts
// CHECK: scf.for
// CHECK-NOT: scf.while
kernel.func @counts(%n: index {kernel.known = #long}, %x: memref<?xindex>)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %last = scf.while (%i = %c0) : (index) -> index {
    %more = arith.cmpi sle, %i, %n : index
    scf.condition(%more) %i : index
  } do {
  ^bb0(%i: index):
    memref.store %i, %x[%i] : memref<?xindex>
    %next = arith.addi %i, %c3 : index
    scf.yield %next : index
  }
  kernel.return
}

// CHECK-LABEL: @may_wrap
// CHECK: scf.while
kernel.func @may_wrap(%n: index, %x: memref<?xindex>)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %last = scf.while (%i = %c0) : (index) -> index {
    %more = arith.cmpi sle, %i, %n : index
    scf.condition(%more) %i : index
  } do {
  ^bb0(%i: index):
    memref.store %i, %x[%i] : memref<?xindex>
    %next = arith.addi %i, %c3 : index
    scf.yield %next : index
  }
  kernel.return
}
