; What rustc's IR has and clang's does not.
; RUN: kopt compile %s --arch sm_75 | FileCheck %s --implicit-check-not='.extern .func'
; RUN: kopt compile %s --arch sm_75 -O0 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_100 --emit cubin -o %t

@alloc_empty = private unnamed_addr constant <{}> zeroinitializer, align 1
@alloc_text = private unnamed_addr constant <{ [3 x i8] }> <{ [3 x i8] c"abc" }>, align 1
@alloc_slice = private unnamed_addr constant <{ ptr, [8 x i8] }> <{ ptr @alloc_text, [8 x i8] c"\03\00\00\00\00\00\00\00" }>, align 8
@llvm.used = appending global [1 x ptr] [ptr @kernel], section "llvm.metadata"

; CHECK: .func (.param .b32 func_retval0) [[SWAP:_\$_ZN4demo4swap.*]](
; CHECK-NEXT: .param .b32
define internal fastcc range(i24 0, 70000) i24 @"_ZN4demo4swap$LT$u8$GT$17h0E"(i24 %bytes) noinline {
  %rotated = call i24 @llvm.fshl.i24(i24 %bytes, i24 %bytes, i24 8)
  ret i24 %rotated
}

define internal fastcc void @fill(ptr dead_on_unwind noalias writable sret([16 x i8]) align 8 initializes((0, 16)) %out) {
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %out, ptr align 8 @alloc_slice, i64 16, i1 false)
  ret void
}

; CHECK: .entry kernel(
; CHECK-DAG: trap;
; CHECK-DAG: [[SWAP]]
define ptx_kernel void @kernel(ptr %out, i64 %length, { ptr, i64 } %slice) {
start:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %index = zext nneg i32 %thread to i64
  %inside = icmp samesign ult i64 %index, %length
  br i1 %inside, label %body, label %panic
body:
  %place = getelementptr inbounds nuw [16 x i8], ptr %out, i64 %index
  %old = load i24, ptr %place, align 1
  %new = call fastcc i24 @"_ZN4demo4swap$LT$u8$GT$17h0E"(i24 %old)
  call fastcc void @fill(ptr sret([16 x i8]) %place)
  store i24 %new, ptr %place, align 1
  %known = call i1 @llvm.is.constant.i64(i64 %length)
  %data = extractvalue { ptr, i64 } %slice, 0
  %chosen = select i1 %known, ptr %data, ptr @alloc_empty
  store ptr %chosen, ptr %data
  call void @llvm.sideeffect()
  ret void
panic:
  call void @llvm.ubsantrap(i8 1)
  unreachable
}
