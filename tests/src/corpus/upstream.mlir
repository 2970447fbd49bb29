// A program in upstream's gpu dialect alone, with a host part.

!shared = memref<64xi32, #gpu.address_space<workgroup>>
!private = memref<2xi32, #gpu.address_space<private>>

module attributes {gpu.container_module} {
  func.func @main() {
    %one = arith.constant 1 : index
    %size = arith.constant 64 : index
    %x = gpu.alloc () : memref<64xi32, 1>
    %scratch = memref.alloc() : memref<4xf32>
    gpu.launch_func @kernels::@reverse blocks in (%one, %one, %one) threads in (%size, %one, %one) args(%x : memref<64xi32, 1>)
    return
  }

  gpu.module @kernels {
    gpu.func @reverse(%x: memref<64xi32, 1>) workgroup(%tile: !shared) private(%own: !private) kernel
        attributes {known_block_size = array<i32: 64, 1, 1>} {
      %i = gpu.thread_id x
      %one = arith.constant 1 : index
      %last = arith.constant 63 : index
      %v = memref.load %x[%i] : memref<64xi32, 1>
      memref.store %v, %tile[%i] : !shared
      memref.store %v, %own[%one] : !private
      gpu.barrier
      %j = arith.subi %last, %i : index
      %mirror = memref.load %tile[%j] : !shared
      %mine = memref.load %own[%one] : !private
      %difference = arith.subi %mirror, %mine : i32
      memref.store %difference, %x[%i] : memref<64xi32, 1>
      gpu.return
    }

    // What is not valid reads as -1.
    gpu.func @shuffles(%offset: i32, %width: i32, %x: memref<32xf16>, %out: memref<32xvector<4xf16>>) kernel {
      %i = gpu.lane_id
      %v = memref.load %x[%i] : memref<32xf16>
      %none = arith.constant -1.0 : f16
      %xor, %has_xor = gpu.shuffle xor %v, %offset, %width : f16
      %up, %has_up = gpu.shuffle up %v, %offset, %width : f16
      %down, %has_down = gpu.shuffle down %v, %offset, %width : f16
      %idx, %has_idx = gpu.shuffle idx %v, %offset, %width : f16
      %values = vector.from_elements %xor, %up, %down, %idx : vector<4xf16>
      %valid = vector.from_elements %has_xor, %has_up, %has_down, %has_idx : vector<4xi1>
      %nones = vector.broadcast %none : f16 to vector<4xf16>
      %result = arith.select %valid, %values, %nones : vector<4xi1>, vector<4xf16>
      memref.store %result, %out[%i] : memref<32xvector<4xf16>>
      gpu.return
    }

    gpu.func @subgroups(%x: memref<?xi32>, %out: memref<?x8xi32>) kernel {
      %i = gpu.thread_id x
      %v = memref.load %x[%i] : memref<?xi32>
      %three = arith.constant 3 : i32
      %sum = gpu.subgroup_reduce add %v uniform : (i32) -> i32
      %product = gpu.subgroup_reduce mul %v uniform cluster(size = 4, stride = 2) : (i32) -> i32
      %least = gpu.all_reduce minsi %v uniform {} : (i32) -> i32
      %custom = gpu.all_reduce %v uniform {
      ^bb0(%lhs: i32, %rhs: i32):
        %both = arith.xori %lhs, %rhs : i32
        gpu.yield %both : i32
      } : (i32) -> i32
      %third = gpu.subgroup_broadcast %v, specific_lane %three : i32
      %next, %rotates = gpu.rotate %v, 1, 8 : i32
      %rotated = arith.select %rotates, %next, %three : i32
      %warp = gpu.subgroup_id : index
      %warps = gpu.num_subgroups : index
      %size = gpu.subgroup_size : index
      %lanes = arith.muli %warps, %size : index
      %warp32 = arith.index_cast %warp : index to i32
      %lanes32 = arith.index_cast %lanes : index to i32
      %row = vector.from_elements %sum, %product, %least, %custom, %third, %rotated, %warp32, %lanes32 : vector<8xi32>
      %zero = arith.constant 0 : index
      vector.store %row, %out[%i, %zero] : memref<?x8xi32>, vector<8xi32>
      gpu.return
    }

    gpu.func @pointer(%x: !llvm.ptr) kernel {
      %seven = arith.constant 7 : i32
      llvm.store %seven, %x : i32, !llvm.ptr
      gpu.return
    }
  }
}
