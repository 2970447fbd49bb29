memref.global "private" @bytes : memref<3xi8> = dense<[1, -2, 3]>
memref.global constant @doubles : memref<3xf64> = dense<[0.5, -0.0, 0x7FF0000000000000]>
memref.global @"sevens.é" : memref<3xi32> = dense<7>
memref.global @flags : memref<3xi1> = dense<[true, false, true]>
memref.global @counter : memref<i64> = dense<1000>

kernel.func @initial_values(%a: memref<3xi8>, %b: memref<3xf64>, %c: memref<3xi32>, %d: memref<3xi1>) {
  %bytes = memref.get_global @bytes : memref<3xi8>
  %doubles = memref.get_global @doubles : memref<3xf64>
  %sevens = memref.get_global @"sevens.é" : memref<3xi32>
  %flags = memref.get_global @flags : memref<3xi1>
  memref.copy %bytes, %a : memref<3xi8> to memref<3xi8>
  memref.copy %doubles, %b : memref<3xf64> to memref<3xf64>
  memref.copy %sevens, %c : memref<3xi32> to memref<3xi32>
  memref.copy %flags, %d : memref<3xi1> to memref<3xi1>
  kernel.return
}

kernel.func @count() {
  %one = arith.constant 1 : i64
  %counter = memref.get_global @counter : memref<i64>
  %old = kernel.atomic add %one, %counter[] : memref<i64>
  kernel.return
}

kernel.func @read_count(%out: memref<i64>) {
  %counter = memref.get_global @counter : memref<i64>
  %count = memref.load %counter[] : memref<i64>
  memref.store %count, %out[] : memref<i64>
  kernel.return
}
