kernel.func @compound_scalars(%byte: i8, %triple: vector<3xi16>, %pair: complex<f64>, %quad: vector<4xf32>,
                              %shorts: memref<3xi16>, %pairs: memref<1xcomplex<f64>>, %floats: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  vector.store %triple, %shorts[%c0] : memref<3xi16>, vector<3xi16>
  memref.store %pair, %pairs[%c0] : memref<1xcomplex<f64>>
  vector.store %quad, %floats[%c0] : memref<4xf32>, vector<4xf32>
  kernel.return
}

func.func private @number(%out: memref<?xindex>) {
  %t = kernel.thread_id x
  memref.store %t, %out[%t] : memref<?xindex>
  return
}

kernel.func @max_threads(%out: memref<?xindex>) attributes {max_threads = 96 : i32} {
  func.call @number(%out) : (memref<?xindex>) -> ()
  kernel.return
}

kernel.func @min_blocks(%out: memref<?xindex>) attributes {max_threads = 128 : i32, min_blocks = 4 : i32} {
  func.call @number(%out) : (memref<?xindex>) -> ()
  kernel.return
}

kernel.func @max_registers(%out: memref<?xindex>) attributes {max_registers = 32 : i32} {
  func.call @number(%out) : (memref<?xindex>) -> ()
  kernel.return
}
