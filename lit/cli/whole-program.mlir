// A division calls a helper routine. As relocatable code this kernel has 30 registers, and from ptxas alone 24.
// RUN: kopt compile %s --arch sm_90 --emit manifest | FileCheck %s
// RUN: kopt compile %s --arch sm_90 --emit manifest --line-info | FileCheck %s

// CHECK: "registers": {{1[0-9]|2[0-4]}},
kernel.func @divide(%x: memref<32xi64>, %n: i64) {
  %i = kernel.thread_id x
  %value = memref.load %x[%i] : memref<32xi64>
  %quotient = arith.divsi %value, %n : i64
  memref.store %quotient, %x[%i] : memref<32xi64>
  kernel.return
}
