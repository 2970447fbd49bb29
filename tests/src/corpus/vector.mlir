// Reverses vectors through shared memory, with accesses that promise their alignment.
kernel.func @aligned(%x: memref<128xf32>, %out: memref<128xf32>) {
  %padding = arith.constant 0.0 : f32
  %copy = kernel.shared_array {alignment = 16 : i32} : memref<128xf32>
  %t = kernel.thread_id x
  %here = affine.apply affine_map<(t) -> (4 * t)>(%t)
  %there = affine.apply affine_map<(t) -> (124 - 4 * t)>(%t)
  %v = vector.load %x[%here] {alignment = 16} : memref<128xf32>, vector<4xf32>
  vector.store %v, %copy[%there] {alignment = 16} : memref<128xf32>, vector<4xf32>
  kernel.barrier
  %w = vector.transfer_read %copy[%here], %padding {in_bounds = [true]} : memref<128xf32>, vector<4xf32>
  vector.transfer_write %w, %out[%here] {in_bounds = [true]} : vector<4xf32>, memref<128xf32>
  kernel.return
}

kernel.func @transfers_past_the_end(%x: memref<?xi32>, %out: memref<?xi32>) {
  %padding = arith.constant -7 : i32
  %t = kernel.thread_id x
  %i = affine.apply affine_map<(t) -> (4 * t)>(%t)
  %v = vector.transfer_read %x[%i], %padding : memref<?xi32>, vector<4xi32>
  vector.transfer_write %v, %out[%i] : vector<4xi32>, memref<?xi32>
  kernel.return
}

// Reads a column, and writes it to a view whose elements need not be adjacent.
kernel.func @transfers_along_strides(%x: memref<4x?xi32>, %out: memref<?xi32, strided<[?], offset: ?>>) {
  %c0 = arith.constant 0 : index
  %padding = arith.constant -7 : i32
  %t = kernel.thread_id x
  %i = affine.apply affine_map<(t) -> (4 * t)>(%t)
  %column = vector.transfer_read %x[%c0, %t], %padding {permutation_map = affine_map<(i, j) -> (i)>}
      : memref<4x?xi32>, vector<4xi32>
  vector.transfer_write %column, %out[%i] : vector<4xi32>, memref<?xi32, strided<[?], offset: ?>>
  kernel.return
}

kernel.func @masked(%x: memref<?xi32>, %padded: memref<?xi32>, %partial: memref<?xi32>) {
  %padding = arith.constant dense<-7> : vector<4xi32>
  %t = kernel.thread_id x
  %i = affine.apply affine_map<(t) -> (4 * t)>(%t)
  %lanes = affine.apply affine_map<(t) -> (t mod 5)>(%t)
  %mask = vector.create_mask %lanes : vector<4xi1>
  %v = vector.maskedload %x[%i], %mask, %padding : memref<?xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.store %v, %padded[%i] : memref<?xi32>, vector<4xi32>
  vector.maskedstore %partial[%i], %mask, %v : memref<?xi32>, vector<4xi1>, vector<4xi32>
  kernel.return
}
