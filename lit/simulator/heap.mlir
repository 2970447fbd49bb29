// The guards and the checker know the arrays on the heap.
// DEFINE: %{run} = not kopt run %s --device cpu --grid 1 --block 64 --arg zeros:1

// RUN: %{run} --arg 4 --arg 4 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// RUN: %{run} --arg 4 --arg -1 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// RUN: %{run} --arg 4 --arg 1 --check 2>&1 | FileCheck %s --check-prefix=UNSET
// RUN: %{run} --arg 2097152 --arg 0 2>&1 | FileCheck %s --check-prefix=FULL
// Threads that fail leave nothing behind.
// RUN: %{run} --arg 500000 --arg 500000 --check 2>&1 | FileCheck %s --check-prefix=OUTSIDE --implicit-check-not=full
// The heap's own pointers are none of the user's concern.
// RUN: kopt compile %s --arch sm_90 --emit nvvm --check 2>&1 | FileCheck %s --check-prefix=QUIET --implicit-check-not=warning
// QUIET: malloc
kernel.func @k(%y: memref<?xi32>, %n: index, %i: index) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  // FULL: heap.mlir:[[@LINE+1]]:8: error: cannot allocate an array of 8388608 bytes: the device's heap, {{.*}} is full
  %x = memref.alloc(%n) : memref<?xi32>
  memref.store %one, %x[%c0] : memref<?xi32>
  // OUTSIDE: heap.mlir:[[@LINE+2]]:12: error: index [{{.*}}] is out of bounds for shape
  // UNSET: heap.mlir:[[@LINE+1]]:12: error: read of uninitialised heap memory
  %value = memref.load %x[%i] : memref<?xi32>
  %old = kernel.atomic add %value, %y[%c0] : memref<?xi32>
  kernel.return
}
