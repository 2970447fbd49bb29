// RUN: kopt %s --convert-math-to-libdevice --canonicalize | FileCheck %s

// The host's libm may round differently from libdevice.
// CHECK-LABEL: @constants_are_not_folded
// CHECK:       call @__nv_exp(
func.func @constants_are_not_folded() -> f64 {
  %one = arith.constant 1.0 : f64
  %e = math.exp %one : f64
  return %e : f64
}

// CHECK-LABEL:   @halves_go_through_f32
// CHECK-COUNT-2: call @__nv_sinf(%{{.*}}) : (f32) -> f32
// CHECK:         vector.from_elements {{.*}} : vector<2xf16>
func.func @halves_go_through_f32(%x: vector<2xf16>) -> vector<2xf16> {
  %r = math.sin %x : vector<2xf16>
  return %r : vector<2xf16>
}

// CHECK-LABEL: @approximate
// CHECK:       call @__nv_fast_logf
// CHECK:       call @__nv_logf
func.func @approximate(%x: f32) -> f32 {
  %a = math.log %x fastmath<afn> : f32
  %b = math.log %a fastmath<nnan> : f32
  return %b : f32
}

// CHECK-LABEL: @instructions_stay
// CHECK-NEXT:  math.fma
// CHECK-NEXT:  llvm.call_intrinsic "llvm.floor"
func.func @instructions_stay(%x: f32) -> f32 {
  %a = math.fma %x, %x, %x : f32
  %b = math.floor %a : f32
  return %b : f32
}
