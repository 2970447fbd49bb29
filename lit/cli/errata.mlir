// Before CUDA 13.3 the assembler does not wrap the negation of a 16-bit integer.

// RUN: kopt compile %s --arch sm_90 | FileCheck %s --implicit-check-not=neg.s16 --implicit-check-not=abs.s16 --implicit-check-not=sub.s16
// RUN: kopt compile %s --arch sm_90 --emit cubin -o %t
// CHECK-DAG: mul.lo.s16 %rs{{.*}}, -1;
// CHECK-DAG: mad.lo.s16
// CHECK-DAG: max.s16

kernel.func @k(%a: i16, %b: i16, %c: i16, %x: memref<?xi16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i16
  %negated = arith.subi %zero, %a : i16
  %difference = arith.subi %a, %b : i16
  %magnitude = math.absi %c : i16
  memref.store %negated, %x[%c0] : memref<?xi16>
  memref.store %difference, %x[%c1] : memref<?xi16>
  memref.store %magnitude, %x[%c2] : memref<?xi16>
  kernel.return
}
