memref.global @total.0 : memref<i32> = dense<100>
memref.global @weight : memref<i32, 4> = dense<1>
memref.global constant @primes : memref<2xi32> = dense<[2, 3]>
memref.global "private" @hidden : memref<i32> = dense<0>

kernel.func @step(%addend: i32, %x: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %i = kernel.global_id x
  %n = memref.dim %x, %c0 : memref<?xi32>
  %inside = arith.cmpi ult, %i, %n : index
  scf.if %inside {
    %old = memref.load %x[%i] : memref<?xi32>
    %twice = arith.addi %old, %old : i32
    %new = arith.addi %twice, %addend : i32
    memref.store %new, %x[%i] : memref<?xi32>
  }
  kernel.return
}

kernel.func @insist(%holds: i1) {
  kernel.assert %holds, "it must hold"
  kernel.return
}

kernel.func @weigh() {
  %total = memref.get_global @total.0 : memref<i32>
  %weight = memref.get_global @weight : memref<i32, 4>
  %w = memref.load %weight[] : memref<i32, 4>
  %old = kernel.atomic add %w, %total[] : memref<i32>
  kernel.return
}

kernel.func @last_shared(%out: memref<index>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %shared = kernel.dynamic_shared : memref<?xindex>
  %n = memref.dim %shared, %c0 : memref<?xindex>
  %last = arith.subi %n, %c1 : index
  memref.store %last, %shared[%last] : memref<?xindex>
  kernel.barrier
  %v = memref.load %shared[%last] : memref<?xindex>
  memref.store %v, %out[] : memref<index>
  kernel.return
}

// Every thread counts itself, and then adds what it sees of the count.
kernel.func @census(%counts: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %before = kernel.atomic add %one, %counts[%c0] : memref<2xi32>
  kernel.grid_sync
  %all = memref.load %counts[%c0] : memref<2xi32>
  %sum = kernel.atomic add %all, %counts[%c1] : memref<2xi32>
  kernel.return
}

kernel.func @spoil(%holds: i1, %x: memref<?xi32>) {
  kernel.assert %holds, "it must hold"
  kernel.return
}

// Stores the value after so many milliseconds, so that a missing wait shows.
kernel.func @store_late(%naps: index, %value: i32, %x: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %nap = arith.constant 1000000 : i32
  scf.for %k = %c0 to %naps step %c1 {
    kernel.nanosleep %nap
  }
  %i = kernel.global_id x
  memref.store %value, %x[%i] : memref<?xi32>
  kernel.return
}

// One block fails while the others wait for it.
kernel.func @desert(%deserter: index, %count: memref<i32>) {
  %block = kernel.block_id x
  %stays = arith.cmpi ne, %block, %deserter : index
  kernel.assert %stays, "it must hold"
  kernel.grid_sync
  %one = arith.constant 1 : i32
  %before = kernel.atomic add %one, %count[] : memref<i32>
  kernel.return
}
