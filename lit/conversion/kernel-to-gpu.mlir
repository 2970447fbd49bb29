// RUN: kopt %s --convert-kernel-to-gpu --split-input-file | kopt --split-input-file | FileCheck %s

// CHECK:      gpu.module @kernels {
// CHECK-NEXT:   gpu.func @bounded(%{{.*}}: memref<?xf32>) kernel
// CHECK-SAME:     nvvm.maxnreg = 64 : i32, nvvm.maxntid = array<i32: 256>, nvvm.minctasm = 2 : i32
// CHECK-NEXT:     gpu.barrier
// CHECK-NEXT:     gpu.return
kernel.func @bounded(%x: memref<?xf32>) attributes {max_threads = 256 : i32, min_blocks = 2 : i32, max_registers = 64 : i32} {
  kernel.barrier
  kernel.return
}

// -----

// CHECK-LABEL: func.func @position
// CHECK:       %[[BLOCK:.*]] = gpu.block_id y
// CHECK-NEXT:  %[[DIM:.*]] = gpu.block_dim y
// CHECK-NEXT:  %[[FIRST:.*]] = arith.muli %[[BLOCK]], %[[DIM]] : index
// CHECK-NEXT:  %[[THREAD:.*]] = gpu.thread_id y
// CHECK-NEXT:  arith.addi %[[FIRST]], %[[THREAD]] : index
// CHECK-NEXT:  gpu.grid_dim z
// CHECK-NEXT:  gpu.block_dim z
// CHECK-NEXT:  arith.muli
// CHECK-NEXT:  gpu.lane_id
// CHECK-NEXT:  arith.constant 32 : index
func.func @position() -> (index, index, index, index) {
  %id = kernel.global_id y
  %size = kernel.grid_size z
  %lane = kernel.lane_id
  %warp = kernel.warp_size
  return %id, %size, %lane, %warp : index, index, index, index
}

// -----

// The gpu dialect has no masks and no scopes.
// CHECK-LABEL: gpu.func @beyond_gpu
// CHECK:       kernel.shuffle xor
// CHECK:       kernel.atomic add {{.*}} scope(block)
kernel.func @beyond_gpu(%mask: i32, %v: f32, %total: memref<f32>) {
  %other = kernel.shuffle xor %mask, %v, %mask : f32
  %old = kernel.atomic add %other, %total[] scope(block) : memref<f32>
  kernel.return
}
