// A bare pointer takes an array whose type the argument names, or an address.

// RUN: kopt run %s --grid 1 --block 1 --arg f32:iota:3 --arg @0[2:] --save 0=%t.npy
// RUN: kopt run %s --grid 1 --block 1 --arg f32:[5] --arg %t.npy | FileCheck %s
// CHECK: argument 0, f32 [1]:
// CHECK-NEXT: [2.
// CHECK-NOT: argument 1

// RUN: not kopt run %s --grid 1 --block 1 --arg f32:iota:4 --arg @0[::2] 2>&1 | FileCheck %s --check-prefix=STRIDED
// STRIDED: argument 1 must be contiguous

kernel.func @copy(%to: !llvm.ptr, %from: !llvm.ptr) {
  %value = llvm.load %from : !llvm.ptr -> f32
  llvm.store %value, %to : f32, !llvm.ptr
  kernel.return
}
