; Typed pointers hide nothing from libNVVM: it finds address spaces, wide accesses and read-only data.
; RUN: kopt compile %s --arch sm_90 --emit nvvm-ir | FileCheck %s
; RUN: kopt compile %s --arch sm_90 --emit ptx | FileCheck %s --check-prefixes=PTX --implicit-check-not='.extern .func'
; RUN: kopt compile %s --arch sm_75 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_90 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_100 --emit cubin -o %t

@tile = internal addrspace(3) global [64 x float] undef, align 16

; CHECK-LABEL: @address(
; CHECK: getelementptr inbounds float, float* %
; CHECK: load volatile float, float* %{{.*}}, align 8
; PTX-LABEL: .entry address(
; PTX: ld.volatile.global.f32
; PTX: st.shared.f32
; PTX: bar.sync
; PTX: ld.shared.v4.{{[uf]}}32
; PTX: st.global.v4.{{[uf]}}32
define ptx_kernel void @address(ptr %data, i64 %index) {
  %from = getelementptr inbounds nuw float, ptr %data, i64 %index
  %value = load volatile float, ptr %from, align 8
  %to = getelementptr [64 x float], ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 0, i64 %index
  store float %value, ptr %to
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %four = load <4 x float>, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @tile, i64 16), align 16
  store <4 x float> %four, ptr %data, align 16
  ret void
}

; CHECK-LABEL: @read_only(i8* noalias readonly nocapture %v0, i8* noalias nonnull dereferenceable(4) align 4 %v1)
; PTX-LABEL: .entry read_only(
; PTX: ld.global.nc.{{[ub]}}32
define ptx_kernel void @read_only(ptr noalias readonly captures(none) %in,
                                  ptr noalias noundef nonnull align 4 dereferenceable(4) %out) memory(argmem: readwrite) {
  %value = load i32, ptr %in
  store i32 %value, ptr %out
  ret void
}

; CHECK-LABEL: @hinted(
; CHECK: load i32, {{.*}}, !range [[RANGE:![0-9]+]], !invariant.load
define ptx_kernel void @hinted(ptr addrspace(1) %in, ptr %out) {
  %value = load i32, ptr addrspace(1) %in, !invariant.load !{}, !range !{i32 1, i32 9}
  store i32 %value, ptr %out
  ret void
}

; PTX-LABEL: .entry assumed_alignment(
; PTX: ld.global.v2.{{[uf]}}32
define ptx_kernel void @assumed_alignment(ptr %data) {
  call void @llvm.assume(i1 true) ["align"(ptr %data, i64 8)]
  %second = getelementptr inbounds float, ptr %data, i64 1
  %a = load float, ptr %data, align 4
  %b = load float, ptr %second, align 4
  %sum = fadd float %a, %b
  store float %sum, ptr %data, align 4
  ret void
}

; CHECK-LABEL: @local_array(
; CHECK: alloca %T{{[0-9]+}}, i32 1, align 16
; CHECK: call void @llvm.lifetime.start.p0i8(i64 -1, i8* %
; CHECK: call void @llvm.memset.p0i8.i64(i8* align 16 %{{.*}}, i8 0, i64 64, i1 false)
; CHECK: call void @llvm.memcpy.p0i8.p3i8.i64(
; CHECK: addrspacecast i8 addrspace(3)*
; CHECK: call void @llvm.memmove.p0i8.p0i8.i64(
define ptx_kernel void @local_array(ptr %out, i64 %size) {
  %array = alloca [16 x float], align 16
  call void @llvm.lifetime.start.p0(ptr %array)
  call void @llvm.memset.p0.i64(ptr align 16 %array, i8 0, i64 64, i1 false)
  call void @llvm.memcpy.p0.p3.i64(ptr %array, ptr addrspace(3) @tile, i64 %size, i1 false)
  call void @llvm.memmove.p3.p0.i64(ptr addrspace(3) @tile, ptr %array, i64 %size, i1 false)
  call void @llvm.lifetime.end.p0(ptr %array)
  ret void
}

; Lane 2 of a mask is bit 2 of its first byte.
; PTX-LABEL: .entry mask(
; PTX: ld.global.u8 %{{.*}}, [%rd{{[0-9]+}}];
; PTX-NOT: ld.global
; PTX: st.global
define ptx_kernel void @mask(ptr %data) {
  %mask = load <4 x i1>, ptr %data
  %lane = extractelement <4 x i1> %mask, i32 2
  %wide = zext i1 %lane to i32
  store i32 %wide, ptr %data
  ret void
}

; PTX-LABEL: .entry chosen_lane(
; PTX-NOT: .local
; PTX: ret;
define ptx_kernel void @chosen_lane(ptr %data, ptr %flag) {
  %which = load i1, ptr %flag
  %pair = load <2 x i64>, ptr %data
  %lane = extractelement <2 x i64> %pair, i1 %which
  store i64 %lane, ptr %data
  ret void
}

; CHECK: [[RANGE]] = !{i32 1, i32 9}
