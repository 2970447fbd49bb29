; libNVVM cannot select a read-only load that it has turned into one of four or more halves.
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
