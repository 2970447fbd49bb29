// Before CUDA 13.3 the assembler does not wrap the negation of a 16-bit integer.

// DEFINE: %{check} = FileCheck %s --implicit-check-not=neg.s16 --implicit-check-not=abs.s16 --implicit-check-not=sub.s16
// RUN: kopt compile %s --arch sm_90 | %{check}
// RUN: kopt compile %s --arch sm_90 --lto | %{check}
// RUN: echo 'kernel.func @other() { kernel.return }' > %t.mlir && kopt compile %s --arch sm_90 --emit ltoir -o %t.ltoir
// RUN: kopt compile %t.mlir --arch sm_90 --lto --link %t.ltoir | %{check}
// RUN: kopt compile %s --arch sm_90 --lto --emit cubin -o %t 2>&1 | count 0
// With `-g` a cubin holds the PTX that it was assembled from.
// RUN: kopt compile %t.mlir --arch sm_90 --link %t.ltoir -g --emit cubin -o %t
// RUN: llvm-strings %t | not grep -E '(neg|abs|sub).s16'
// RUN: llvm-strings %t | grep mad.lo.s16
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
