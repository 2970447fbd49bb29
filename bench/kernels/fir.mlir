// A filter of 17 taps: a Hann window of 19 points without its ends, over 9.

kernel.func @fir(%x: memref<?xf32>, %out: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c17 = arith.constant 17 : index
  %zero = arith.constant 0.0 : f32
  %taps = kernel.const_array dense<[
    0.00335041, 0.012997531, 0.027777778, 0.045908436, 0.065202676, 0.083333336, 0.09811358, 0.1077607,
    0.11111111, 0.1077607, 0.09811358, 0.083333336, 0.065202676, 0.045908436, 0.027777778, 0.012997531,
    0.00335041
  ]> : memref<17xf32>
  %length = memref.dim %out, %c0 : memref<?xf32>
  %i = kernel.global_id x
  %in_range = arith.cmpi slt, %i, %length : index
  scf.if %in_range {
    %total = scf.for %k = %c0 to %c17 step %c1 iter_args(%sum = %zero) -> f32 {
      %at = arith.addi %i, %k : index
      %tap = memref.load %taps[%k] : memref<17xf32>
      %sample = memref.load %x[%at] : memref<?xf32>
      %product = arith.mulf %tap, %sample : f32
      %next = arith.addf %sum, %product : f32
      scf.yield %next : f32
    }
    memref.store %total, %out[%i] : memref<?xf32>
  }
  kernel.return
}
