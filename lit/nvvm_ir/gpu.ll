; Each family of llvm.nvvm intrinsics becomes its instruction, never an external call.
; RUN: kopt compile %s --arch sm_75 --emit ptx | FileCheck %s --check-prefixes=CHECK --implicit-check-not='.extern .func'
; RUN: kopt compile %s --arch sm_90 --emit ptx | FileCheck %s --check-prefixes=CHECK --implicit-check-not='.extern .func'
; RUN: kopt compile %s --arch sm_75 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_90 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_100 --emit cubin -o %t

; CHECK-LABEL: read_tid_y(
; CHECK: %tid.y;
define i32 @read_tid_y() {
  %result = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  ret i32 %result
}

; CHECK-LABEL: read_laneid(
; CHECK: %laneid;
define i32 @read_laneid() {
  %result = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  ret i32 %result
}

; CHECK-LABEL: read_lanemask_lt(
; CHECK: %lanemask_lt;
define i32 @read_lanemask_lt() {
  %result = call i32 @llvm.nvvm.read.ptx.sreg.lanemask.lt()
  ret i32 %result
}

; CHECK-LABEL: read_dynamic_smem_size(
; CHECK: %dynamic_smem_size;
define i32 @read_dynamic_smem_size() {
  %result = call i32 @llvm.nvvm.read.ptx.sreg.dynamic_smem_size()
  ret i32 %result
}

; CHECK-LABEL: read_clock64(
; CHECK: %clock64;
define i64 @read_clock64() {
  %result = call i64 @llvm.nvvm.read.ptx.sreg.clock64()
  ret i64 %result
}

; The range leaves one value.
; CHECK-LABEL: bounded(
; CHECK: mov.{{[ub]}}32 %r1, 0;
define i32 @bounded() {
  %result = call range(i32 0, 1) i32 @llvm.nvvm.read.ptx.sreg.tid.z()
  ret i32 %result
}

; CHECK-LABEL: whole_block(
; CHECK: bar.sync 0;
define void @whole_block() {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

; CHECK-LABEL: numbered(
; CHECK: barrier.sync.aligned %r1;
define void @numbered(i32 %a) {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 %a)
  ret void
}

; CHECK-LABEL: arrives(
; CHECK: barrier.arrive %r1, %r2;
define void @arrives(i32 %a, i32 %b) {
  call void @llvm.nvvm.barrier.cta.arrive.count(i32 %a, i32 %b)
  ret void
}

; CHECK-LABEL: counts(
; CHECK: bar.red.popc.u32
define i32 @counts(i1 %a) {
  %result = call i32 @llvm.nvvm.barrier.cta.red.popc.aligned.all(i32 0, i1 %a)
  ret i32 %result
}

; CHECK-LABEL: all_agree(
; CHECK: bar.red.and.pred
define i1 @all_agree(i1 %a) {
  %result = call i1 @llvm.nvvm.barrier.cta.red.and.aligned.all(i32 0, i1 %a)
  ret i1 %result
}

; CHECK-LABEL: any_of_some(
; CHECK: barrier.red.or.pred %p{{[0-9]+}}, %r{{[0-9]+}}, %r{{[0-9]+}}, %p
define i1 @any_of_some(i32 %a, i32 %b, i1 %c) {
  %result = call i1 @llvm.nvvm.barrier.cta.red.or.count(i32 %a, i32 %b, i1 %c)
  ret i1 %result
}

; CHECK-LABEL: warp_waits(
; CHECK: bar.warp.sync
define void @warp_waits(i32 %a) {
  call void @llvm.nvvm.bar.warp.sync(i32 %a)
  ret void
}

; CHECK-LABEL: shuffles(
; CHECK: shfl.sync.bfly.b32
define float @shuffles(i32 %a, float %b, i32 %c, i32 %d) {
  %result = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 %a, float %b, i32 %c, i32 %d)
  ret float %result
}

; CHECK-LABEL: shuffles_in_range(
; CHECK: ld.param.u32 [[MASK:%r[0-9]+]], [shuffles_in_range_param_0]
; CHECK: shfl.sync.up.b32 %r{{[0-9]+}}|%p{{.*}}, [[MASK]];
define { i32, i1 } @shuffles_in_range(i32 %a, i32 %b, i32 %c, i32 %d) {
  %result = call { i32, i1 } @llvm.nvvm.shfl.sync.up.i32p(i32 %a, i32 %b, i32 %c, i32 %d)
  ret { i32, i1 } %result
}

; CHECK-LABEL: ballots(
; CHECK: vote.sync.ballot.b32
define i32 @ballots(i32 %a, i1 %b) {
  %result = call i32 @llvm.nvvm.vote.ballot.sync(i32 %a, i1 %b)
  ret i32 %result
}

; CHECK-LABEL: matches_any(
; CHECK: match.any.sync.b64
define i32 @matches_any(i32 %a, i64 %b) {
  %result = call i32 @llvm.nvvm.match.any.sync.i64(i32 %a, i64 %b)
  ret i32 %result
}

; CHECK-LABEL: matches_all(
; CHECK: match.all.sync.b32
define { i32, i1 } @matches_all(i32 %a, i32 %b) {
  %result = call { i32, i1 } @llvm.nvvm.match.all.sync.i32p(i32 %a, i32 %b)
  ret { i32, i1 } %result
}

; CHECK-LABEL: active(
; CHECK: activemask.b32
define i32 @active() {
  %result = call i32 @llvm.nvvm.activemask()
  ret i32 %result
}

; CHECK-LABEL: orders(
; CHECK: membar.gl;
define void @orders() {
  call void @llvm.nvvm.membar.gl()
  ret void
}

; CHECK-LABEL: sleeps(
; CHECK: nanosleep.u32
define void @sleeps(i32 %a) {
  call void @llvm.nvvm.nanosleep(i32 %a)
  ret void
}

; CHECK-LABEL: leaves(
; CHECK: exit;
define void @leaves() {
  call void @llvm.nvvm.exit()
  ret void
}

; CHECK-LABEL: traps(
; CHECK: trap;
define void @traps() {
  call void @llvm.trap()
  ret void
}
