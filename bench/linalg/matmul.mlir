!matrix = memref<2048x2048xf32>

func.func @matmul(%a: !matrix, %b: !matrix, %c: !matrix) {
  linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%c : !matrix)
  return
}
