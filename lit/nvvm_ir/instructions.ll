; Ordinary instructions keep their flags, and lose only what LLVM 7 cannot parse.
; RUN: kopt compile %s --arch sm_90 --emit nvvm-ir | FileCheck %s
; RUN: kopt compile %s --arch sm_75 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_90 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_100 --emit cubin -o %t

; CHECK: target datalayout = "e-p:64:64:64-i1:8:8-{{.*}}-n16:32:64"
; CHECK-NEXT: target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: @integer_flags(
; CHECK: add nuw nsw i32
; CHECK: sdiv exact i32
; CHECK: = or i32
; CHECK: icmp ult i32
; CHECK: zext i1
define i32 @integer_flags(i32 %a, i32 %b) {
  %sum = add nuw nsw i32 %a, %b
  %quotient = sdiv exact i32 %sum, %b
  %both = or disjoint i32 %quotient, %a
  %less = icmp samesign ult i32 %both, %b
  %wide = zext nneg i1 %less to i32
  ret i32 %wide
}

; CHECK-LABEL: @fast_math(
; CHECK: fmul nnan contract float
; CHECK: fsub nsz float 0x8000000000000000, %
; CHECK: fcmp ninf olt float
; CHECK: select i1
define float @fast_math(float %a, float %b) {
  %product = fmul nnan contract float %a, %b
  %negated = fneg nsz float %product
  %less = fcmp ninf olt float %negated, %a
  %chosen = select fast i1 %less, float %a, float %b
  ret float %chosen
}

; CHECK-LABEL: @frozen(
; CHECK: asm "mov.b32 $0, $1;"
; CHECK: [[ZERO:%v[0-9]+]] = select i1 true, i32 0, i32 0
; CHECK: add i32 %{{.*}}, [[ZERO]]
define i32 @frozen(i32 %a) {
  %fixed = freeze i32 %a
  %any = freeze i32 poison
  %sum = add i32 %fixed, %any
  ret i32 %sum
}

; CHECK-LABEL: @control(
; CHECK: switch i32 %v0, label %[[NEVER:b[0-9]+]] [ i32 0, label %[[LOOP:b[0-9]+]] i32 -7, label %[[EXIT:b[0-9]+]] ]
; CHECK: [[LOOP]]:
; CHECK: phi i32 [ 0, %b0 ], [ [[NEXT:%v[0-9]+]], %[[LOOP]] ]
; CHECK: [[NEXT]] = add
; CHECK: br i1 %{{.*}}, label %[[LOOP]], label %[[EXIT]], !llvm.loop [[HINTS:![0-9]+]]
; CHECK: [[NEVER]]:
; CHECK-NEXT: unreachable
define void @control(i32 %n, ptr %out) {
entry:
  switch i32 %n, label %never [ i32 0, label %loop
                                i32 -7, label %exit ]
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  store volatile i32 %i, ptr %out
  %more = icmp slt i32 %next, 100
  br i1 %more, label %loop, label %exit, !llvm.loop !0
never:
  unreachable
exit:
  ret void
}

; CHECK-LABEL: @vectors(
; CHECK: insertelement <4 x i8> undef, i8 %v0, i32 0
; CHECK: shufflevector <4 x i8> %{{.*}}, <4 x i8> <i8 3, i8 3, i8 3, i8 3>, <2 x i32> <i32 0, i32 undef>
define i8 @vectors(i8 %a, i32 %index) {
  %one = insertelement <4 x i8> poison, i8 %a, i32 0
  %two = shufflevector <4 x i8> %one, <4 x i8> splat (i8 3), <2 x i32> <i32 0, i32 poison>
  %lane = extractelement <2 x i8> %two, i32 %index
  ret i8 %lane
}

; CHECK-LABEL: @aggregates(
; CHECK: insertvalue %T1 {i8 1, %T0 [float 0x3FF0000000000000, float 0x0000000000000000]}, float %v0, 1, 1
define { i8, [2 x float] } @aggregates(float %a) {
  %pair = insertvalue { i8, [2 x float] } { i8 1, [2 x float] [float 1.0, float 0.0] }, float %a, 1, 1
  ret { i8, [2 x float] } %pair
}

; CHECK-LABEL: @constants(
; CHECK: store volatile float 0x3FB99999A0000000
; CHECK: store volatile float bitcast (i32 2141192192 to float)
; CHECK: store volatile double 0x3FB999999999999A
; CHECK: "=h,h"(i16 15360)
; CHECK: store volatile i16 16256
; CHECK: store volatile i128 -18446744073709551617
; CHECK: store volatile i8* inttoptr (i64 64 to i8*)
define void @constants(ptr %out) {
  store volatile float 0x3FB99999A0000000, ptr %out
  store volatile float 0x7FF4000000000000, ptr %out
  store volatile double 0.1, ptr %out
  store volatile half 1.0, ptr %out
  store volatile bfloat 1.0, ptr %out
  store volatile i128 -18446744073709551617, ptr %out
  store volatile ptr inttoptr (i64 64 to ptr), ptr %out
  ret void
}

; CHECK: !nvvmir.version = !{!0}
; CHECK: !0 = !{i32 2, i32 {{[0-9]+}}, i32 {{[0-9]+}}, i32 {{[0-9]+}}}
; CHECK: [[COUNT:![0-9]+]] = !{!"llvm.loop.unroll.count", i32 4}
; CHECK: [[HINTS]] = distinct !{[[HINTS]], [[COUNT]]}
!0 = distinct !{!0, !1, !2}
!1 = !{!"llvm.loop.mustprogress"}
!2 = !{!"llvm.loop.unroll.count", i32 4}
