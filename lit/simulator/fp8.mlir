// RUN: split-file %s %t
// RUN: kopt run %t/sums.mlir --device cpu --grid 1 --block 1 --arg '[1,2,3,4]' --arg zeros:3 --print 1 | FileCheck %s
// RUN: not kopt compile %t/atomic.mlir 2>&1 | FileCheck %s --check-prefix=ATOMIC
// RUN: not kopt compile %t/rounding.mlir 2>&1 | FileCheck %s --check-prefix=ROUNDING

// Reductions add the numbers, and not their bits.
// CHECK: [10.0, 4.0, 30.0]
//--- sums.mlir
#all = affine_map<(k) -> (k)>
#none = affine_map<(k) -> ()>
kernel.func @k(%x: memref<4xf32>, %out: memref<3xf32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %least = arith.constant -448.0 : f8E4M3FN
  %wide = vector.load %x[%c0] : memref<4xf32>, vector<4xf32>
  %v = arith.truncf %wide : vector<4xf32> to vector<4xf8E4M3FN>
  %sum = vector.reduction <add>, %v : vector<4xf8E4M3FN> into f8E4M3FN
  %max = vector.multi_reduction <maximumf>, %v, %least [0] : vector<4xf8E4M3FN> to f8E4M3FN
  %dot = vector.contract {indexing_maps = [#all, #all, #none], iterator_types = ["reduction"]} %v, %v, %zero
    : vector<4xf8E4M3FN>, vector<4xf8E4M3FN> into f32
  %a = arith.extf %sum : f8E4M3FN to f32
  %b = arith.extf %max : f8E4M3FN to f32
  %results = vector.from_elements %a, %b, %dot : vector<3xf32>
  vector.store %results, %out[%c0] : memref<3xf32>, vector<3xf32>
  kernel.return
}

// ATOMIC: error: 'memref.atomic_rmw' cannot take a float of 8 bits
//--- atomic.mlir
kernel.func @k(%x: memref<f8E5M2>, %y: f8E5M2) {
  %old = memref.atomic_rmw addf %y, %x[] : (f8E5M2, memref<f8E5M2>) -> f8E5M2
  kernel.return
}

// ROUNDING: error: kopt rounds 'arith.truncf' only to_nearest_even
//--- rounding.mlir
kernel.func @k(%x: memref<f8E5M2>, %y: f32) {
  %v = arith.truncf %y toward_zero : f32 to f8E5M2
  memref.store %v, %x[] : memref<f8E5M2>
  kernel.return
}
