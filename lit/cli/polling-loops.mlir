// What enters a loop that may yield seems to differ among lanes, so the assembler keeps it out of the warp's registers.

// RUN: kopt compile %s --arch sm_90 -O0 | FileCheck %s
// RUN: kopt compile %s --arch sm_90 | FileCheck %s
// RUN: kopt compile %s --arch sm_120 --line-info | FileCheck %s
// RUN: kopt compile %s --arch sm_90 --lto | FileCheck %s
// RUN: kopt compile %s --arch sm_90 --emit llvm -o %t.ll && kopt compile %t.ll --arch sm_90 | FileCheck %s
// RUN: kopt compile %s --arch sm_90 --emit cubin -o %t 2>&1 | count 0
// RUN: kopt compile %s --arch sm_90 --lto --emit cubin -o %t 2>&1 | count 0

// CHECK-LABEL: .entry greatest(
// CHECK: %lanemask_eq
// CHECK: @%kopt_lane_never not.b64 [[CELL:%rd[0-9]+]], [[CELL]];
// CHECK: atom{{.*}}.cas.b32
kernel.func @greatest(%x: memref<?xf32>, %greatest: memref<f32>) {
  %i = kernel.global_id x
  %own = memref.load %x[%i] : memref<?xf32>
  %old = kernel.atomic nanmax %own, %greatest[] : memref<f32>
  kernel.return
}

// CHECK-LABEL: .entry lock(
// CHECK: %lanemask_eq
// CHECK: @%kopt_lane_never not.b32 [[OWNER:%r[0-9]+]], [[OWNER]];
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

// The division is a call, so the assembler cannot tell that the atomic decides nothing.
// CHECK-LABEL: .entry share(
// CHECK: %lanemask_eq
// CHECK: {{atom|red}}{{.*}}.add.f32
kernel.func @share(%sums: memref<?xf32>, %n: index, %whole: f32, %parts: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %part = arith.divf %whole, %parts : f32
    %old = kernel.atomic add %part, %sums[%i] : memref<?xf32>
    memref.store %old, %sums[%n] : memref<?xf32>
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
