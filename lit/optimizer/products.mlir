// A sum of products of halves goes to the tensor cores only with permission, and its tiles come by asynchronous copy.
// DEFINE: %{compile} = kopt compile %s --arch sm_90 --remarks --grid 128,256 --block 16,16 \
// DEFINE:   --arg zeros:4096x512 --arg zeros:512x2048 --arg zeros:4096x2048
// RUN: %{compile} --reassociate 2>&1 | FileCheck %s
// RUN: %{compile} --fast-math 2>&1 | FileCheck %s --check-prefix=KEPT --implicit-check-not=mma.sync

// CHECK-DAG: remark: gave this loop to the tensor cores: a block takes 128 × 256 sums
// CHECK-DAG: cp.async.cg.shared.global
// CHECK-DAG: ldmatrix.sync.aligned.m8n8.x4.trans
// CHECK-DAG: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
// KEPT: remark: this sum of products is not given to the tensor cores, which would reorder it
kernel.func @product(%a: memref<?x?xf16>, %b: memref<?x?xf16>, %c: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %j = kernel.global_id x
  %i = kernel.global_id y
  %end = memref.dim %a, %c1 : memref<?x?xf16>
  %total = scf.for %k = %c0 to %end step %c1 iter_args(%sum = %zero) -> f32 {
    %x = memref.load %a[%i, %k] : memref<?x?xf16>
    %y = memref.load %b[%k, %j] : memref<?x?xf16>
    %u = arith.extf %x : f16 to f32
    %v = arith.extf %y : f16 to f32
    %next = math.fma %u, %v, %sum : f32
    scf.yield %next : f32
  }
  memref.store %total, %c[%i, %j] : memref<?x?xf32>
  kernel.return
}
