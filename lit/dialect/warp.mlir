// RUN: kopt %s --split-input-file --verify-diagnostics --mlir-print-op-generic | kopt --split-input-file | FileCheck %s

// CHECK-LABEL: @shuffles
// CHECK-NEXT:  kernel.shuffle idx %arg0, %arg1, %arg0 : f16
// CHECK-NEXT:  kernel.shuffle down %arg0, %arg1, %arg0 {width = 8 : i32} : f16
kernel.func @shuffles(%m: i32, %v: f16) {
  %0 = kernel.shuffle idx %m, %v, %m : f16
  %1 = kernel.shuffle down %m, %v, %m {width = 8 : i32} : f16
  kernel.return
}

// -----

kernel.func @width(%m: i32) {
  // expected-error @+1 {{needs a width that is a power of two up to 32, not 12}}
  %0 = kernel.shuffle up %m, %m, %m {width = 12 : i32} : i32
  kernel.return
}

// -----

kernel.func @array(%m: i32, %x: memref<4xf32>) {
  // expected-error @+1 {{cannot shuffle its value: memref<4xf32> is not an element type}}
  %0 = kernel.shuffle up %m, %x, %m : memref<4xf32>
  kernel.return
}
