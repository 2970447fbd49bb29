; Kernels, their launch bounds and names, and calls of every kind.
; RUN: kopt compile %s --arch sm_90 --emit nvvm-ir | FileCheck %s
; RUN: kopt compile %s --arch sm_90 --emit ptx | FileCheck %s --check-prefixes=PTX --implicit-check-not='.extern .func'
; RUN: kopt compile %s --arch sm_75 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_90 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_100 --emit cubin -o %t

; PTX-LABEL: .entry _$k$2E1(
; PTX: .maxntid 128, 2, 1
; PTX: .minnctapersm 4
define ptx_kernel void @k.1() "nvvm.maxntid"="128,2" "nvvm.minctasm"="4" {
  ret void
}

; PTX-LABEL: .entry _$WARP_SZ(
; PTX: .reqntid 32, 1, 1
; PTX: .maxnreg 40
define ptx_kernel void @WARP_SZ() "nvvm.reqntid"="32" "nvvm.maxnreg"="40" {
  ret void
}

; CHECK-LABEL: define signext i8 @waits(i8 zeroext %v0) noinline convergent
define signext i8 @waits(i8 zeroext %a) noinline {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret i8 %a
}

; PTX-LABEL: returns_half(
; PTX: add.f16
; PTX: st.param.b32 [func_retval0
define half @returns_half(half %a) noinline {
  %sum = fadd half %a, %a
  ret half %sum
}

; CHECK-LABEL: @takes_copy(%T0* byval align 8 %v0.byval)
define double @takes_copy(ptr byval({ i8, double }) %pair) noinline {
  %field = getelementptr { i8, double }, ptr %pair, i32 0, i32 1
  %value = load double, ptr %field, align 8
  ret double %value
}

define internal float @sqrtf(float %a) noinline {
  ret float 7.0
}

declare float @__nv_frexpf(float, ptr)

; CHECK-LABEL: @calls(
; CHECK: call signext i8 @waits(i8 zeroext 1) {{.*}}convergent
; CHECK: call double @takes_copy(%T0* byval align 8 %
; CHECK: [[TARGET:%t[0-9]+]] = bitcast i8* %{{.*}} to i16 (i16)*
; CHECK: call i16 [[TARGET]](i16 15360) convergent
; PTX-LABEL: .entry calls(
; PTX: {{1088421888|0f40E00000}}
define ptx_kernel void @calls(ptr %out, ptr %other, i1 %which) {
  %byte = call i8 @waits(i8 1)
  %field = call double @takes_copy(ptr byval({ i8, double }) %out)
  store volatile double %field, ptr %out, align 8
  %target = select i1 %which, ptr @returns_half, ptr %other
  %half = call half %target(half 1.0)
  store volatile half %half, ptr %out
  %not_two = call float @sqrtf(float 4.0)
  store volatile float %not_two, ptr %out
  %fraction = call float @__nv_frexpf(float %not_two, ptr %out)
  ret void
}

; CHECK-LABEL: @inline_ptx(
; CHECK: call { i32, i16 } asm sideeffect "mov.b32 $0, $2;\0A mov.b16 $1, $3; // \22", "=r,=h,r,h,~{memory}"(i32 %{{.*}}, i16 %v1) convergent
define <2 x half> @inline_ptx(<2 x half> %pair, bfloat %one) {
  %both = call { <2 x half>, bfloat } asm sideeffect "mov.b32 $0, $2;\0A mov.b16 $1, $3; // \22", "=r,=h,r,h,~{memory}"(<2 x half> %pair, bfloat %one)
  %first = extractvalue { <2 x half>, bfloat } %both, 0
  ret <2 x half> %first
}

; CHECK: = !{void ()* @_$k$2E1, !"kernel", i32 1}
