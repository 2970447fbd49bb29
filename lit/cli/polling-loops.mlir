// What enters a loop around a compare-and-swap seems to differ among lanes, so the assembler keeps it out of the warp's registers.

// RUN: kopt compile %s --arch sm_90 -O0 | FileCheck %s
// RUN: kopt compile %s --arch sm_90 | FileCheck %s
// RUN: kopt compile %s --arch sm_120 --line-info | FileCheck %s
// RUN: kopt compile %s --arch sm_90 --lto | FileCheck %s
// RUN: kopt compile %s --arch sm_90 --emit llvm -o %t.ll && kopt compile %t.ll --arch sm_90 | FileCheck %s
// RUN: kopt compile %s --arch sm_90 --emit cubin -o %t 2>&1 | count 0
// RUN: kopt compile %s --arch sm_90 --lto --emit cubin -o %t 2>&1 | count 0

// CHECK-LABEL: .entry greatest(
// CHECK: %lanemask_eq
// CHECK: or.b64 [[CELL:%rd[0-9]+]], [[CELL]], %kopt_lane_b64;
// CHECK: atom{{.*}}.cas.b32
kernel.func @greatest(%x: memref<?xf32>, %greatest: memref<f32>) {
  %i = kernel.global_id x
  %own = memref.load %x[%i] : memref<?xf32>
  %old = kernel.atomic nanmax %own, %greatest[] : memref<f32>
  kernel.return
}

// CHECK-LABEL: .entry lock(
// CHECK: %lanemask_eq
// CHECK: or.b32 [[OWNER:%r[0-9]+]], [[OWNER]], %kopt_lane_b32;
// CHECK: atom{{.*}}.cas.b32 {{.*}}, [[OWNER]];
kernel.func @lock(%lock: memref<i32>, %owner: i32) {
  %free = arith.constant 0 : i32
  scf.while : () -> () {
    %seen = kernel.atomic_cas %free, %owner, %lock[] : memref<i32>
    %is_taken = arith.cmpi ne, %seen, %free : i32
    scf.condition(%is_taken)
  } do {
    scf.yield
  }
  kernel.return
}

// No atomic decides whether this loop goes on.
// CHECK-LABEL: .entry count(
// CHECK-NOT: %lanemask_eq
kernel.func @count(%counts: memref<?xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 {
    %old = kernel.atomic add %one, %counts[%i] : memref<?xi32>
  }
  kernel.return
}
