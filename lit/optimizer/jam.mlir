// RUN: kopt %s --kernel-jam --kernel-simplify | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>
#long = array<i64: 16777216, 1073741824, 16>
!v = memref<?xf32>

// CHECK-LABEL: @common_work
// CHECK: %[[A:.*]] = memref.load
// CHECK-NEXT: kernel.barrier
// CHECK-COUNT-2: memref.store %[[A]]
// CHECK-COUNT-2: kernel.atomic add
kernel.func @common_work(%n: index {kernel.known = #long}, %x: !v, %y: !v)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %t = kernel.thread_id x
  %first = arith.muli %t, %c2 : index
  scf.for %copy = %c0 to %c2 step %c1 {
    %i = arith.addi %first, %copy : index
    %a = memref.load %x[%c0] : !v
    kernel.barrier
    memref.store %a, %y[%i] : !v
    %old = kernel.atomic add %a, %x[%c1] : !v
  } {kernel.copies}
  kernel.return
}

// CHECK-LABEL: @common_loop
// CHECK: scf.for {{.*}} -> (f32, f32)
// CHECK-NEXT: memref.load
// CHECK-COUNT-2: arith.addf
kernel.func @common_loop(%n: index {kernel.known = #long}, %x: !v, %y: !v)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %t = kernel.thread_id x
  %first = arith.muli %t, %c2 : index
  scf.for %copy = %c0 to %c2 step %c1 {
    %i = arith.addi %first, %copy : index
    %own = memref.load %y[%i] : !v
    %sum = scf.for %k = %c0 to %n step %c1 iter_args(%s = %own) -> f32 {
      %a = memref.load %x[%k] : !v
      %next = arith.addf %s, %a : f32
      scf.yield %next : f32
    }
    memref.store %sum, %y[%i] : !v
  } {kernel.copies}
  kernel.return
}

// The last copy answers for both.
// CHECK-LABEL: @bounds_test
// CHECK: %[[ALL:.*]] = arith.cmpi
// CHECK-NEXT: scf.if %[[ALL]]
// CHECK-COUNT-2: memref.store
// CHECK-NEXT: else
// CHECK: {kernel.cold}
kernel.func @bounds_test(%n: index {kernel.known = #long}, %x: !v, %y: !v)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c301 = arith.constant 301 : index
  %t = kernel.thread_id x
  %first = arith.muli %t, %c2 : index
  scf.for %copy = %c0 to %c2 step %c1 {
    %i = arith.addi %first, %copy : index
    %a = memref.load %x[%i] : !v
    %inside = arith.cmpi slt, %i, %c301 : index
    scf.if %inside {
      memref.store %a, %y[%i] : !v
    }
  } {kernel.copies}
  kernel.return
}

// CHECK-LABEL: @test_of_data
// CHECK-COUNT-2: scf.if
// CHECK-NOT: kernel.cold
kernel.func @test_of_data(%n: index {kernel.known = #long}, %x: !v, %y: !v)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %t = kernel.thread_id x
  %first = arith.muli %t, %c2 : index
  scf.for %copy = %c0 to %c2 step %c1 {
    %i = arith.addi %first, %copy : index
    %a = memref.load %x[%i] : !v
    %is_number = arith.cmpf ord, %a, %a : f32
    scf.if %is_number {
      memref.store %a, %y[%i] : !v
    }
  } {kernel.copies}
  kernel.return
}

// CHECK-LABEL: @own_loops
// CHECK-COUNT-2: scf.for
kernel.func @own_loops(%n: index {kernel.known = #long}, %x: !v, %y: !v)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %t = kernel.thread_id x
  %first = arith.muli %t, %c2 : index
  scf.for %copy = %c0 to %c2 step %c1 {
    %i = arith.addi %first, %copy : index
    scf.for %k = %c0 to %i step %c1 {
      %a = memref.load %x[%k] : !v
      memref.store %a, %y[%i] : !v
    }
  } {kernel.copies}
  kernel.return
}

// %may_be_poison counts only if %is_valid, in the test for the fast path too.
// CHECK-LABEL: @lazy_condition
// CHECK: %[[AGREE:.*]] = arith.select %arg0, %{{.*}}, %false
// CHECK-NEXT: scf.if %[[AGREE]]
kernel.func @lazy_condition(%is_valid: i1, %may_be_poison: index, %a: f32, %x: !v) attributes {kernel.block = #block} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %false = arith.constant false
  scf.for %copy = %c0 to %c2 step %c1 {
    %fits = arith.cmpi slt, %copy, %may_be_poison : index
    %both = arith.select %is_valid, %fits, %false : i1
    scf.if %both {
      memref.store %a, %x[%copy] : !v
    }
  } {kernel.copies}
  kernel.return
}
