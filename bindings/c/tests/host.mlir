// Returns a new array of x + addend, and the last element of that.
func.func @plus(%addend: i32, %x: memref<3xi32>) -> (memref<3xi32>, i32) {
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %three = arith.constant 3 : index
  %y = memref.alloc() : memref<3xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%i, %ty, %tz) in (%sx = %three, %sy = %one, %sz = %one) {
    %v = memref.load %x[%i] : memref<3xi32>
    %w = arith.addi %v, %addend : i32
    memref.store %w, %y[%i] : memref<3xi32>
    gpu.terminator
  }
  %last = memref.load %y[%two] : memref<3xi32>
  return %y, %last : memref<3xi32>, i32
}
