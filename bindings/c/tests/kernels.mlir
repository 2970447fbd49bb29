memref.global @count : memref<i32> = dense<100>

kernel.func @add(%addend: i32, %x: memref<3xi32, strided<[?]>>) {
  %i = kernel.thread_id x
  %old = memref.load %x[%i] : memref<3xi32, strided<[?]>>
  %new = arith.addi %old, %addend : i32
  memref.store %new, %x[%i] : memref<3xi32, strided<[?]>>
  kernel.return
}

kernel.func @insist(%holds: i1) {
  kernel.assert %holds, "it must hold"
  kernel.return
}

kernel.func @tally() {
  %count = memref.get_global @count : memref<i32>
  %one = arith.constant 1 : i32
  %old = kernel.atomic add %one, %count[] : memref<i32>
  kernel.return
}

kernel.func @for_ever() {
  %count = memref.get_global @count : memref<i32>
  %one = arith.constant 1 : i32
  cf.br ^again
^again:
  %old = kernel.atomic add %one, %count[] : memref<i32>
  cf.br ^again
}
