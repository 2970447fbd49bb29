// Arguments reach the kernel, and results come back.

// DEFINE: %{run} = kopt run %s --grid 1 --block 3

// RUN: %{run} --arg %S/Inputs/doubles.npy --arg zeros:3 | FileCheck %s --check-prefix=SUMMARY
// SUMMARY: argument 1, f64 [3]:
// SUMMARY-NEXT: [1.5, 2.5, 3.5]

// RUN: %{run} --arg '@1[:2:-1]' --arg iota:6 --print 1 --print 0 | FileCheck %s --check-prefix=VIEW
// VIEW: [5.0, 5.0, 5.0, 3.0, 4.0, 5.0]
// VIEW-NEXT: [5.0, 4.0, 3.0]

// Timing launches again, but the results are those of one launch.
// RUN: %{run} --arg '[1,2,3]' --arg ones:3 --save 1=%t.npy --time 2>&1 | FileCheck %s --check-prefix=TIME
// RUN: kopt run %s --grid 0 --block 3 --arg ones:3 --arg %t.npy --print 1 | FileCheck %s --check-prefix=SAVED
// TIME: ms kernel, the median of
// SAVED: [2.0, 3.0, 4.0]

// RUN: not %{run} --arg iota:6 --arg '@0[::2]' 2>&1 | FileCheck %s --check-prefix=LAYOUT
// LAYOUT: error: cannot launch 'add': argument 1 must be contiguous

// RUN: not %{run} --block 2048 --arg ones:3 --arg ones:3 2>&1 | FileCheck %s --check-prefix=BLOCK
// BLOCK: error: cannot launch 'add': a block has at most 1024 threads, not 2048

kernel.func @add(%x: memref<?xf64, strided<[?]>>, %y: memref<?xf64>) {
  %i = kernel.thread_id x
  %a = memref.load %x[%i] : memref<?xf64, strided<[?]>>
  %b = memref.load %y[%i] : memref<?xf64>
  %sum = arith.addf %a, %b : f64
  memref.store %sum, %y[%i] : memref<?xf64>
  kernel.return
}
