; What only newer GPUs have compiles for them, and is an error that names them elsewhere.
; RUN: kopt compile %s --arch sm_90 --emit ptx | FileCheck %s --check-prefixes=CHECK --implicit-check-not='.extern .func'
; RUN: kopt compile %s --arch sm_90 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_100 --emit cubin -o %t

; CHECK-LABEL: reduces(
; CHECK: redux.sync.max.u32
define i32 @reduces(i32 %a, i32 %b) {
  %result = call i32 @llvm.nvvm.redux.sync.umax(i32 %a, i32 %b)
  ret i32 %result
}

; CHECK-LABEL: cluster_fence(
; CHECK: fence.sc.cluster;
define void @cluster_fence() {
  fence syncscope("cluster") seq_cst
  ret void
}

; CHECK-LABEL: cluster_waits(
; CHECK: barrier.cluster.wait.aligned;
define void @cluster_waits() {
  call void @llvm.nvvm.barrier.cluster.wait.aligned()
  ret void
}

; CHECK-LABEL: read_cluster_ctarank(
; CHECK: %cluster_ctarank;
define i32 @read_cluster_ctarank() {
  %result = call i32 @llvm.nvvm.read.ptx.sreg.cluster.ctarank()
  ret i32 %result
}

; RUN: not kopt compile %s --arch sm_75 --emit nvvm-ir 2>&1 | FileCheck %s --check-prefix=SM75
; RUN: not kopt compile %s --arch sm_80 --emit nvvm-ir 2>&1 | FileCheck %s --check-prefix=SM80
; SM75: 'llvm.nvvm.redux.sync.umax' needs sm_80 or later, but the target is sm_75
; SM80: the scope 'cluster' needs sm_90 or later, but the target is sm_80
