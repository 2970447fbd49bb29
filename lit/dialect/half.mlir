// RUN: kopt %s --split-input-file --verify-diagnostics --mlir-print-op-generic | kopt --split-input-file | FileCheck %s

// CHECK-LABEL: @arithmetic
kernel.func @arithmetic(%a: f16, %b: vector<2xbf16>) {
  // CHECK-NEXT: kernel.hadd %arg0, %arg0 : f16
  %0 = kernel.hadd %a, %a : f16
  // CHECK-NEXT: kernel.hsub %arg0, %arg0 : f16
  %1 = kernel.hsub %a, %a : f16
  // CHECK-NEXT: kernel.hmul %arg0, %arg0 : f16
  %2 = kernel.hmul %a, %a : f16
  // CHECK-NEXT: kernel.hdiv %arg0, %arg0 : f16
  %3 = kernel.hdiv %a, %a : f16
  // CHECK-NEXT: kernel.hmax %arg0, %arg0 : f16
  %4 = kernel.hmax %a, %a : f16
  // CHECK-NEXT: kernel.hmin %arg0, %arg0 : f16
  %5 = kernel.hmin %a, %a : f16
  // CHECK-NEXT: kernel.hfma %arg1, %arg1, %arg1 : vector<2xbf16>
  %6 = kernel.hfma %b, %b, %b : vector<2xbf16>
  // CHECK-NEXT: kernel.hcmp eq %arg1, %arg1 : vector<2xbf16>
  %7 = kernel.hcmp eq %b, %b : vector<2xbf16>
  // CHECK-NEXT: kernel.hcmp ne %arg1, %arg1 : vector<2xbf16>
  %8 = kernel.hcmp ne %b, %b : vector<2xbf16>
  // CHECK-NEXT: kernel.hcmp lt %arg1, %arg1 : vector<2xbf16>
  %9 = kernel.hcmp lt %b, %b : vector<2xbf16>
  // CHECK-NEXT: kernel.hcmp le %arg1, %arg1 : vector<2xbf16>
  %10 = kernel.hcmp le %b, %b : vector<2xbf16>
  // CHECK-NEXT: kernel.hcmp gt %arg1, %arg1 : vector<2xbf16>
  %11 = kernel.hcmp gt %b, %b : vector<2xbf16>
  // CHECK-NEXT: kernel.hcmp ge %arg1, %arg1 : vector<2xbf16>
  %12 = kernel.hcmp ge %b, %b : vector<2xbf16>
  kernel.return
}

// CHECK-LABEL: @unary
kernel.func @unary(%a: bf16) {
  // CHECK-NEXT: kernel.hneg %arg0 : bf16
  %0 = kernel.hneg %a : bf16
  // CHECK-NEXT: kernel.habs %arg0 : bf16
  %1 = kernel.habs %a : bf16
  // CHECK-NEXT: kernel.hsin %arg0 : bf16
  %2 = kernel.hsin %a : bf16
  // CHECK-NEXT: kernel.hcos %arg0 : bf16
  %3 = kernel.hcos %a : bf16
  // CHECK-NEXT: kernel.hlog %arg0 : bf16
  %4 = kernel.hlog %a : bf16
  // CHECK-NEXT: kernel.hlog2 %arg0 : bf16
  %5 = kernel.hlog2 %a : bf16
  // CHECK-NEXT: kernel.hlog10 %arg0 : bf16
  %6 = kernel.hlog10 %a : bf16
  // CHECK-NEXT: kernel.hexp %arg0 : bf16
  %7 = kernel.hexp %a : bf16
  // CHECK-NEXT: kernel.hexp2 %arg0 : bf16
  %8 = kernel.hexp2 %a : bf16
  // CHECK-NEXT: kernel.hexp10 %arg0 : bf16
  %9 = kernel.hexp10 %a : bf16
  // CHECK-NEXT: kernel.hfloor %arg0 : bf16
  %10 = kernel.hfloor %a : bf16
  // CHECK-NEXT: kernel.hceil %arg0 : bf16
  %11 = kernel.hceil %a : bf16
  // CHECK-NEXT: kernel.hrint %arg0 : bf16
  %12 = kernel.hrint %a : bf16
  // CHECK-NEXT: kernel.htrunc %arg0 : bf16
  %13 = kernel.htrunc %a : bf16
  // CHECK-NEXT: kernel.hsqrt %arg0 : bf16
  %14 = kernel.hsqrt %a : bf16
  // CHECK-NEXT: kernel.hrsqrt %arg0 : bf16
  %15 = kernel.hrsqrt %a : bf16
  // CHECK-NEXT: kernel.hrcp %arg0 : bf16
  %16 = kernel.hrcp %a : bf16
  kernel.return
}

// -----

kernel.func @single(%a: f32) {
  // expected-error @+1 {{takes f16, bf16, or a vector of 1 to 4 or 8 of them, not f32}}
  %0 = kernel.hadd %a, %a : f32
  kernel.return
}

// -----

func.func @lanes(%a: vector<6xf16>) {
  // expected-error @+1 {{takes f16, bf16, or a vector of 1 to 4 or 8 of them, not vector<6xf16>}}
  %0 = kernel.hcmp lt %a, %a : vector<6xf16>
  return
}
