// RUN: split-file %s %t
// RUN: kopt run %t/integers.mlir --device cpu --grid 1 --block 32 --arg zeros:4 --print 0 | FileCheck %s --check-prefix=INTEGERS
// RUN: not kopt %t/floats.mlir --kernel-raise-nvgpu 2>&1 | FileCheck %s --check-prefix=FLOATS
// RUN: kopt compile %t/map.mlir --arch sm_90 | FileCheck %s --check-prefix=MAP

// Each sum grows by 32, and saturates as in upstream's lowering.
// INTEGERS: [ 2147483647, -2147483616, 31, 33]
//--- integers.mlir
kernel.func @k(%out: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %a = arith.constant dense<1> : vector<4x4xi8>
  %b = arith.constant dense<1> : vector<2x4xi8>
  %c = arith.constant dense<[[2147483640, -2147483648], [-1, 1]]> : vector<2x2xi32>
  %d = nvgpu.mma.sync(%a, %b, %c) {mmaShape = [16, 8, 32]} : (vector<4x4xi8>, vector<2x4xi8>, vector<2x2xi32>) -> vector<2x2xi32>
  %flat = vector.shape_cast %d : vector<2x2xi32> to vector<4xi32>
  vector.store %flat, %out[%c0] : memref<4xi32>, vector<4xi32>
  kernel.return
}

// FLOATS: error: the tensor cores cut f32 to tf32; add tf32Enabled to allow that
//--- floats.mlir
func.func @f(%a: vector<4x1xf32>, %b: vector<2x1xf32>, %c: vector<2x2xf32>) -> vector<2x2xf32> {
  %d = nvgpu.mma.sync(%a, %b, %c) {mmaShape = [16, 8, 8]} : (vector<4x1xf32>, vector<2x1xf32>, vector<2x2xf32>) -> vector<2x2xf32>
  return %d : vector<2x2xf32>
}

// One fence serves every use of a map.
// MAP: fence.proxy.tensormap::generic.acquire.sys
// MAP-NOT: fence.proxy.tensormap
// MAP-COUNT-2: cp.async.bulk.tensor
//--- map.mlir
!tile = memref<8x32xf32, #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
gpu.module @m {
  gpu.func @k(%map: !map) workgroup(%tile: !tile) kernel {
    %c0 = arith.constant 0 : index
    %c8 = arith.constant 8 : index
    nvgpu.tma.async.store %tile to %map[%c0, %c0] : !tile -> !map
    nvgpu.tma.async.store %tile to %map[%c0, %c8] : !tile -> !map
    gpu.return
  }
}
