// Turns bytes into floats of a given mean and scale, as an image is prepared for a network.

kernel.func @normalize(%mean: f32, %scale: f32, %src: memref<?xi8>, %dst: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %length = memref.dim %src, %c0 : memref<?xi8>
  %i = kernel.global_id x
  %in_range = arith.cmpi slt, %i, %length : index
  scf.if %in_range {
    %byte = memref.load %src[%i] : memref<?xi8>
    %value = arith.uitofp %byte : i8 to f32
    %centred = arith.subf %value, %mean : f32
    %scaled = arith.mulf %centred, %scale : f32
    memref.store %scaled, %dst[%i] : memref<?xf32>
  }
  kernel.return
}
