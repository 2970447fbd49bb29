func.func private @primes() -> memref<3xi32> {
  %table = kernel.const_array dense<[2, 3, 5]> : memref<3xi32>
  return %table : memref<3xi32>
}

func.func private @same_place(%a: memref<3xi32>, %b: memref<3xi32>) -> i1 {
  %0 = memref.extract_aligned_pointer_as_index %a : memref<3xi32> -> index
  %1 = memref.extract_aligned_pointer_as_index %b : memref<3xi32> -> index
  %same = arith.cmpi eq, %0, %1 : index
  return %same : i1
}

kernel.func @equal_tables_merge(%out: memref<2xi1>) {
  %primes = func.call @primes() : () -> memref<3xi32>
  %equal = kernel.const_array dense<[2, 3, 5]> : memref<3xi32>
  %other = kernel.const_array dense<[2, 3, 7]> : memref<3xi32>
  %0 = func.call @same_place(%primes, %equal) : (memref<3xi32>, memref<3xi32>) -> i1
  %1 = func.call @same_place(%primes, %other) : (memref<3xi32>, memref<3xi32>) -> i1
  affine.store %0, %out[0] : memref<2xi1>
  affine.store %1, %out[1] : memref<2xi1>
  kernel.return
}

kernel.func @other_types(%a: memref<2xi1>, %b: memref<2xcomplex<f32>>, %c: memref<2xindex>, %d: memref<2xf64>) {
  %flags = kernel.const_array dense<[true, false]> : memref<2xi1>
  %pairs = kernel.const_array dense<[(1.5, -2.0), (0.0, 4.0)]> : memref<2xcomplex<f32>>
  %indices = kernel.const_array dense<[-1, 1099511627776]> : memref<2xindex>
  %splat = kernel.const_array dense<0.25> : memref<2xf64>
  %t = kernel.thread_id x
  %0 = memref.load %flags[%t] : memref<2xi1>
  %1 = memref.load %pairs[%t] : memref<2xcomplex<f32>>
  %2 = memref.load %indices[%t] : memref<2xindex>
  %3 = memref.load %splat[%t] : memref<2xf64>
  memref.store %0, %a[%t] : memref<2xi1>
  memref.store %1, %b[%t] : memref<2xcomplex<f32>>
  memref.store %2, %c[%t] : memref<2xindex>
  memref.store %3, %d[%t] : memref<2xf64>
  kernel.return
}

!column = memref<2xi32, strided<[3], offset: ?>>

func.func private @sum(%column: !column) -> i32 {
  %0 = affine.load %column[0] : !column
  %1 = affine.load %column[1] : !column
  %sum = arith.addi %0, %1 : i32
  return %sum : i32
}

kernel.func @view_passed_to_a_function(%out: memref<3xi32>) {
  %table = kernel.const_array dense<[[1, 2, 3], [40, 50, 60]]> : memref<2x3xi32>
  %t = kernel.thread_id x
  %column = memref.subview %table[0, %t] [2, 1] [1, 1] : memref<2x3xi32> to !column
  %sum = func.call @sum(%column) : (!column) -> i32
  memref.store %sum, %out[%t] : memref<3xi32>
  kernel.return
}
