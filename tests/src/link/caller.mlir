func.func private @affine(f32) -> f32

kernel.func @k(%x: memref<?xf32>) {
  %i = kernel.thread_id x
  %old = memref.load %x[%i] : memref<?xf32>
  %is_number = arith.cmpf ord, %old, %old : f32
  kernel.assert %is_number, "a number"
  %new = func.call @affine(%old) : (f32) -> f32
  memref.store %new, %x[%i] : memref<?xf32>
  kernel.return
}
