; Variables have the bytes that LLVM gives them, and the host sees the external ones.
; RUN: kopt compile %s --arch sm_90 --emit ptx | FileCheck %s --check-prefixes=CHECK --implicit-check-not='.extern .func'
; RUN: kopt compile %s --arch sm_75 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_90 --emit cubin -o %t
; RUN: kopt compile %s --arch sm_100 --emit cubin -o %t

; CHECK-DAG: .visible .global .align 4 .b8 counter[4] = {5{{(, 0)*}}};
@counter = global i32 5
; CHECK-DAG: .visible .const .align 64 .b8 scale[4] = {0, 0, 128, 63};
@scale = addrspace(4) constant float 1.0, align 64
; CHECK-DAG: .visible .global .align 2 .b8 one_half[2] = {0, 60};
@one_half = addrspace(1) global half 1.0
; CHECK-DAG: .visible .global .align 16 .b8 padded[32] = {1, 2, 3, 0, 9, 13, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 7{{(, 0)*}}};
@padded = addrspace(1) global { <3 x i8>, i8, <4 x i1>, i128 }
    { <3 x i8> <i8 1, i8 2, i8 3>, i8 9, <4 x i1> <i1 1, i1 0, i1 1, i1 1>, i128 7 }
; CHECK-DAG: .visible .global .align 2 .b8 table[4] = {1, 0, 255, 255};
@table = addrspace(1) global [2 x i16] [i16 1, i16 -1]
; CHECK-DAG: .visible .global .align 8 .u64 links[3] = {3, generic(table)+2, 4};
@links = addrspace(1) global { i8, ptr, i8 }
    { i8 3, ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(1) @table to ptr), i64 2), i8 4 }
; CHECK-DAG: .extern .shared .align 16 .b8 dynamic[];
@dynamic = external addrspace(3) global [0 x i8], align 16
@0 = private addrspace(4) constant [2 x i32] [i32 10, i32 20]

; CHECK-LABEL: .entry read(
; CHECK: ld.const.f32 %{{.*}}, [scale];
; CHECK: st.volatile.shared.f32 [dynamic],
; CHECK: mov.{{[ub]}}32 %{{.*}}, 20;
define ptx_kernel void @read() {
  %written_by_host = load float, ptr addrspace(4) @scale
  store volatile float %written_by_host, ptr addrspace(3) @dynamic
  %folded = load i32, ptr addrspace(4) getelementptr (i32, ptr addrspace(4) @0, i64 1)
  store volatile i32 %folded, ptr @counter
  ret void
}
