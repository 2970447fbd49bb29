// RUN: kopt %s --split-input-file --verify-diagnostics --mlir-print-op-generic | kopt --split-input-file | FileCheck %s

// CHECK-LABEL: @all
kernel.func @all(%p: i1, %n: i32) {
  // CHECK-NEXT: kernel.barrier
  kernel.barrier
  // CHECK-NEXT: kernel.barrier_count %arg0
  %0 = kernel.barrier_count %p
  // CHECK-NEXT: kernel.barrier_all %arg0
  %1 = kernel.barrier_all %p
  // CHECK-NEXT: kernel.barrier_any %arg0
  %2 = kernel.barrier_any %p
  // CHECK-NEXT: kernel.sync_warp %arg1
  kernel.sync_warp %n
  // CHECK-NEXT: kernel.fence block
  kernel.fence block
  // CHECK-NEXT: kernel.fence device
  kernel.fence device
  // CHECK-NEXT: kernel.fence system
  kernel.fence system
  // CHECK-NEXT: kernel.nanosleep %arg1
  kernel.nanosleep %n
  // CHECK-NEXT: kernel.grid_sync
  kernel.grid_sync
  kernel.return
}
