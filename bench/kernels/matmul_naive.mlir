// c = a * b, summed in c itself.

!matrix = memref<?x?xf32>

kernel.func @matmul_naive(%a: !matrix, %b: !matrix, %c: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %j = kernel.global_id x
  %i = kernel.global_id y
  %rows = memref.dim %c, %c0 : !matrix
  %columns = memref.dim %c, %c1 : !matrix
  %has_row = arith.cmpi slt, %i, %rows : index
  %has_column = arith.cmpi slt, %j, %columns : index
  %in_range = arith.andi %has_row, %has_column : i1
  scf.if %in_range {
    memref.store %zero, %c[%i, %j] : !matrix
    %depth = memref.dim %a, %c1 : !matrix
    scf.for %k = %c0 to %depth step %c1 {
      %sum = memref.load %c[%i, %j] : !matrix
      %left = memref.load %a[%i, %k] : !matrix
      %right = memref.load %b[%k, %j] : !matrix
      %product = arith.mulf %left, %right : f32
      %next = arith.addf %sum, %product : f32
      memref.store %next, %c[%i, %j] : !matrix
    }
  }
  kernel.return
}
