// RUN: kopt %s --split-input-file --verify-diagnostics --convert-complex-to-real | FileCheck %s

// CHECK-LABEL:   @a_product_is_six_instructions
// CHECK-COUNT-6: arith.{{mulf|addf|subf}} {{.*}} fastmath<nnan,contract> : f32
// CHECK-NEXT:    complex.create
func.func @a_product_is_six_instructions(%a: complex<f32>, %b: complex<f32>) -> complex<f32> {
  %r = complex.mul %a, %b fastmath<nnan,contract> : complex<f32>
  return %r : complex<f32>
}

// Reassociation would undo the exact sums.
// CHECK-LABEL: @a_function_takes_only_afn
// CHECK-NOT:   fastmath<fast>
// CHECK:       math.log1p {{.*}} fastmath<afn> : f32
// CHECK-NOT:   fastmath<fast>
func.func @a_function_takes_only_afn(%z: complex<f32>) -> complex<f32> {
  %r = complex.log %z fastmath<fast> : complex<f32>
  return %r : complex<f32>
}

// CHECK-LABEL: @halves_go_through_f32
// CHECK:       math.sinh {{.*}} : f32
// CHECK:       complex.create {{.*}} : complex<f16>
func.func @halves_go_through_f32(%z: complex<f16>) -> complex<f16> {
  %r = kernel.cmath sinh %z : complex<f16>
  return %r : complex<f16>
}

// -----

func.func @wide(%z: complex<f128>) -> complex<f128> {
  // expected-error @+1 {{complex ops take parts of f16, bf16, f32 and f64, not f128}}
  %r = complex.exp %z : complex<f128>
  return %r : complex<f128>
}
