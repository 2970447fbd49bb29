// RUN: kopt %s --split-input-file --verify-diagnostics --mlir-print-op-generic | kopt --split-input-file | FileCheck %s

// CHECK-LABEL: @all
kernel.func @all(%a: i8, %b: i64) {
  // CHECK-NEXT: kernel.brev %arg0 : i8
  %0 = kernel.brev %a : i8
  // CHECK-NEXT: kernel.ffs %arg1 : i64
  %1 = kernel.ffs %b : i64
  kernel.return
}

// -----

kernel.func @flag(%a: i1) {
  // expected-error @+1 {{takes i8, i16, i32 or i64, not i1}}
  %0 = kernel.brev %a : i1
  kernel.return
}

// -----

kernel.func @float(%a: f32) {
  // expected-error @+1 {{takes i8, i16, i32 or i64, not f32}}
  %0 = kernel.ffs %a : f32
  kernel.return
}
