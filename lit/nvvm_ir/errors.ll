; What has no NVVM IR is refused, with its place.
; RUN: split-file %s %t
; RUN: not kopt compile %t/syntax.ll --emit nvvm-ir 2>&1 | FileCheck %t/syntax.ll
; RUN: not kopt compile %t/invalid.ll --emit nvvm-ir 2>&1 | FileCheck %t/invalid.ll
; RUN: not kopt compile %t/intrinsic.ll --emit nvvm-ir 2>&1 | FileCheck %t/intrinsic.ll
; RUN: not kopt compile %t/located.ll --emit nvvm-ir 2>&1 | FileCheck %t/located.ll
; RUN: not kopt compile %t/invented.ll --emit nvvm-ir 2>&1 | FileCheck %t/invented.ll
; RUN: not kopt compile %t/type.ll --emit nvvm-ir 2>&1 | FileCheck %t/type.ll
; RUN: not kopt compile %t/width.ll --emit nvvm-ir 2>&1 | FileCheck %t/width.ll
; RUN: not kopt compile %t/lanes.ll --emit nvvm-ir 2>&1 | FileCheck %t/lanes.ll
; RUN: not kopt compile %t/space.ll --emit nvvm-ir 2>&1 | FileCheck %t/space.ll
; RUN: not kopt compile %t/conversion.ll --emit nvvm-ir 2>&1 | FileCheck %t/conversion.ll
; RUN: not kopt compile %t/variadic.ll --emit nvvm-ir 2>&1 | FileCheck %t/variadic.ll
; RUN: not kopt compile %t/kernel.ll --emit nvvm-ir 2>&1 | FileCheck %t/kernel.ll
; RUN: not kopt compile %t/bounds.ll --emit nvvm-ir 2>&1 | FileCheck %t/bounds.ll
; RUN: not kopt compile %t/constraint.ll --emit nvvm-ir 2>&1 | FileCheck %t/constraint.ll
; RUN: not kopt compile %t/constant.ll --emit nvvm-ir 2>&1 | FileCheck %t/constant.ll
; RUN: not kopt compile %t/scope.ll --emit nvvm-ir 2>&1 | FileCheck %t/scope.ll
; RUN: not kopt compile %t/misaligned.ll --emit nvvm-ir 2>&1 | FileCheck %t/misaligned.ll
; RUN: not kopt compile %t/atomic.ll --emit nvvm-ir 2>&1 | FileCheck %t/atomic.ll
; RUN: not kopt compile %t/shared.ll --emit nvvm-ir 2>&1 | FileCheck %t/shared.ll
; RUN: not kopt compile %t/address.ll --emit nvvm-ir 2>&1 | FileCheck %t/address.ll
; RUN: not kopt compile %t/assembly.ll --emit nvvm-ir 2>&1 | FileCheck %t/assembly.ll
; RUN: not kopt compile %t/placeholder.ll --emit nvvm-ir 2>&1 | FileCheck %t/placeholder.ll
; RUN: not kopt compile %t/debug.ll --emit nvvm-ir 2>&1 | FileCheck %t/debug.ll

;--- syntax.ll
; CHECK: syntax.ll:3:8: error: expected instruction opcode
define void @f() {
  %x = nonsense
  ret void
}

;--- invalid.ll
; CHECK: invalid LLVM IR: Only PHI nodes may reference their own value
define void @f() {
  %x = add i32 %x, 1
  ret void
}

;--- intrinsic.ll
; CHECK: in function 'f': the intrinsic 'llvm.canonicalize' is not supported
; CHECK: the instruction is '%y = call float @llvm.canonicalize.f32(float %x)'
define void @f(float %x) {
  %y = call float @llvm.canonicalize.f32(float %x)
  ret void
}

;--- located.ll
; CHECK: kernel.py:7:9: error: 'va_arg' is not supported on the GPU
define void @f(ptr %list) !dbg !3 {
  %x = va_arg ptr %list, i32, !dbg !DILocation(line: 7, column: 9, scope: !3)
  ret void
}
!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2)
!2 = !DIFile(filename: "kernel.py", directory: "")
!3 = distinct !DISubprogram(name: "f", file: !2, line: 1, unit: !1, spFlags: DISPFlagDefinition)

;--- invented.ll
; CHECK: 'llvm.nvvm.invented' is not supported
declare void @llvm.nvvm.invented()
define void @f() {
  call void @llvm.nvvm.invented()
  ret void
}

;--- type.ll
; CHECK: the type 'fp128' is not supported
define void @f(fp128 %x) {
  ret void
}

;--- width.ll
; CHECK: integers may have 128 bits at most, not 256
define void @f(i256 %x) {
  ret void
}

;--- lanes.ll
; CHECK: a vector's lanes must have 1, 8, 16, 32 or 64 bits, not 4
define void @f(<2 x i4> %x) {
  ret void
}

;--- space.ll
; CHECK: address space 9 is not supported
define void @f(ptr addrspace(9) %p) {
  ret void
}

;--- conversion.ll
; CHECK: a 16-bit float converts to and from integers of 64 bits at most, not 128
define void @f(i128 %x) {
  %y = sitofp i128 %x to half
  ret void
}

;--- variadic.ll
; CHECK: variadic functions are not supported
define void @f(...) {
  ret void
}

;--- kernel.ll
; CHECK: the kernel 'f' can be launched but not called
define ptx_kernel void @f() {
  call void @f()
  ret void
}

;--- bounds.ll
; CHECK: the attribute 'nvvm.maxntid' must hold one to three positive numbers, not '0'
define ptx_kernel void @f() "nvvm.maxntid"="0" {
  ret void
}

;--- constraint.ll
; CHECK: the constraint 'r' does not suit an operand of 64 bits
define void @f(i64 %x) {
  call void asm "", "r"(i64 %x)
  ret void
}

;--- constant.ll
; CHECK: a kernel cannot write constant memory
define void @f(ptr addrspace(4) %p) {
  store i32 0, ptr addrspace(4) %p
  ret void
}

;--- scope.ll
; CHECK: the syncscope must be singlethread, block, cluster or device
define void @f() {
  fence syncscope("agent") seq_cst
  ret void
}

;--- misaligned.ll
; CHECK: an atomic value of 4 bytes must be aligned to as many, not to 2
define void @f(ptr %p) {
  %x = atomicrmw add ptr %p, i32 1 monotonic, align 2
  ret void
}

;--- atomic.ll
; CHECK: an atomic value must have 1, 2, 4 or 8 whole bytes, not 128 bits
define void @f(ptr %p) {
  %x = atomicrmw add ptr %p, i128 1 monotonic
  ret void
}

;--- shared.ll
; CHECK: in variable 'v': shared memory cannot be initialized; use undef
@v = addrspace(3) global i32 0

;--- address.ll
; CHECK: an address must lie at a multiple of 8 bytes, not at 1
@v = global <{ i8, ptr }> <{ i8 0, ptr @v }>

;--- assembly.ll
; CHECK: ifuncs and module-level assembly are not supported
module asm "trap;"

;--- debug.ll
; CHECK: error: invalid LLVM IR: Only PHI nodes may reference their own value
define void @f() {
  %x = add i32 %x, 1
  ret void
}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}

;--- placeholder.ll
; CHECK: '$1;' in inline PTX names none of its 1 operands
define void @f() {
  %x = call i32 asm "mov.b32 $0, $1;", "=r"()
  ret void
}
