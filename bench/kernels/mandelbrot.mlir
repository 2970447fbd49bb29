// The steps, up to 200, after which each point escapes. The corner is -2 - 1.1i, and points are `pitch` apart.

kernel.func @mandelbrot(%pitch: f32, %steps: memref<?x?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %none = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %most = arith.constant 200 : i32
  %zero = arith.constant 0.0 : f32
  %two = arith.constant 2.0 : f32
  %four = arith.constant 4.0 : f32
  %top = arith.constant 1.1 : f32
  %x = kernel.global_id x
  %y = kernel.global_id y
  %height = memref.dim %steps, %c0 : memref<?x?xi32>
  %width = memref.dim %steps, %c1 : memref<?x?xi32>
  %has_row = arith.cmpi slt, %y, %height : index
  %has_column = arith.cmpi slt, %x, %width : index
  %in_range = arith.andi %has_row, %has_column : i1
  scf.if %in_range {
    %whole_x = arith.index_cast %x : index to i64
    %whole_y = arith.index_cast %y : index to i64
    %real_x = arith.sitofp %whole_x : i64 to f32
    %real_y = arith.sitofp %whole_y : i64 to f32
    %across = arith.mulf %real_x, %pitch : f32
    %down = arith.mulf %real_y, %pitch : f32
    %c_re = arith.subf %across, %two : f32
    %c_im = arith.subf %down, %top : f32
    %end:3 = scf.while (%re = %zero, %im = %zero, %n = %none) : (f32, f32, i32) -> (f32, f32, i32) {
      %re2 = arith.mulf %re, %re : f32
      %im2 = arith.mulf %im, %im : f32
      %norm = arith.addf %re2, %im2 : f32
      %has_time = arith.cmpi slt, %n, %most : i32
      %is_near = arith.cmpf ole, %norm, %four : f32
      %more = arith.andi %has_time, %is_near : i1
      scf.condition(%more) %re, %im, %n : f32, f32, i32
    } do {
    ^bb0(%re: f32, %im: f32, %n: i32):
      %re2 = arith.mulf %re, %re : f32
      %im2 = arith.mulf %im, %im : f32
      %difference = arith.subf %re2, %im2 : f32
      %twice = arith.mulf %two, %re : f32
      %cross = arith.mulf %twice, %im : f32
      %next_re = arith.addf %difference, %c_re : f32
      %next_im = arith.addf %cross, %c_im : f32
      %next_n = arith.addi %n, %one : i32
      scf.yield %next_re, %next_im, %next_n : f32, f32, i32
    }
    memref.store %end#2, %steps[%y, %x] : memref<?x?xi32>
  }
  kernel.return
}
