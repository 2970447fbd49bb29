// RUN: kopt %s --kernel-check-program --kernel-manage-heap --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: kernel.func @carried
// CHECK:      %[[LIST:.*]] = llvm.alloca
// CHECK:      %[[FLOOR:.*]] = llvm.load %[[LIST]]
// CHECK-NEXT: call @kopt_collect{{.*}}(%[[LIST]], %[[FLOOR]])
// CHECK:      scf.for {{.*}} iter_args(%[[BEFORE:.*]] = %{{.*}}) ->
// CHECK-NEXT:   unrealized_conversion_cast %[[BEFORE]]
// CHECK-NEXT:   llvm.ptrtoint
// CHECK-NEXT:   %[[KEPT:.*]] = llvm.freeze
// CHECK-NEXT:   call @kopt_collect{{.*}}(%[[LIST]], %[[FLOOR]], %[[KEPT]])
// CHECK:        call @kopt_allocate(%[[LIST]]
// CHECK:        scf.yield
// CHECK:      call @checks(%{{.*}}, %[[LIST]])
// CHECK-NEXT: call @kopt_free_all(%[[LIST]])
// CHECK-NEXT: kernel.return
kernel.func @carried(%n: index, %ok: i1) {
  %first = memref.alloc(%n) : memref<?xf32>
  %last = scf.for %i = %n to %n step %n iter_args(%before = %first) -> memref<?xf32> {
    %next = memref.alloc(%n) : memref<?xf32>
    memref.copy %before, %next : memref<?xf32> to memref<?xf32>
    scf.yield %next : memref<?xf32>
  }
  func.call @checks(%ok) : (i1) -> ()
  kernel.return
}

// A thread that fails in a callee frees its callers' arrays too.
// CHECK-LABEL: func.func private @checks(%arg0: i1, %arg1: !llvm.ptr)
// CHECK:      scf.if
// CHECK-NEXT:   call @kopt_free_all(%arg1) {{.*}}
// CHECK-NEXT: }
// CHECK-NEXT: kernel.assert %arg0
func.func private @checks(%ok: i1) {
  kernel.assert %ok, "all is well"
  return
}

// CHECK-LABEL: kernel.func @apart
// CHECK-NEXT: kernel.assert
// CHECK-NEXT: kernel.return
kernel.func @apart(%ok: i1) {
  kernel.assert %ok, "all is well"
  kernel.return
}

// -----

// expected-note @+1 {{it is exported here}}
func.func @exported(%n: index) {
  // expected-error @+1 {{an allocation on the heap, which may fail, cannot be reached from the export 'exported'}}
  %x = memref.alloc(%n) : memref<?xf32>
  return
}

// -----

kernel.func @shared(%n: index) {
  // expected-error @+1 {{a shared array needs a static shape}}
  %x = memref.alloc(%n) : memref<?xf32, 3>
  kernel.return
}

// -----

kernel.func @strided(%n: index) {
  // expected-error @+1 {{an array that a kernel allocates must have the identity layout}}
  %x = memref.alloc(%n) : memref<?xf32, strided<[2]>>
  kernel.return
}

// -----

kernel.func @frees_its_argument(%x: memref<?xf32>) {
  // expected-error @+1 {{a kernel can free only an array that it has allocated}}
  memref.dealloc %x : memref<?xf32>
  kernel.return
}

// -----

// expected-note @+1 {{so give this function another name}}
func.func private @free(%pointer: !llvm.ptr) {
  return
}

kernel.func @namesake(%n: index) {
  // expected-error @+1 {{an array on the heap needs CUDA's function 'free'}}
  %x = memref.alloc(%n) : memref<?xf32>
  kernel.return
}

// -----

func.func private @allocates(%n: index) {
  %x = memref.alloc(%n) : memref<?xf32>
  return
}

kernel.func @indirect(%n: index) {
  // expected-error @+1 {{'allocates' may run while its thread has arrays on the heap, so it must be called by name}}
  %f = func.constant @allocates : (index) -> ()
  func.call_indirect %f(%n) : (index) -> ()
  kernel.return
}

// -----

kernel.func @reduced(%n: index, %first: memref<?xf32>) {
  // expected-error @+1 {{'scf.parallel' cannot both allocate arrays and give one; use scf.for}}
  %last = scf.parallel (%i) = (%n) to (%n) step (%n) init (%first) -> memref<?xf32> {
    %x = memref.alloc(%n) : memref<?xf32>
    scf.reduce(%x : memref<?xf32>) {
    ^bb0(%a: memref<?xf32>, %b: memref<?xf32>):
      scf.reduce.return %b : memref<?xf32>
    }
  }
  kernel.return
}
