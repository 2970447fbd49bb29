// What the checker finds in asynchronous copies.
// DEFINE: %{run} = kopt run %s --device cpu --check --grid 1 --block 32 --arg iota:32 --kernel

// RUN: not %{run} early_read 2>&1 | FileCheck %s --check-prefix=EARLY
kernel.func @early_read(%x: memref<?xf32>) {
  %t = kernel.thread_id x
  %tile = kernel.shared_array : memref<32xf32>
  kernel.async_copy %x[%t], %tile[%t] : memref<?xf32>, memref<32xf32>
  kernel.async_commit
  kernel.async_wait {pending = 1 : i32}
  // EARLY: copies.mlir:[[@LINE+2]]:{{.*}} error: data race in shared memory
  // EARLY: copies.mlir:[[@LINE-4]]:{{.*}} note: it conflicts with a copy by {{.*}}, which has not been waited for
  %value = memref.load %tile[%t] : memref<32xf32>
  memref.store %value, %x[%t] : memref<?xf32>
  kernel.return
}

// RUN: not %{run} overwrite 2>&1 | FileCheck %s --check-prefix=OVER
kernel.func @overwrite(%x: memref<?xf32>) {
  %c1 = arith.constant 1 : index
  %t = kernel.thread_id x
  %other = arith.xori %t, %c1 : index
  %tile = kernel.shared_array : memref<32xf32>
  kernel.async_copy %x[%t], %tile[%t] : memref<?xf32>, memref<32xf32>
  kernel.async_commit
  kernel.async_wait
  kernel.barrier
  // OVER-DAG: error: data race in shared memory
  // OVER-DAG: copies.mlir:[[@LINE+1]]:
  %value = memref.load %tile[%other] : memref<32xf32>
  memref.store %value, %x[%t] : memref<?xf32>
  // OVER-DAG: copies.mlir:[[@LINE+1]]:
  kernel.async_copy %x[%t], %tile[%t] : memref<?xf32>, memref<32xf32>
  kernel.return
}
