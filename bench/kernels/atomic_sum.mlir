// Adds every element to one cell.

kernel.func @atomic_sum(%x: memref<?xf32>, %total: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %length = memref.dim %x, %c0 : memref<?xf32>
  %i = kernel.global_id x
  %in_range = arith.cmpi slt, %i, %length : index
  scf.if %in_range {
    %x_i = memref.load %x[%i] : memref<?xf32>
    %old = kernel.atomic add %x_i, %total[%c0] : memref<?xf32>
  }
  kernel.return
}
