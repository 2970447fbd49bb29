// Turns each byte black or white, in a grid-stride loop.

kernel.func @threshold(%src: memref<?xi8>, %dst: memref<?xi8>) {
  %c0 = arith.constant 0 : index
  %limit = arith.constant 100 : i8
  %black = arith.constant 0 : i8
  %white = arith.constant 255 : i8
  %length = memref.dim %src, %c0 : memref<?xi8>
  %first = kernel.global_id x
  %stride = kernel.grid_size x
  scf.for %i = %first to %length step %stride {
    %byte = memref.load %src[%i] : memref<?xi8>
    %bright = arith.cmpi ugt, %byte, %limit : i8
    %result = arith.select %bright, %white, %black : i8
    memref.store %result, %dst[%i] : memref<?xi8>
  }
  kernel.return
}
