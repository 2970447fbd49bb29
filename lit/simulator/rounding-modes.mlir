// RUN: kopt run %s --device cpu --grid 1 --block 1 --arg 1.9999 --arg zeros:1 --print 1 | FileCheck %s
// RUN: kopt compile %s --emit cubin -o %t
// RUN: sed 's/%y to_nearest_even/%y downward/' %s | not kopt compile - 2>&1 | FileCheck %s --check-prefix=OTHER

// CHECK: [2.0]
// OTHER: error: kopt rounds 'arith.truncf' only to_nearest_even
kernel.func @k(%y: f32, %out: memref<1xf32>) {
  %c0 = arith.constant 0 : index
  %narrow = arith.truncf %y to_nearest_even : f32 to bf16
  %wide = arith.extf %narrow : bf16 to f32
  memref.store %wide, %out[%c0] : memref<1xf32>
  kernel.return
}
