; LLVM's verifier lets two variables of an inlined function be the same parameter. The second becomes a local.

; RUN: kopt compile %s -g --arch sm_100 --emit cubin -o %t && llvm-dwarfdump %t | FileCheck %s

define ptx_kernel void @k() !dbg !3 {
  %a = alloca i32
  %b = alloca i32
    #dbg_declare(ptr %a, !8, !DIExpression(), !6)
    #dbg_declare(ptr %b, !9, !DIExpression(), !6)
  store volatile i32 1, ptr %a, !dbg !6
  store volatile i32 2, ptr %b, !dbg !6
  ret void, !dbg !5
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "k", file: !1, line: 1, unit: !0, spFlags: DISPFlagDefinition)
!4 = distinct !DISubprogram(name: "inlined", file: !1, line: 5, unit: !0, spFlags: DISPFlagDefinition)
!5 = !DILocation(line: 2, scope: !3)
!6 = !DILocation(line: 6, scope: !4, inlinedAt: !5)
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)

; CHECK: DW_TAG_formal_parameter
; CHECK-NEXT: DW_AT_name ("first")
!8 = !DILocalVariable(name: "first", arg: 1, scope: !4, type: !7)

; CHECK: DW_TAG_variable
; CHECK-NEXT: DW_AT_name ("second")
!9 = !DILocalVariable(name: "second", arg: 1, scope: !4, type: !7)
