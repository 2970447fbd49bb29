; Where libNVVM's first PTX may be wrong, the module is compiled again from text that it cannot misread.

; RUN: split-file %s %t
; DEFINE: %{arch} = sm_90
; DEFINE: %{check} = \
; DEFINE:   kopt compile %t/zero.ll --arch %{arch} | FileCheck %s --check-prefix ZERO --implicit-check-not min.f && \
; DEFINE:   kopt compile %t/mixed.ll --arch %{arch} | FileCheck %s --check-prefix MIXED --implicit-check-not .nc. && \
; DEFINE:   kopt compile %t/sound.ll --arch %{arch} | FileCheck %s --check-prefix SOUND
; RUN: %{check}
; REDEFINE: %{arch} = sm_100
; RUN: %{check}
; RUN: kopt compile %t/zero.ll --arch sm_90 --lto | FileCheck %s --check-prefix ZERO --implicit-check-not min.f
; RUN: kopt compile %t/mixed.ll --arch sm_90 --lto | FileCheck %s --check-prefix MIXED --implicit-check-not .nc.

; ZERO-COUNT-2: selp

;--- zero.ll
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @negative_parts(ptr %floats, ptr %halves) {
  %x = load float, ptr %floats
  %x.negative = fcmp olt float %x, 0.0
  %x.part = select i1 %x.negative, float %x, float 0.0
  store float %x.part, ptr %floats
  %y = load half, ptr %halves
  %y.negative = fcmp olt half %y, 0.0
  %y.part = select i1 %y.negative, half %y, half 0.0
  store half %y.part, ptr %halves
  ret void
}

; MIXED: st.global
; MIXED: ld.global

;--- mixed.ll
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @either(ptr %written, ptr noalias %read, i64 %at, i32 %choice) {
  %cell = getelementptr i32, ptr %written, i64 %at
  store i32 1, ptr %cell
  %is_own = icmp eq i32 %choice, 0
  %source = select i1 %is_own, ptr %written, ptr %read
  %value = load i32, ptr %source
  store i32 %value, ptr %written
  ret void
}

; SOUND: ld.global.nc
; SOUND: max.f32

;--- sound.ll
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @positive_part(ptr %written, ptr noalias %read) {
  %x = load float, ptr %read
  %is_positive = fcmp ogt float %x, 0.0
  %part = select i1 %is_positive, float %x, float 0.0
  store float %part, ptr %written
  ret void
}
