// A loop that a reader would expect to be rewritten gets a remark that says why it is not. No other loop does.
// RUN: kopt %s --split-input-file --kernel-specialize --kernel-simplify --kernel-spread --kernel-cooperate 2>&1 > /dev/null \
// RUN:   | grep -e remark: -e note: | FileCheck %s --implicit-check-not="is not"

// CHECK: remark: this loop is not tiled: it reads an array that the launch may write
kernel.func @may_overlap(%a: memref<1024x1024xf32>,
    %b: memref<1024x1024xf32> {kernel.alignment = 16, kernel.exclusive}, %c: memref<1024x1024xf32>)
    attributes {kernel.block = array<i64: 16, 16, 1>, kernel.grid = array<i64: 64, 64, 1,  64, 64, 1,  1, 1, 1>} {
  %i = kernel.global_id y
  %j = kernel.global_id x
  %c0 = arith.constant 0 : index
  %step = arith.constant 1 : index
  %n = arith.constant 1024 : index
  %zero = arith.constant 0.0 : f32
  %sum = scf.for %k = %c0 to %n step %step iter_args(%old = %zero) -> f32 {
    %x = memref.load %a[%i, %k] : memref<1024x1024xf32>
    %y = memref.load %b[%j, %k] : memref<1024x1024xf32>
    %term = arith.mulf %x, %y : f32
    %new = arith.addf %old, %term : f32
    scf.yield %new : f32
  }
  memref.store %sum, %c[%i, %j] : memref<1024x1024xf32>
  kernel.return
}

// -----

// CHECK: remark: this loop is not tiled: it writes to memory
kernel.func @writes(%a: memref<1024x1024xf32> {kernel.alignment = 16, kernel.exclusive},
    %b: memref<1024x1024xf32> {kernel.alignment = 16, kernel.exclusive}, %c: memref<1024x1024xf32> {kernel.exclusive})
    attributes {kernel.block = array<i64: 16, 16, 1>, kernel.grid = array<i64: 64, 64, 1,  64, 64, 1,  1, 1, 1>} {
  %i = kernel.global_id y
  %j = kernel.global_id x
  %c0 = arith.constant 0 : index
  %step = arith.constant 1 : index
  %n = arith.constant 1024 : index
  %zero = arith.constant 0.0 : f32
  %sum = scf.for %k = %c0 to %n step %step iter_args(%old = %zero) -> f32 {
    %x = memref.load %a[%i, %k] : memref<1024x1024xf32>
    %y = memref.load %b[%j, %k] : memref<1024x1024xf32>
    %term = arith.mulf %x, %y : f32
    %new = arith.addf %old, %term : f32
    memref.store %new, %c[%i, %j] : memref<1024x1024xf32>
    scf.yield %new : f32
  }
  memref.store %sum, %c[%i, %j] : memref<1024x1024xf32>
  kernel.return
}

// -----

// CHECK: remark: this loop is not tiled: the kernel has a local array
kernel.func @local_array(%a: memref<1024x1024xf32> {kernel.alignment = 16, kernel.exclusive},
    %b: memref<1024x1024xf32> {kernel.alignment = 16, kernel.exclusive}, %c: memref<1024x1024xf32> {kernel.exclusive})
    attributes {kernel.block = array<i64: 16, 16, 1>, kernel.grid = array<i64: 64, 64, 1,  64, 64, 1,  1, 1, 1>} {
  %i = kernel.global_id y
  %j = kernel.global_id x
  %c0 = arith.constant 0 : index
  %step = arith.constant 1 : index
  %n = arith.constant 1024 : index
  %zero = arith.constant 0.0 : f32
  %local = memref.alloca() : memref<16xf32>
  memref.store %zero, %local[%c0] : memref<16xf32>
  %sum = scf.for %k = %c0 to %n step %step iter_args(%old = %zero) -> f32 {
    %x = memref.load %a[%i, %k] : memref<1024x1024xf32>
    %y = memref.load %b[%j, %k] : memref<1024x1024xf32>
    %term = arith.mulf %x, %y : f32
    %new = arith.addf %old, %term : f32
    scf.yield %new : f32
  }
  memref.store %sum, %c[%i, %j] : memref<1024x1024xf32>
  kernel.return
}

// -----

// CHECK: remark: this sum of products is not given to the tensor cores: the loop's step is not 1
kernel.func @every_other_byte(%a: memref<1024x1024xi8> {kernel.alignment = 16, kernel.exclusive},
    %b: memref<1024x1024xi8> {kernel.alignment = 16, kernel.exclusive}, %c: memref<1024x1024xi32> {kernel.exclusive})
    attributes {kernel.block = array<i64: 16, 16, 1>, kernel.grid = array<i64: 64, 64, 1,  64, 64, 1,  1, 1, 1>} {
  %i = kernel.global_id y
  %j = kernel.global_id x
  %c0 = arith.constant 0 : index
  %step = arith.constant 2 : index
  %n = arith.constant 1024 : index
  %zero = arith.constant 0 : i32
  %sum = scf.for %k = %c0 to %n step %step iter_args(%old = %zero) -> i32 {
    %x = memref.load %a[%i, %k] : memref<1024x1024xi8>
    %y = memref.load %b[%j, %k] : memref<1024x1024xi8>
    %u = arith.extsi %x : i8 to i32
    %v = arith.extsi %y : i8 to i32
    %term = arith.muli %u, %v : i32
    %new = arith.addi %old, %term : i32
    scf.yield %new : i32
  }
  memref.store %sum, %c[%i, %j] : memref<1024x1024xi32>
  kernel.return
}

// -----

// CHECK: remark: this sum of products is not given to the tensor cores: its matrices are too small
kernel.func @small_matrices(%a: memref<8x1024xi8> {kernel.alignment = 16, kernel.exclusive},
    %b: memref<8x1024xi8> {kernel.alignment = 16, kernel.exclusive}, %c: memref<8x8xi32> {kernel.exclusive})
    attributes {kernel.block = array<i64: 8, 8, 1>, kernel.grid = array<i64: 1, 1, 1,  1, 1, 1,  1, 1, 1>} {
  %i = kernel.global_id y
  %j = kernel.global_id x
  %c0 = arith.constant 0 : index
  %step = arith.constant 1 : index
  %n = arith.constant 1024 : index
  %zero = arith.constant 0 : i32
  %sum = scf.for %k = %c0 to %n step %step iter_args(%old = %zero) -> i32 {
    %x = memref.load %a[%i, %k] : memref<8x1024xi8>
    %y = memref.load %b[%j, %k] : memref<8x1024xi8>
    %u = arith.extsi %x : i8 to i32
    %v = arith.extsi %y : i8 to i32
    %term = arith.muli %u, %v : i32
    %new = arith.addi %old, %term : i32
    scf.yield %new : i32
  }
  memref.store %sum, %c[%i, %j] : memref<8x8xi32>
  kernel.return
}

// -----

// CHECK: remark: this loop is not spread over the launch: its iterations may depend on each other
// CHECK: note: this access may touch an element in one iteration
// CHECK: note: and this one the same element in another
// CHECK: remark: this loop is not staged: no helper thread can take over its loads and stores
kernel.func @recurrence(%a: memref<1024x4096xf32> {kernel.exclusive})
    attributes {kernel.block = array<i64: 256, 1, 1>, kernel.grid = array<i64: 4, 4, 1,  1, 1, 1,  1, 1, 1>} {
  %i = kernel.global_id x
  %c1 = arith.constant 1 : index
  %n = arith.constant 4000 : index
  scf.for %k = %c1 to %n step %c1 {
    %earlier = arith.subi %k, %c1 : index
    %x = memref.load %a[%i, %earlier] : memref<1024x4096xf32>
    memref.store %x, %a[%i, %k] : memref<1024x4096xf32>
  }
  kernel.return
}

// -----

// All iterations write one element, so nobody expects this loop to be spread.
// CHECK: remark: this loop is not staged: its step is not a small constant
kernel.func @unknown_step(%a: memref<1024x4096xf32> {kernel.exclusive}, %step: index {kernel.known = array<i64: 1, 3, 1>})
    attributes {kernel.block = array<i64: 256, 1, 1>, kernel.grid = array<i64: 4, 4, 1,  1, 1, 1,  1, 1, 1>} {
  %i = kernel.global_id x
  %c1 = arith.constant 1 : index
  %n = arith.constant 4000 : index
  scf.for %k = %c1 to %n step %step {
    %earlier = arith.subi %k, %c1 : index
    %x = memref.load %a[%i, %c1] : memref<1024x4096xf32>
    memref.store %x, %a[%i, %c1] : memref<1024x4096xf32>
  }
  kernel.return
}

// -----

// Nor does anyone expect staging in a launch this large.
kernel.func @fills_the_gpu(%a: memref<1048576x4096xf32> {kernel.exclusive}, %step: index {kernel.known = array<i64: 1, 3, 1>})
    attributes {kernel.block = array<i64: 256, 1, 1>, kernel.grid = array<i64: 4096, 4096, 1,  1, 1, 1,  1, 1, 1>} {
  %i = kernel.global_id x
  %c1 = arith.constant 1 : index
  %n = arith.constant 4000 : index
  scf.for %k = %c1 to %n step %step {
    %earlier = arith.subi %k, %c1 : index
    %x = memref.load %a[%i, %c1] : memref<1048576x4096xf32>
    memref.store %x, %a[%i, %c1] : memref<1048576x4096xf32>
  }
  kernel.return
}
