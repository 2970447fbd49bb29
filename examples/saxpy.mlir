// y = a * x + y, with one thread for each element.
//
//   kopt run examples/saxpy.mlir --grid 2 --block 4 --arg 2.5 --arg iota:6 --arg ones:6 --print 2

kernel.func @saxpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %length = memref.dim %y, %c0 : memref<?xf32>
  %i = kernel.global_id x

  // The grid is made of whole blocks, so the last block may reach past the arrays.
  %in_range = arith.cmpi ult, %i, %length : index
  scf.if %in_range {
    %x_i = memref.load %x[%i] : memref<?xf32>
    %y_i = memref.load %y[%i] : memref<?xf32>
    %result = math.fma %a, %x_i, %y_i : f32
    memref.store %result, %y[%i] : memref<?xf32>
  }
  kernel.return
}
