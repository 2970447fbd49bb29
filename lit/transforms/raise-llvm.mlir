// RUN: kopt %s --split-input-file --kernel-raise-llvm=parameters=true | FileCheck %s
// RUN: kopt %s --split-input-file --kernel-raise-llvm | FileCheck %s --check-prefix=POINTERS

// CHECK-LABEL: kernel.func @scale(%{{.*}}: memref<?xf32>, %{{.*}}: f32)
// CHECK: kernel.thread_id x
// CHECK: memref.load
// CHECK: arith.mulf
// CHECK: memref.store
// CHECK-NOT: llvm.
// POINTERS-LABEL: kernel.func @scale(%{{.*}}: !llvm.ptr, %{{.*}}: f32)
// POINTERS: llvm.load
llvm.func @scale(%x: !llvm.ptr, %a: f32) attributes {nvvm.kernel} {
  %t = nvvm.read.ptx.sreg.tid.x : i32
  %p = llvm.getelementptr %x[%t] : (!llvm.ptr, i32) -> !llvm.ptr, f32
  %v = llvm.load %p : !llvm.ptr -> f32
  %w = llvm.fmul %v, %a : f32
  llvm.store %w, %p : f32, !llvm.ptr
  llvm.return
}

// -----

// A pointer that goes round a loop is an offset.
// CHECK-LABEL: kernel.func @clear(%{{.*}}: memref<?xi32>
// CHECK: ^bb1(%[[AT:.*]]: index):
// CHECK: memref.store %{{.*}}, %{{.*}}[%[[AT]]]
// CHECK: arith.cmpi ne
llvm.func @clear(%x: !llvm.ptr, %n: i64) attributes {nvvm.kernel} {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %end = llvm.getelementptr %x[%n] : (!llvm.ptr, i64) -> !llvm.ptr, i32
  llvm.br ^loop(%x : !llvm.ptr)
^loop(%p: !llvm.ptr):
  llvm.store %zero, %p : i32, !llvm.ptr
  %next = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, i32
  %more = llvm.icmp "ne" %next, %end : !llvm.ptr
  llvm.cond_br %more, ^loop(%next : !llvm.ptr), ^done
^done:
  llvm.return
}

// -----

// An array of structs has the smallest element that is accessed.
// CHECK-LABEL: kernel.func @fields(%{{.*}}: memref<?xi32>
// CHECK: memref.load {{.*}} memref<?xi32>
// CHECK: vector.store {{.*}} memref<?xi32>, vector<2xi32>
llvm.func @fields(%x: !llvm.ptr, %i: i64) attributes {nvvm.kernel} {
  %count = llvm.getelementptr %x[%i, 0] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.struct<(i32, f64)>
  %total = llvm.getelementptr %x[%i, 1] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.struct<(i32, f64)>
  %n = llvm.load %count : !llvm.ptr -> i32
  %f = llvm.sitofp %n : i32 to f64
  llvm.store %f, %total : f64, !llvm.ptr
  llvm.return
}

// -----

// CHECK: memref.global "private" @tile : memref<32xf32, 3>
// CHECK-LABEL: kernel.func @together
// CHECK: kernel.atomic add
// CHECK: kernel.barrier
// POINTERS-LABEL: kernel.func @together
// POINTERS: kernel.atomic add
llvm.mlir.global internal @tile() {addr_space = 3 : i32} : !llvm.array<32 x f32>
llvm.func @together(%v: f32) attributes {nvvm.kernel} {
  %p = llvm.mlir.addressof @tile : !llvm.ptr<3>
  %old = llvm.atomicrmw fadd %p, %v syncscope("device") monotonic : !llvm.ptr<3>, f32
  nvvm.barrier0
  llvm.return
}

// -----

// A pointer that may be into either of two arrays stays one.
// CHECK-LABEL: kernel.func @either
// CHECK: arith.select {{.*}} : !llvm.ptr
// CHECK: llvm.store
llvm.func @either(%x: !llvm.ptr, %y: !llvm.ptr, %first: i1, %v: i32) attributes {nvvm.kernel} {
  %p = llvm.select %first, %x, %y : i1, !llvm.ptr
  llvm.store %v, %p : i32, !llvm.ptr
  llvm.return
}
