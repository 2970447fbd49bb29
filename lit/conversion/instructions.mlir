// Each op becomes the hardware's own instruction, and assembles.
// RUN: kopt compile %s --arch sm_80 | FileCheck %s
// RUN: kopt compile %s --arch sm_75 -O0 --emit cubin -o %t
// RUN: kopt compile %s --arch sm_120 --emit cubin -o %t

// CHECK-DAG: .extern .shared .align 64 .b8 dynamic_shared[];
// CHECK-DAG: .const .align 4 .b8 const_array{{.*}}[8]
// CHECK-DAG: .b8 format[4] = {37, 100, 10

// CHECK-LABEL: .entry synchronisation(
// CHECK:       bar.red.popc.u32
// CHECK:       bar.red.and.pred
// CHECK:       bar.red.or.pred
// CHECK:       bar.warp.sync
// CHECK:       fence.sc.cta
// CHECK:       fence.sc.gpu
// CHECK:       fence.sc.sys
// CHECK:       nanosleep.u32
kernel.func @synchronisation(%p: i1, %out: memref<i1>) {
  %count = kernel.barrier_count %p
  %all = kernel.barrier_all %p
  %any = kernel.barrier_any %all
  kernel.sync_warp %count
  kernel.fence block
  kernel.fence device
  kernel.fence system
  kernel.nanosleep %count
  memref.store %any, %out[] : memref<i1>
  kernel.return
}

// CHECK-LABEL: .entry warp(
// CHECK:       activemask.b32
// CHECK:       vote.sync.all.pred
// CHECK:       vote.sync.any.pred
// CHECK:       vote.sync.uni.pred
// CHECK:       vote.sync.ballot.b32
// CHECK:       match.any.sync.b64
// CHECK:       match.all.sync.b32
// CHECK:       %lanemask_ge
// CHECK:       redux.sync.max.u32
// CHECK:       brev.b32
kernel.func @warp(%p: i1, %v: f64, %out: memref<i32>) {
  %mask = kernel.active_mask
  %all = kernel.vote all %mask, %p
  %any = kernel.vote any %mask, %all
  %same = kernel.vote uniform %mask, %any
  %ballot = kernel.ballot %mask, %same
  %peers = kernel.match_any %ballot, %v : f64
  %members, %equal = kernel.match_all %mask, %peers : i32
  %above = kernel.lane_mask ge
  %most = kernel.warp_reduce umax %members, %above : i32
  %reversed = kernel.brev %most : i32
  memref.store %reversed, %out[] : memref<i32>
  kernel.return
}

// CHECK-LABEL: .entry cells(
// CHECK:       ld.acquire.sys.b32
// CHECK:       atom.acq_rel.cta.cas.b32
// CHECK:       atom.global.cas.b32
// CHECK:       st.release.gpu.b32
kernel.func @cells(%v: f32, %x: memref<f32>) {
  %a = kernel.atomic_load %x[] scope(system) order(acquire) : memref<f32>
  %b = kernel.atomic_cas %a, %v, %x[] scope(block) order(acq_rel) : memref<f32>
  %c = kernel.atomic_cas %b, %v, %x[] : memref<f32>
  kernel.atomic_store %c, %x[] order(release) : memref<f32>
  kernel.return
}

// CHECK-LABEL: .entry arrays(
// CHECK-DAG:   %dynamic_smem_size
// CHECK-DAG:   ld.shared.v4
// CHECK-DAG:   st.global.v4
kernel.func @arrays(%i: index, %out: memref<?xi32>) {
  %zero = arith.constant 0 : index
  %words = kernel.dynamic_shared : memref<?xi32>
  %bytes = kernel.dynamic_shared {alignment = 64 : i32} : memref<?xi8>
  %length = memref.dim %bytes, %zero : memref<?xi8>
  %row = vector.load %words[%i] {alignment = 16} : memref<?xi32>, vector<4xi32>
  vector.store %row, %out[%length] {alignment = 16} : memref<?xi32>, vector<4xi32>
  %empty = kernel.const_array dense<> : memref<0xi32>
  kernel.return
}

// CHECK-LABEL: .entry table(
// CHECK:       ld.const.u32
// CHECK:       vprintf
kernel.func @table(%i: index) {
  %table = kernel.const_array dense<[3, 5]> : memref<2xi32>
  %v = memref.load %table[%i] : memref<2xi32>
  kernel.printf "%d\n", %v : i32
  kernel.return
}
