!line = memref<?xf32, strided<[?], offset: ?>>

// y = z.imag; z.real = -z.imag
kernel.func @parts(%z: memref<?xcomplex<f32>, strided<[?], offset: ?>>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %i = kernel.global_id x
  %base, %offset, %size, %stride = memref.extract_strided_metadata %z
    : memref<?xcomplex<f32>, strided<[?], offset: ?>> -> memref<complex<f32>>, index, index, index
  %step = arith.muli %stride, %c2 : index
  %re = kernel.reinterpret %z[%c0] : memref<?xcomplex<f32>, strided<[?], offset: ?>> to memref<f32>
  %im = kernel.reinterpret %z[%c4] : memref<?xcomplex<f32>, strided<[?], offset: ?>> to memref<f32>
  %real = memref.reinterpret_cast %re to offset: [%c0], sizes: [%size], strides: [%step] : memref<f32> to !line
  %imag = memref.reinterpret_cast %im to offset: [%c0], sizes: [%size], strides: [%step] : memref<f32> to !line
  %value = memref.load %imag[%i] : !line
  %negated = arith.negf %value : f32
  memref.store %value, %y[%i] : memref<?xf32>
  memref.store %negated, %real[%i] : !line
  kernel.return
}

// A store through either name shows through the other.
kernel.func @aliases_its_source(%x: memref<?xi32>, %y: memref<?xi32>) {
  %c2 = arith.constant 2 : index
  %i = kernel.global_id x
  %own = memref.subview %x[%i] [1] [1] : memref<?xi32> to memref<i32, strided<[], offset: ?>>
  %high = kernel.reinterpret %own[%c2] : memref<i32, strided<[], offset: ?>> to memref<i16, strided<[], offset: ?>>
  %word = arith.constant 0x00050001 : i32
  memref.store %word, %x[%i] : memref<?xi32>
  %five = memref.load %high[] : memref<i16, strided<[], offset: ?>>
  %ten = arith.addi %five, %five : i16
  memref.store %ten, %high[] : memref<i16, strided<[], offset: ?>>
  %both = memref.load %x[%i] : memref<?xi32>
  memref.store %both, %y[%i] : memref<?xi32>
  kernel.return
}

// Each thread adds a field of a constant record to a field of a shared one, by way of a local one.
kernel.func @every_memory(%y: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  %odd = kernel.const_array dense<[1, 2, 3]> : memref<3xi8>
  %table = kernel.const_array dense<[9, 9, 9, 9, 1, 1, 0, 0]> : memref<8xi8>
  %shared = kernel.shared_array {alignment = 4 : i32} : memref<2x4xi8>
  %local = kernel.local_array : memref<2xi32>
  %given = kernel.reinterpret %table[%c4] : memref<8xi8> to memref<i32>
  %sum = kernel.reinterpret %shared[%c4] : memref<2x4xi8> to memref<i32>
  %low = kernel.reinterpret %local[%c0] : memref<2xi32> to memref<i8>
  %i = kernel.thread_id x
  %first = arith.cmpi eq, %i, %c0 : index
  scf.if %first {
    memref.store %zero, %sum[] : memref<i32>
  }
  kernel.barrier
  %value = memref.load %given[] : memref<i32>
  memref.store %value, %local[%c0] : memref<2xi32>
  %byte = memref.load %odd[%i] : memref<3xi8>
  memref.store %byte, %low[] : memref<i8>
  %term = memref.load %local[%c0] : memref<2xi32>
  %old = kernel.atomic add %term, %sum[] : memref<i32>
  kernel.barrier
  %total = memref.load %sum[] : memref<i32>
  memref.store %total, %y[%i] : memref<?xi32>
  kernel.return
}

kernel.func @view_of_nothing(%x: memref<?xi64>, %y: memref<1xindex>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %size = memref.dim %x, %c0 : memref<?xi64>
  %high = kernel.reinterpret %x[%c4] : memref<?xi64> to memref<f32>
  %view = memref.reinterpret_cast %high to offset: [%c0], sizes: [%size], strides: [%c4] : memref<f32> to !line
  %length = memref.dim %view, %c0 : !line
  memref.store %length, %y[%c0] : memref<1xindex>
  kernel.return
}
