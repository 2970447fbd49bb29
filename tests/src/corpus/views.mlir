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

// Says how many bytes each element is from the first, and marks it through its pointer.
kernel.func @address_of(%source: !plane, %offsets: memref<?x?xi64>) {
  %c0 = arith.constant 0 : index
  %x = kernel.thread_id x
  %y = kernel.thread_id y
  %origin = kernel.address_of %source[%c0, %c0] : !plane
  %pointer = kernel.address_of %source[%y, %x] : !plane
  %from = llvm.ptrtoint %origin : !llvm.ptr to i64
  %to = llvm.ptrtoint %pointer : !llvm.ptr to i64
  %offset = arith.subi %to, %from : i64
  memref.store %offset, %offsets[%y, %x] : memref<?x?xi64>
  %mark = arith.constant -1 : i32
  llvm.store %mark, %pointer : i32, !llvm.ptr
  kernel.return
}

kernel.func @copy_whole(%source: !plane, %target: !plane) {
  memref.copy %source, %target : !plane to !plane
  kernel.return
}

kernel.func @row_sums(%x: !plane, %sums: memref<?xi32>) {
  %c1 = arith.constant 1 : index
  %i = kernel.thread_id x
  %length = memref.dim %x, %c1 : !plane
  %row = memref.subview %x[%i, 0] [1, %length] [1, 1] : !plane to !line
  %sum = func.call @sum(%row) : (!line) -> i32
  memref.store %sum, %sums[%i] : memref<?xi32>
  kernel.return
}

// Reads 24 elements as 4 × 6, transposed, and writes 6 × 4 as 24.
kernel.func @reshaped(%x: !line, %out: memref<?x?xi32>) {
  %c4 = arith.constant 4 : index
  %row = kernel.thread_id y
  %column = kernel.thread_id x
  %matrix = memref.expand_shape %x [[0, 1]] output_shape [%c4, 6] : !line into memref<?x6xi32, strided<[?, ?], offset: ?>>
  %turned = memref.transpose %matrix (i, j) -> (j, i)
      : memref<?x6xi32, strided<[?, ?], offset: ?>> to memref<6x?xi32, strided<[?, ?], offset: ?>>
  %flat = memref.collapse_shape %out [[0, 1]] : memref<?x?xi32> into memref<?xi32>
  %value = memref.load %turned[%row, %column] : memref<6x?xi32, strided<[?, ?], offset: ?>>
  affine.store %value, %flat[4 * symbol(%row) + symbol(%column)] : memref<?xi32>
  kernel.return
}

// Takes a view apart, and builds its mirror image.
kernel.func @rebuilt_from_its_parts(%x: !line, %out: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i = kernel.thread_id x
  %base, %offset, %size, %stride = memref.extract_strided_metadata %x : !line -> memref<i32>, index, index, index
  %steps = arith.subi %size, %c1 : index
  %span = arith.muli %steps, %stride : index
  %end = arith.addi %offset, %span : index
  %back = arith.subi %c0, %stride : index
  %mirror = memref.reinterpret_cast %base to offset: [%end], sizes: [%size], strides: [%back] : memref<i32> to !line
  %value = memref.load %mirror[%i] : !line
  memref.store %value, %out[%i] : memref<?xi32>
  kernel.return
}

func.func private @tail(%line: !line) -> !line {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %length = memref.dim %line, %c0 : !line
  %fewer = arith.subi %length, %c1 : index
  %tail = memref.subview %line[1] [%fewer] [1] : !line to !line
  return %tail : !line
}

// Each round shortens one view and swaps it with the other. Thread t sums the first after t rounds.
kernel.func @carried_round_a_loop(%a: !line, %b: !line, %sums: memref<?xi32>) {
  %t = kernel.thread_id x
  %last:2 = affine.for %round = 0 to %t iter_args(%first = %a, %second = %b) -> (!line, !line) {
    %tail = func.call @tail(%first) : (!line) -> !line
    affine.yield %second, %tail : !line, !line
  }
  %sum = func.call @sum(%last#0) : (!line) -> i32
  memref.store %sum, %sums[%t] : memref<?xi32>
  kernel.return
}

// One thread; the arrays may overlap.
kernel.func @accumulate(%x: memref<?xi32>, %sums: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %length = memref.dim %sums, %c0 : memref<?xi32>
  affine.for %i = 0 to %length {
    %0 = affine.load %x[%i] : memref<?xi32>
    %1 = affine.load %sums[%i] : memref<?xi32>
    %sum = arith.addi %0, %1 : i32
    affine.store %sum, %sums[%i] : memref<?xi32>
  }
  kernel.return
}
