// RUN: split-file %s %t
// RUN: kopt %t/asserts.mlir --convert-kernel-to-gpu --convert-kernel-to-nvvm | FileCheck %s
// RUN: kopt compile %t/asserts.mlir --emit manifest | FileCheck %s --check-prefix=MANIFEST
// RUN: kopt compile %t/asserts.mlir | FileCheck %s --check-prefix=PTX
// RUN: kopt compile %t/plain.mlir | FileCheck %s --check-prefix=PLAIN --implicit-check-not=exit --implicit-check-not=ld.relaxed

// The record has room for the most values of any site, and takes a name that is free.
// CHECK:       llvm.mlir.global external @kopt_fault_record_() {{.*}} !llvm.array<80 x i8>
// CHECK-LABEL: func.func private @callee
// CHECK:         %[[FIRST:.*]] = arith.constant 1 : i64
// CHECK:         call @kopt_fail(%[[FIRST]], %arg1, %arg1)
// CHECK-LABEL: gpu.func @kopt_fault_record
// CHECK:         %[[SECOND:.*]] = arith.constant 2 : i64
// CHECK:         call @kopt_fail_1(%[[SECOND]])

// MANIFEST:      "cooperative": true
// MANIFEST:      "cooperative": false
// MANIFEST:      "symbol": "kopt_fault_record_"
// MANIFEST:      "message": "assertion failed: {} and {}"
// MANIFEST-NEXT: "values": 2
// MANIFEST:      "line": 2
// MANIFEST:      "function": "callee"
// MANIFEST:      "message": "assertion failed: second"

// A wait for the grid also polls the record.
// PTX-LABEL: .entry kopt_fault_record(
// PTX-DAG:   atom.release.gpu.add.u32
// PTX-DAG:   ld.acquire.gpu.b32
// PTX-DAG:   ld.relaxed.gpu.b64
// PTX-DAG:   atom.global.cas.b64
// PTX-DAG:   exit;
// PTX-LABEL: .entry bystander(
// PTX-NOT:   kopt_fault_record

// PLAIN-NOT: kopt_fault_record
// PLAIN: %envreg1
// PLAIN: ld.acquire.gpu.b32

//--- asserts.mlir
func.func private @callee(%ok: i1, %i: index) {
  kernel.assert %ok, "{} and {}"(%i, %i)
  return
}

kernel.func @kopt_fault_record(%a: i1, %b: i1, %i: index) {
  func.call @callee(%a, %i) : (i1, index) -> ()
  kernel.assert %b, "second"
  kernel.grid_sync
  kernel.return
}

kernel.func @bystander() {
  kernel.return
}

//--- plain.mlir
kernel.func @waits() {
  kernel.grid_sync
  kernel.return
}
