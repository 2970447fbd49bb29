func.func private @meet() {
  kernel.grid_sync
  return
}

// Each round adds to every element the one 101 ahead. Threads past the end return, and thread %failing fails.
kernel.func @mix(%rounds: index, %failing: index, %x: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c101 = arith.constant 101 : index
  %i = kernel.global_id x
  %length = memref.dim %x, %c0 : memref<?xi32>
  %idle = arith.cmpi uge, %i, %length : index
  cf.cond_br %idle, ^leave, ^work
^leave:
  kernel.return
^work:
  %ahead = arith.addi %i, %c101 : index
  %other = arith.remui %ahead, %length : index
  %fine = arith.cmpi ne, %i, %failing : index
  scf.for %round = %c0 to %rounds step %c1 {
    %mine = memref.load %x[%i] : memref<?xi32>
    %theirs = memref.load %x[%other] : memref<?xi32>
    kernel.grid_sync
    kernel.assert %fine, "thread {} gives up"(%i)
    %sum = arith.addi %mine, %theirs : i32
    memref.store %sum, %x[%i] : memref<?xi32>
    func.call @meet() : () -> ()
  }
  kernel.return
}

// Every thread counts itself, and then adds the count that it sees.
kernel.func @three_dimensions(%count: memref<i32>, %total: memref<i32>) {
  %one = arith.constant 1 : i32
  %0 = kernel.atomic add %one, %count[] : memref<i32>
  kernel.grid_sync
  %seen = memref.load %count[] : memref<i32>
  %1 = kernel.atomic add %seen, %total[] : memref<i32>
  kernel.return
}
