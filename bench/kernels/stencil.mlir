// Each inner cell becomes the mean of its four neighbours.

!matrix = memref<?x?xf32>

kernel.func @stencil(%src: !matrix, %dst: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %quarter = arith.constant 0.25 : f32
  %x = kernel.global_id x
  %y = kernel.global_id y
  %height = memref.dim %src, %c0 : !matrix
  %width = memref.dim %src, %c1 : !matrix
  %last_y = arith.subi %height, %c1 : index
  %last_x = arith.subi %width, %c1 : index
  %past_top = arith.cmpi slt, %c0, %y : index
  %before_bottom = arith.cmpi slt, %y, %last_y : index
  %past_left = arith.cmpi slt, %c0, %x : index
  %before_right = arith.cmpi slt, %x, %last_x : index
  %inner_y = arith.andi %past_top, %before_bottom : i1
  %inner_x = arith.andi %past_left, %before_right : i1
  %inner = arith.andi %inner_y, %inner_x : i1
  scf.if %inner {
    %up = arith.subi %y, %c1 : index
    %down = arith.addi %y, %c1 : index
    %left = arith.subi %x, %c1 : index
    %right = arith.addi %x, %c1 : index
    %north = memref.load %src[%up, %x] : !matrix
    %south = memref.load %src[%down, %x] : !matrix
    %west = memref.load %src[%y, %left] : !matrix
    %east = memref.load %src[%y, %right] : !matrix
    %two = arith.addf %north, %south : f32
    %three = arith.addf %two, %west : f32
    %four = arith.addf %three, %east : f32
    %mean = arith.mulf %quarter, %four : f32
    memref.store %mean, %dst[%y, %x] : !matrix
  }
  kernel.return
}
