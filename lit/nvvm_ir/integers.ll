; Integer intrinsics that LLVM 7 lacks. libNVVM folds their expansions, which must give what LLVM defines.
; RUN: kopt compile %s --arch sm_75 --emit ptx | FileCheck %s --implicit-check-not='.extern .func'
; RUN: kopt compile %s --arch sm_75 --emit cubin -o %t

; CHECK-LABEL: fold_smax(
; CHECK: mov.{{[ub]}}32 %r1, 2;
define i32 @fold_smax() {
  %result = call i32 @llvm.smax(i32 -3, i32 2)
  ret i32 %result
}

; CHECK-LABEL: fold_umax(
; CHECK: mov.{{[ub]}}32 %r1, -3;
define i32 @fold_umax() {
  %result = call i32 @llvm.umax(i32 -3, i32 2)
  ret i32 %result
}

; CHECK-LABEL: fold_smin(
; CHECK: mov.{{[ub]}}32 %r1, -128;
define i32 @fold_smin() {
  %result = call i8 @llvm.smin(i8 -128, i8 2)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_umin(
; CHECK: mov.{{[ub]}}32 %r1, 2;
define i32 @fold_umin() {
  %result = call i16 @llvm.umin(i16 -1, i16 2)
  %wide = sext i16 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_abs(
; CHECK: mov.{{[ub]}}32 %r1, 5;
define i32 @fold_abs() {
  %result = call i32 @llvm.abs(i32 -5, i1 false)
  ret i32 %result
}

; CHECK-LABEL: fold_scmp(
; CHECK: mov.{{[ub]}}32 %r1, -1;
define i32 @fold_scmp() {
  %result = call i8 @llvm.scmp(i64 -1, i64 1)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_ucmp(
; CHECK: mov.{{[ub]}}32 %r1, 1;
define i32 @fold_ucmp() {
  %result = call i8 @llvm.ucmp(i64 -1, i64 1)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_sadd_sat(
; CHECK: mov.{{[ub]}}32 %r1, 127;
define i32 @fold_sadd_sat() {
  %result = call i8 @llvm.sadd.sat(i8 100, i8 100)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_sadd_sat_2(
; CHECK: mov.{{[ub]}}32 %r1, -128;
define i32 @fold_sadd_sat_2() {
  %result = call i8 @llvm.sadd.sat(i8 -100, i8 -100)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_ssub_sat(
; CHECK: mov.{{[ub]}}32 %r1, 127;
define i32 @fold_ssub_sat() {
  %result = call i8 @llvm.ssub.sat(i8 0, i8 -128)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_ssub_sat_2(
; CHECK: mov.{{[ub]}}32 %r1, -128;
define i32 @fold_ssub_sat_2() {
  %result = call i8 @llvm.ssub.sat(i8 -2, i8 127)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_ssub_sat_3(
; CHECK: mov.{{[ub]}}32 %r1, 127;
define i32 @fold_ssub_sat_3() {
  %result = call i8 @llvm.ssub.sat(i8 -1, i8 -128)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_uadd_sat(
; CHECK: mov.{{[ub]}}32 %r1, -1;
define i32 @fold_uadd_sat() {
  %result = call i8 @llvm.uadd.sat(i8 200, i8 100)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_usub_sat(
; CHECK: mov.{{[ub]}}32 %r1, 0;
define i32 @fold_usub_sat() {
  %result = call i8 @llvm.usub.sat(i8 1, i8 2)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_sshl_sat(
; CHECK: mov.{{[ub]}}32 %r1, -128;
define i32 @fold_sshl_sat() {
  %result = call i8 @llvm.sshl.sat(i8 -65, i8 1)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_ushl_sat(
; CHECK: mov.{{[ub]}}32 %r1, -1;
define i32 @fold_ushl_sat() {
  %result = call i8 @llvm.ushl.sat(i8 64, i8 2)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_fshl(
; CHECK: mov.{{[ub]}}32 %r1, 3;
define i32 @fold_fshl() {
  %result = call i8 @llvm.fshl(i8 1, i8 -128, i8 9)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_fshr(
; CHECK: mov.{{[ub]}}32 %r1, 2;
define i32 @fold_fshr() {
  %result = call i8 @llvm.fshr(i8 1, i8 2, i8 8)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_fshr_2(
; CHECK: mov.{{[ub]}}32 %r1, 4096;
define i32 @fold_fshr_2() {
  %result = call i16 @llvm.fshr(i16 1, i16 0, i16 4)
  %wide = sext i16 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_ctlz(
; CHECK: mov.{{[ub]}}32 %r1, 8;
define i32 @fold_ctlz() {
  %result = call i8 @llvm.ctlz(i8 0, i1 false)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_cttz(
; CHECK: mov.{{[ub]}}32 %r1, 3;
define i32 @fold_cttz() {
  %result = call i16 @llvm.cttz(i16 8, i1 false)
  %wide = sext i16 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_ctpop(
; CHECK: mov.{{[ub]}}32 %r1, 8;
define i32 @fold_ctpop() {
  %result = call i8 @llvm.ctpop(i8 -1)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_bitreverse(
; CHECK: mov.{{[ub]}}32 %r1, 2;
define i32 @fold_bitreverse() {
  %result = call i8 @llvm.bitreverse(i8 64)
  %wide = sext i8 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_bswap(
; CHECK: mov.{{[ub]}}32 %r1, 256;
define i32 @fold_bswap() {
  %result = call i16 @llvm.bswap(i16 1)
  %wide = sext i16 %result to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_vector_reduce_smin(
; CHECK: mov.{{[ub]}}32 %r1, -9;
define i32 @fold_vector_reduce_smin() {
  %result = call i32 @llvm.vector.reduce.smin(<3 x i32> <i32 4, i32 -9, i32 1>)
  ret i32 %result
}

; CHECK-LABEL: fold_vector_reduce_mul(
; CHECK: mov.{{[ub]}}32 %r1, 120;
define i32 @fold_vector_reduce_mul() {
  %result = call i32 @llvm.vector.reduce.mul(<3 x i32> <i32 4, i32 5, i32 6>)
  ret i32 %result
}

; CHECK-LABEL: fold_expect(
; CHECK: mov.{{[ub]}}32 %r1, 6;
define i32 @fold_expect() {
  %result = call i32 @llvm.expect(i32 6, i32 1)
  ret i32 %result
}

; CHECK-LABEL: fold_smul_overflow(
; CHECK: mov.{{[ub]}}32 %r1, 1;
define i32 @fold_smul_overflow() {
  %pair = call { i8, i1 } @llvm.smul.with.overflow(i8 -128, i8 -1)
  %flag = extractvalue { i8, i1 } %pair, 1
  %wide = zext i1 %flag to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_smul_overflow_2(
; CHECK: mov.{{[ub]}}32 %r1, 0;
define i32 @fold_smul_overflow_2() {
  %pair = call { i64, i1 } @llvm.smul.with.overflow(i64 -4294967296, i64 2147483648)
  %flag = extractvalue { i64, i1 } %pair, 1
  %wide = zext i1 %flag to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_umul_overflow(
; CHECK: mov.{{[ub]}}32 %r1, 1;
define i32 @fold_umul_overflow() {
  %pair = call { i64, i1 } @llvm.umul.with.overflow(i64 4294967296, i64 4294967296)
  %flag = extractvalue { i64, i1 } %pair, 1
  %wide = zext i1 %flag to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_sadd_overflow(
; CHECK: mov.{{[ub]}}32 %r1, 1;
define i32 @fold_sadd_overflow() {
  %pair = call { i32, i1 } @llvm.sadd.with.overflow(i32 2147483647, i32 1)
  %flag = extractvalue { i32, i1 } %pair, 1
  %wide = zext i1 %flag to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_usub_overflow(
; CHECK: mov.{{[ub]}}32 %r1, 0;
define i32 @fold_usub_overflow() {
  %pair = call { i32, i1 } @llvm.usub.with.overflow(i32 1, i32 1)
  %flag = extractvalue { i32, i1 } %pair, 1
  %wide = zext i1 %flag to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_class_negative_zero(
; CHECK: mov.{{[ub]}}32 %r1, 1;
define i32 @fold_class_negative_zero() {
  %flag = call i1 @llvm.is.fpclass(float -0.0, i32 32)
  %wide = zext i1 %flag to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_class_positive_zero(
; CHECK: mov.{{[ub]}}32 %r1, 0;
define i32 @fold_class_positive_zero() {
  %flag = call i1 @llvm.is.fpclass(float -0.0, i32 64)
  %wide = zext i1 %flag to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_class_signalling(
; CHECK: mov.{{[ub]}}32 %r1, 1;
define i32 @fold_class_signalling() {
  %flag = call i1 @llvm.is.fpclass(half 0xH7C01, i32 1)
  %wide = zext i1 %flag to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_class_quiet(
; CHECK: mov.{{[ub]}}32 %r1, 0;
define i32 @fold_class_quiet() {
  %flag = call i1 @llvm.is.fpclass(bfloat 0xR7F81, i32 2)
  %wide = zext i1 %flag to i32
  ret i32 %wide
}

; CHECK-LABEL: fold_class_subnormal(
; CHECK: mov.{{[ub]}}32 %r1, 1;
define i32 @fold_class_subnormal() {
  %flag = call i1 @llvm.is.fpclass(double 0x0000000000000001, i32 144)
  %wide = zext i1 %flag to i32
  ret i32 %wide
}
