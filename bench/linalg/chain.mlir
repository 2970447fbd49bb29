// out = max(x * y + x, y), an op at a time.
!matrix = memref<8192x8192xf32>

func.func @chain(%x: !matrix, %y: !matrix, %out: !matrix) {
  linalg.mul ins(%x, %y : !matrix, !matrix) outs(%out : !matrix)
  linalg.add ins(%out, %x : !matrix, !matrix) outs(%out : !matrix)
  linalg.max ins(%out, %y : !matrix, !matrix) outs(%out : !matrix)
  return
}
