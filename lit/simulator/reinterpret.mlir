// The guards and the checker follow a view of another type, byte by byte.
// DEFINE: %{run} = kopt run %s --device cpu --grid 1 --block 2 --check --arg zeros:2

// RUN: %{run} --arg 0 --arg 2 | FileCheck %s --check-prefix=APART
// RUN: not %{run} --arg 0 --arg 0 2>&1 | FileCheck %s --check-prefix=RACE
// RUN: not %{run} --arg 1 --arg 2 2>&1 | FileCheck %s --check-prefix=MISALIGNED
// RUN: not %{run} --arg 6 --arg 2 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// APART: [65536, 0]
kernel.func @halves(%x: memref<?xi32>, %first: index, %step: index) {
  %i = kernel.thread_id x
  %distance = arith.muli %i, %step : index
  %offset = arith.addi %first, %distance : index
  %value = arith.index_cast %i : index to i16
  %half = kernel.reinterpret %x[%offset] : memref<?xi32> to memref<i16>
  // RACE: reinterpret.mlir:[[@LINE+3]]:3: error: {{.*}}race
  // MISALIGNED: reinterpret.mlir:[[@LINE+2]]:3: error: misaligned access
  // OUTSIDE: reinterpret.mlir:[[@LINE+1]]:3: error: {{.*}} leaves the allocation
  memref.store %value, %half[] : memref<i16>
  kernel.return
}
