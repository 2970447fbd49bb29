// Names, messages and printed strings stay text: in the IR at each level, in the PTX, and in the manifest.

// RUN: kopt compile %s --arch sm_90 -o %t.ptx && FileCheck %s --check-prefix=PTX --implicit-check-not=evil < %t.ptx
// RUN: kopt compile %s --emit gpu | kopt compile - --arch sm_90 | diff - %t.ptx
// RUN: kopt compile %s --arch sm_90 --emit nvvm | kopt compile - --arch sm_90 | diff - %t.ptx
// RUN: kopt compile %s --arch sm_90 --emit llvm -o %t.ll && kopt compile %t.ll --arch sm_90 | diff - %t.ptx
// RUN: kopt compile %s -g --emit manifest | FileCheck %s --check-prefix=JSON
// RUN: kopt compile %s --kernel llvm.k --grid 1 --block 1 --emit cubin -o %t.cubin
// RUN: not kopt run %s --device cpu --kernel llvm.k --grid 1 --block 1 2>&1 | FileCheck %s --check-prefix=RAN
// RUN: %if gpu %{ not kopt run %s --device gpu -O3 --kernel llvm.k --grid 1 --block 1 2>&1 | FileCheck %s --check-prefix=RAN %}

// PTX-DAG: _$llvm$2Eused[4]
// PTX-DAG: .entry _$llvm$2Ek(
// PTX-DAG: .entry _$a$22$0A$25s$240(
// JSON: "name": "llvm.k",
// JSON-NEXT: "symbol": "_$llvm$2Ek",
// JSON: "name": "a\"\n%s$0",
// JSON: "message": "assertion failed: \"}\n.entry evil; %n $0 \\",
// RAN-DAG: .entry evil() { $0 %d 7
// RAN-DAG: .entry evil; %n $0 \

memref.global @llvm.used : memref<i32> = dense<7>

func.func private @llvm.trap() -> i32 attributes {no_inline} {
  %cell = memref.get_global @llvm.used : memref<i32>
  %value = memref.load %cell[] : memref<i32>
  return %value : i32
}

kernel.func @llvm.k() {
  %value = func.call @llvm.trap() : () -> i32
  kernel.printf "\"\n.entry evil() { $0 %%d %d\n", %value : i32
  %false = arith.constant false
  kernel.assert %false, "\"}\n.entry evil; %n $0 \\"
  kernel.return
}

kernel.func @"a\"\n%s$0"() {
  kernel.return
}
