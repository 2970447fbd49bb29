// RUN: kopt %s --kernel-specialize --kernel-simplify --kernel-spread 2> /dev/null | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 4, 4, 4,  1, 1, 1,  1, 1, 1>
!m = memref<1024x1024xf32>

// The two stores meet only on the diagonal, in one iteration. All threads count from 0, and skip what was not theirs.
// CHECK-LABEL: @mirror
// CHECK: scf.for %[[Q:.*]] = %c0 to %c1024
// CHECK: arith.cmpi sle, %{{.*}}, %[[Q]]
// CHECK-NOT: scf.for
// CHECK: {kernel.spread}
kernel.func @mirror(%a: !m {kernel.exclusive}, %b: !m {kernel.exclusive}) attributes {kernel.block = #block, kernel.grid = #grid} {
  %p = kernel.global_id x
  %c1 = arith.constant 1 : index
  %n = arith.constant 1024 : index
  scf.for %q = %p to %n step %c1 {
    %v = memref.load %a[%p, %q] : !m
    memref.store %v, %b[%p, %q] : !m
    memref.store %v, %b[%q, %p] : !m
  }
  kernel.return
}

// Two loops with the same bounds become one axis, around the loop that holds the second.
// CHECK-LABEL: @family
// CHECK: scf.for %[[I:.*]] = %c0 to %c64
// CHECK: memref.store {{.*}}, %[[I]]]
// CHECK: scf.for {{.*}} to %c1024
// CHECK-NOT: scf.for
// CHECK: {kernel.spread}
kernel.func @family(%a: !m {kernel.exclusive}, %b: !m {kernel.exclusive}) attributes {kernel.block = #block, kernel.grid = #grid} {
  %t = kernel.global_id x
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 1024 : index
  %zero = arith.constant 0.0 : f32
  scf.for %i = %c0 to %c64 step %c1 {
    memref.store %zero, %b[%t, %i] : !m
  }
  scf.for %u = %c0 to %n step %c1 {
    scf.for %i = %c0 to %c64 step %c1 {
      %old = memref.load %b[%t, %i] : !m
      %v = memref.load %a[%u, %i] : !m
      %new = arith.addf %old, %v : f32
      memref.store %new, %b[%t, %i] : !m
    }
  }
  kernel.return
}

// An iteration reads what the one before it wrote. That value is carried instead.
// RUN: kopt %s --kernel-specialize --kernel-simplify --kernel-carry-stores 2> /dev/null | FileCheck %s --check-prefix=CARRIED
// CHECK-LABEL: @dependent
// CHECK-NOT: kernel.spread
// CARRIED-LABEL: @dependent
// CARRIED: %[[FIRST:.*]] = memref.load
// CARRIED: iter_args(%[[LAST:.*]] = %[[FIRST]])
// CARRIED-NOT: memref.load
// CARRIED: %[[NEXT:.*]] = arith.addf %[[LAST]], %[[LAST]]
// CARRIED: scf.yield %[[NEXT]]
kernel.func @dependent(%b: !m {kernel.exclusive}) attributes {kernel.block = #block, kernel.grid = #grid} {
  %t = kernel.global_id x
  %c1 = arith.constant 1 : index
  %n = arith.constant 1024 : index
  scf.for %i = %c1 to %n step %c1 {
    %before = arith.subi %i, %c1 : index
    %v = memref.load %b[%t, %before] : !m
    %twice = arith.addf %v, %v : f32
    memref.store %twice, %b[%t, %i] : !m
  }
  kernel.return
}

// CHECK-LABEL: @may_overlap
// CHECK-NOT: kernel.spread
kernel.func @may_overlap(%a: !m, %b: !m) attributes {kernel.block = #block, kernel.grid = #grid} {
  %t = kernel.global_id x
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1024 : index
  scf.for %i = %c0 to %n step %c1 {
    %v = memref.load %a[%t, %i] : !m
    memref.store %v, %b[%t, %i] : !m
  }
  kernel.return
}
