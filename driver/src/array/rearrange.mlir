// Copies an array of any strides into another. `!word` is defined before this, as an integer type.
!array = memref<?x?x?x?x!word, strided<[?, ?, ?, ?]>>

kernel.func @rearrange(%from: !array, %to: !array, %count: index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %size1 = memref.dim %to, %c1 : !array
  %size2 = memref.dim %to, %c2 : !array
  %size3 = memref.dim %to, %c3 : !array
  %first = kernel.global_id x
  %threads = kernel.grid_size x
  scf.for %position = %first to %count step %threads {
    %i3 = arith.remui %position, %size3 : index
    %row = arith.divui %position, %size3 : index
    %i2 = arith.remui %row, %size2 : index
    %plane = arith.divui %row, %size2 : index
    %i1 = arith.remui %plane, %size1 : index
    %i0 = arith.divui %plane, %size1 : index
    %word = memref.load %from[%i0, %i1, %i2, %i3] : !array
    memref.store %word, %to[%i0, %i1, %i2, %i3] : !array
  }
  kernel.return
}
