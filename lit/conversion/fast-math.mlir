// Fast-math for a module, and for single ops.

// RUN: kopt compile %s | FileCheck %s --check-prefixes=CHECK,EXACT
// RUN: kopt compile %s --fast-math | FileCheck %s --check-prefixes=CHECK,FAST

// CHECK-LABEL: plain(
// EXACT-NOT: sin.approx
// FAST: sin.approx.ftz.f32
func.func @plain(%x: f32) -> f32 {
  %sine = math.sin %x : f32
  return %sine : f32
}

// CHECK-LABEL: flagged(
// CHECK: sin.approx
// CHECK: sqrt.approx
// CHECK: div.approx
// EXACT: div.rn.f32
func.func @flagged(%x: f32, %y: f32) -> f32 {
  %sine = math.sin %x fastmath<afn> : f32
  %root = math.sqrt %sine fastmath<afn> : f32
  %quotient = arith.divf %root, %y fastmath<fast> : f32
  %exact = arith.divf %quotient, %x : f32
  return %exact : f32
}

// CHECK-LABEL: without_signed_zeros(
// CHECK-NOT: add
// CHECK: ret;
func.func @without_signed_zeros(%x: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %sum = arith.addf %x, %zero fastmath<nsz> : f32
  return %sum : f32
}
