func.func private @common() -> memref<256xi32> {
  %array = kernel.shared_array : memref<256xi32>
  return %array : memref<256xi32>
}

// Sends each value through three arrays, and adds the length of the dynamic one, which it fills.
kernel.func @three_arrays(%x: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c63 = arith.constant 63 : index
  %c255 = arith.constant 255 : index
  %first = kernel.shared_array : memref<256x64xi32>
  %second = kernel.shared_array : memref<256x64xi32>
  %third = func.call @common() : () -> memref<256xi32>
  %dynamic = kernel.dynamic_shared : memref<?xi32>
  %length = memref.dim %dynamic, %c0 : memref<?xi32>
  %t = kernel.thread_id x
  %i = kernel.global_id x
  %value = memref.load %x[%i] : memref<?xi32>
  memref.store %value, %first[%t, %c0] : memref<256x64xi32>
  memref.store %value, %second[%t, %c63] : memref<256x64xi32>
  memref.store %value, %third[%t] : memref<256xi32>
  kernel.barrier
  %count = arith.index_cast %length : index to i32
  %fills = arith.cmpi ult, %t, %length : index
  scf.if %fills {
    memref.store %count, %dynamic[%t] : memref<?xi32>
  }
  kernel.barrier
  %mirror = arith.subi %c255, %t : index
  %a = memref.load %first[%mirror, %c0] : memref<256x64xi32>
  %b = memref.load %second[%mirror, %c63] : memref<256x64xi32>
  %c = memref.load %third[%mirror] : memref<256xi32>
  %two = arith.addi %a, %b : i32
  %three = arith.addi %two, %c : i32
  %sum = arith.addi %three, %count : i32
  memref.store %sum, %x[%i] : memref<?xi32>
  kernel.return
}

// Shares an array with a large kernel.
kernel.func @small_neighbour(%x: memref<256xi32>) {
  %c255 = arith.constant 255 : index
  %array = func.call @common() : () -> memref<256xi32>
  %t = kernel.thread_id x
  %value = memref.load %x[%t] : memref<256xi32>
  memref.store %value, %array[%t] : memref<256xi32>
  kernel.barrier
  %mirror = arith.subi %c255, %t : index
  %other = memref.load %array[%mirror] : memref<256xi32>
  memref.store %other, %x[%t] : memref<256xi32>
  kernel.return
}
