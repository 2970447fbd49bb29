// RUN: kopt %s --kernel-check-program --split-input-file --verify-diagnostics

func.func private @__nv_sincospif(f32, !llvm.ptr, !llvm.ptr)
func.func private @__nv_ull2double_rd(i64) -> f64

// Only an import comes from libdevice.
func.func private @__nv_mine() {
  return
}

// -----

// expected-error @+1 {{'__nv_abs' is a function of libdevice; define yours under another name}}
func.func private @__nv_abs(%a: i32) -> i32 {
  return %a : i32
}

// -----

// expected-error @+1 {{a name that starts with '__nv_' is imported from libdevice, which has no function '__nv_sine'}}
func.func private @__nv_sine(f32) -> f32

// -----

// expected-error @+1 {{libdevice's '__nv_sin' has the type (f64) -> f64, not (f32) -> f32; that is the type of '__nv_sinf'}}
func.func private @__nv_sin(f32) -> f32

// -----

// expected-error @+1 {{libdevice's '__nv_frexp' has the type (f64, !llvm.ptr) -> f64, not (f64, memref<i32>) -> f64}}
func.func private @__nv_frexp(f64, memref<i32>) -> f64
