// A template. Thread t ends with the value of thread t ^ 33 ^ 2 ^ 4.
memref.global "private" @variable_$name : memref<64x$T> = uninitialized

// Recursive, so that it is really called.
func.func private @hand_on_$name(%depth: index, %value: $T) -> $T {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.cmpi eq, %depth, %c0 : index
  cf.cond_br %last, ^done(%value : $T), ^deeper
^deeper:
  %local = kernel.local_array : memref<2x$T>
  %slot = arith.andi %depth, %c1 : index
  %fewer = arith.subi %depth, %c1 : index
  %returned = func.call @hand_on_$name(%fewer, %value) : (index, $T) -> $T
  memref.store %returned, %local[%slot] : memref<2x$T>
  %loaded = memref.load %local[%slot] : memref<2x$T>
  cf.br ^done(%loaded : $T)
^done(%result: $T):
  return %result : $T
}

kernel.func @journey_$name(%x: memref<64x$T>, %out: memref<64x$T>) {
  %c2 = arith.constant 2 : index
  %c33 = arith.constant 33 : index
  %four = arith.constant 4 : i32
  %all = arith.constant -1 : i32
  %shared = kernel.shared_array : memref<64x$T>
  %dynamic = kernel.dynamic_shared : memref<?x$T>
  %variable = memref.get_global @variable_$name : memref<64x$T>
  %t = kernel.thread_id x
  %far = arith.xori %t, %c33 : index
  %near = arith.xori %t, %c2 : index
  %depth = arith.andi %t, %c2 : index
  %0 = memref.load %x[%t] : memref<64x$T>
  memref.store %0, %shared[%t] : memref<64x$T>
  kernel.barrier
  %1 = memref.load %shared[%far] : memref<64x$T>
  memref.store %1, %dynamic[%near] : memref<?x$T>
  kernel.barrier
  %2 = memref.load %dynamic[%t] : memref<?x$T>
  memref.store %2, %variable[%far] : memref<64x$T>
  kernel.barrier
  %3 = memref.load %variable[%t] : memref<64x$T>
  %4 = kernel.shuffle xor %all, %3, %four : $T
  %5 = func.call @hand_on_$name(%depth, %4) : (index, $T) -> $T
  memref.store %5, %out[%far] : memref<64x$T>
  kernel.return
}
