// The guards and the checker follow an array at a pointer, wherever that comes from.
// DEFINE: %{run} = kopt run %s --device cpu --grid 1 --block 2 --check --arg zeros:2

// RUN: %{run} --kernel moved --arg 0 --arg 4 | FileCheck %s --check-prefix=APART
// RUN: not %{run} --kernel moved --arg 0 --arg 0 2>&1 | FileCheck %s --check-prefix=RACE
// RUN: not %{run} --kernel moved --arg 8 --arg 4 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// RUN: not %{run} --kernel moved --arg 1000000000000000 --arg 4 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// APART: [0, 1]
kernel.func @moved(%x: memref<?xi32>, %first: i64, %step: i64) {
  %c0 = arith.constant 0 : index
  %t = kernel.thread_id x
  %i = arith.index_cast %t : index to i64
  %value = arith.index_cast %t : index to i32
  %pointer = kernel.address_of %x[%c0] : memref<?xi32>
  %start = llvm.ptrtoint %pointer : !llvm.ptr to i64
  %distance = arith.muli %i, %step : i64
  %offset = arith.addi %first, %distance : i64
  %address = arith.addi %start, %offset : i64
  %moved = llvm.inttoptr %address : i64 to !llvm.ptr
  %cell = kernel.array_at %moved : memref<i32>
  // RACE: array-at.mlir:[[@LINE+2]]:3: error: {{.*}}race
  // OUTSIDE: array-at.mlir:[[@LINE+1]]:3: error: {{.*}} leaves the allocation
  memref.store %value, %cell[] : memref<i32>
  kernel.return
}

// One local array does not reach into the next.
// RUN: not %{run} --kernel neighbours 2>&1 | FileCheck %s --check-prefix=NEIGHBOUR
kernel.func @neighbours(%x: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %first = kernel.local_array : memref<4xi32>
  %second = kernel.local_array : memref<4xi32>
  memref.store %one, %second[%c0] : memref<4xi32>
  %pointer = kernel.address_of %first[%c0] : memref<4xi32>
  %cell = kernel.array_at %pointer : memref<i32>
  // NEIGHBOUR: array-at.mlir:[[@LINE+1]]:{{.*}} error: a view of shape [5] is out of bounds
  %all = memref.reinterpret_cast %cell to offset: [0], sizes: [5], strides: [1] : memref<i32> to memref<5xi32>
  %t = kernel.thread_id x
  memref.store %one, %all[%t] : memref<5xi32>
  kernel.return
}
