// The examples in the ODS records, word for word: dialects/tests/reference.rs looks for each of their lines here.

// RUN: kopt %s | kopt

kernel.func @fill(%v: f32, %x: memref<?xf32>) attributes {max_threads = 256 : i32} {
  %i = kernel.global_id x
  memref.store %v, %x[%i] : memref<?xf32>
  kernel.return
}

kernel.func @arrays(%a: memref<?xf32>, %i: index) {
  %tile = kernel.shared_array {alignment = 16 : i32} : memref<32x32xf32>
  %scratch = kernel.dynamic_shared : memref<?xf32>
  %weights = kernel.const_array dense<[0.25, 0.5, 0.25]> : memref<3xf32>
  %pointer = kernel.address_of %a[%i] : memref<?xf32>
  kernel.return
}

kernel.func @warp(%mask: i32, %v: f32, %offset: i32) {
  %other = kernel.shuffle xor %mask, %v, %offset {width = 8 : i32} : f32
  %total = kernel.warp_reduce add %mask, %v : f32
  kernel.return
}

kernel.func @block(%v: f32) {
  %total = kernel.block_reduce add %v : f32
  kernel.return
}

kernel.func @copy(%x: memref<?xf32>, %i: index, %t: index) {
  %tile = kernel.shared_array : memref<1024xf32>
  kernel.async_copy %x[%i], %tile[%t] {count = 4 : i32} : memref<?xf32>, memref<1024xf32>
  kernel.async_commit
  kernel.async_wait
  kernel.return
}

kernel.func @product(%x: memref<?x?xf16>, %i: index, %k: index) {
  %rhs = arith.constant dense<1.0> : vector<8xf16>
  %old = arith.constant dense<0.0> : vector<8xf32>
  %lhs = kernel.matrix_load a %x[%i, %k] : memref<?x?xf16> -> vector<8xf16>
  %sum = kernel.matrix_multiply %lhs, %rhs, %old : vector<8xf16>, vector<8xf16>, vector<8xf32>
  kernel.return
}

kernel.func @update(%v: f32, %a: memref<?x?xf32>, %i: index, %j: index) {
  %old = kernel.atomic add %v, %a[%i, %j] scope(block) order(acq_rel) : memref<?x?xf32>
  kernel.return
}

kernel.func @swap(%expected: i32, %v: i32, %a: memref<?xi32>, %i: index) {
  %old = kernel.atomic_cas %expected, %v, %a[%i] order(acquire) : memref<?xi32>
  kernel.return
}

kernel.func @half(%a: vector<2xf16>, %b: vector<2xf16>) {
  %less = kernel.hcmp lt %a, %b : vector<2xf16>
  kernel.return
}

kernel.func @output(%i: i32, %x: f32, %ok: i1, %fits: i1, %row: index, %last: index) {
  kernel.printf "%d %.2f\n", %i, %x : i32, f32
  kernel.assert %ok, "weights are not negative"
  kernel.assert %fits, "row {} is past the last, {}"(%row, %last)
  kernel.return
}

kernel.func @parts(%z: memref<?xcomplex<f32>>, %four: index) {
  %imaginary = kernel.reinterpret %z[%four] : memref<?xcomplex<f32>> to memref<f32>
  kernel.return
}

kernel.func @pointed(%pointer: !llvm.ptr) {
  %first = kernel.array_at %pointer : memref<f32>
  kernel.return
}
