// RUN: kopt %s --convert-kernel-to-gpu --convert-kernel-to-nvvm --split-input-file \
// RUN:   | kopt --split-input-file | FileCheck %s --implicit-check-not=memref --implicit-check-not=nuw

// CHECK-LABEL: gpu.func @abi(
// CHECK-SAME:    %{{[^:]*}}: i8,
// CHECK-SAME:    %{{[^:]*}}: !llvm.ptr,
// CHECK-SAME:    %{{[^:]*}}: !llvm.ptr, %{{[^:]*}}: i64,
// CHECK-SAME:    %{{[^:]*}}: !llvm.ptr, %{{[^:]*}}: i64, %{{[^:]*}}: i64, %{{[^:]*}}: i64,
// CHECK-SAME:    %{{[^:]*}}: !llvm.struct<(f32, f32)>) kernel
kernel.func @abi(%flag: i1, %fixed: memref<4xf32>, %rows: memref<?x3xf32>,
                 %view: memref<?x?xf32, strided<[?, 1], offset: ?>>, %z: complex<f32>) {
  kernel.return
}

// -----

// CHECK-LABEL: gpu.func @booleans_are_bytes
// CHECK:       %[[BYTE:.*]] = llvm.load {{.*}} -> i8
// CHECK:       %[[FLAG:.*]] = arith.cmpi ne, %[[BYTE]]
// CHECK:       %[[STORED:.*]] = arith.extui %[[FLAG]] : i1 to i8
// CHECK:       llvm.store %[[STORED]]
kernel.func @booleans_are_bytes(%from: memref<i1>, %to: memref<i1>) {
  %flag = memref.load %from[] : memref<i1>
  memref.store %flag, %to[] : memref<i1>
  kernel.return
}

// -----

// CHECK-LABEL: gpu.func @atomic_keeps_the_offset
// CHECK:       %[[STRIDE:.*]] = arith.constant -2 : index
// CHECK:       %[[SCALED:.*]] = arith.muli %{{.*}}, %[[STRIDE]]
// CHECK:       %[[OFFSET:.*]] = arith.constant 6 : index
// CHECK:       arith.addi %[[OFFSET]], %[[SCALED]]
// CHECK:       %[[CELL:.*]] = llvm.getelementptr inbounds
// CHECK:       llvm.atomicrmw add %[[CELL]], %{{.*}} syncscope("device") monotonic
kernel.func @atomic_keeps_the_offset(%x: memref<8xi32>, %i: index, %v: i32) {
  %view = memref.reinterpret_cast %x to offset: [6], sizes: [4], strides: [-2]
      : memref<8xi32> to memref<4xi32, strided<[-2], offset: 6>>
  %old = kernel.atomic add %v, %view[%i] : memref<4xi32, strided<[-2], offset: 6>>
  kernel.return
}

// -----

// CHECK-LABEL: func.func private @first(
// CHECK-SAME:    !llvm.struct<(ptr, i64, i64, i64)>) -> f32
// CHECK-LABEL: gpu.func @arrays_cross_branches_and_calls
// CHECK:       scf.if %{{.*}} -> (!llvm.struct<(ptr, i64, i64, i64)>)
// CHECK:       call @first
func.func private @first(%x: memref<?xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %v = memref.load %x[%c0] : memref<?xf32>
  return %v : f32
}

kernel.func @arrays_cross_branches_and_calls(%which: i1, %a: memref<?xf32>, %b: memref<?xf32>) {
  %x = scf.if %which -> memref<?xf32> {
    scf.yield %a : memref<?xf32>
  } else {
    scf.yield %b : memref<?xf32>
  }
  %v = func.call @first(%x) : (memref<?xf32>) -> f32
  kernel.return
}

// -----

// CHECK:       llvm.mlir.global internal @shared_array() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<32 x i8>
// CHECK-NEXT:    llvm.mlir.undef
// CHECK-LABEL: gpu.func @shared
// CHECK:       llvm.addrspacecast %{{.*}} : !llvm.ptr<3> to !llvm.ptr
kernel.func @shared() {
  %tile = kernel.shared_array : memref<4xf64>
  kernel.return
}
