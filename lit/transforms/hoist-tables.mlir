// RUN: kopt %s --kernel-hoist-arrays --verify-diagnostics | FileCheck %s

// Equal tables merge, and a table that does not fit leaves the room to a later one that does.
// CHECK-DAG: constant @[[SMALL:.*]] : memref<2xi32, 4> = dense<[1, 2]>
// CHECK-DAG: constant @[[SPILLED:.*]] : memref<16384xi32, 1> = dense<3>
// CHECK-DAG: constant @[[LAST:.*]] : memref<16380xi32, 4> = dense<3>
// CHECK:     kernel.func @tables
// CHECK:       memref.get_global @[[SMALL]] :
// CHECK:       memref.get_global @[[SMALL]] :
// CHECK:       memref.get_global @[[SPILLED]] :
// CHECK:       memref.get_global @[[LAST]] :
kernel.func @tables() {
  %a = kernel.const_array dense<[1, 2]> : memref<2xi32>
  %b = kernel.const_array dense<[1, 2]> : memref<2xi32>
  // expected-remark @+1 {{this table of 65536 bytes goes to read-only global memory, as the constant bank has 65520 of its 65536 left}}
  %c = kernel.const_array dense<3> : memref<16384xi32>
  %d = kernel.const_array dense<3> : memref<16380xi32>
  kernel.return
}
