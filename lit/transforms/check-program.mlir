// RUN: kopt %s --kernel-check-program --split-input-file --verify-diagnostics

// One function may read a table and write another array, and the limit on local arrays is for each function.
func.func private @move(%from: memref<i32>, %to: memref<i32>) {
  %scratch = kernel.local_array : memref<524288xi8>
  %v = memref.load %from[] : memref<i32>
  %old = kernel.atomic add %v, %to[] : memref<i32>
  %ok = arith.cmpi ne, %old, %v : i32
  kernel.assert %ok, "differs"
  return
}

kernel.func @valid() {
  %scratch = kernel.local_array : memref<524288xi8>
  %table = kernel.const_array dense<1> : memref<i32>
  %cell = kernel.shared_array : memref<i32>
  func.call @move(%table, %cell) : (memref<i32>, memref<i32>) -> ()
  kernel.return
}

// -----

kernel.func @local(%v: i32) {
  %x = kernel.local_array : memref<i32>
  // expected-error @+1 {{'kernel.atomic' uses a local array atomically; atomics work on global and shared arrays}}
  %old = kernel.atomic add %v, %x[] : memref<i32>
  kernel.return
}

// -----

kernel.func @constant() {
  %x = kernel.const_array dense<1> : memref<i32>
  // expected-error @+1 {{'kernel.atomic_load' uses a constant array atomically}}
  %v = kernel.atomic_load %x[] : memref<i32>
  kernel.return
}

// -----

func.func private @put(%v: i32, %x: memref<?xi32>, %i: index) {
  memref.store %v, %x[%i] : memref<?xi32>
  return
}

kernel.func @through_a_call(%v: i32, %i: index) {
  %table = kernel.const_array dense<1> : memref<4xi32>
  %x = memref.cast %table : memref<4xi32> to memref<?xi32>
  // expected-error @+1 {{this call of 'put' stores to a constant array; copy it to a kernel.local_array first}}
  func.call @put(%v, %x, %i) : (i32, memref<?xi32>, index) -> ()
  kernel.return
}

// -----

kernel.func @large() {
  %a = kernel.local_array : memref<131072xf32>
  // expected-error @+1 {{may total 524288 bytes, and with this one those of 'large' have 524289}}
  %b = memref.alloca() : memref<i8>
  kernel.return
}

// -----

func.func private @inner(%ok: i1) {
  // expected-error @+1 {{an assertion cannot be reached from the export 'outer'}}
  cf.assert %ok, "holds"
  return
}

// expected-note @+1 {{it is exported here}}
func.func @outer(%ok: i1) {
  call @inner(%ok) : (i1) -> ()
  return
}

// -----

// expected-error @below {{the export 'takes' has the C ABI, which cannot pass memref<4xf32>; pass an !llvm.ptr}}
// expected-note @below {{a file has host code only if it has a gpu.launch or a gpu.module}}
func.func @takes(%x: memref<4xf32>) {
  return
}

// -----

// expected-error @+1 {{the import 'pair' has the C ABI, which cannot have 2 results}}
func.func private @pair() -> (i32, i32)

// -----

kernel.func @bytes(%ok: i1) {
  // expected-error @+1 {{the text of 'kernel.assert' must be UTF-8}}
  kernel.assert %ok, "\FF"
  kernel.return
}

// -----

kernel.func @print(%v: f32) {
  // expected-error @+1 {{'vector.print' needs MLIR's host runtime; use kernel.printf}}
  vector.print %v : f32
  kernel.return
}

// -----

kernel.func @scalable(%x: f32) {
  // expected-error @+1 {{a device cannot hold vector<[4]xf32>}}
  %lanes = vector.broadcast %x : f32 to vector<[4]xf32>
  kernel.return
}

// -----

kernel.func @tensor() {
  // expected-error @+1 {{a device cannot hold tensor<4xi32>}}
  %twos = arith.constant dense<2> : tensor<4xi32>
  kernel.return
}

// -----

// expected-error @+1 {{a func.func cannot be a kernel}}
func.func private @marked(i32) attributes {gpu.kernel}

// -----

// The first array is made once. The second would be the same memory as `%last`.
kernel.func @outlives(%again: i1) {
  %first = memref.alloca() : memref<2xi32>
  %start = memref.cast %first : memref<2xi32> to memref<?xi32>
  cf.br ^turn(%start : memref<?xi32>)
^turn(%last: memref<?xi32>):
  // expected-error @+1 {{this array is passed on to another block}}
  %own = memref.alloca() : memref<2xi32>
  %next = memref.cast %own : memref<2xi32> to memref<?xi32>
  cf.cond_br %again, ^turn(%next : memref<?xi32>), ^end
^end:
  kernel.return
}
