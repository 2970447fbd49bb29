; Atomics keep their ordering and scope. What the target lacks is a loop that compares bits.
; RUN: kopt compile %s --arch sm_75 --emit ptx | FileCheck %s --check-prefixes=CHECK,SM75 --implicit-check-not='.extern .func'
; RUN: kopt compile %s --arch sm_90 --emit ptx | FileCheck %s --check-prefixes=CHECK,SM90 --implicit-check-not='.extern .func'
; RUN: kopt compile %s --arch sm_75 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_90 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_100 --emit cubin -o %t

; CHECK-LABEL: relaxed_sum(
; CHECK: atom.global.add.u32
define i32 @relaxed_sum(ptr addrspace(1) %a, i32 %b) {
  %result = atomicrmw add ptr addrspace(1) %a, i32 %b syncscope("device") monotonic
  ret i32 %result
}

; CHECK-LABEL: relaxed_float(
; CHECK: atom.shared.add.f64
define double @relaxed_float(ptr addrspace(3) %a, double %b) {
  %result = atomicrmw fadd ptr addrspace(3) %a, double %b syncscope("device") monotonic
  ret double %result
}

; CHECK-LABEL: wraps(
; CHECK: atom.global.inc.u32
define i32 @wraps(ptr addrspace(1) %a, i32 %b) {
  %result = atomicrmw uinc_wrap ptr addrspace(1) %a, i32 %b syncscope("device") monotonic
  ret i32 %result
}

; CHECK-LABEL: acquires(
; CHECK: atom.acquire.cta.shared.max.u64
define i64 @acquires(ptr addrspace(3) %a, i64 %b) {
  %result = atomicrmw umax ptr addrspace(3) %a, i64 %b syncscope("block") acquire
  ret i64 %result
}

; CHECK-LABEL: subtracts(
; CHECK: neg.s32
; CHECK: atom.acq_rel.gpu.add.u32
define i32 @subtracts(ptr %a, i32 %b) {
  %result = atomicrmw sub ptr %a, i32 %b syncscope("device") acq_rel
  ret i32 %result
}

; CHECK-LABEL: sequential(
; CHECK: fence.sc.sys; atom.acq_rel.sys.global.exch.b32
define float @sequential(ptr addrspace(1) %a, float %b) {
  %result = atomicrmw xchg ptr addrspace(1) %a, float %b seq_cst
  ret float %result
}

; CHECK-LABEL: half_sum(
; CHECK: atom.relaxed.gpu.global.add.noftz.f16x2
define <2 x half> @half_sum(ptr addrspace(1) %a, <2 x half> %b) {
  %result = atomicrmw fadd ptr addrspace(1) %a, <2 x half> %b syncscope("device") monotonic
  ret <2 x half> %result
}

; CHECK-LABEL: bfloat_sum(
; SM75: atom.relaxed.gpu.global.cas.b16
; SM90: atom.relaxed.gpu.global.add.noftz.bf16
define bfloat @bfloat_sum(ptr addrspace(1) %a, bfloat %b) {
  %result = atomicrmw fadd ptr addrspace(1) %a, bfloat %b syncscope("device") monotonic
  ret bfloat %result
}

; CHECK-LABEL: float_maximum(
; CHECK: max.f32
; CHECK: atom.release.gpu.global.cas.b32 [[SEEN:%r[0-9]+]],
; CHECK: setp.{{eq|ne}}.s32 %{{.*}}[[SEEN]]
define float @float_maximum(ptr addrspace(1) %a, float %b) {
  %result = atomicrmw fmax ptr addrspace(1) %a, float %b syncscope("device") release
  ret float %result
}

; CHECK-LABEL: byte_sum(
; CHECK: atom.shared.cas.b32
define i8 @byte_sum(ptr addrspace(3) %a, i8 %b) {
  %result = atomicrmw add ptr addrspace(3) %a, i8 %b syncscope("device") monotonic
  ret i8 %result
}

; The ordering covers both outcomes.
; CHECK-LABEL: swaps(
; CHECK: atom.acq_rel.sys.cas.b64
define { ptr, i1 } @swaps(ptr %a, ptr %b, ptr %c) {
  %result = cmpxchg ptr %a, ptr %b, ptr %c release acquire, align 8
  ret { ptr, i1 } %result
}

; CHECK-LABEL: loads(
; CHECK: ld.acquire.gpu.global.b8
define i8 @loads(ptr addrspace(1) %a) {
  %result = load atomic i8, ptr addrspace(1) %a syncscope("device") acquire, align 1
  ret i8 %result
}

; CHECK-LABEL: stores(
; CHECK: st.release.sys.b64
define void @stores(ptr %a, double %b) {
  store atomic double %b, ptr %a release, align 8
  ret void
}

; CHECK-LABEL: full_fence(
; CHECK: fence.sc.gpu;
define void @full_fence() {
  fence syncscope("device") seq_cst
  ret void
}

; CHECK-LABEL: light_fence(
; CHECK: fence.acq_rel.cta;
define void @light_fence() {
  fence syncscope("block") acquire
  ret void
}

; CHECK-LABEL: .entry infers_space(
; CHECK: {{atom|red}}.global.add.f32
define ptx_kernel void @infers_space(ptr %total, float %term) {
  %old = atomicrmw fadd ptr %total, float %term syncscope("device") monotonic
  ret void
}
