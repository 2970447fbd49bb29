// The lower half of each warp swaps neighbours while the upper half reads lane 20.
kernel.func @each_half_has_its_own_mask(%x: memref<?xi32>, %out: memref<?xi32>) {
  %c16 = arith.constant 16 : index
  %i = kernel.global_id x
  %lane = kernel.lane_id
  %value = memref.load %x[%i] : memref<?xi32>
  %is_lower = arith.cmpi ult, %lane, %c16 : index
  %result = scf.if %is_lower -> i32 {
    %lower = arith.constant 0x0000ffff : i32
    %c1 = arith.constant 1 : i32
    %swapped = kernel.shuffle xor %lower, %value, %c1 : i32
    scf.yield %swapped : i32
  } else {
    %upper = arith.constant 0xffff0000 : i32
    %c20 = arith.constant 20 : i32
    %broadcast = kernel.shuffle idx %upper, %value, %c20 : i32
    scf.yield %broadcast : i32
  }
  memref.store %result, %out[%i] : memref<?xi32>
  kernel.return
}
