!line = memref<?xi32, strided<[?], offset: ?>>
!plane = memref<?x?xi32, strided<[?, ?], offset: ?>>

kernel.func @copy(%source: !plane, %target: !plane) {
  %x = kernel.thread_id x
  %y = kernel.thread_id y
  %value = memref.load %source[%y, %x] : !plane
  memref.store %value, %target[%y, %x] : !plane
  kernel.return
}

func.func private @sum(%line: !line) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %length = memref.dim %line, %c0 : !line
  %total = scf.for %i = %c0 to %length step %c1 iter_args(%sum = %zero) -> i32 {
    %element = memref.load %line[%i] : !line
    %next = arith.addi %sum, %element : i32
    scf.yield %next : i32
  }
  return %total : i32
}

// Sums each column but for its first row.
kernel.func @column_passed_to_a_function(%x: memref<?x?xi32>, %sums: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i = kernel.thread_id x
  %rows = memref.dim %x, %c0 : memref<?x?xi32>
  %length = arith.subi %rows, %c1 : index
  %column = memref.subview %x[1, %i] [%length, 1] [1, 1] : memref<?x?xi32> to !line
  %sum = func.call @sum(%column) : (!line) -> i32
  memref.store %sum, %sums[%i] : memref<?xi32>
  kernel.return
}

kernel.func @reversed_by_the_kernel(%x: memref<?xi16>, %out: memref<?xi16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i = kernel.thread_id x
  %length = memref.dim %x, %c0 : memref<?xi16>
  %last = arith.subi %length, %c1 : index
  %reversed = memref.subview %x[%last] [%length] [-1] : memref<?xi16> to memref<?xi16, strided<[-1], offset: ?>>
  %value = memref.load %reversed[%i] : memref<?xi16, strided<[-1], offset: ?>>
  memref.store %value, %out[%i] : memref<?xi16>
  kernel.return
}

// The launch passes only the dynamic sizes.
kernel.func @static_and_dynamic_sizes(%source: memref<?x3x?xi64>, %target: memref<2x?x5xi64>) {
  %x = kernel.thread_id x
  %y = kernel.thread_id y
  %z = kernel.thread_id z
  %value = memref.load %source[%z, %y, %x] : memref<?x3x?xi64>
  memref.store %value, %target[%z, %y, %x] : memref<2x?x5xi64>
  kernel.return
}

kernel.func @rank_zero(%source: memref<f64>, %target: memref<f64>) {
  %value = memref.load %source[] : memref<f64>
  memref.store %value, %target[] : memref<f64>
  kernel.return
}
