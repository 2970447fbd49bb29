// Exports and imports have the PTX signatures that clang gives CUDA's types.

// RUN: split-file %s %t
// RUN: clang -x cuda --cuda-device-only --cuda-gpu-arch=sm_75 --cuda-feature=+ptx80 -O2 -nocudainc -nocudalib \
// RUN:   -S %t/types.cu -o - | FileCheck %s
// RUN: kopt compile %t/types.mlir --arch sm_75 | FileCheck %s
// RUN: kopt compile %t/types.mlir --arch sm_100 | FileCheck %s
// CHECK:      .func (.param .align 4 .b8 func_retval0[12]) vectors(
// CHECK-NEXT: .param .align 4 .b8 vectors_param_0[12],
// CHECK-NEXT: .param .align 16 .b8 vectors_param_1[32],
// CHECK-NEXT: .param .align 1 .b8 vectors_param_2[3],
// CHECK-NEXT: .param .align 2 .b8 vectors_param_3[2],
// CHECK-NEXT: .param .align 4 .b8 vectors_param_4[4]
// CHECK:      .func (.param .align 2 .b8 func_retval0[2]) halves(
// CHECK-NEXT: .param .align 2 .b8 halves_param_0[2],
// CHECK-NEXT: .param .align 2 .b8 halves_param_1[2],
// CHECK-NEXT: .param .align 4 .b8 halves_param_2[4]
// CHECK:      .func complexes(
// CHECK-NEXT: .param .align 8 .b8 complexes_param_0[8],
// CHECK-NEXT: .param .align 16 .b8 complexes_param_1[16]

// RUN: kopt compile %t/calls.mlir --emit nvvm-ir | FileCheck %s --check-prefix=CALLS
// CALLS: define zeroext i1 @caller(
// CALLS: @import(i1 zeroext {{.*}}, i8 signext {{.*}}, i16 zeroext
// RUN: kopt compile %t/calls.mlir | FileCheck %s --check-prefix=KEPT
// KEPT-DAG: .func {{.*}} kept(
// KEPT-DAG: .func (.param .align 16 .b8 func_retval0[16]) same(

// RUN: not kopt compile %t/mask.mlir 2>&1 | FileCheck %s --check-prefix=MASK
// MASK: mask.mlir:1:1: error: 'f' has the C ABI, and CUDA C++ has no type for vector<4xi1>

//--- types.cu
#define EXPORT extern "C" __attribute__((device))
struct float3 { float x, y, z; };
struct alignas(16) double4 { double x, y, z, w; };
struct char3 { char x, y, z; };
struct alignas(2) char2 { char x, y; };
struct int1 { int x; };
struct alignas(2) half { unsigned short bits; };
struct alignas(4) half2 { half x, y; };
struct alignas(8) float2 { float x, y; };
struct alignas(16) double2 { double x, y; };
EXPORT float3 vectors(float3 a, double4, char3, char2, int1) { return a; }
EXPORT half halves(half a, half, half2) { return a; }
EXPORT void complexes(float2, double2) {}

//--- types.mlir
func.func @vectors(%a: vector<3xf32>, %b: vector<4xf64>, %c: vector<3xi8>, %d: vector<2xi8>, %e: vector<1xi32>) -> vector<3xf32> {
  return %a : vector<3xf32>
}
func.func @halves(%a: f16, %b: bf16, %c: vector<2xf16>) -> f16 {
  return %a : f16
}
func.func @complexes(%a: complex<f32>, %b: complex<f64>) {
  return
}

//--- calls.mlir
func.func @same(%z: complex<f64>) -> complex<f64> {
  return %z : complex<f64>
}

func.func private @import(i1, i8, i16 {llvm.zeroext}, vector<4xindex>) -> vector<4xindex>
func.func private @kept(%a: i1, %b: i1) -> i1 attributes {no_inline} {
  %both = arith.xori %a, %b : i1
  return %both : i1
}
func.func @caller(%a: i1, %b: i8, %c: i16, %d: vector<4xindex>, %e: i1) -> i1 {
  %first = call @import(%a, %b, %c, %d) : (i1, i8, i16, vector<4xindex>) -> vector<4xindex>
  %second = call @import(%a, %b, %c, %first) : (i1, i8, i16, vector<4xindex>) -> vector<4xindex>
  %result = call @kept(%a, %e) : (i1, i1) -> i1
  return %result : i1
}

//--- mask.mlir
func.func private @f(vector<4xi1>)
