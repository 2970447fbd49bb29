// The price of a European call, at a rate of 2% and a volatility of 30%.

!vector = memref<?xf32>

kernel.func @black_scholes(%spot: !vector, %strike: !vector, %years: !vector, %call: !vector) {
  %c0 = arith.constant 0 : index
  %volatility = arith.constant 0.3 : f32
  %drift = arith.constant 0.065 : f32
  %minus_rate = arith.constant -0.02 : f32
  %half = arith.constant 0.5 : f32
  %scale = arith.constant -0.70710678 : f32
  %length = memref.dim %spot, %c0 : !vector
  %i = kernel.global_id x
  %in_range = arith.cmpi slt, %i, %length : index
  scf.if %in_range {
    %s = memref.load %spot[%i] : !vector
    %k = memref.load %strike[%i] : !vector
    %y = memref.load %years[%i] : !vector
    %root = math.sqrt %y : f32
    %spread = arith.mulf %volatility, %root : f32
    %ratio = arith.divf %s, %k : f32
    %log = math.log %ratio : f32
    %growth = arith.mulf %drift, %y : f32
    %grown = arith.addf %log, %growth : f32
    %d1 = arith.divf %grown, %spread : f32
    %d2 = arith.subf %d1, %spread : f32
    %z1 = arith.mulf %d1, %scale : f32
    %z2 = arith.mulf %d2, %scale : f32
    %tail1 = math.erfc %z1 : f32
    %tail2 = math.erfc %z2 : f32
    %n1 = arith.mulf %half, %tail1 : f32
    %n2 = arith.mulf %half, %tail2 : f32
    %exponent = arith.mulf %minus_rate, %y : f32
    %discount = math.exp %exponent : f32
    %gain = arith.mulf %s, %n1 : f32
    %present = arith.mulf %k, %discount : f32
    %cost = arith.mulf %present, %n2 : f32
    %price = arith.subf %gain, %cost : f32
    memref.store %price, %call[%i] : !vector
  }
  kernel.return
}
