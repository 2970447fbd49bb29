// --line-info maps the code to the frontend's source, through each kind of location.

// RUN: kopt compile %s --line-info --arch sm_75 | FileCheck %s
// RUN: kopt compile %s --line-info --arch sm_100 | FileCheck %s
// RUN: kopt compile %s -g --arch sm_90 | FileCheck %s

// CHECK-DAG: .file [[MAIN:[0-9]+]] "main.py"
// CHECK-DAG: .file [[LIB:[0-9]+]] "/lib/util.py"
// CHECK-DAG: .file [[OTHER:[0-9]+]] "other.py"
// CHECK-DAG: .loc [[MAIN]] 11 5
// CHECK-DAG: .loc [[MAIN]] 12 6
// CHECK-DAG: .loc [[OTHER]] 13 7
// CHECK-DAG: .loc [[LIB]] 40 9

// RUN: kopt compile %s --line-info --arch sm_90 | FileCheck %s --check-prefix=INLINED
// INLINED:      .loc {{[0-9]+}} 40 9, function_name {{.*}}, inlined_at {{[0-9]+}} 14 8
// INLINED-NEXT: div.rn.f32

// The assembler keeps the lines.
// RUN: kopt compile %s --line-info --arch sm_90 --emit cubin -o %t.cubin
// RUN: llvm-dwarfdump --debug-line %t.cubin | FileCheck %s --check-prefix=CUBIN
// CUBIN-DAG: name: "util.py"
// CUBIN-DAG: {{^0x[0-9a-f]+ +40 }}

// RUN: kopt compile %s | FileCheck %s --check-prefix=NONE
// NONE-NOT: {{\.loc[^a]|\.file}}

kernel.func @k(%x: memref<?xf32>) {
  %i = kernel.thread_id x loc(unknown)
  %a = memref.load %x[%i] : memref<?xf32> loc("main.py":11:5)
  %b = math.sqrt %a : f32 loc("b"("main.py":12:6))
  %c = arith.mulf %b, %a : f32 loc(fused[unknown, "other.py":13:7, "main.py":1:1])
  %d = arith.divf %c, %b : f32 loc(callsite("ratio"("/lib/util.py":40:9) at "main.py":14:8))
  %e = func.call @nowhere(%d) : (f32) -> f32 loc(unknown)
  memref.store %e, %x[%i] : memref<?xf32> loc("main.py":15:5)
  kernel.return loc("main.py":16:1)
} loc("main.py":10:1)

func.func private @nowhere(%v: f32 loc(unknown)) -> f32 {
  %w = math.exp %v : f32 loc(unknown)
  return %w : f32 loc(unknown)
} loc(unknown)
