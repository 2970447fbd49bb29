// RUN: kopt %s --kernel-check-program --split-input-file --verify-diagnostics

llvm.mlir.global @narrowed(42 : i64) : i32
llvm.mlir.global @bits(1.0 : bf16) : i16
llvm.mlir.global @rows(dense<1.0> : tensor<2x4xf32>) : !llvm.array<2 x vector<4xf32>>
llvm.mlir.global @complex(dense<(1.0, 2.0)> : tensor<2xcomplex<f32>>) : !llvm.array<2 x struct<(f32, f32)>>
llvm.mlir.global @pair([1 : i32, 2.0 : f32]) : !llvm.struct<(i32, f32)>
llvm.mlir.global @text("ab") : !llvm.array<2 x i8>

// -----

kernel.func @scalar_for_vector() {
  // expected-error @+1 {{the value of this 'llvm.mlir.constant' is no vector<2xf16>; write dense<…> : vector<2xf16>}}
  %c = llvm.mlir.constant(1.0 : f16) : vector<2xf16>
  kernel.return
}

// -----

kernel.func @other_lanes() {
  // expected-error @+1 {{is no vector<2xi32>}}
  %c = llvm.mlir.constant(dense<[1, 2]> : vector<2xi8>) : vector<2xi32>
  kernel.return
}

// -----

kernel.func @float_for_pointer() {
  // expected-error @+1 {{is no !llvm.ptr; build it from llvm.mlir.zero}}
  %c = llvm.mlir.constant(1.0 : f32) : !llvm.ptr
  kernel.return
}

// -----

// expected-error @+1 {{is no !llvm.array<2 x i32>; write dense<…> : tensor<2xi32>}}
llvm.mlir.global @too_long(dense<[1, 2, 3]> : tensor<3xi32>) : !llvm.array<2 x i32>

// -----

// expected-error @+1 {{is no i8; write a number of the type i8}}
llvm.mlir.global @too_large(300 : i32) : i8

// -----

// expected-error @+1 {{is no f32}}
llvm.mlir.global @integer(1 : i32) : f32

// -----

// expected-error @+1 {{write a list}}
llvm.mlir.global @short([1 : i32]) : !llvm.struct<(i32, i32)>

// -----

// expected-error @+1 {{is no !llvm.ptr}}
llvm.mlir.global @nowhere(@missing) : !llvm.ptr

// -----

// expected-error @+1 {{is no vector<2xi32>}}
llvm.mlir.global @floats(dense<[1.0, 2.0]> : tensor<2xf32>) : vector<2xi32>

// -----

kernel.func @resource() {
  // expected-error @+1 {{only a global can hold a dense_resource}}
  %c = llvm.mlir.constant(dense_resource<missing> : vector<2xi32>) : vector<2xi32>
  kernel.return
}
