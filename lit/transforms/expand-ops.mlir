// RUN: kopt %s --kernel-expand-ops | FileCheck %s --check-prefixes=CHECK,SHUFFLE
// RUN: kopt %s --kernel-expand-ops=arch=sm_80 | FileCheck %s --check-prefixes=CHECK,REDUX

// CHECK-LABEL:     @integers
// SHUFFLE:         kernel.ballot %arg0, %true
// SHUFFLE-COUNT-5: kernel.shuffle xor
// SHUFFLE:         } else {
// SHUFFLE:           scf.while
// SHUFFLE:             kernel.shuffle idx
// SHUFFLE-NOT:     kernel.warp_reduce
// REDUX-NEXT:      kernel.warp_reduce umin %arg0, %arg1 : i32
// REDUX-COUNT-2:   kernel.warp_reduce xor %arg0, %{{.*}} : i32
func.func @integers(%mask: i32, %word: i32, %long: i64) {
  %a = kernel.warp_reduce umin %mask, %word : i32
  %b = kernel.warp_reduce xor %mask, %long : i64
  return
}

// All lanes take the sum of lane 0.
// CHECK-LABEL:   @floats
// CHECK:         kernel.shuffle xor %{{.*}}, %{{.*}}, %c16
// CHECK-COUNT-4: kernel.shuffle xor
// CHECK:         kernel.shuffle idx %{{.*}}, %{{.*}}, %c0
// CHECK:         } else {
// CHECK:         kernel.match_any %arg0, %{{.*}} : i32
func.func @floats(%mask: i32, %v: f32) {
  %a = kernel.warp_reduce add %mask, %v : f32
  %b = kernel.match_any %mask, %v : f32
  return
}

// CHECK-LABEL: @a_pair_is_one_word
// CHECK:       kernel.shuffle up {{.*}} {width = 8 : i32} : i32
// CHECK-NOT:   kernel.shuffle
func.func @a_pair_is_one_word(%mask: i32, %v: vector<2xf16>) {
  %a = kernel.shuffle up %mask, %v, %mask {width = 8 : i32} : vector<2xf16>
  return
}

// A value that loses swaps nothing, unless it must release.
// CHECK-LABEL: @extrema
// CHECK:       kernel.atomic_load %arg0[] scope(block) order(acquire)
// CHECK:         %[[WINS:.*]] = arith.cmpf olt, %{{.*}}, %[[VALUE:.*]] : f64
// CHECK:         scf.if %[[WINS]]
// CHECK-NEXT:      kernel.atomic_cas %{{.*}}, %[[VALUE]], %{{.*}}[] scope(block) order(acquire)
// CHECK:       kernel.atomic_load %arg0[] :
// CHECK-NOT:     scf.if
// CHECK:         kernel.atomic_cas {{.*}} order(release)
// CHECK:       kernel.atomic add
func.func private @extrema(%x: memref<f64>, %v: f64) {
  %a = kernel.atomic max %v, %x[] scope(block) order(acquire) : memref<f64>
  %b = kernel.atomic nanmin %v, %x[] order(release) : memref<f64>
  %c = kernel.atomic add %v, %x[] : memref<f64>
  return
}

// CHECK-LABEL: @bits
// CHECK:       "llvm.bitreverse"(%arg0) : (i8) -> i8
// CHECK:       math.cttz %arg0
func.func @bits(%x: i8) {
  %a = kernel.brev %x : i8
  %b = kernel.ffs %x : i8
  return
}

// CHECK-LABEL: @printf
// CHECK-NEXT:  arith.extsi %arg0 : i8 to i32
// CHECK-NEXT:  arith.extui %arg0 : i8 to i64
// CHECK-NEXT:  arith.extui %arg1 : i1 to i32
// CHECK-NEXT:  arith.extf %arg2 : f16 to f64
// CHECK-NEXT:  arith.index_castui %arg3 : index to i64
// CHECK-NEXT:  kernel.printf {{.*}} : i32, i64, i32, f64, i64
func.func @printf(%byte: i8, %flag: i1, %half: f16, %i: index) {
  kernel.printf "%d %llx %d %g %lld", %byte, %byte, %flag, %half, %i : i8, i8, i1, f16, index
  return
}
