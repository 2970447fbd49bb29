// Negates a 16-bit integer and widens it, here and in linked code.
func.func private @negate(!llvm.ptr) -> i64

kernel.func @k(%x: memref<2xi16>, %y: memref<2xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i16
  %first = memref.load %x[%c0] : memref<2xi16>
  %negated = arith.subi %zero, %first : i16
  %own = arith.extsi %negated : i16 to i64
  memref.store %own, %y[%c0] : memref<2xi64>
  %second = kernel.address_of %x[%c1] : memref<2xi16>
  %linked = func.call @negate(%second) : (!llvm.ptr) -> i64
  memref.store %linked, %y[%c1] : memref<2xi64>
  kernel.return
}
