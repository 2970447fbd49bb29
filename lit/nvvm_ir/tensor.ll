; Each family of the tensor cores' intrinsics assembles, which checks the number of registers in each matrix.
; RUN: kopt compile %s --arch sm_90 | FileCheck %s --implicit-check-not='.extern .func'
; RUN: kopt compile %s --arch sm_90 --emit cubin -o %t
; RUN: not kopt compile %{examples}/tensor_cores.mlir --arch sm_75 2>&1 | FileCheck %s --check-prefix=OLD
; OLD: tensor_cores.mlir:{{.*}} error: 'llvm.nvvm.cp.async.cg.shared.global.16' needs sm_80 or later

define void @products(ptr %out, <2 x half> %h, i32 %i, float %f, double %d) {
  ; CHECK: mma.sync.aligned.m8n8k4.col.row.f32.f16.f16.f16
  %r1 = call { float, float, float, float, float, float, float, float } @llvm.nvvm.mma.m8n8k4.col.row.f32.f16(<2 x half> %h, <2 x half> %h, <2 x half> %h, <2 x half> %h, <2 x half> %h, <2 x half> %h, <2 x half> %h, <2 x half> %h)
  store volatile { float, float, float, float, float, float, float, float } %r1, ptr %out
  ; CHECK: mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16
  %r2 = call { <2 x half>, <2 x half> } @llvm.nvvm.mma.m16n8k8.row.col.f16.f16(<2 x half> %h, <2 x half> %h, <2 x half> %h, <2 x half> %h, <2 x half> %h)
  store volatile { <2 x half>, <2 x half> } %r2, ptr %out
  ; CHECK: mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32
  %r3 = call { float, float, float, float } @llvm.nvvm.mma.m16n8k8.row.col.bf16(i32 %i, i32 %i, i32 %i, float %f, float %f, float %f, float %f)
  store volatile { float, float, float, float } %r3, ptr %out
  ; CHECK: mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32
  %r4 = call { float, float, float, float } @llvm.nvvm.mma.m16n8k4.row.col.tf32(i32 %i, i32 %i, i32 %i, float %f, float %f, float %f, float %f)
  store volatile { float, float, float, float } %r4, ptr %out
  ; CHECK: mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64
  %r5 = call { double, double } @llvm.nvvm.mma.m8n8k4.row.col.f64(double %d, double %d, double %d, double %d)
  store volatile { double, double } %r5, ptr %out
  ; CHECK: mma.sync.aligned.m8n8k16.row.col.satfinite.s32.s8.u8.s32
  %r6 = call { i32, i32 } @llvm.nvvm.mma.m8n8k16.row.col.satfinite.s8.u8(i32 %i, i32 %i, i32 %i, i32 %i)
  store volatile { i32, i32 } %r6, ptr %out
  ; CHECK: mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.and.popc
  %r7 = call { i32, i32 } @llvm.nvvm.mma.and.popc.m8n8k128.row.col.b1(i32 %i, i32 %i, i32 %i, i32 %i)
  store volatile { i32, i32 } %r7, ptr %out
  ; CHECK: mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32
  %r8 = call { float, float, float, float } @llvm.nvvm.mma.m16n8k32.row.col.f32.e4m3.e5m2.f32(i32 %i, i32 %i, i32 %i, i32 %i, i32 %i, i32 %i, float %f, float %f, float %f, float %f)
  store volatile { float, float, float, float } %r8, ptr %out
  ret void
}

define void @copies(ptr addrspace(3) %shared, ptr addrspace(1) %global, i32 %bytes) {
  ; CHECK: cp.async.ca.shared.global [{{.*}}], [{{.*}}], 8, %
  call void @llvm.nvvm.cp.async.ca.shared.global.8.s(ptr addrspace(3) %shared, ptr addrspace(1) %global, i32 %bytes)
  ; CHECK: cp.async.wait_all;
  call void @llvm.nvvm.cp.async.wait.all()
  ; CHECK: ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16
  %word = call i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.trans.b16.p3(ptr addrspace(3) %shared)
  ; CHECK: stmatrix.sync.aligned.m8n8.x2.shared.b16
  call void @llvm.nvvm.stmatrix.sync.aligned.m8n8.x2.b16.p3(ptr addrspace(3) %shared, i32 %word, i32 %word)
  ret void
}
