// y = a * x + y.

kernel.func @saxpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %length = memref.dim %y, %c0 : memref<?xf32>
  %i = kernel.global_id x
  %in_range = arith.cmpi ult, %i, %length : index
  scf.if %in_range {
    %x_i = memref.load %x[%i] : memref<?xf32>
    %y_i = memref.load %y[%i] : memref<?xf32>
    %product = arith.mulf %a, %x_i : f32
    %result = arith.addf %product, %y_i : f32
    memref.store %result, %y[%i] : memref<?xf32>
  }
  kernel.return
}
