// A kernel in the llvm and nvvm dialects, as text and as bytecode.

// RUN: kopt compile %s | FileCheck %s --implicit-check-not='.extern .func'
// RUN: kopt %s --emit-bytecode -o %t.mlirbc
// RUN: kopt compile %t.mlirbc | FileCheck %s --implicit-check-not='.extern .func'
// CHECK: .entry k(
// CHECK: sqrt.rn.f32
// CHECK: sin.approx.f32

// RUN: kopt compile %s --prec-sqrt=false | FileCheck %s --check-prefix=SQRT
// SQRT: sqrt.approx.f32

// RUN: kopt compile %s --emit manifest | FileCheck %s --check-prefix=MANIFEST
// MANIFEST:      "kind": "pointer",
// MANIFEST-NEXT: "written": false
// MANIFEST:      "kind": "pointer",
// MANIFEST-NEXT: "written": true
// MANIFEST:      "scalar": "f32"
// MANIFEST:      "kind": "bytes",
// MANIFEST-NEXT: "size": 16,

// A byte-order mark is no part of the text.
// RUN: printf '\357\273\277' > %t.marked && cat %s >> %t.marked && kopt %t.marked | FileCheck %s --check-prefix=MARK
// MARK: llvm.func @k

llvm.func @k(%in: !llvm.ptr {llvm.readonly}, %out: !llvm.ptr<1>, %y: f32,
             %pair: !llvm.ptr {llvm.byval = !llvm.struct<(i8, f64)>}) attributes {nvvm.kernel} {
  %i = nvvm.read.ptx.sreg.tid.x : i32
  %place = llvm.getelementptr %in[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f32
  %x = llvm.load %place : !llvm.ptr -> f32
  %0 = llvm.intr.sqrt(%x) : (f32) -> f32
  %1 = llvm.intr.sin(%0) {fastmathFlags = #llvm.fastmath<afn>} : (f32) -> f32
  %2 = llvm.intr.fabs(%1) : (f32) -> f32
  %3 = llvm.intr.pow(%2, %y) : (f32, f32) -> f32
  %4 = llvm.frem %3, %y : f32
  %5 = llvm.intr.copysign(%4, %x) : (f32, f32) -> f32
  %6 = llvm.intr.floor(%5) : (f32) -> f32
  %7 = llvm.intr.sincos(%6) : (f32) -> !llvm.struct<(f32, f32)>
  %8 = llvm.extractvalue %7[1] : !llvm.struct<(f32, f32)>
  %9 = llvm.intr.powi(%8, %i) : (f32, i32) -> f32
  llvm.store %9, %out : f32, !llvm.ptr<1>
  llvm.return
}
