// RUN: kopt %s --kernel-pair-halves --kernel-simplify | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>

// CHECK-LABEL: @alike
// CHECK-NEXT: %[[PAIR:.*]] = memref.load
// CHECK-NEXT: kernel.hmul %[[PAIR]], %[[PAIR]] : vector<2xf16>
kernel.func @alike(%x: memref<vector<2xf16>>)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %pair = memref.load %x[] : memref<vector<2xf16>>
  %a, %b = vector.to_elements %pair : vector<2xf16>
  %p = kernel.hmul %a, %a : f16
  %q = kernel.hmul %b, %b : f16
  %both = vector.from_elements %p, %q : vector<2xf16>
  memref.store %both, %x[] : memref<vector<2xf16>>
  kernel.return
}

// CHECK-LABEL: @unlike
// CHECK: kernel.hmul {{.*}} : f16
kernel.func @unlike(%x: memref<vector<2xf16>>)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %pair = memref.load %x[] : memref<vector<2xf16>>
  %a, %b = vector.to_elements %pair : vector<2xf16>
  %p = kernel.hmul %a, %a : f16
  %q = kernel.hadd %b, %b : f16
  %both = vector.from_elements %p, %q : vector<2xf16>
  memref.store %both, %x[] : memref<vector<2xf16>>
  kernel.return
}
