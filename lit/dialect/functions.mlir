// RUN: kopt %s --split-input-file --verify-diagnostics --mlir-print-op-generic | kopt --split-input-file | FileCheck %s

// CHECK-LABEL: kernel.func @bounded(%arg0: f32, %arg1: memref<?xf32, strided<[?], offset: ?>>, %arg2: !llvm.ptr)
// CHECK-SAME:    attributes {max_registers = 64 : i32, max_threads = 256 : i32, min_blocks = 2 : i32}
// CHECK-NEXT:  kernel.return
kernel.func @bounded(%a: f32, %x: memref<?xf32, strided<[?], offset: ?>>, %p: !llvm.ptr)
    attributes {max_threads = 256 : i32, min_blocks = 2 : i32, max_registers = 64 : i32} {
  kernel.return
}

// CHECK-LABEL: kernel.func @position
// CHECK-NEXT:  kernel.thread_id x
// CHECK-NEXT:  kernel.block_id y
// CHECK-NEXT:  kernel.block_dim z
// CHECK-NEXT:  kernel.grid_dim x
// CHECK-NEXT:  kernel.global_id y
// CHECK-NEXT:  kernel.grid_size z
// CHECK-NEXT:  kernel.lane_id
// CHECK-NEXT:  kernel.warp_size
kernel.func @position() {
  %0 = kernel.thread_id x
  %1 = kernel.block_id y
  %2 = kernel.block_dim z
  %3 = kernel.grid_dim x
  %4 = kernel.global_id y
  %5 = kernel.grid_size z
  %6 = kernel.lane_id
  %7 = kernel.warp_size
  kernel.return
}

// -----

// expected-error @+1 {{cannot have results, but has 1; store them in an array}}
kernel.func @result() -> f32 { kernel.return }

// -----

// expected-error @+1 {{cannot take parameter 1: i7 is not an element type}}
kernel.func @odd(%a: i8, %b: i7) { kernel.return }

// -----

// expected-error @+1 {{an array cannot hold vector<3xf32>, whose size and alignment differ; use a last dimension of 3, as in memref<?x3xf32>}}
kernel.func @triples(%x: memref<?xvector<3xf32>>) { kernel.return }

// -----

// expected-error @+1 {{an array's layout must be the identity or strided}}
kernel.func @tiled(%x: memref<8xf32, affine_map<(i) -> (i mod 2)>>) { kernel.return }

// -----

// expected-error @+1 {{needs a max_threads from 1 to 1024, not 2048}}
kernel.func @large() attributes {max_threads = 2048 : i32} { kernel.return }

// -----

// expected-error @+1 {{needs max_threads beside min_blocks}}
kernel.func @unbounded() attributes {min_blocks = 2 : i32} { kernel.return }

// -----

func.func @device() {
  // expected-error @+1 {{expects parent op 'kernel.func'}}
  kernel.return
}

// -----

// expected-error @+1 {{cannot take parameter 0: an array must have a rank, which memref<*xf32> has not}}
kernel.func @unranked(%x: memref<*xf32>) { kernel.return }

// -----

// expected-error @+1 {{needs a min_blocks from 1 to 32, not 33}}
kernel.func @crowded() attributes {max_threads = 32 : i32, min_blocks = 33 : i32} { kernel.return }

// -----

// expected-error @+1 {{needs a max_registers from 1 to 255, not 0}}
kernel.func @starved() attributes {max_registers = 0 : i32} { kernel.return }
