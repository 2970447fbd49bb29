// RUN: kopt %s --kernel-normalize --kernel-expand-ops -o %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: kopt run %t.mlir --device cpu --grid 2 --block 48 --arg iota:96 --arg zeros:2 --arg 2 --arg ones:1 --print 1 --print 3 \
// RUN:   | FileCheck %s --check-prefix=RESULT
// RUN: kopt compile %s -O0 --arch sm_90 --emit cubin -o %t

// A loop around a compare-and-swap reads only values that seem to differ among lanes. They are the same values.
// CHECK: kernel.lane_mask eq
// CHECK: %[[CELL:.*]] = kernel.array_at
// CHECK: arith.xori
// CHECK: scf.while
// CHECK: kernel.atomic_cas %{{.*}}, %{{.*}}, %[[CELL]][]
// CHECK: kernel.array_at
// CHECK: scf.while
// RESULT: [ 0.0, 95.0]
// RESULT: [7.922816251426434e28]
kernel.func @k(%x: memref<?xf32>, %greatest: memref<2xf32>, %factor: f64, %product: memref<1xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i = kernel.global_id x
  %own = memref.load %x[%i] : memref<?xf32>
  %a = kernel.atomic nanmax %own, %greatest[%c1] : memref<2xf32>
  %b = memref.atomic_rmw mulf %factor, %product[%c0] : (f64, memref<1xf64>) -> f64
  kernel.return
}
