// y = a * x, for a matrix in compressed sparse rows. A thread takes a row.

!indices = memref<?xi32>
!vector = memref<?xf32>

kernel.func @spmv(%starts: !indices, %columns: !indices, %values: !vector, %x: !vector, %y: !vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = memref.dim %y, %c0 : !vector
  %row = kernel.global_id x
  %in_range = arith.cmpi slt, %row, %rows : index
  scf.if %in_range {
    %next_row = arith.addi %row, %c1 : index
    %start = memref.load %starts[%row] : !indices
    %end = memref.load %starts[%next_row] : !indices
    %from = arith.index_cast %start : i32 to index
    %to = arith.index_cast %end : i32 to index
    %total = scf.for %k = %from to %to step %c1 iter_args(%sum = %zero) -> f32 {
      %column = memref.load %columns[%k] : !indices
      %j = arith.index_cast %column : i32 to index
      %value = memref.load %values[%k] : !vector
      %x_j = memref.load %x[%j] : !vector
      %product = arith.mulf %value, %x_j : f32
      %next = arith.addf %sum, %product : f32
      scf.yield %next : f32
    }
    memref.store %total, %y[%row] : !vector
  }
  kernel.return
}
