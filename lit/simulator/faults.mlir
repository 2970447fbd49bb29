// What would crash the host is a located fault, with or without --check and at any level.
// DEFINE: %{run} = not kopt run %s --device cpu --grid 2 --block 2 --kernel

// RUN: %{run} store --arg zeros:2x3 --arg 2 --arg 0 2>&1 | FileCheck %s --check-prefix=PAST
// RUN: %{run} store --arg zeros:2x3 --arg 0 --arg -1 -O0 2>&1 | FileCheck %s --check-prefix=BEFORE
// A row may run into the next, as on a GPU. Only --check knows the shape.
// RUN: kopt run %s --device cpu --grid 1 --block 1 --kernel store --arg zeros:2x3 --arg 0 --arg 3 | FileCheck %s --check-prefix=NEXT
// RUN: %{run} store --arg zeros:2x3 --arg 0 --arg 3 --check 2>&1 | FileCheck %s --check-prefix=SHAPE
kernel.func @store(%x: memref<?x?xi32>, %i: index, %j: index) {
  %one = arith.constant 1 : i32
  // PAST: faults.mlir:[[@LINE+5]]:3: error: index [2, 0] is out of bounds for shape [2, 3], and leaves the allocation
  // PAST: note: in block (0, 0, 0), thread (0, 0, 0), in 'store'
  // BEFORE: error: index [0, -1] is out of bounds
  // NEXT: [1{{,?}} 0{{,?}} 0]
  // SHAPE: error: index [0, 3] is out of bounds for shape [2, 3]{{$}}
  memref.store %one, %x[%i, %j] : memref<?x?xi32>
  kernel.return
}

// RUN: %{run} poisoned --arg zeros:0 2>&1 | FileCheck %s --check-prefix=POISON
kernel.func @poisoned(%x: memref<?xi32>) {
  %one = arith.constant 1 : i32
  %anything = ub.poison : index
  // POISON: faults.mlir:[[@LINE+1]]:3: error: index {{.*}} is out of bounds
  memref.store %one, %x[%anything] : memref<?xi32>
  kernel.return
}

// RUN: %{run} no_array 2>&1 | FileCheck %s --check-prefix=NO-ARRAY
kernel.func @no_array() {
  %one = arith.constant 1 : i32
  %anything = ub.poison : memref<i32>
  // NO-ARRAY: faults.mlir:[[@LINE+1]]:3: error: {{.*}} out of bounds
  memref.store %one, %anything[] : memref<i32>
  kernel.return
}

// RUN: %{run} view --arg zeros:4 --arg 5 2>&1 | FileCheck %s --check-prefix=VIEW
kernel.func @view(%x: memref<?xi32>, %n: index) {
  // VIEW: faults.mlir:[[@LINE+1]]:{{.*}} error: a view of shape [5] is out of bounds: it leaves its allocation
  %view = memref.reinterpret_cast %x to offset: [0], sizes: [%n], strides: [1] : memref<?xi32> to memref<?xi32>
  kernel.return
}

// RUN: %{run} pointer --arg zeros:4 --arg 4 2>&1 | FileCheck %s --check-prefix=POINTER
// RUN: kopt run %s --device cpu --grid 1 --block 1 --kernel pointer --arg zeros:4 --arg 3 --print 0 | FileCheck %s --check-prefix=INSIDE
kernel.func @pointer(%x: memref<?xi32>, %i: index) {
  %one = arith.constant 1 : i32
  %address = kernel.address_of %x[%i] : memref<?xi32>
  // INSIDE: 0{{,?}} 1]
  // POINTER: faults.mlir:[[@LINE+1]]:3: error: out of bounds: the 4 bytes at a pointer are in no array
  llvm.store %one, %address : i32, !llvm.ptr
  kernel.return
}

// RUN: %{run} divide --arg [7,0] 2>&1 | FileCheck %s --check-prefix=ZERO
// RUN: %{run} divide --arg [-2147483648,-1] 2>&1 | FileCheck %s --check-prefix=LEAST
kernel.func @divide(%x: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.load %x[%c0] : memref<2xi32>
  %b = memref.load %x[%c1] : memref<2xi32>
  // ZERO: faults.mlir:[[@LINE+1]]:{{.*}} error: integer division by zero
  %r = arith.remsi %a, %b : i32
  // LEAST: faults.mlir:[[@LINE+1]]:{{.*}} error: integer overflow: the least i32 is divided by -1
  %q = arith.divsi %a, %b : i32
  %sum = arith.addi %q, %r : i32
  memref.store %sum, %x[%c0] : memref<2xi32>
  kernel.return
}

// RUN: %{run} lanes --arg [[1,0]] 2>&1 | FileCheck %s --check-prefix=LANE
kernel.func @lanes(%x: memref<1xvector<2xi8>>) {
  %c0 = arith.constant 0 : index
  %v = memref.load %x[%c0] : memref<1xvector<2xi8>>
  // LANE: faults.mlir:[[@LINE+1]]:{{.*}} error: integer division by zero
  %q = arith.ceildivui %v, %v : vector<2xi8>
  memref.store %q, %x[%c0] : memref<1xvector<2xi8>>
  kernel.return
}

// RUN: %{run} recurse 2>&1 | FileCheck %s --check-prefix=DEEP
// RUN: %{run} recurse -O0 2>&1 | FileCheck %s --check-prefix=DEEP
// DEEP: faults.mlir:[[@LINE+1]]:1: error: stack overflow
func.func private @endless() {
  func.call @endless() : () -> ()
  return
}

kernel.func @recurse() {
  func.call @endless() : () -> ()
  kernel.return
}

// RUN: %{run} recurse_with_arrays 2>&1 | FileCheck %s --check-prefix=LOCALS
func.func private @greedy() {
  // LOCALS: faults.mlir:[[@LINE+1]]:{{.*}} error: stack overflow: the calls in progress have too many local arrays
  %room = kernel.local_array : memref<100000xi32>
  func.call @greedy() : () -> ()
  return
}

kernel.func @recurse_with_arrays() {
  func.call @greedy() : () -> ()
  kernel.return
}

// RUN: %{run} left_out 2>&1 | FileCheck %s --check-prefix=MASK
kernel.func @left_out() {
  %first = arith.constant 1 : i32
  // MASK: faults.mlir:[[@LINE+1]]:3: error: lane 1 runs a warp op whose mask 0x00000001 leaves it out
  kernel.sync_warp %first
  kernel.return
}

// The others would wait for the lock for ever.
// RUN: %{run} fails_with_lock --arg 0 2>&1 | FileCheck %s --check-prefix=LOCK
kernel.func @fails_with_lock(%lock: memref<i32>) {
  %free = arith.constant 0 : i32
  %held = arith.constant 1 : i32
  %never = arith.constant false
  scf.while : () -> () {
    %old = kernel.atomic_cas %free, %held, %lock[] : memref<i32>
    %again = arith.cmpi ne, %old, %free : i32
    scf.condition(%again)
  } do {
    scf.yield
  }
  // LOCK: faults.mlir:[[@LINE+1]]:3: error: assertion failed: gave up
  kernel.assert %never, "gave up"
  kernel.return
}
