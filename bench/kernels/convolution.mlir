// A 3 x 3 convolution. The source has two more rows and columns than the result.

!matrix = memref<?x?xf32>

kernel.func @convolution(%src: !matrix, %weights: !matrix, %dst: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f32
  %x = kernel.global_id x
  %y = kernel.global_id y
  %height = memref.dim %dst, %c0 : !matrix
  %width = memref.dim %dst, %c1 : !matrix
  %has_row = arith.cmpi slt, %y, %height : index
  %has_column = arith.cmpi slt, %x, %width : index
  %in_range = arith.andi %has_row, %has_column : i1
  scf.if %in_range {
    %total = scf.for %p = %c0 to %c3 step %c1 iter_args(%so_far = %zero) -> f32 {
      %with_row = scf.for %q = %c0 to %c3 step %c1 iter_args(%sum = %so_far) -> f32 {
        %row = arith.addi %y, %p : index
        %column = arith.addi %x, %q : index
        %weight = memref.load %weights[%p, %q] : !matrix
        %pixel = memref.load %src[%row, %column] : !matrix
        %product = arith.mulf %weight, %pixel : f32
        %next = arith.addf %sum, %product : f32
        scf.yield %next : f32
      }
      scf.yield %with_row : f32
    }
    memref.store %total, %dst[%y, %x] : !matrix
  }
  kernel.return
}
