// The pull on each body of all the others. A body is a row of x, y, z and mass.

!matrix = memref<?x?xf32>

kernel.func @nbody(%bodies: !matrix, %pull: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f32
  %softening = arith.constant 0.01 : f32
  %count = memref.dim %bodies, %c0 : !matrix
  %i = kernel.global_id x
  %in_range = arith.cmpi slt, %i, %count : index
  scf.if %in_range {
    %x = memref.load %bodies[%i, %c0] : !matrix
    %y = memref.load %bodies[%i, %c1] : !matrix
    %z = memref.load %bodies[%i, %c2] : !matrix
    %total:3 = scf.for %j = %c0 to %count step %c1
        iter_args(%ax = %zero, %ay = %zero, %az = %zero) -> (f32, f32, f32) {
      %other_x = memref.load %bodies[%j, %c0] : !matrix
      %other_y = memref.load %bodies[%j, %c1] : !matrix
      %other_z = memref.load %bodies[%j, %c2] : !matrix
      %mass = memref.load %bodies[%j, %c3] : !matrix
      %dx = arith.subf %other_x, %x : f32
      %dy = arith.subf %other_y, %y : f32
      %dz = arith.subf %other_z, %z : f32
      %dx2 = arith.mulf %dx, %dx : f32
      %dy2 = arith.mulf %dy, %dy : f32
      %dz2 = arith.mulf %dz, %dz : f32
      %plane = arith.addf %dx2, %dy2 : f32
      %space = arith.addf %plane, %dz2 : f32
      %square = arith.addf %space, %softening : f32
      %distance = math.sqrt %square : f32
      %cube = arith.mulf %square, %distance : f32
      %weight = arith.divf %mass, %cube : f32
      %fx = arith.mulf %dx, %weight : f32
      %fy = arith.mulf %dy, %weight : f32
      %fz = arith.mulf %dz, %weight : f32
      %next_x = arith.addf %ax, %fx : f32
      %next_y = arith.addf %ay, %fy : f32
      %next_z = arith.addf %az, %fz : f32
      scf.yield %next_x, %next_y, %next_z : f32, f32, f32
    }
    memref.store %total#0, %pull[%i, %c0] : !matrix
    memref.store %total#1, %pull[%i, %c1] : !matrix
    memref.store %total#2, %pull[%i, %c2] : !matrix
  }
  kernel.return
}
