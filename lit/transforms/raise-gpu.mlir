// RUN: kopt %s --kernel-raise-gpu --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-NOT: @host
// CHECK: gpu.func @k(%{{.*}}: f32) kernel attributes {nvvm.maxntid = array<i32: 8, 4, 1>}
// CHECK-DAG: kernel.shared_array {alignment = 64 : i32} : memref<8xf32>
// CHECK-DAG: kernel.local_array : memref<2xf32>
// CHECK: kernel.warp_reduce nanmax
module attributes {gpu.container_module} {
  func.func private @host()
  gpu.module @m {
    gpu.func @k(%x: f32) workgroup(%tile: memref<8xf32, 3> {llvm.align = 64 : i32}) private(%own: memref<2xf32, 5>)
        kernel attributes {known_block_size = array<i32: 8, 4, 1>} {
      %most = gpu.subgroup_reduce maxnumf %x : (f32) -> f32
      gpu.return
    }
  }
}

// -----

func.func @divergent(%x: f32) -> f32 {
  // expected-error @below {{'gpu.all_reduce' must be 'uniform'}}
  %sum = gpu.all_reduce add %x {} : (f32) -> f32
  return %sum : f32
}

// -----

func.func @wide(%x: f32) -> f32 {
  // expected-error @below {{a cluster of 16 lanes with stride 4 does not fit a warp of 32}}
  %sum = gpu.subgroup_reduce add %x cluster(size = 16, stride = 4) : (f32) -> f32
  return %sum : f32
}

// -----

// CHECK: gpu.func @prefixed() kernel attributes {nvvm.maxntid = array<i32: 32, 1, 1>}
gpu.module @kernels {
  gpu.func @prefixed() kernel
      attributes {gpu.known_block_size = array<i32: 32, 1, 1>, gpu.known_grid_size = array<i32: 1, 1, 1>} {
    gpu.return
  }
}
