// RUN: kopt %s --split-input-file --verify-diagnostics --mlir-print-op-generic | kopt --split-input-file | FileCheck %s

// CHECK-LABEL: @functions
kernel.func @functions(%a: complex<f32>, %b: complex<f64>) {
  // CHECK-NEXT: kernel.cmath asinh %arg0 : complex<f32>
  %0 = kernel.cmath asinh %a : complex<f32>
  // CHECK-NEXT: kernel.cmath log10 %arg1 : complex<f64>
  %1 = kernel.cmath log10 %b : complex<f64>
  kernel.return
}
