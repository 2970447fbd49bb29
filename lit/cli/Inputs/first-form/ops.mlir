module {
  module {
    kernel.func @arithmetic(%arg0: f16, %arg1: vector<2xbf16>) {
      %0 = kernel.hadd %arg0, %arg0 : f16
      %1 = kernel.hsub %arg0, %arg0 : f16
      %2 = kernel.hmul %arg0, %arg0 : f16
      %3 = kernel.hdiv %arg0, %arg0 : f16
      %4 = kernel.hmax %arg0, %arg0 : f16
      %5 = kernel.hmin %arg0, %arg0 : f16
      %6 = kernel.hfma %arg1, %arg1, %arg1 : vector<2xbf16>
      %7 = kernel.hcmp eq %arg1, %arg1 : vector<2xbf16>
      %8 = kernel.hcmp ne %arg1, %arg1 : vector<2xbf16>
      %9 = kernel.hcmp lt %arg1, %arg1 : vector<2xbf16>
      %10 = kernel.hcmp le %arg1, %arg1 : vector<2xbf16>
      %11 = kernel.hcmp gt %arg1, %arg1 : vector<2xbf16>
      %12 = kernel.hcmp ge %arg1, %arg1 : vector<2xbf16>
      kernel.return
    }
    kernel.func @unary(%arg0: bf16) {
      %0 = kernel.hneg %arg0 : bf16
      %1 = kernel.habs %arg0 : bf16
      %2 = kernel.hsin %arg0 : bf16
      %3 = kernel.hcos %arg0 : bf16
      %4 = kernel.hlog %arg0 : bf16
      %5 = kernel.hlog2 %arg0 : bf16
      %6 = kernel.hlog10 %arg0 : bf16
      %7 = kernel.hexp %arg0 : bf16
      %8 = kernel.hexp2 %arg0 : bf16
      %9 = kernel.hexp10 %arg0 : bf16
      %10 = kernel.hfloor %arg0 : bf16
      %11 = kernel.hceil %arg0 : bf16
      %12 = kernel.hrint %arg0 : bf16
      %13 = kernel.htrunc %arg0 : bf16
      %14 = kernel.hsqrt %arg0 : bf16
      %15 = kernel.hrsqrt %arg0 : bf16
      %16 = kernel.hrcp %arg0 : bf16
      kernel.return
    }
  }
  module {
    kernel.func @fill(%arg0: f32, %arg1: memref<?xf32>) attributes {max_threads = 256 : i32} {
      %0 = kernel.global_id x
      memref.store %arg0, %arg1[%0] : memref<?xf32>
      kernel.return
    }
    kernel.func @arrays(%arg0: memref<?xf32>, %arg1: index) {
      %0 = kernel.shared_array {alignment = 16 : i32} : memref<32x32xf32>
      %1 = kernel.dynamic_shared : memref<?xf32>
      %2 = kernel.const_array dense<[2.500000e-01, 5.000000e-01, 2.500000e-01]> : memref<3xf32>
      %3 = kernel.address_of %arg0[%arg1] : memref<?xf32>
      kernel.return
    }
    kernel.func @warp(%arg0: i32, %arg1: f32, %arg2: i32) {
      %0 = kernel.shuffle xor %arg0, %arg1, %arg2 {width = 8 : i32} : f32
      %1 = kernel.warp_reduce add %arg0, %arg1 : f32
      kernel.return
    }
    kernel.func @update(%arg0: f32, %arg1: memref<?x?xf32>, %arg2: index, %arg3: index) {
      %0 = kernel.atomic add %arg0, %arg1[%arg2, %arg3] scope(block) order(acq_rel) : memref<?x?xf32>
      kernel.return
    }
    kernel.func @swap(%arg0: i32, %arg1: i32, %arg2: memref<?xi32>, %arg3: index) {
      %0 = kernel.atomic_cas %arg0, %arg1, %arg2[%arg3] order(acquire) : memref<?xi32>
      kernel.return
    }
    kernel.func @half(%arg0: vector<2xf16>, %arg1: vector<2xf16>) {
      %0 = kernel.hcmp lt %arg0, %arg1 : vector<2xf16>
      kernel.return
    }
    kernel.func @output(%arg0: i32, %arg1: f32, %arg2: i1, %arg3: i1, %arg4: index, %arg5: index) {
      kernel.printf "%d %.2f\0A", %arg0, %arg1 : i32, f32
      kernel.assert %arg2, "weights are not negative"
      kernel.assert %arg3, "row {} is past the last, {}"(%arg4, %arg5)
      kernel.return
    }
  }
  module {
    kernel.func @all(%arg0: i1, %arg1: i32) {
      kernel.barrier
      %0 = kernel.barrier_count %arg0
      %1 = kernel.barrier_all %arg0
      %2 = kernel.barrier_any %arg0
      kernel.sync_warp %arg1
      kernel.fence block
      kernel.fence device
      kernel.fence system
      kernel.nanosleep %arg1
      kernel.grid_sync
      kernel.return
    }
  }
  module {
    kernel.func @bounded(%arg0: f32, %arg1: memref<?xf32, strided<[?], offset: ?>>, %arg2: !llvm.ptr) attributes {max_registers = 64 : i32, max_threads = 256 : i32, min_blocks = 2 : i32} {
      kernel.return
    }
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
  }
  module {
    kernel.func @others(%arg0: i32, %arg1: i1, %arg2: i64, %arg3: f32) {
      %0 = kernel.shuffle up %arg0, %arg2, %arg0 : i64
      %1 = kernel.shuffle xor %arg0, %arg3, %arg0 : f32
      %2 = kernel.vote all %arg0, %arg1
      %3 = kernel.vote any %arg0, %arg1
      %4 = kernel.vote uniform %arg0, %arg1
      %5 = kernel.ballot %arg0, %arg1
      %6 = kernel.match_any %arg0, %arg2 : i64
      %members, %same = kernel.match_all %arg0, %arg3 : f32
      %7 = kernel.warp_reduce add %arg0, %arg2 : i64
      %8 = kernel.warp_reduce and %arg0, %arg2 : i64
      %9 = kernel.warp_reduce or %arg0, %arg2 : i64
      %10 = kernel.warp_reduce xor %arg0, %arg2 : i64
      %11 = kernel.warp_reduce smax %arg0, %arg2 : i64
      %12 = kernel.warp_reduce smin %arg0, %arg2 : i64
      %13 = kernel.warp_reduce umax %arg0, %arg2 : i64
      %14 = kernel.warp_reduce umin %arg0, %arg2 : i64
      %15 = kernel.warp_reduce nanmax %arg0, %arg3 : f32
      %16 = kernel.warp_reduce nanmin %arg0, %arg3 : f32
      %17 = kernel.active_mask
      %18 = kernel.lane_mask lt
      %19 = kernel.lane_mask le
      %20 = kernel.lane_mask eq
      %21 = kernel.lane_mask ge
      %22 = kernel.lane_mask gt
      kernel.return
    }
  }
  module {
    kernel.func @all(%arg0: i8, %arg1: i64) {
      %0 = kernel.brev %arg0 : i8
      %1 = kernel.ffs %arg1 : i64
      kernel.return
    }
  }
  module {
    kernel.func @integers(%arg0: i64, %arg1: memref<i64>) {
      %0 = kernel.atomic add %arg0, %arg1[] : memref<i64>
      %1 = kernel.atomic sub %arg0, %arg1[] : memref<i64>
      %2 = kernel.atomic and %arg0, %arg1[] : memref<i64>
      %3 = kernel.atomic or %arg0, %arg1[] : memref<i64>
      %4 = kernel.atomic xor %arg0, %arg1[] : memref<i64>
      %5 = kernel.atomic smax %arg0, %arg1[] : memref<i64>
      %6 = kernel.atomic smin %arg0, %arg1[] : memref<i64>
      %7 = kernel.atomic umax %arg0, %arg1[] : memref<i64>
      %8 = kernel.atomic umin %arg0, %arg1[] : memref<i64>
      %9 = kernel.atomic exch %arg0, %arg1[] : memref<i64>
      %10 = kernel.atomic inc %arg0, %arg1[] : memref<i64>
      %11 = kernel.atomic dec %arg0, %arg1[] : memref<i64>
      kernel.return
    }
    kernel.func @floats(%arg0: f64, %arg1: memref<f64>) {
      %0 = kernel.atomic max %arg0, %arg1[] : memref<f64>
      %1 = kernel.atomic min %arg0, %arg1[] : memref<f64>
      %2 = kernel.atomic nanmax %arg0, %arg1[] : memref<f64>
      %3 = kernel.atomic nanmin %arg0, %arg1[] : memref<f64>
      kernel.return
    }
    kernel.func @words(%arg0: f32, %arg1: f32, %arg2: memref<?xf32>, %arg3: index) {
      %0 = kernel.atomic_cas %arg1, %arg0, %arg2[%arg3] scope(system) order(acquire) : memref<?xf32>
      %1 = kernel.atomic_load %arg2[%arg3] order(acquire) : memref<?xf32>
      kernel.atomic_store %arg0, %arg2[%arg3] scope(block) order(release) : memref<?xf32>
      kernel.return
    }
  }
  module {
    kernel.func @others(%arg0: memref<?x4xf32>, %arg1: index) {
      %0 = kernel.dynamic_shared {alignment = 128 : i32} : memref<?xf16>
      %1 = kernel.local_array : memref<8xvector<4xi32>>
      %2 = kernel.local_array : memref<i1>
      %3 = kernel.const_array dense<[1, 2]> : memref<2xi32>
      %4 = kernel.address_of %arg0[%arg1, %arg1] : memref<?x4xf32>
      kernel.return
    }
  }
}

