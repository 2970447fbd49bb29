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

kernel.func @tickets(%next: memref<i32>, %tickets: memref<?xi32>) {
  %one = arith.constant 1 : i32
  %i = kernel.global_id x
  %ticket = kernel.atomic add %one, %next[] : memref<i32>
  memref.store %ticket, %tickets[%i] : memref<?xi32>
  kernel.return
}

!view = memref<?x?xi32, strided<[?, ?], offset: ?>>

kernel.func @in_a_view(%added: !view, %swapped: !view, %stored: !view, %upstream: !view) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %x = kernel.thread_id x
  %y = kernel.thread_id y
  %0 = kernel.atomic add %one, %added[%y, %x] : !view
  %1 = kernel.atomic_cas %zero, %one, %swapped[%y, %x] : !view
  %now = kernel.atomic_load %swapped[%y, %x] : !view
  kernel.atomic_store %now, %stored[%y, %x] : !view
  %2 = memref.atomic_rmw addi %one, %upstream[%y, %x] : (i32, !view) -> i32
  kernel.return
}

kernel.func @loop_of_compare_and_swap(%cell: memref<f64>, %seen: memref<?xf64>) {
  %one = arith.constant 1.0 : f64
  %i = kernel.global_id x
  %first = kernel.atomic_load %cell[] : memref<f64>
  cf.br ^attempt(%first : f64)
^attempt(%expected: f64):
  %sum = arith.addf %expected, %one : f64
  %found = kernel.atomic_cas %expected, %sum, %cell[] : memref<f64>
  %lost = arith.cmpf one, %found, %expected : f64
  cf.cond_br %lost, ^attempt(%found : f64), ^done
^done:
  memref.store %found, %seen[%i] : memref<?xf64>
  kernel.return
}

// Odd threads add to the shared cell, and even ones to the global one, through one op.
kernel.func @memory_chosen_at_run_time(%global: memref<f32>, %out: memref<f32>) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %shared = kernel.shared_array : memref<f32>
  memref.store %zero, %shared[] : memref<f32>
  kernel.barrier
  %t = kernel.thread_id x
  %odd = arith.index_castui %t : index to i1
  %cell = arith.select %odd, %shared, %global : memref<f32>
  %old = kernel.atomic add %one, %cell[] : memref<f32>
  kernel.barrier
  %total = memref.load %shared[] : memref<f32>
  memref.store %total, %out[] : memref<f32>
  kernel.return
}

kernel.func @shared_sums_keep_subnormals(%tiny: f32, %out: memref<f32>) {
  %zero = arith.constant 0.0 : f32
  %sum = kernel.shared_array : memref<f32>
  memref.store %zero, %sum[] : memref<f32>
  kernel.barrier
  %old = kernel.atomic add %tiny, %sum[] : memref<f32>
  kernel.barrier
  %total = memref.load %sum[] : memref<f32>
  memref.store %total, %out[] : memref<f32>
  kernel.return
}
