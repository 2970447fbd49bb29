// Counts a row's bytes mod 8. The barrier lets the other threads run while the counts are live.
kernel.func @private_to_each_thread(%x: memref<?x30xi8>, %out: memref<?x8xi32>) {
  %c7 = arith.constant 7 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %counts = kernel.local_array : memref<8xi32>
  %i = kernel.global_id x
  affine.for %bin = 0 to 8 {
    affine.store %zero, %counts[%bin] : memref<8xi32>
  }
  affine.for %k = 0 to 30 {
    %byte = memref.load %x[%i, %k] : memref<?x30xi8>
    %wide = arith.index_castui %byte : i8 to index
    %bin = arith.andi %wide, %c7 : index
    %old = memref.load %counts[%bin] : memref<8xi32>
    %new = arith.addi %old, %one : i32
    memref.store %new, %counts[%bin] : memref<8xi32>
  }
  kernel.barrier
  %row = memref.subview %out[%i, 0] [1, 8] [1, 1] : memref<?x8xi32> to memref<8xi32, strided<[1], offset: ?>>
  memref.copy %counts, %row : memref<8xi32> to memref<8xi32, strided<[1], offset: ?>>
  kernel.return
}

// Ops that differ in nothing are still separate arrays. Gives 100 t + 7.
kernel.func @two_stay_apart(%out: memref<4xindex>) {
  %c7 = arith.constant 7 : index
  %c0 = arith.constant 0 : index
  %a = kernel.local_array : memref<4xindex>
  %b = kernel.local_array : memref<4xindex>
  %c = kernel.shared_array : memref<4xindex>
  %d = kernel.shared_array : memref<4xindex>
  %e = memref.alloca() : memref<4xindex>
  %t = kernel.thread_id x
  memref.store %t, %a[%t] : memref<4xindex>
  memref.store %c0, %b[%t] : memref<4xindex>
  memref.store %c7, %c[%t] : memref<4xindex>
  memref.store %c0, %d[%t] : memref<4xindex>
  memref.store %c0, %e[%t] : memref<4xindex>
  %0 = memref.load %a[%t] : memref<4xindex>
  %1 = memref.load %c[%t] : memref<4xindex>
  %2 = memref.load %e[%t] : memref<4xindex>
  %sum = affine.apply affine_map<(a, c, e) -> (100 * a + c + e)>(%0, %1, %2)
  memref.store %sum, %out[%t] : memref<4xindex>
  kernel.return
}

kernel.func @a_loop_does_not_grow_the_stack(%rounds: index, %out: memref<index>) {
  %c0 = arith.constant 0 : index
  %total = affine.for %i = 0 to %rounds iter_args(%sum = %c0) -> index {
    %scratch = kernel.local_array : memref<128xindex>
    affine.store %i, %scratch[%i mod 128] : memref<128xindex>
    %loaded = affine.load %scratch[%i mod 128] : memref<128xindex>
    %next = arith.addi %sum, %loaded : index
    affine.yield %next : index
  }
  memref.store %total, %out[] : memref<index>
  kernel.return
}

// Writes 0 + … + n to the caller's cell, from a cell that the deeper calls must not share.
func.func private @triangle(%n: index, %result: memref<index>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rest = kernel.local_array : memref<index>
  memref.store %n, %result[] : memref<index>
  %more = arith.cmpi ne, %n, %c0 : index
  scf.if %more {
    %fewer = arith.subi %n, %c1 : index
    func.call @triangle(%fewer, %rest) : (index, memref<index>) -> ()
    %0 = memref.load %rest[] : memref<index>
    %1 = memref.load %result[] : memref<index>
    %sum = arith.addi %0, %1 : index
    memref.store %sum, %result[] : memref<index>
  }
  return
}

kernel.func @one_for_each_call(%out: memref<?xindex>) {
  %cell = kernel.local_array : memref<index>
  %t = kernel.thread_id x
  func.call @triangle(%t, %cell) : (index, memref<index>) -> ()
  %sum = memref.load %cell[] : memref<index>
  memref.store %sum, %out[%t] : memref<?xindex>
  kernel.return
}

// 64 KiB for each thread, all live across a barrier.
kernel.func @large(%out: memref<?xindex>) {
  %array = kernel.local_array : memref<8192xindex>
  %t = kernel.thread_id x
  affine.for %i = 0 to 8192 {
    %value = affine.apply affine_map<(i)[t] -> (i + 4097 * t)>(%i)[%t]
    affine.store %value, %array[%i] : memref<8192xindex>
  }
  kernel.barrier
  %loaded = affine.load %array[8191 - symbol(%t)] : memref<8192xindex>
  memref.store %loaded, %out[%t] : memref<?xindex>
  kernel.return
}
