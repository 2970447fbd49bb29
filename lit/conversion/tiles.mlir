// Matrices, copies and cache hints use the target's instructions, and are expanded where it has none.
// RUN: kopt compile %s --arch sm_90 --emit ptx | FileCheck %s
// RUN: kopt compile %s --arch sm_75 --emit ptx | FileCheck %s --check-prefix=OLD --implicit-check-not=cp.async
// RUN: kopt compile %s --arch sm_75 --emit cubin -o %t

// CHECK: cp.async.cg.shared.global
// CHECK: cp.async.wait_group 0
// CHECK: ldmatrix.sync.aligned
// CHECK: mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
// OLD: shfl.sync
kernel.func @square(%x: memref<16x16xbf16>, %y: memref<16x16xf32>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %zeros = arith.constant dense<0.0> : vector<8xf32>
  %t = kernel.thread_id x
  %row = arith.remui %t, %c16 : index
  %half = arith.divui %t, %c16 : index
  %column = arith.muli %half, %c8 : index
  %tile = kernel.shared_array {alignment = 16 : i32} : memref<16x16xbf16>
  kernel.async_copy %x[%row, %column], %tile[%row, %column] {count = 8 : i32} : memref<16x16xbf16>, memref<16x16xbf16>
  kernel.async_commit
  kernel.async_wait
  kernel.barrier
  %a = kernel.matrix_load a %tile[%c0, %c0] {aligned} : memref<16x16xbf16> -> vector<8xbf16>
  %b = kernel.matrix_load b %tile[%c0, %c0] {aligned} : memref<16x16xbf16> -> vector<8xbf16>
  %c = kernel.matrix_multiply %a, %b, %zeros : vector<8xbf16>, vector<8xbf16>, vector<8xf32>
  kernel.matrix_store %c, %y[%c0, %c0] : vector<8xf32>, memref<16x16xf32>
  kernel.return
}

// CHECK: ld.global.cs.b32
// CHECK: st.global.cg.b32
kernel.func @stream(%x: memref<?xf32>, %y: memref<?xf32>) {
  %i = kernel.global_id x
  %value = kernel.hinted_load streaming %x[%i] : memref<?xf32>
  kernel.hinted_store global %value, %y[%i] : memref<?xf32>
  kernel.return
}
