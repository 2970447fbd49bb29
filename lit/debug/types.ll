; A variable keeps its name when libNVVM would refuse its type, crash on it, or follow it for ever.

; RUN: kopt compile %s -g --arch sm_90 --emit cubin -o %t && llvm-dwarfdump %t | FileCheck %s
; RUN: kopt compile %s -g --arch sm_100 --emit cubin -o %t && llvm-dwarfdump %t | FileCheck %s

define ptx_kernel void @k() !dbg !3 {
  %a = alloca [4 x i32]
  %b = alloca [4 x i32]
  %c = alloca [4 x i32]
    #dbg_declare(ptr %a, !10, !DIExpression(), !4)
    #dbg_declare(ptr %b, !11, !DIExpression(), !4)
    #dbg_declare(ptr %c, !12, !DIExpression(), !4)
  store volatile i32 1, ptr %a, !dbg !4
  store volatile i32 1, ptr %b, !dbg !4
  store volatile i32 1, ptr %c, !dbg !4
  ret void, !dbg !4
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "k", file: !1, type: !DISubroutineType(types: !{null}), unit: !0, spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 2, scope: !3)
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DIStringType(name: "text", size: 32)

; CHECK: DW_AT_name ("untyped")
; CHECK: DW_AT_type ({{.*}} "void")
!10 = !DILocalVariable(name: "untyped", scope: !3)

; CHECK: DW_AT_name ("string")
; CHECK: DW_AT_type ({{.*}} "void")
!11 = !DILocalVariable(name: "string", scope: !3, type: !6)

; CHECK: DW_AT_name ("record")
; CHECK: DW_AT_type ({{.*}} "Record")
!12 = !DILocalVariable(name: "record", scope: !3, type: !13)
!13 = !DICompositeType(tag: DW_TAG_class_type, name: "Record", size: 128, elements: !{!20, !21, !22, !23, !24, !25, !26})

; CHECK-NOT: "moving"
!20 = !DIDerivedType(tag: DW_TAG_member, name: "moving", baseType: !5, offset: !DIExpression(DW_OP_constu, 32))

; CHECK: DW_AT_name ("plain")
; CHECK: DW_AT_type ({{.*}} "int")
!21 = !DIDerivedType(tag: DW_TAG_member, name: "plain", baseType: !5, size: 32)

; CHECK: DW_AT_name ("strings")
!22 = !DIDerivedType(tag: DW_TAG_member, name: "strings", baseType: !32)
!32 = !DICompositeType(tag: DW_TAG_array_type, baseType: !6, elements: !{!DISubrange(count: 2)})

; CHECK: DW_AT_name ("immutable")
!23 = !DIDerivedType(tag: DW_TAG_member, name: "immutable", baseType: !33)
!33 = !DIDerivedType(tag: DW_TAG_immutable_type, baseType: !5)

; CHECK: DW_AT_name ("nothing")
!24 = !DIDerivedType(tag: DW_TAG_member, name: "nothing", baseType: !34)
!34 = !DIDerivedType(tag: DW_TAG_atomic_type, baseType: null)

; CHECK: DW_AT_name ("vendor")
!25 = !DIDerivedType(tag: DW_TAG_member, name: "vendor", baseType: !35)
!35 = !DIBasicType(name: "quad", size: 128, encoding: DW_ATE_HP_float128)

; CHECK: DW_AT_name ("circle")
!26 = !DIDerivedType(tag: DW_TAG_member, name: "circle", baseType: !36)
!36 = distinct !DIDerivedType(tag: DW_TAG_typedef, name: "itself", baseType: !36)
