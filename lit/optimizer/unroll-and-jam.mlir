// RUN: kopt %s --kernel-unroll-and-jam --kernel-simplify --kernel-forward-memory | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 1, 1, 1,  1, 1, 1,  1, 1, 1>
!v = memref<100xf32>
!m = memref<3x100xf32>

// CHECK-LABEL: @products
// CHECK: :3 = scf.for
// CHECK-COUNT-4: memref.load
// CHECK-NOT: memref.load
// CHECK-COUNT-3: memref.store
kernel.func @products(%x: !v {kernel.exclusive}, %rows: !m {kernel.exclusive}, %out: !v {kernel.exclusive})
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %n = arith.constant 100 : index
  %zero = arith.constant 0.0 : f32
  scf.for %row = %c0 to %c3 step %c1 {
    %total = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %zero) -> f32 {
      %p = memref.load %x[%k] : !v
      %q = memref.load %rows[%row, %k] : !m
      %next = math.fma %p, %q, %sum : f32
      scf.yield %next : f32
    }
    memref.store %total, %out[%row] : !v
  }
  kernel.return
}

// The next row reads what this one stores.
// CHECK-LABEL: @in_place
// CHECK-NOT: :3 = scf.for
// CHECK: kernel.return
kernel.func @in_place(%x: !v {kernel.exclusive}) attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %n = arith.constant 100 : index
  %zero = arith.constant 0.0 : f32
  scf.for %row = %c0 to %c3 step %c1 {
    %total = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %zero) -> f32 {
      %p = memref.load %x[%k] : !v
      %next = arith.addf %p, %sum : f32
      scf.yield %next : f32
    }
    memref.store %total, %x[%row] : !v
  }
  kernel.return
}
