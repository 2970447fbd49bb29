; Floats follow LLVM where libNVVM alone would not, with the instructions that the target has.
; RUN: kopt compile %s --arch sm_75 --emit ptx | FileCheck %s --check-prefixes=CHECK,SM75 --implicit-check-not='.extern .func'
; RUN: kopt compile %s --arch sm_90 --emit ptx | FileCheck %s --check-prefixes=CHECK,SM90 --implicit-check-not='.extern .func'
; RUN: kopt compile %s --arch sm_100 --emit ptx | FileCheck %s --check-prefix=SM100
; RUN: kopt compile %s --arch sm_75 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_90 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_100 --emit cubin -o %t

; CHECK-LABEL: short_exponent(
; CHECK: st.{{.*}}16
define void @short_exponent(float %a, ptr %out) {
  %parts = call { float, i16 } @llvm.frexp.f32.i16(float %a)
  %exponent = extractvalue { float, i16 } %parts, 1
  store i16 %exponent, ptr %out
  ret void
}

; CHECK-LABEL: ties_away(
; CHECK: add.rz.f32
; CHECK: cvt.rzi.f32.f32
define float @ties_away(float %a) {
  %result = call float @llvm.round(float %a)
  ret float %result
}

; CHECK-LABEL: ties_even(
; CHECK: cvt.rni.f64.f64
define double @ties_even(double %a) {
  %result = call double @llvm.roundeven(double %a)
  ret double %result
}

; CHECK-LABEL: ignores_nan(
; CHECK: min.f32
define float @ignores_nan(float %a, float %b) {
  %result = call float @llvm.minnum(float %a, float %b)
  ret float %result
}

; CHECK-LABEL: keeps_nan(
; SM75-DAG: max.f32
; SM75-DAG: setp.nan.f32
; SM90: max.NaN.f32
define float @keeps_nan(float %a, float %b) {
  %result = call float @llvm.maximum(float %a, float %b)
  ret float %result
}

; CHECK-LABEL: keeps_double_nan(
; CHECK-DAG: min.f64
; CHECK-DAG: setp.nan.f64
define double @keeps_double_nan(double %a, double %b) {
  %result = call double @llvm.minimum(double %a, double %b)
  ret double %result
}

; The loop of libdevice, where libNVVM would subtract a rounded product.
; CHECK-LABEL: exact_remainder(
; CHECK: bra
define float @exact_remainder(float %a, float %b) {
  %result = frem float %a, %b
  ret float %result
}

; CHECK-LABEL: saturates(
; CHECK: cvt.rzi.s32.f32
; CHECK-NOT: setp
define i32 @saturates(float %a) {
  %result = call i32 @llvm.fptosi.sat(float %a)
  ret i32 %result
}

; CHECK-LABEL: saturates_nan_to_zero(
; CHECK-DAG: cvt.rzi.u64.f64
; CHECK-DAG: setp.nan.f64
define i64 @saturates_nan_to_zero(double %a) {
  %result = call i64 @llvm.fptoui.sat(double %a)
  ret i64 %result
}

; CHECK-LABEL: truncates_to_bit(
; CHECK: cvt.rzi.u16.f32
define i1 @truncates_to_bit(float %a) {
  %result = fptoui float %a to i1
  ret i1 %result
}

; CHECK-LABEL: strict_sum(
; CHECK: add.f32 [[FIRST:%f[0-9]+]],
; CHECK: add.f32 %{{.*}}[[FIRST]]
define float @strict_sum(float %a, <2 x float> %b) {
  %result = call float @llvm.vector.reduce.fadd(float %a, <2 x float> %b)
  ret float %result
}

; CHECK-LABEL: half_pairs(
; CHECK: fma.rn.f16x2
define <2 x half> @half_pairs(<2 x half> %a, <2 x half> %b, <2 x half> %c) {
  %result = call <2 x half> @llvm.fma(<2 x half> %a, <2 x half> %b, <2 x half> %c)
  ret <2 x half> %result
}

; CHECK-LABEL: half_quotient(
; CHECK: div.rn.f32
; CHECK: cvt.rn.f16.f32
define half @half_quotient(half %a, half %b) {
  %result = fdiv half %a, %b
  ret half %result
}

; CHECK-LABEL: half_from_double(
; CHECK: cvt.rn.f16.f64
define half @half_from_double(double %a) {
  %result = fptrunc double %a to half
  ret half %result
}

; CHECK-LABEL: half_from_long(
; CHECK: cvt.rn.f16.s64
define half @half_from_long(i64 %a) {
  %result = sitofp i64 %a to half
  ret half %result
}

; CHECK-LABEL: half_maximum(
; SM75-COUNT-2: max.f32
; SM90: max.f16x2
define <2 x half> @half_maximum(<2 x half> %a, <2 x half> %b) {
  %result = call <2 x half> @llvm.maxnum(<2 x half> %a, <2 x half> %b)
  ret <2 x half> %result
}

; CHECK-LABEL: bfloat_sum(
; SM75-COUNT-2: add.f32
; SM90: add.rn.bf16x2
define <2 x bfloat> @bfloat_sum(<2 x bfloat> %a, <2 x bfloat> %b) {
  %result = fadd <2 x bfloat> %a, %b
  ret <2 x bfloat> %result
}

; CHECK-LABEL: bfloat_fma(
; SM75: fma.rm.f32
; SM75: fma.rp.f32
; SM90: fma.rn.bf16
define bfloat @bfloat_fma(bfloat %a, bfloat %b, bfloat %c) {
  %result = call bfloat @llvm.fma(bfloat %a, bfloat %b, bfloat %c)
  ret bfloat %result
}

; CHECK-LABEL: bfloat_from_float(
; SM75: setp.nan.f32
; SM90: cvt.rn.bf16.f32
define bfloat @bfloat_from_float(float %a) {
  %result = fptrunc float %a to bfloat
  ret bfloat %result
}

; CHECK-LABEL: bfloat_from_double(
; CHECK: cvt.rm.f32.f64
; CHECK: cvt.rp.f32.f64
define bfloat @bfloat_from_double(double %a) {
  %result = fptrunc double %a to bfloat
  ret bfloat %result
}

; CHECK-LABEL: bfloat_from_int(
; CHECK: cvt.rm.f32.u32
; CHECK: cvt.rp.f32.u32
define bfloat @bfloat_from_int(i32 %a) {
  %result = uitofp i32 %a to bfloat
  ret bfloat %result
}

; CHECK-LABEL: bfloat_compare(
; CHECK: setp.ltu.f32
define i1 @bfloat_compare(bfloat %a, bfloat %b) {
  %result = fcmp ult bfloat %a, %b
  ret i1 %result
}

; CHECK-LABEL: widens_loaded_halves(
; CHECK-COUNT-8: cvt.f32.f16
define ptx_kernel void @widens_loaded_halves(ptr %data) {
  %halves = load <8 x half>, ptr %data
  %floats = fpext <8 x half> %halves to <8 x float>
  store <8 x float> %floats, ptr %data
  ret void
}

; CHECK-LABEL: widens_loaded_floats(
; CHECK-COUNT-8: cvt.f64.f32
; SM100-LABEL: widens_loaded_floats(
; SM100-COUNT-8: cvt.f64.f32
define ptx_kernel void @widens_loaded_floats(ptr %data) {
  %floats = load <8 x float>, ptr %data
  %doubles = fpext <8 x float> %floats to <8 x double>
  store <8 x double> %doubles, ptr %data
  ret void
}
