// Counts how often each byte occurs, in a grid-stride loop.

kernel.func @histogram(%x: memref<?xi8>, %bins: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %length = memref.dim %x, %c0 : memref<?xi8>
  %first = kernel.global_id x
  %stride = kernel.grid_size x
  scf.for %i = %first to %length step %stride {
    %byte = memref.load %x[%i] : memref<?xi8>
    %bin = arith.index_castui %byte : i8 to index
    %old = kernel.atomic add %one, %bins[%bin] : memref<?xi32>
  }
  kernel.return
}
