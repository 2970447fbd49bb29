memref.global @launches : memref<i32> = dense<0>
memref.global "private" @hidden : memref<i32> = dense<0>

// y[i] += a * x[i]
kernel.func @axpy(%a: i32, %x: memref<?xi32>, %y: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %i = kernel.global_id x
  %n = memref.dim %y, %c0 : memref<?xi32>
  %inside = arith.cmpi ult, %i, %n : index
  scf.if %inside {
    %own = memref.load %x[%i] : memref<?xi32>
    %old = memref.load %y[%i] : memref<?xi32>
    %product = arith.muli %a, %own : i32
    %new = arith.addi %old, %product : i32
    memref.store %new, %y[%i] : memref<?xi32>
  }
  kernel.return
}

// Marks the last elements, one for each thread.
kernel.func @mark_end(%x: memref<?xi8>) {
  %c0 = arith.constant 0 : index
  %mark = arith.constant 7 : i8
  %n = memref.dim %x, %c0 : memref<?xi8>
  %threads = kernel.grid_size x
  %own = kernel.global_id x
  %first = arith.subi %n, %threads : index
  %i = arith.addi %first, %own : index
  memref.store %mark, %x[%i] : memref<?xi8>
  kernel.return
}

func.func private @count_hidden() -> i32 {
  %one = arith.constant 1 : i32
  %hidden = memref.get_global @hidden : memref<i32>
  %old = kernel.atomic add %one, %hidden[] : memref<i32>
  return %old : i32
}

kernel.func @count() {
  %one = arith.constant 1 : i32
  %launches = memref.get_global @launches : memref<i32>
  %old = kernel.atomic add %one, %launches[] : memref<i32>
  %unused = func.call @count_hidden() : () -> i32
  kernel.return
}

kernel.func @reveal(%out: memref<i32>) {
  %hidden = memref.get_global @hidden : memref<i32>
  %value = memref.load %hidden[] : memref<i32>
  memref.store %value, %out[] : memref<i32>
  kernel.return
}
