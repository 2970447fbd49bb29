func.func @transpose(%x: memref<8192x8192xf32>, %y: memref<8192x8192xf32>) {
  linalg.transpose ins(%x : memref<8192x8192xf32>) outs(%y : memref<8192x8192xf32>) permutation = [1, 0]
  return
}
