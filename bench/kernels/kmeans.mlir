// Labels each point with the first of its nearest centres.

!matrix = memref<?x?xf32>

kernel.func @kmeans(%points: !matrix, %centres: !matrix, %labels: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %far = arith.constant 3.0e38 : f32
  %count = memref.dim %points, %c0 : !matrix
  %axes = memref.dim %points, %c1 : !matrix
  %clusters = memref.dim %centres, %c0 : !matrix
  %i = kernel.global_id x
  %in_range = arith.cmpi slt, %i, %count : index
  scf.if %in_range {
    %found:2 = scf.for %c = %c0 to %clusters step %c1 iter_args(%least = %far, %best = %c0) -> (f32, index) {
      %distance = scf.for %d = %c0 to %axes step %c1 iter_args(%sum = %zero) -> f32 {
        %point = memref.load %points[%i, %d] : !matrix
        %centre = memref.load %centres[%c, %d] : !matrix
        %gap = arith.subf %point, %centre : f32
        %square = arith.mulf %gap, %gap : f32
        %next = arith.addf %sum, %square : f32
        scf.yield %next : f32
      }
      %nearer = arith.cmpf olt, %distance, %least : f32
      %kept:2 = scf.if %nearer -> (f32, index) {
        scf.yield %distance, %c : f32, index
      } else {
        scf.yield %least, %best : f32, index
      }
      scf.yield %kept#0, %kept#1 : f32, index
    }
    %label = arith.index_cast %found#1 : index to i32
    memref.store %label, %labels[%i] : memref<?xi32>
  }
  kernel.return
}
