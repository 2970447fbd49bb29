// RUN: kopt %s --kernel-lockstep --verify-diagnostics | FileCheck %s
// The checker sees the kernel as it is written.
// RUN: not kopt run %s --device cpu --check --kernel neighbours --grid 1 --block 32 --arg 1 2>&1 | FileCheck %s --check-prefix=RACE

// RACE: error: data race in shared memory
// CHECK-LABEL: @neighbours
// CHECK:      %[[MASK:.*]] = kernel.active_mask
// CHECK:      kernel.sync_warp %[[MASK]]
// CHECK-NEXT: memref.store
// CHECK:      kernel.sync_warp %[[MASK]]
// CHECK-NEXT: memref.load
kernel.func @neighbours(%out: memref<index>) {
  %c1 = arith.constant 1 : index
  %s = kernel.shared_array : memref<32xindex>
  %t = kernel.thread_id x
  // expected-remark @+1 {{their warp runs in lockstep}}
  memref.store %t, %s[%t] : memref<32xindex>
  %partner = arith.xori %t, %c1 : index
  %v = memref.load %s[%partner] : memref<32xindex>
  kernel.return
}

// CHECK-LABEL: @with_a_barrier
// CHECK-NOT: sync_warp
kernel.func @with_a_barrier() {
  %c1 = arith.constant 1 : index
  %s = kernel.shared_array : memref<32xindex>
  %t = kernel.thread_id x
  memref.store %t, %s[%t] : memref<32xindex>
  kernel.barrier
  %partner = arith.xori %t, %c1 : index
  %v = memref.load %s[%partner] : memref<32xindex>
  kernel.return
}

// One level of a tree: the lanes that store are not those whose cells are loaded.
// CHECK-LABEL: @disjoint_halves
// CHECK-NOT: sync_warp
kernel.func @disjoint_halves() {
  %c8 = arith.constant 8 : index
  %s = kernel.shared_array : memref<32xindex>
  %t = kernel.thread_id x
  %is_low = arith.cmpi ult, %t, %c8 : index
  scf.if %is_low {
    %partner = arith.addi %t, %c8 : index
    %v = memref.load %s[%partner] : memref<32xindex>
    memref.store %v, %s[%t] : memref<32xindex>
  }
  kernel.return
}
