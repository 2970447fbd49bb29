// Any path and any name gets through libNVVM and the assembler, as text.

// RUN: kopt compile %s --line-info --arch sm_75 --emit cubin -o %t && llvm-readelf -p .debug_line %t | FileCheck %s
// RUN: kopt compile %s --line-info --arch sm_100 --emit cubin -o %t && llvm-readelf -p .debug_line %t | FileCheck %s
// RUN: kopt compile %s -g --arch sm_75 --emit cubin -o %t && llvm-readelf -p .debug_line %t | FileCheck %s
// RUN: kopt compile %s -g --arch sm_100 --emit cubin -o %t && llvm-readelf -p .debug_line %t | FileCheck %s

// CHECK-DAG: gr%C3%B6%C3%9Fe %E6%A0%B8.py
// CHECK-DAG: a %22b%22, (c) %s; *.py
// CHECK-DAG: new%0Aline%5C.py

kernel.func @"größe.1"(%a: f32 loc("α\0A.entry"), %x: memref<f32> loc("\22x\22, y: \5C")) {
  %0 = arith.mulf %a, %a : f32 loc(callsite("核"("größe 核.py":2:1) at "main.py":2:1))
  %1 = math.sqrt %0 : f32 loc("a \22b\22, (c) %s; *.py":3:1)
  %2 = arith.divf %1, %a : f32 loc("new\0Aline\5C.py":4:1)
  %3 = math.sqrt %2 : f32 loc("":5:1)
  memref.store %3, %x[] : memref<f32> loc("main.py":4000000000:70000)
  kernel.return loc("main.py":7:1)
} loc("größe 核.py":1:1)
