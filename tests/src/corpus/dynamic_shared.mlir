kernel.func @lengths(%out: memref<3xindex>) {
  %c0 = arith.constant 0 : index
  %bytes = kernel.dynamic_shared : memref<?xi8>
  %floats = kernel.dynamic_shared : memref<?xf32>
  %pairs = kernel.dynamic_shared : memref<?xcomplex<f64>>
  %0 = memref.dim %bytes, %c0 : memref<?xi8>
  %1 = memref.dim %floats, %c0 : memref<?xf32>
  %2 = memref.dim %pairs, %c0 : memref<?xcomplex<f64>>
  affine.store %0, %out[0] : memref<3xindex>
  affine.store %1, %out[1] : memref<3xindex>
  affine.store %2, %out[2] : memref<3xindex>
  kernel.return
}

// Fills both arrays to the brim, and reads them backwards.
kernel.func @beside_static(%x: memref<10001xi8>, %y: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c10001 = arith.constant 10001 : index
  %fixed = kernel.shared_array : memref<10001xi8>
  %sized = kernel.dynamic_shared : memref<?xi32>
  %length = memref.dim %sized, %c0 : memref<?xi32>
  %t = kernel.thread_id x
  %threads = kernel.block_dim x
  scf.for %i = %t to %c10001 step %threads {
    %value = memref.load %x[%i] : memref<10001xi8>
    memref.store %value, %fixed[%i] : memref<10001xi8>
  }
  scf.for %i = %t to %length step %threads {
    %value = memref.load %y[%i] : memref<?xi32>
    memref.store %value, %sized[%i] : memref<?xi32>
  }
  kernel.barrier
  scf.for %i = %t to %c10001 step %threads {
    %mirror = affine.apply affine_map<(i) -> (10000 - i)>(%i)
    %value = memref.load %fixed[%mirror] : memref<10001xi8>
    memref.store %value, %x[%i] : memref<10001xi8>
  }
  scf.for %i = %t to %length step %threads {
    %mirror = affine.apply affine_map<(i, n) -> (n - 1 - i)>(%i, %length)
    %value = memref.load %sized[%mirror] : memref<?xi32>
    memref.store %value, %y[%i] : memref<?xi32>
  }
  kernel.return
}

func.func private @overwrite(%at: index, %word: i32) {
  %words = kernel.dynamic_shared : memref<?xi32>
  memref.store %word, %words[%at] : memref<?xi32>
  return
}

// With no barrier between the stores and the load, only aliasing keeps the first store from being forwarded.
kernel.func @all_alias(%x: memref<32xi32>, %out: memref<32xi8>) {
  %stale = arith.constant 99 : i8
  %bytes = kernel.dynamic_shared : memref<?xi8>
  %t = kernel.thread_id x
  %at = affine.apply affine_map<(t) -> (4 * t + t mod 4)>(%t)
  %word = memref.load %x[%t] : memref<32xi32>
  memref.store %stale, %bytes[%at] : memref<?xi8>
  func.call @overwrite(%t, %word) : (index, i32) -> ()
  %byte = memref.load %bytes[%at] : memref<?xi8>
  memref.store %byte, %out[%t] : memref<32xi8>
  kernel.return
}

kernel.func @carved_into_views(%x: memref<?xf64>, %y: memref<?xi16>) {
  %c0 = arith.constant 0 : index
  %bytes = kernel.dynamic_shared : memref<?xi8>
  %t = kernel.thread_id x
  %n = kernel.block_dim x
  %mirror = affine.apply affine_map<(t, n) -> (n - 1 - t)>(%t, %n)
  %split = affine.apply affine_map<(n) -> (8 * n)>(%n)
  %doubles = memref.view %bytes[%c0][%n] : memref<?xi8> to memref<?xf64>
  %shorts = memref.view %bytes[%split][%n] : memref<?xi8> to memref<?xi16>
  %0 = memref.load %x[%t] : memref<?xf64>
  %1 = memref.load %y[%t] : memref<?xi16>
  memref.store %0, %doubles[%mirror] : memref<?xf64>
  memref.store %1, %shorts[%mirror] : memref<?xi16>
  kernel.barrier
  %2 = memref.load %doubles[%t] : memref<?xf64>
  %3 = memref.load %shorts[%t] : memref<?xi16>
  memref.store %2, %x[%t] : memref<?xf64>
  memref.store %3, %y[%t] : memref<?xi16>
  kernel.return
}

func.func private @misalignment(%array: memref<?xi8>, %alignment: index) -> index {
  %address = memref.extract_aligned_pointer_as_index %array : memref<?xi8> -> index
  %rest = arith.remui %address, %alignment : index
  return %rest : index
}

// The alignments come through memory, so that no remainder is folded.
kernel.func @alignments(%out: memref<4xindex>) {
  %wanted = kernel.const_array dense<[1, 256, 128, 64]> : memref<4xindex>
  %odd = kernel.shared_array : memref<3xi8>
  %fixed = kernel.shared_array {alignment = 256 : i32} : memref<3xi8>
  %sized = kernel.dynamic_shared {alignment = 128 : i32} : memref<?xi8>
  %local = kernel.local_array {alignment = 64 : i32} : memref<3xi8>
  %0 = memref.cast %odd : memref<3xi8> to memref<?xi8>
  %1 = memref.cast %fixed : memref<3xi8> to memref<?xi8>
  %3 = memref.cast %local : memref<3xi8> to memref<?xi8>
  %i = kernel.thread_id x
  %array = scf.index_switch %i -> memref<?xi8>
  case 0 { scf.yield %0 : memref<?xi8> }
  case 1 { scf.yield %1 : memref<?xi8> }
  case 2 { scf.yield %sized : memref<?xi8> }
  default { scf.yield %3 : memref<?xi8> }
  %alignment = memref.load %wanted[%i] : memref<4xindex>
  %rest = func.call @misalignment(%array, %alignment) : (memref<?xi8>, index) -> index
  memref.store %rest, %out[%i] : memref<4xindex>
  kernel.return
}
