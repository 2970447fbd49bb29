kernel.func @bytes(%x: memref<?xi8>, %y: memref<?xi8>, %z: memref<?xi8>) {
  %t = kernel.thread_id x
  %fresh = kernel.hinted_load volatile %x[%t] : memref<?xi8>
  %last = kernel.hinted_load last_use %x[%t] : memref<?xi8>
  kernel.hinted_store write_through %fresh, %y[%t] : memref<?xi8>
  kernel.hinted_store streaming %last, %z[%t] : memref<?xi8>
  kernel.return
}

func.func private @wait(%flag: memref<1xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %seen = scf.while : () -> i32 {
    %value = kernel.hinted_load volatile %flag[%c0] : memref<1xi32>
    %is_unset = arith.cmpi eq, %value, %zero : i32
    scf.condition(%is_unset) %value : i32
  } do {
  ^bb0(%value: i32):
    scf.yield
  }
  return %seen : i32
}

// The first thread waits for the last, on a flag in global memory and then on one in shared memory.
kernel.func @polls(%flag: memref<1xi32>, %seen: memref<2xi32>) {
  %t = kernel.thread_id x
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %zero = arith.constant 0 : i32
  %seven = arith.constant 7 : i32
  %pause = arith.constant 10000 : i32
  %shared = kernel.shared_array : memref<1xi32>
  %is_first = arith.cmpi eq, %t, %c0 : index
  %is_last = arith.cmpi eq, %t, %c63 : index
  scf.if %is_first {
    memref.store %zero, %shared[%c0] : memref<1xi32>
  }
  kernel.barrier
  scf.if %is_first {
    %first = scf.while : () -> i32 {
      %value = kernel.hinted_load volatile %flag[%c0] : memref<1xi32>
      %is_unset = arith.cmpi eq, %value, %zero : i32
      scf.condition(%is_unset) %value : i32
    } do {
    ^bb0(%value: i32):
      scf.yield
    }
    %second = func.call @wait(%shared) : (memref<1xi32>) -> i32
    memref.store %first, %seen[%c0] : memref<2xi32>
    memref.store %second, %seen[%c1] : memref<2xi32>
  }
  scf.if %is_last {
    kernel.nanosleep %pause
    kernel.atomic_store %seven, %flag[%c0] : memref<1xi32>
    kernel.nanosleep %pause
    kernel.atomic_store %seven, %shared[%c0] : memref<1xi32>
  }
  kernel.return
}
