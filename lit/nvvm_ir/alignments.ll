; The alignments that linked code counts on are kept, and a promise that is too large to state is weakened.
; RUN: kopt compile %s --arch sm_75 | FileCheck %s
; RUN: kopt compile %s --arch sm_100 | FileCheck %s
; RUN: kopt compile %s --arch sm_75 --emit cubin -o %t

%pair = type { i32, i32 }

; CHECK-LABEL: .func (.param .align 8 .b8 func_retval0[8]) echo(
; CHECK-NEXT: .param .align 16 .b8 echo_param_0[8]
define alignstack(8) %pair @echo(%pair alignstack(16) %pair) {
  ret %pair %pair
}

; CHECK-LABEL: indirect(
; CHECK: .callprototype ()_ (.param .align 16 .b8 _[8])
; CHECK: .callprototype ()_ (.param .align 8 .b8 _[8])
define void @indirect(ptr %f) {
  call void %f(%pair alignstack(16) zeroinitializer)
  call void %f(%pair zeroinitializer), !callalign !{i32 65544}
  ret void
}

; CHECK-LABEL: promises(
; CHECK: st.{{[ub]}}32
define void @promises(ptr %p) {
  store i32 1, ptr %p, align 4294967296
  ret void
}
