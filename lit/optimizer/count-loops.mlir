// RUN: kopt %s --kernel-count-loops 2> %t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not="stays a while loop" < %t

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

// REMARK: remark: this stays a while loop: its counter may overflow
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

// The test is last, and the second counter follows from the first.
// CHECK-LABEL: @rotated
// CHECK: scf.for %[[I:[a-z0-9]+]] =
// CHECK: %[[DONE:.*]] = arith.subi %[[I]]
// CHECK: %[[COUNT:.*]] = arith.shrui %[[DONE]]
// CHECK: %[[RISE:.*]] = arith.muli %[[COUNT]], %arg0
// CHECK: %[[AT:.*]] = arith.addi %{{.*}}, %[[RISE]]
// CHECK: memref.store %[[I]], %{{.*}}[%[[AT]]]
// CHECK-NOT: scf.while
kernel.func @rotated(%n: index {kernel.known = #long}, %x: memref<?xindex>)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %last:2 = scf.while (%i = %c0, %at = %c0) : (index, index) -> (index, index) {
    memref.store %i, %x[%at] : memref<?xindex>
    %next = arith.addi %i, %c4 : index
    %further = arith.addi %at, %n : index
    %more = arith.cmpi ne, %next, %n : index
    scf.condition(%more) %next, %further : index, index
  } do {
  ^bb0(%i: index, %at: index):
    scf.yield %i, %at : index, index
  }
  kernel.return
}

// REMARK: remark: this stays a while loop: its counter may step over the bound
// CHECK-LABEL: @may_step_over_its_bound
// CHECK: scf.while
kernel.func @may_step_over_its_bound(%n: index {kernel.known = #long}, %x: memref<?xindex>)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %last = scf.while (%i = %c0) : (index) -> index {
    memref.store %i, %x[%c0] : memref<?xindex>
    %next = arith.addi %i, %c3 : index
    %more = arith.cmpi ne, %next, %n : index
    scf.condition(%more) %next : index
  } do {
  ^bb0(%i: index):
    scf.yield %i : index
  }
  kernel.return
}
