; What LLVM allows and the NVVM IR specification or PTX does not is refused before libNVVM sees it.
; RUN: split-file %s %t
; RUN: not kopt compile %t/triple.ll 2>&1 | FileCheck %t/triple.ll
; RUN: not kopt compile %t/short-pointers.ll 2>&1 | FileCheck %t/short-pointers.ll
; RUN: not kopt compile %t/packed-i128.ll 2>&1 | FileCheck %t/packed-i128.ll
; RUN: not kopt compile %t/big-endian.ll 2>&1 | FileCheck %t/big-endian.ll
; RUN: not kopt compile %t/aligned.ll 2>&1 | FileCheck %t/aligned.ll
; RUN: not kopt compile %t/aligned-variable.ll 2>&1 | FileCheck %t/aligned-variable.ll
; RUN: not kopt compile %t/local.ll 2>&1 | FileCheck %t/local.ll
; RUN: not kopt compile %t/passed.ll 2>&1 | FileCheck %t/passed.ll
; RUN: not kopt compile %t/outside.ll 2>&1 | FileCheck %t/outside.ll
; RUN: not kopt compile %t/cast.ll 2>&1 | FileCheck %t/cast.ll
; RUN: not kopt compile %t/constant-cast.ll 2>&1 | FileCheck %t/constant-cast.ll
; RUN: not kopt compile %t/empty.ll 2>&1 | FileCheck %t/empty.ll
; RUN: not kopt compile %t/mask.ll 2>&1 | FileCheck %t/mask.ll
; RUN: not kopt compile %t/parameters.ll 2>&1 | FileCheck %t/parameters.ll
; RUN: not kopt compile %t/name.ll 2>&1 | FileCheck %t/name.ll
; RUN: not kopt compile %t/reflect.ll 2>&1 | FileCheck %t/reflect.ll
; RUN: not kopt compile %t/atomic-local.ll 2>&1 | FileCheck %t/atomic-local.ll
; RUN: not kopt compile %t/atomic-constant.ll 2>&1 | FileCheck %t/atomic-constant.ll
; RUN: not kopt compile %t/barrier.ll 2>&1 | FileCheck %t/barrier.ll
; RUN: not kopt compile %t/barrier-count.ll 2>&1 | FileCheck %t/barrier-count.ll
; RUN: not kopt compile %t/managed.ll 2>&1 | FileCheck %t/managed.ll
; RUN: not kopt compile %t/cycle.ll 2>&1 | FileCheck %t/cycle.ll
; RUN: not kopt compile %t/copied.ll 2>&1 | FileCheck %t/copied.ll
; RUN: not kopt compile %t/logarithm.ll 2>&1 | FileCheck %t/logarithm.ll
; RUN: not kopt compile %t/mode.ll 2>&1 | FileCheck %t/mode.ll
; RUN: not kopt compile %t/odd.ll 2>&1 | FileCheck %t/odd.ll
; RUN: kopt compile %t/promise.ll | FileCheck %t/promise.ll
; RUN: kopt compile %t/allowed.ll --arch sm_80 | FileCheck %t/allowed.ll

;--- triple.ll
; CHECK: triple.ll: error: the module is for 'x86_64-unknown-linux-gnu'; compile it for nvptx64-nvidia-cuda
target triple = "x86_64-unknown-linux-gnu"

;--- short-pointers.ll
; CHECK: the module keeps 'ptr addrspace(3)' in memory, and its layout gives a pointer there 32 bits
target datalayout = "e-p3:32:32-i64:64-i128:128"
@kept = global ptr addrspace(3) null

;--- packed-i128.ll
; CHECK: the size and alignment of i128 are (16, 8), not (16, 16)
target datalayout = "e-i64:64"

;--- big-endian.ll
; CHECK: the module's data layout is not nvptx64's: it is big-endian
target datalayout = "E"

;--- aligned.ll
; CHECK: memory can be aligned to 8388608 bytes at most
define void @f() {
  %a = alloca i32, align 16777216
  ret void
}

;--- aligned-variable.ll
; CHECK: in variable 'v': memory can be aligned to 8388608 bytes at most
@v = global i32 0, align 1073741824

;--- local.ll
; CHECK: a thread has 524288 bytes of local memory at most, not 5000000000
define void @f() {
  %a = alloca i8, i64 5000000000
  ret void
}

;--- cast.ll
; CHECK: a pointer into address space 4 cannot be cast to address space 1
define void @f(ptr addrspace(4) %p) {
  %q = addrspacecast ptr addrspace(4) %p to ptr addrspace(1)
  ret void
}

;--- constant-cast.ll
; CHECK: a pointer into address space 3 cannot be cast to address space 1
@s = addrspace(3) global i32 undef
define ptr addrspace(1) @f() {
  ret ptr addrspace(1) addrspacecast (ptr addrspace(3) @s to ptr addrspace(1))
}

;--- empty.ll
; CHECK: PTX cannot pass or return '{}', which has no bytes
define void @f({} %nothing) {
  ret void
}

;--- mask.ll
; CHECK: a kernel cannot take '<4 x i1>'
define ptx_kernel void @k(<4 x i1> %mask) {
  ret void
}

;--- parameters.ll
; CHECK: a kernel's parameters may total 32764 bytes at most
define ptx_kernel void @k(i8 %a, ptr byval([8191 x i32]) %b) {
  ret void
}

;--- name.ll
; CHECK: in function '__nv_sinf': NVIDIA's tools reserve this name
define ptx_kernel void @__nv_sinf() {
  ret void
}

;--- passed.ll
; CHECK: PTX aligns a parameter or a result to 128 bytes at most, not 65536
define void @f({ i32, i32 } alignstack(65536) %pair) {
  ret void
}

;--- outside.ll
; CHECK: this address is outside the 8 bytes of a parameter that is passed by value
define double @f(ptr byval(double) %copy) {
  %far = getelementptr double, ptr %copy, i32 64
  %value = load double, ptr %far
  ret double %value
}

;--- reflect.ll
; CHECK: __nvvm_reflect takes one constant string
declare i32 @__nvvm_reflect(ptr)
define i32 @f(ptr %name) {
  %setting = call i32 @__nvvm_reflect(ptr %name)
  ret i32 %setting
}

;--- atomic-local.ll
; CHECK: atomics work on global and shared memory, not on local memory
define void @f(i64 %i) {
  %a = alloca [8 x i32]
  %p = getelementptr i32, ptr %a, i64 %i
  atomicrmw add ptr %p, i32 1 monotonic
  ret void
}

;--- atomic-constant.ll
; CHECK: atomics work on global and shared memory, not on constant memory
@c = addrspace(4) constant i32 5
define i32 @f() {
  %v = load atomic i32, ptr addrspacecast (ptr addrspace(4) @c to ptr) monotonic, align 4
  ret i32 %v
}

;--- barrier.ll
; CHECK: a block has the barriers 0 to 15, not 16
define void @f() {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 15)
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 16)
  ret void
}

;--- barrier-count.ll
; CHECK: a barrier counts whole warps of 32 threads, not 48 threads
define void @f(i32 %number) {
  call void @llvm.nvvm.barrier.cta.sync.count(i32 %number, i32 64)
  call void @llvm.nvvm.barrier.cta.arrive.count(i32 %number, i32 48)
  ret void
}

;--- managed.ll
; CHECK: the annotation 'managed' is not supported
@g = addrspace(1) global i32 0
!nvvm.annotations = !{!0}
!0 = !{ptr addrspace(1) @g, !"managed", i32 1}

;--- cycle.ll
; CHECK: in variable '{{a|b}}': its initializer leads back to its own address
@a = global ptr @b
@b = global { i64, ptr } { i64 1, ptr getelementptr (i8, ptr @a, i64 8) }

;--- copied.ll
; CHECK: PTX aligns a parameter or a result to 128 bytes at most, not 256
define void @f(ptr byval([256 x i8]) align 256 %a) {
  ret void
}

;--- logarithm.ll
; CHECK: the intrinsic 'llvm.nvvm.lg2.approx.d' is not supported
define double @f(double %x) {
  %y = call double @llvm.nvvm.lg2.approx.d(double %x)
  ret double %y
}

;--- mode.ll
; CHECK: 'llvm.nvvm.membar' is not supported, at least with these operands
declare void @llvm.nvvm.membar(i32)
define void @f(i32 %mode) {
  call void @llvm.nvvm.membar(i32 %mode)
  ret void
}

;--- odd.ll
; CHECK: PTX cannot pass or return '{ i7, double }'; widen its integers
define void @f(ptr byval({ i7, double }) %pair) {
  ret void
}

;--- promise.ll
; CHECK: .entry k
define ptx_kernel void @k(ptr align 2147483648 %p) {
  call void @llvm.memset(ptr align 4294967296 %p, i8 0, i64 16, i1 false)
  ret void
}

;--- allowed.ll
; CHECK: 800;
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
@name = private constant [12 x i8] c"__CUDA_ARCH\00"
declare i32 @__nvvm_reflect(ptr)
define ptx_kernel void @k(ptr %out, ptr byval([8189 x i32]) %rest) {
  %setting = call i32 @__nvvm_reflect(ptr @name)
  store i32 %setting, ptr %out
  ret void
}
