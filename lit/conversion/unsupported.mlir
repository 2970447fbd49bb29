// RUN: kopt %s --kernel-lower-to-nvvm --split-input-file --verify-diagnostics

kernel.func @heap(%n: index) {
  %x = memref.alloc(%n) : memref<?xf32>
  // expected-error @+1 {{kopt has no lowering for 'memref.realloc'; allocate a new array, and copy to it}}
  %y = memref.realloc %x(%n) : memref<?xf32> to memref<?xf32>
  kernel.return
}

// -----

kernel.func @tensors() {
  // expected-error @+1 {{kopt cannot lower 'tensor.empty'; it takes the dialects kernel, affine,}}
  %x = tensor.empty() : tensor<4xf32>
  kernel.return
}

// -----

// expected-error @+1 {{'kernel.barrier' must be in a kernel.func or a func.func}}
kernel.barrier

// -----

// expected-error @+1 {{'gpu.barrier' must be in a function}}
gpu.barrier

// -----

kernel.func @k(%n: i32) {
  // expected-error @+1 {{the cases of 'cf.switch' must differ}}
  cf.switch %n : i32, [default: ^end, 1: ^end, 2: ^end, 1: ^end]
^end:
  kernel.return
}

// -----

// expected-error @+1 {{a symbol's name must be UTF-8, and not empty}}
kernel.func @"\FF"() {
  kernel.return
}

// -----

kernel.func @unranked(%x: memref<4xf32>) {
  // expected-error @+1 {{an array must have a rank, which memref<*xf32> has not}}
  %any = memref.cast %x : memref<4xf32> to memref<*xf32>
  kernel.return
}

// -----

kernel.func @reshape(%x: memref<4xf32>, %shape: memref<2xindex>) {
  // expected-error @+1 {{kopt has no lowering for 'memref.reshape' on arrays}}
  %y = memref.reshape %x(%shape) : (memref<4xf32>, memref<2xindex>) -> memref<?x?xf32>
  kernel.return
}

// -----

// expected-note @+1 {{but the module gives that name to something else}}
memref.global "private" @__nv_expf : memref<f64> = uninitialized

func.func @clash(%x: f32) -> f32 {
  // expected-error @+1 {{this needs the function '__nv_expf' of type (f32) -> f32}}
  %e = math.exp %x : f32
  return %e : f32
}

// -----

kernel.func @waits() {
  // expected-error @+1 {{'gpu.wait' is for host code}}
  gpu.wait
  kernel.return
}
