// RUN: kopt %s --kernel-warn-divergence 2>&1 > /dev/null | FileCheck %s --implicit-check-not=warning:

// A sum of `index` differs within a warp, as one of `arith` does.
kernel.func @sum(%x: memref<?xindex>) {
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %all = arith.constant -1 : i32
  %thread = kernel.thread_id x
  %next = index.add %thread, %c1
  %is_early = arith.cmpi slt, %next, %c5 : index
  scf.if %is_early {
    // CHECK: :[[@LINE+1]]:{{.*}} warning:
    kernel.sync_warp %all
  }
  memref.store %thread, %x[%thread] : memref<?xindex>
  kernel.return
}

// A quotient may number the warps.
kernel.func @quotient(%x: memref<?xindex>, %size: index) {
  %c5 = arith.constant 5 : index
  %all = arith.constant -1 : i32
  %thread = kernel.thread_id x
  %warp = index.divu %thread, %size
  %is_early = arith.cmpi slt, %warp, %c5 : index
  scf.if %is_early {
    kernel.sync_warp %all
  }
  memref.store %thread, %x[%thread] : memref<?xindex>
  kernel.return
}
