func.func @convolution(%image: memref<8196x8196xf32>, %filter: memref<5x5xf32>, %out: memref<8192x8192xf32>) {
  linalg.conv_2d ins(%image, %filter : memref<8196x8196xf32>, memref<5x5xf32>) outs(%out : memref<8192x8192xf32>)
  return
}
