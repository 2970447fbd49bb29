// The thread's number, its element, and whether that is not negative.
func.func private @inspect(%x: memref<?xi32>) -> (index, index, i1) {
  %zero = arith.constant 0 : i32
  %i = kernel.global_id x
  %element = memref.load %x[%i] : memref<?xi32>
  %value = arith.index_cast %element : i32 to index
  %ok = arith.cmpi sge, %element, %zero : i32
  return %i, %value, %ok : index, index, i1
}

func.func private @mark(%done: memref<?xi1>) {
  %true = arith.constant true
  %i = kernel.global_id x
  memref.store %true, %done[%i] : memref<?xi1>
  return
}

kernel.func @in_the_kernel(%x: memref<?xi32>, %done: memref<?xi1>) {
  %i, %value, %ok = func.call @inspect(%x) : (memref<?xi32>) -> (index, index, i1)
  kernel.assert %ok, "weights are {} not 100% \"negative\""  // in_the_kernel
  func.call @mark(%done) : (memref<?xi1>) -> ()
  kernel.return
}

kernel.func @upstream(%x: memref<?xi32>, %done: memref<?xi1>) {
  %i, %value, %ok = func.call @inspect(%x) : (memref<?xi32>) -> (index, index, i1)
  cf.assert %ok, "upstream's means the same"  // upstream
  func.call @mark(%done) : (memref<?xi1>) -> ()
  kernel.return
}

func.func private @require(%ok: i1, %value: index, %i: index) {
  %c0 = arith.constant 0 : index
  kernel.assert %ok, "{} at {} is below {}"(%value, %i, %c0)  // in_a_function
  return
}

kernel.func @in_a_function(%x: memref<?xi32>, %done: memref<?xi1>) {
  %i, %value, %ok = func.call @inspect(%x) : (memref<?xi32>) -> (index, index, i1)
  func.call @require(%ok, %value, %i) : (i1, index, index) -> ()
  func.call @mark(%done) : (memref<?xi1>) -> ()
  kernel.return
}

func.func private @descend(%depth: index, %ok: i1, %value: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bottom = arith.cmpi eq, %depth, %c0 : index
  %result = scf.if %bottom -> index {
    kernel.assert %ok, "the recursion met {}"(%value)  // under_recursion
    scf.yield %value : index
  } else {
    %fewer = arith.subi %depth, %c1 : index
    %rest = func.call @descend(%fewer, %ok, %value) : (index, i1, index) -> index
    %sum = arith.addi %rest, %depth : index
    scf.yield %sum : index
  }
  return %result : index
}

kernel.func @under_recursion(%x: memref<?xi32>, %done: memref<?xi1>) {
  %i, %value, %ok = func.call @inspect(%x) : (memref<?xi32>) -> (index, index, i1)
  %depth = affine.apply affine_map<(i) -> (i mod 8)>(%i)
  %sum = func.call @descend(%depth, %ok, %value) : (index, i1, index) -> index
  func.call @mark(%done) : (memref<?xi1>) -> ()
  kernel.return
}

kernel.func @in_a_loop(%x: memref<?xi32>, %done: memref<?xi1>) {
  %i, %value, %ok = func.call @inspect(%x) : (memref<?xi32>) -> (index, index, i1)
  %c2 = arith.constant 2 : index
  affine.for %round = 0 to 5 {
    %late = arith.cmpi uge, %round, %c2 : index
    scf.if %late {
      kernel.assert %ok, "round {} met {}"(%round, %value)  // in_a_loop
    }
  }
  func.call @mark(%done) : (memref<?xi1>) -> ()
  kernel.return
}

kernel.func @failed_threads_count_as_returned(%x: memref<?xi32>, %counts: memref<?xi32>) {
  %true = arith.constant true
  %all = arith.constant -1 : i32
  %one = arith.constant 1 : i32
  %i, %value, %ok = func.call @inspect(%x) : (memref<?xi32>) -> (index, index, i1)
  func.call @require(%ok, %value, %i) : (i1, index, index) -> ()
  %in_warp = kernel.warp_reduce add %all, %one : i32
  %in_block = kernel.barrier_count %true
  %sum = arith.addi %in_warp, %in_block : i32
  memref.store %sum, %counts[%i] : memref<?xi32>
  kernel.return
}

kernel.func @extreme_values(%a: index, %b: index) {
  %same = arith.cmpi eq, %a, %b : index
  kernel.assert %same, "{} is not {} (µs)"(%a, %b)
  kernel.return
}
