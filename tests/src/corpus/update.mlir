// A template. Row r of the cells takes variant r of the op; thread i applies it in column targets[r, i] & %wrap.
func.func private @$name(%cells: memref<?x?x$T>, %wrap: index, %targets: memref<?x?xindex>,
                         %values: memref<?x$T>, %others: memref<?x$T>, %olds: memref<?x?x$T>) {
  %i = kernel.global_id x
  %v = memref.load %values[%i] : memref<?x$T>
  %w = memref.load %others[%i] : memref<?x$T>
  $variants
  return
}

kernel.func @$name_global(%cells: memref<?x?x$T>, %targets: memref<?x?xindex>,
                          %values: memref<?x$T>, %others: memref<?x$T>, %olds: memref<?x?x$T>) {
  %wrap = arith.constant -1 : index
  func.call @$name(%cells, %wrap, %targets, %values, %others, %olds)
      : (memref<?x?x$T>, index, memref<?x?xindex>, memref<?x$T>, memref<?x$T>, memref<?x?x$T>) -> ()
  kernel.return
}

// Each block works on a shared copy of its own 128 columns.
kernel.func @$name_shared(%cells: memref<?x?x$T>, %targets: memref<?x?xindex>,
                          %values: memref<?x$T>, %others: memref<?x$T>, %olds: memref<?x?x$T>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %wrap = arith.constant 127 : index
  %t = kernel.thread_id x
  %i = kernel.global_id x
  %rows = memref.dim %cells, %c0 : memref<?x?x$T>
  %array = kernel.shared_array : memref<12x128x$T>
  %copy = memref.cast %array : memref<12x128x$T> to memref<?x?x$T>
  scf.for %row = %c0 to %rows step %c1 {
    %before = memref.load %cells[%row, %i] : memref<?x?x$T>
    memref.store %before, %copy[%row, %t] : memref<?x?x$T>
  }
  kernel.barrier
  func.call @$name(%copy, %wrap, %targets, %values, %others, %olds)
      : (memref<?x?x$T>, index, memref<?x?xindex>, memref<?x$T>, memref<?x$T>, memref<?x?x$T>) -> ()
  kernel.barrier
  scf.for %row = %c0 to %rows step %c1 {
    %after = memref.load %copy[%row, %t] : memref<?x?x$T>
    memref.store %after, %cells[%row, %i] : memref<?x?x$T>
  }
  kernel.return
}
