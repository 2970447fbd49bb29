// out = x * y + x, in half precision.

kernel.func @half_fma(%x: memref<?xf16>, %y: memref<?xf16>, %out: memref<?xf16>) {
  %c0 = arith.constant 0 : index
  %length = memref.dim %x, %c0 : memref<?xf16>
  %i = kernel.global_id x
  %in_range = arith.cmpi slt, %i, %length : index
  scf.if %in_range {
    %x_i = memref.load %x[%i] : memref<?xf16>
    %y_i = memref.load %y[%i] : memref<?xf16>
    %result = kernel.hfma %x_i, %y_i, %x_i : f16
    memref.store %result, %out[%i] : memref<?xf16>
  }
  kernel.return
}
