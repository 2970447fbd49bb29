// -g describes parameters and named values.

// RUN: kopt compile %s -g --arch sm_75 --emit cubin -o %t && llvm-dwarfdump %t | FileCheck %s
// RUN: kopt compile %s -g --arch sm_90 --emit cubin -o %t && llvm-dwarfdump %t | FileCheck %s
// RUN: kopt compile %s -g --arch sm_100 --emit cubin -o %t && llvm-dwarfdump %t | FileCheck %s

// CHECK: DW_AT_name ("k")
kernel.func @k(
    // CHECK:      DW_TAG_formal_parameter
    // CHECK-NEXT: DW_AT_{{location|address_class}}
    // CHECK:      DW_AT_name ("alpha")
    // CHECK:      DW_AT_type ({{.*}} "float")
    %a: f32 loc("alpha"),
    // CHECK: DW_AT_name ("from_text")
    // CHECK: DW_AT_type ({{.*}} "int")
    %from.text: i32,
    // CHECK: DW_AT_name ("arg2")
    // CHECK: DW_AT_type ({{.*}} "bool")
    %0: i1,
    // CHECK: DW_AT_name ("x")
    // CHECK: DW_AT_type ({{.*}} "double *")
    // CHECK: DW_AT_name ("x_size0")
    // CHECK: DW_AT_name ("x_stride0")
    %x: memref<?xf64, strided<[?]>>) {
  // CHECK-DAG: DW_AT_name ("i")
  %i = kernel.global_id x
  // Two values of one name and type are one variable. Another type makes another.
  // CHECK-DAG: DW_AT_name ("total")
  // CHECK-DAG: DW_AT_name ("total_1")
  // CHECK-NOT: "total_2"
  %1 = arith.mulf %a, %a : f32 loc("total"("main.py":3:1))
  %2 = arith.addf %1, %a : f32 loc("total"("main.py":4:1))
  %3 = arith.extf %2 : f32 to f64 loc("total"("main.py":5:1))
  memref.store %3, %x[%i] : memref<?xf64, strided<[?]>>
  kernel.return
}
