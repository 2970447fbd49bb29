// RUN: kopt %s --kernel-narrow-extrema --kernel-simplify 2> /dev/null | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 4, 4, 4,  1, 1, 1,  1, 1, 1>

// 0.7 lies above the nearest f32, which must therefore pass the test. A sum stays as it is.
// CHECK-LABEL: @extrema
// CHECK-DAG: %[[NAN:.*]] = arith.constant 0x7FC00000 : f32
// CHECK-DAG: %[[ABOVE:.*]] = arith.constant 0.700000048 : f32
// CHECK: %[[R:.*]]:3 = scf.for {{.*}} = %[[NAN]], {{.*}} = %[[ABOVE]], {{.*}} -> (f32, f32, f64)
// CHECK-DAG: arith.cmpf oeq, %[[R]]#1, %[[ABOVE]]
// CHECK-DAG: arith.maxnumf %arg2, {{.*}} : f64
kernel.func @extrema(%x: memref<99xf32>, %y: memref<3xf64>, %start: f64) attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %n = arith.constant 99 : index
  %limit = arith.constant 0.7 : f64
  %r:3 = scf.for %k = %c0 to %n step %c1 iter_args(%most = %start, %least = %limit, %total = %start) -> (f64, f64, f64) {
    %v = memref.load %x[%k] : memref<99xf32>
    %wide = arith.extf %v : f32 to f64
    %greater = arith.maxnumf %most, %wide : f64
    %is_less = arith.cmpf olt, %wide, %least : f64
    %lesser = arith.select %is_less, %wide, %least : f64
    %sum = arith.addf %total, %wide : f64
    scf.yield %greater, %lesser, %sum : f64, f64, f64
  }
  memref.store %r#0, %y[%c0] : memref<3xf64>
  memref.store %r#1, %y[%c1] : memref<3xf64>
  memref.store %r#2, %y[%c2] : memref<3xf64>
  kernel.return
}
