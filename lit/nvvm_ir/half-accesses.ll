; libNVVM cannot select a load or a store that it has turned into one of four or more halves.
; RUN: kopt compile %s --arch sm_90 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_90 | FileCheck %s

; CHECK-LABEL: .entry whole
; CHECK: ld.global.nc.v4.u32
; CHECK-COUNT-4: add.f16x2
define ptx_kernel void @whole(ptr noalias %out, ptr noalias %in) {
  %v = load <8 x half>, ptr %in, align 16
  %sum = fadd <8 x half> %v, %v
  store <8 x half> %sum, ptr %out, align 16
  ret void
}

define ptx_kernel void @lane(ptr noalias %out, ptr noalias %in) {
  %v = load <5 x half>, ptr %in, align 16
  %lane = extractelement <5 x half> %v, i64 1
  %sum = fadd half %lane, %lane
  store half %sum, ptr %out
  ret void
}

; It joins these eight loads, and these eight stores.
; CHECK-LABEL: .entry joined
; CHECK: ld.global
; CHECK-COUNT-8: add.f16
; CHECK: st.global
define ptx_kernel void @joined(ptr noalias align 16 %out, ptr noalias align 16 %in, ptr noalias align 16 %bits) {
entry:
  br label %turn
turn:
  %i = phi i64 [ 0, %entry ], [ %next, %turn ]
  %from = getelementptr half, ptr %in, i64 %i
  %raw = getelementptr i16, ptr %bits, i64 %i
  %to = getelementptr half, ptr %out, i64 %i
  %a = load half, ptr %from
  %word = load i16, ptr %raw
  %b = bitcast i16 %word to half
  %sum = fadd half %a, %b
  store half %sum, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 8
  br i1 %more, label %turn, label %end
end:
  ret void
}
