func.func private @column(!llvm.ptr, i64, i64)

kernel.func @k(%a: memref<?xi32>, %width: i64, %row: i64) {
  %c0 = arith.constant 0 : index
  %start = kernel.address_of %a[%c0] : memref<?xi32>
  func.call @column(%start, %width, %row) : (!llvm.ptr, i64, i64) -> ()
  kernel.return
}
