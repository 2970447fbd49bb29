// The optimiser must not keep a cell in a register past a store through its address.
kernel.func @aliases_its_source(%x: memref<?xi32>, %seen: memref<?xi32>) {
  %t = kernel.thread_id x
  %one = arith.constant 1 : i32
  %seven = arith.constant 7 : i32
  %pointer = kernel.address_of %x[%t] : memref<?xi32>
  %cell = kernel.array_at %pointer : memref<i32>
  memref.store %one, %x[%t] : memref<?xi32>
  memref.store %seven, %cell[] : memref<i32>
  %value = memref.load %x[%t] : memref<?xi32>
  memref.store %value, %seen[%t] : memref<?xi32>
  kernel.return
}

// Element `i` of the four that run backwards from 12 bytes after the pointer.
func.func @exported_reversed(%pointer: !llvm.ptr, %i: index) -> i32 {
  %twelve = arith.constant 12 : i64
  %start = llvm.ptrtoint %pointer : !llvm.ptr to i64
  %address = arith.addi %start, %twelve : i64
  %last = llvm.inttoptr %address : i64 to !llvm.ptr
  %cell = kernel.array_at %last : memref<i32>
  %all = memref.reinterpret_cast %cell to offset: [0], sizes: [4], strides: [-1]
    : memref<i32> to memref<4xi32, strided<[-1]>>
  %value = memref.load %all[%i] : memref<4xi32, strided<[-1]>>
  return %value : i32
}

kernel.func @every_memory(%x: memref<4xi32>, %sums: memref<4xi32>) {
  %t = kernel.thread_id x
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %ten = arith.constant 10 : i32
  %table = kernel.const_array dense<[1, 2, 3, 4]> : memref<4xi32>
  %shared = kernel.shared_array : memref<4xi32>
  %local = kernel.local_array : memref<4xi32>
  %mirror = arith.subi %c3, %t : index
  %units = memref.load %table[%mirror] : memref<4xi32>
  %tens = arith.muli %units, %ten : i32
  %hundreds = arith.muli %tens, %ten : i32
  memref.store %tens, %shared[%mirror] : memref<4xi32>
  memref.store %hundreds, %local[%mirror] : memref<4xi32>
  kernel.barrier
  %p0 = kernel.address_of %table[%c0] : memref<4xi32>
  %p1 = kernel.address_of %shared[%c0] : memref<4xi32>
  %p2 = kernel.address_of %local[%c0] : memref<4xi32>
  %p3 = kernel.address_of %x[%c0] : memref<4xi32>
  %v0 = func.call @exported_reversed(%p0, %t) : (!llvm.ptr, index) -> i32
  %v1 = func.call @exported_reversed(%p1, %t) : (!llvm.ptr, index) -> i32
  %v2 = func.call @exported_reversed(%p2, %t) : (!llvm.ptr, index) -> i32
  %v3 = func.call @exported_reversed(%p3, %t) : (!llvm.ptr, index) -> i32
  %low = arith.addi %v0, %v1 : i32
  %high = arith.addi %v2, %v3 : i32
  %sum = arith.addi %low, %high : i32
  memref.store %sum, %sums[%t] : memref<4xi32>
  kernel.return
}

// The first array is still needed when the second is allocated, though only its address says so.
kernel.func @on_the_heap(%seen: memref<?xi32>) {
  %t = kernel.thread_id x
  %c0 = arith.constant 0 : index
  %five = arith.constant 5 : i32
  %six = arith.constant 6 : i32
  %n = memref.dim %seen, %c0 : memref<?xi32>
  %first = memref.alloc(%n) : memref<?xi32>
  memref.store %five, %first[%t] : memref<?xi32>
  %pointer = kernel.address_of %first[%t] : memref<?xi32>
  %address = llvm.ptrtoint %pointer : !llvm.ptr to i64
  %again = llvm.inttoptr %address : i64 to !llvm.ptr
  %cell = kernel.array_at %again : memref<i32>
  %second = memref.alloc(%n) : memref<?xi32>
  memref.store %six, %second[%t] : memref<?xi32>
  %value = memref.load %cell[] : memref<i32>
  memref.store %value, %seen[%t] : memref<?xi32>
  kernel.return
}
