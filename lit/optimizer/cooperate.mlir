// RUN: kopt %s --split-input-file --kernel-specialize --kernel-simplify --kernel-cooperate 2> %t | FileCheck %s
// RUN: grep remark %t | FileCheck %s --check-prefix=REMARK --implicit-check-not="this loop"

!m = memref<2000x2000xf32>

// No product and no sum: each load ignores an axis, and that is enough. The size is no multiple of a tile.
// REMARK: tiled this loop through shared memory: a block takes 128 along {{.}} by {{[0-9]+}} along {{.}}
// CHECK-LABEL: @min_plus
// CHECK: vector.load %arg0
// CHECK: scf.for
// CHECK: memref.store {{.*}}xf32, 3>
// CHECK: kernel.barrier
// CHECK: vector.load %arg0
// CHECK: memref.load {{.*}}xf32, 3>
// CHECK: arith.minnumf
// CHECK: memref.store {{.*}}, %arg1
// CHECK: {kernel.copies}
kernel.func @min_plus(%d: !m {kernel.alignment = 16, kernel.exclusive}, %r: !m {kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = array<i64: 16, 16, 1>, kernel.grid = array<i64: 125, 125, 1,  125, 125, 1,  1, 1, 1>} {
  %i = kernel.global_id x
  %j = kernel.global_id y
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 2000 : index
  %far = arith.constant 1.0e30 : f32
  %least = scf.for %k = %c0 to %n step %c1 iter_args(%old = %far) -> f32 {
    %p = memref.load %d[%i, %k] : !m
    %q = memref.load %d[%k, %j] : !m
    %way = arith.addf %p, %q : f32
    %new = arith.minnumf %old, %way : f32
    scf.yield %new : f32
  }
  memref.store %least, %r[%i, %j] : !m
  kernel.return
}

// -----

!m = memref<2000x2000xf32>

// A thread that ends would be missed at a barrier, so nothing changes.
// CHECK-LABEL: @asserted
// CHECK-NOT: kernel.launch_plan
// CHECK-NOT: kernel.barrier
// CHECK: kernel.return
kernel.func @asserted(%d: !m, %r: !m, %ok: i1)
    attributes {kernel.block = array<i64: 16, 16, 1>, kernel.grid = array<i64: 125, 125, 1,  125, 125, 1,  1, 1, 1>} {
  %i = kernel.global_id x
  %j = kernel.global_id y
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 2000 : index
  %zero = arith.constant 0.0 : f32
  kernel.assert %ok, "it is not"
  %total = scf.for %k = %c0 to %n step %c1 iter_args(%old = %zero) -> f32 {
    %p = memref.load %d[%i, %k] : !m
    %q = memref.load %d[%k, %j] : !m
    %new = math.fma %p, %q, %old : f32
    scf.yield %new : f32
  }
  memref.store %total, %r[%i, %j] : !m
  kernel.return
}

// -----

!m = memref<4096x4096xf32>

// The helpers take the exponential and the quotient. Only the sum is left to the owners.
// REMARK: staged this loop: {{[0-9]+}} threads load and prepare the iterations of each of yours
// CHECK-LABEL: @scan
// CHECK: math.exp
// CHECK: kernel.barrier
// CHECK-NOT: math.exp
// CHECK: arith.addf
// CHECK-NOT: arith.divf
// CHECK: kernel.barrier
// CHECK-NOT: arith.addf
// CHECK: arith.divf
// CHECK: memref.store {{.*}}, %arg1
kernel.func @scan(%x: !m {kernel.alignment = 16, kernel.exclusive}, %y: !m {kernel.alignment = 16, kernel.exclusive})
    attributes {kernel.block = array<i64: 256, 1, 1>, kernel.grid = array<i64: 16, 16, 16,  1, 1, 1,  1, 1, 1>} {
  %i = kernel.global_id x
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 4096 : index
  %zero = arith.constant 0.0 : f32
  %total = scf.for %j = %c0 to %n step %c1 iter_args(%old = %zero) -> f32 {
    %v = memref.load %x[%i, %j] : !m
    %e = math.exp %v : f32
    %new = arith.addf %old, %e : f32
    %share = arith.divf %e, %new : f32
    memref.store %share, %y[%i, %j] : !m
    scf.yield %new : f32
  }
  kernel.return
}

// -----

!m = memref<4096x4096xf32>

// A product stays beside its sum, so that the two are still fused.
// REMARK: staged this loop
// CHECK-LABEL: @column_dots
// CHECK-NOT: arith.mulf
// CHECK: kernel.warp_reduce
// CHECK-NOT: arith.mulf
// CHECK: kernel.barrier
// CHECK: arith.mulf
// CHECK-NEXT: arith.addf
kernel.func @column_dots(%a: !m {kernel.alignment = 16, kernel.exclusive}, %b: !m {kernel.alignment = 16, kernel.exclusive},
    %y: memref<4096xf32> {kernel.exclusive})
    attributes {kernel.block = array<i64: 256, 1, 1>, kernel.grid = array<i64: 16, 16, 16,  1, 1, 1,  1, 1, 1>} {
  %j = kernel.global_id x
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 4096 : index
  %zero = arith.constant 0.0 : f32
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%old = %zero) -> f32 {
    %p = memref.load %a[%i, %j] : !m
    %q = memref.load %b[%i, %j] : !m
    %product = arith.mulf %p, %q : f32
    %new = arith.addf %old, %product : f32
    scf.yield %new : f32
  }
  memref.store %total, %y[%j] : memref<4096xf32>
  kernel.return
}

// -----

!records = memref<4194304x3xf64>

// REMARK: staged the stores of these 3 fields, so that they coalesce
// CHECK-LABEL: @records
// CHECK-NOT: memref.store {{.*}}, %arg0
// CHECK: kernel.barrier
// CHECK-COUNT-3: memref.store {{.*}}, %arg0
kernel.func @records(%out: !records {kernel.exclusive}, %x: f64, %y: f64, %z: f64)
    attributes {kernel.block = array<i64: 256, 1, 1>, kernel.grid = array<i64: 16384, 16384, 1,  1, 1, 1,  1, 1, 1>} {
  %i = kernel.global_id x
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  memref.store %x, %out[%i, %c0] : !records
  memref.store %z, %out[%i, %c2] : !records
  memref.store %y, %out[%i, %c1] : !records
  kernel.return
}
