// A hint names global memory only where the array is known to be there, and a volatile load is never merged.
// RUN: kopt compile %s --arch sm_90 --emit ptx | FileCheck %s
// RUN: kopt compile %s --arch sm_90 --emit cubin -o %t
// RUN: kopt --canonicalize --cse %s | FileCheck %s --check-prefix=KEPT

// CHECK-LABEL: .entry global(
// CHECK: ld.global.lu.b8
// CHECK-COUNT-2: ld.volatile.global
// CHECK: st.global.wt.b8
// KEPT-COUNT-2: kernel.hinted_load volatile
// KEPT: kernel.hinted_store write_through
kernel.func @global(%x: memref<?xi8>, %i: index) {
  %last = kernel.hinted_load last_use %x[%i] : memref<?xi8>
  %first = kernel.hinted_load volatile %x[%i] : memref<?xi8>
  %second = kernel.hinted_load volatile %x[%i] : memref<?xi8>
  %change = arith.subi %second, %first : i8
  %sum = arith.addi %last, %change : i8
  kernel.hinted_store write_through %sum, %x[%i] : memref<?xi8>
  kernel.return
}

// CHECK-LABEL: .entry anywhere(
// CHECK: ld.volatile
// CHECK: st.wt.b32
kernel.func @anywhere(%pointer: !llvm.ptr) {
  %cell = kernel.array_at %pointer : memref<f32>
  %value = kernel.hinted_load volatile %cell[] : memref<f32>
  kernel.hinted_store write_through %value, %cell[] : memref<f32>
  kernel.return
}

// CHECK-LABEL: .entry wide(
// CHECK: ld.volatile
kernel.func @wide(%x: memref<complex<f64>>, %y: memref<complex<f64>>) {
  %value = kernel.hinted_load volatile %x[] : memref<complex<f64>>
  memref.store %value, %y[] : memref<complex<f64>>
  kernel.return
}
