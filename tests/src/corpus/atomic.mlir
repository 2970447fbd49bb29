// One function serves arrays in both memories.
func.func private @count(%bins: memref<256xi32>, %bin: index, %amount: i32) {
  %old = kernel.atomic add %amount, %bins[%bin] : memref<256xi32>
  return
}

kernel.func @histogram_through_shared_memory(%x: memref<?xi8>, %bins: memref<256xi32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %of_block = kernel.shared_array : memref<256xi32>
  %t = kernel.thread_id x
  %i = kernel.global_id x
  memref.store %zero, %of_block[%t] : memref<256xi32>
  kernel.barrier
  %byte = memref.load %x[%i] : memref<?xi8>
  %bin = arith.index_castui %byte : i8 to index
  func.call @count(%of_block, %bin, %one) : (memref<256xi32>, index, i32) -> ()
  kernel.barrier
  %amount = memref.load %of_block[%t] : memref<256xi32>
  func.call @count(%bins, %t, %amount) : (memref<256xi32>, index, i32) -> ()
  kernel.return
}

kernel.func @add_in_a_view(%cells: memref<?x?xi32, strided<[?, ?], offset: ?>>) {
  %one = arith.constant 1 : i32
  %x = kernel.thread_id x
  %y = kernel.thread_id y
  %old = kernel.atomic add %one, %cells[%y, %x] : memref<?x?xi32, strided<[?, ?], offset: ?>>
  kernel.return
}
