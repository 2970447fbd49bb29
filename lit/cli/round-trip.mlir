// Text that is printed below the `gpu` level keeps its assertions and its need of a cooperative launch.

// DEFINE: %{check} = --emit manifest | FileCheck %s
// RUN: kopt compile %s %{check}
// RUN: kopt compile %s --emit nvvm | kopt compile - %{check}
// RUN: kopt %s --kernel-lower-to-nvvm | kopt compile - %{check}
// RUN: kopt %s --kernel-lower-to-gpu --kernel-expand-ops --convert-kernel-to-nvvm | kopt compile - %{check}
// RUN: kopt compile %s --emit llvm -o %t.ll && kopt compile %t.ll %{check}
// RUN: kopt compile %s --emit nvvm-ir -o %t.nvvm.ll && kopt compile %t.nvvm.ll %{check}

// RUN: sed 's/@kopt_fault_record/@renamed/g' %t.ll > %t.renamed.ll
// RUN: not kopt compile %t.renamed.ll 2>&1 | grep "needs the variable 'kopt_fault_record'"
// RUN: sed 's/sites/other/' %t.ll > %t.damaged.ll
// RUN: not kopt compile %t.damaged.ll 2>&1 | grep "'kopt-faults' is damaged"

// CHECK: "name": "plain"
// CHECK: "cooperative": false
kernel.func @plain() { kernel.return }

// CHECK: "name": "waits"
// CHECK: "cooperative": true
kernel.func @waits(%ok: i1, %n: index) {
  func.call @wait() : () -> ()
  // CHECK: "symbol": "kopt_fault_record"
  // CHECK: "message": "assertion failed: {} is \"größer\""
  // CHECK-NEXT: "values": 1
  // CHECK: "file": "{{.*}}round-trip.mlir"
  // CHECK-NEXT: "line": [[#@LINE + 1]]
  kernel.assert %ok, "{} is \"größer\""(%n)
  kernel.return
}

func.func private @wait() {
  kernel.grid_sync
  return
}
