// 3 * x + 1.
func.func @affine(%x: f32) -> f32 {
  %one = arith.constant 1.0 : f32
  %three = arith.constant 3.0 : f32
  %result = math.fma %x, %three, %one : f32
  return %result : f32
}
