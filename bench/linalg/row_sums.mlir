func.func @row_sums(%x: memref<8192x8192xf32>, %sums: memref<8192xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<8192x8192xf32>) outs(%sums : memref<8192xf32>) dimensions = [1]
  return
}
