// RUN: kopt %s --kernel-raise-gpu --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-NOT: @host
// CHECK: kernel.func @k(%{{.*}}: f32) attributes {max_threads = 32 : i32}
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

kernel.func @nested(%n: index) {
  // expected-error @below {{a kernel cannot launch another}}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    gpu.terminator
  }
  kernel.return
}

// -----

func.func @wide(%x: f32) -> f32 {
  // expected-error @below {{a cluster of 16 lanes with stride 4 does not fit a warp of 32}}
  %sum = gpu.subgroup_reduce add %x cluster(size = 16, stride = 4) : (f32) -> f32
  return %sum : f32
}

// -----

// CHECK: kernel.func @prefixed() attributes {max_threads = 32 : i32}
gpu.module @kernels {
  gpu.func @prefixed() kernel
      attributes {gpu.known_block_size = array<i32: 32, 1, 1>, gpu.known_grid_size = array<i32: 1, 1, 1>} {
    gpu.return
  }
}

// -----

// Names that repeat are qualified, and imports are shared.
// CHECK: gpu.module @a
// CHECK: func.func private @outside
// CHECK-NOT: func.func private @outside
// CHECK: kernel.func @k()
// CHECK-NEXT: call @helper
// CHECK-NOT: gpu.module
// CHECK-NOT: func.func private @outside
// CHECK: kernel.func @"b::k"()
// CHECK-NEXT: call @"b::helper"
gpu.module @a {
  func.func private @outside()
  func.func private @helper() { return }
  gpu.func @k() kernel { func.call @helper() : () -> ()  gpu.return }
}
gpu.module @b {
  func.func private @outside()
  func.func private @helper() { call @outside() : () -> ()  return }
  gpu.func @k() kernel { func.call @helper() : () -> ()  gpu.return }
}

// -----

// expected-note @below {{the other declaration is here}}
gpu.module @a { func.func private @outside() }
// expected-error @below {{two gpu.modules declare 'outside' with different types}}
gpu.module @b { func.func private @outside(i32) }

// -----

// A launch is outlined with its constants, and what it calls is no export.
// CHECK: kernel.func @launches_kernel(%[[X:.*]]: memref<?xindex>)
// CHECK: kernel.thread_id x
// CHECK: arith.constant 7
// CHECK: func.func private @put
func.func @put(%v: index, %x: memref<?xindex>, %i: index) {
  memref.store %v, %x[%i] : memref<?xindex>
  return
}
func.func @launches(%n: index, %x: memref<?xindex>) {
  %seven = arith.constant 7 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    func.call @put(%seven, %x, %tx) : (index, memref<?xindex>, index) -> ()
    gpu.terminator
  }
  return
}
