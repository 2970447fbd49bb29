// RUN: kopt %s --kernel-unroll --kernel-simplify | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>
!v = memref<?xf32>

// CHECK-LABEL: @even
// CHECK-NOT: scf.
// CHECK-COUNT-3: memref.store
// CHECK-NEXT: kernel.return
kernel.func @even(%a: f32, %x: !v)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c256 = arith.constant 256 : index
  %c768 = arith.constant 768 : index
  %t = kernel.thread_id x
  scf.for %i = %t to %c768 step %c256 {
    memref.store %a, %x[%i] : !v
  }
  kernel.return
}

// CHECK-LABEL: @ragged
// CHECK-COUNT-2: memref.store
// CHECK: scf.if
// CHECK-NEXT: memref.store
kernel.func @ragged(%a: f32, %x: !v)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c256 = arith.constant 256 : index
  %c700 = arith.constant 700 : index
  %t = kernel.thread_id x
  scf.for %i = %t to %c700 step %c256 {
    memref.store %a, %x[%i] : !v
  }
  kernel.return
}

// CHECK-LABEL: @long
// CHECK: scf.for
kernel.func @long(%a: f32, %x: !v)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c256 = arith.constant 256 : index
  %c100000 = arith.constant 100000 : index
  %t = kernel.thread_id x
  scf.for %i = %t to %c100000 step %c256 {
    memref.store %a, %x[%i] : !v
  }
  kernel.return
}

// CHECK-LABEL: @halving
// CHECK-COUNT-4: kernel.barrier
// CHECK-NEXT: kernel.return
kernel.func @halving(%n: index)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %last = scf.while (%step = %c8) : (index) -> index {
    %more = arith.cmpi sgt, %step, %c0 : index
    scf.condition(%more) %step : index
  } do {
  ^bb0(%step: index):
    kernel.barrier
    %next = arith.divsi %step, %c2 : index
    scf.yield %next : index
  }
  kernel.return
}

// CHECK-LABEL: @halving_unknown
// CHECK: scf.while
kernel.func @halving_unknown(%n: index)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %last = scf.while (%step = %n) : (index) -> index {
    %more = arith.cmpi sgt, %step, %c0 : index
    scf.condition(%more) %step : index
  } do {
  ^bb0(%step: index):
    kernel.barrier
    %next = arith.divsi %step, %c2 : index
    scf.yield %next : index
  }
  kernel.return
}

// A copy of the op would be another array.
// CHECK-LABEL: @declares
// CHECK: scf.for
kernel.func @declares(%a: f32) attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.for %i = %c0 to %c2 step %c1 {
    %tile = kernel.shared_array : memref<2xf32>
    memref.store %a, %tile[%i] : memref<2xf32>
  }
  kernel.return
}

// CHECK-LABEL: @leaves_early
// CHECK-NOT: scf.while
// CHECK-COUNT-3: kernel.barrier
// CHECK-NEXT: kernel.return
kernel.func @leaves_early() attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.constant 2 : index
  scf.while (%iteration = %c0) : (index) -> index {
    kernel.barrier
    %goes_on = arith.cmpi ne, %iteration, %last : index
    scf.condition(%goes_on) %iteration : index
  } do {
  ^bb0(%iteration: index):
    %next = arith.addi %iteration, %c1 : index
    scf.yield %next : index
  }
  kernel.return
}
