// RUN: kopt %s --convert-kernel-to-gpu --kernel-expand-ops --convert-kernel-to-nvvm | FileCheck %s

// CHECK-LABEL: @segments
// CHECK:       %[[UP:.*]] = arith.constant 6144 : i32
// CHECK:       nvvm.shfl.sync up %arg0, %arg1, %arg2, %[[UP]]
// CHECK:       %[[XOR:.*]] = arith.constant 31 : i32
// CHECK:       nvvm.shfl.sync bfly %arg0, %{{.*}}, %arg2, %[[XOR]]
func.func @segments(%mask: i32, %v: i32, %offset: i32) -> i32 {
  %a = kernel.shuffle up %mask, %v, %offset {width = 8 : i32} : i32
  %b = kernel.shuffle xor %mask, %a, %offset : i32
  return %b : i32
}

// CHECK-LABEL:   @a_shuffle_for_each_word
// CHECK-COUNT-4: nvvm.shfl.sync idx
// CHECK-NOT:     nvvm.shfl.sync
func.func @a_shuffle_for_each_word(%mask: i32, %v: complex<f64>, %offset: i32) -> complex<f64> {
  %r = kernel.shuffle idx %mask, %v, %offset : complex<f64>
  return %r : complex<f64>
}
