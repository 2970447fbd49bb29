// c = a · bᵀ on the tensor cores of sm_80 or later, with nvvm ops in a kernel.
// A block is one warp, and computes 16 × 8 of c. The rows of a and b are multiples of 16 long.
//
//   kopt run examples/tensor_cores.mlir --grid 1,1 --block 32 --arg ones:16x32 --arg iota:8x32 --arg zeros:16x8

!pair = vector<2xf16>
!fragment = !llvm.struct<(f32, f32, f32, f32)>

kernel.func @matmul(%a: memref<?x?xf16>, %b: memref<?x?xf16>, %c: memref<?x?xf32>) attributes {max_threads = 32 : i32} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0.0 : f32
  %lane = kernel.thread_id x
  %block_x = kernel.block_id x
  %block_y = kernel.block_id y
  %top = arith.muli %block_y, %c16 : index
  %left = arith.muli %block_x, %c8 : index
  %depth = memref.dim %a, %c1 : memref<?x?xf16>

  // Each lane copies eight numbers of a tile, and gives ldmatrix their address. Half of the lanes suffice for b.
  %a_tile = kernel.shared_array {alignment = 16 : i32} : memref<16x16xf16>
  %b_tile = kernel.shared_array {alignment = 16 : i32} : memref<8x16xf16>
  %a_row = arith.remui %lane, %c16 : index
  %a_half = arith.divui %lane, %c16 : index
  %a_column = arith.muli %a_half, %c8 : index
  %b_row = arith.remui %lane, %c8 : index
  %b_column = arith.andi %lane, %c8 : index
  %copies_b = arith.cmpi ult, %lane, %c16 : index
  %a_generic = kernel.address_of %a_tile[%a_row, %a_column] : memref<16x16xf16>
  %b_generic = kernel.address_of %b_tile[%b_row, %b_column] : memref<8x16xf16>
  %a_slot = llvm.addrspacecast %a_generic : !llvm.ptr to !llvm.ptr<3>
  %b_slot = llvm.addrspacecast %b_generic : !llvm.ptr to !llvm.ptr<3>
  %i = arith.addi %top, %a_row : index
  %j = arith.addi %left, %b_row : index

  %sum:4 = scf.for %k = %c0 to %depth step %c16 iter_args(%s0 = %zero, %s1 = %zero, %s2 = %zero, %s3 = %zero)
      -> (f32, f32, f32, f32) {
    %a_k = arith.addi %k, %a_column : index
    %a_source = kernel.address_of %a[%i, %a_k] : memref<?x?xf16>
    %a_global = llvm.addrspacecast %a_source : !llvm.ptr to !llvm.ptr<1>
    nvvm.cp.async.shared.global %a_slot, %a_global, 16, cache = cg : !llvm.ptr<3>, !llvm.ptr<1>
    scf.if %copies_b {
      %b_k = arith.addi %k, %b_column : index
      %b_source = kernel.address_of %b[%j, %b_k] : memref<?x?xf16>
      %b_global = llvm.addrspacecast %b_source : !llvm.ptr to !llvm.ptr<1>
      nvvm.cp.async.shared.global %b_slot, %b_global, 16, cache = cg : !llvm.ptr<3>, !llvm.ptr<1>
    }
    nvvm.cp.async.commit.group
    nvvm.cp.async.wait.group 0
    kernel.barrier

    %a_words = nvvm.ldmatrix %a_slot {num = 4 : i32, layout = #nvvm.mma_layout<row>,
        shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>}
        : (!llvm.ptr<3>) -> !llvm.struct<(i32, i32, i32, i32)>
    %b_words = nvvm.ldmatrix %b_slot {num = 2 : i32, layout = #nvvm.mma_layout<row>,
        shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>}
        : (!llvm.ptr<3>) -> !llvm.struct<(i32, i32)>
    %a0_bits = llvm.extractvalue %a_words[0] : !llvm.struct<(i32, i32, i32, i32)>
    %a1_bits = llvm.extractvalue %a_words[1] : !llvm.struct<(i32, i32, i32, i32)>
    %a2_bits = llvm.extractvalue %a_words[2] : !llvm.struct<(i32, i32, i32, i32)>
    %a3_bits = llvm.extractvalue %a_words[3] : !llvm.struct<(i32, i32, i32, i32)>
    %b0_bits = llvm.extractvalue %b_words[0] : !llvm.struct<(i32, i32)>
    %b1_bits = llvm.extractvalue %b_words[1] : !llvm.struct<(i32, i32)>
    %a0 = llvm.bitcast %a0_bits : i32 to !pair
    %a1 = llvm.bitcast %a1_bits : i32 to !pair
    %a2 = llvm.bitcast %a2_bits : i32 to !pair
    %a3 = llvm.bitcast %a3_bits : i32 to !pair
    %b0 = llvm.bitcast %b0_bits : i32 to !pair
    %b1 = llvm.bitcast %b1_bits : i32 to !pair
    %d = nvvm.mma.sync A[%a0, %a1, %a2, %a3] B[%b0, %b1] C[%s0, %s1, %s2, %s3]
        {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, shape = #nvvm.shape<m = 16, n = 8, k = 16>}
        : (!pair, !pair, f32) -> !fragment
    %d0 = llvm.extractvalue %d[0] : !fragment
    %d1 = llvm.extractvalue %d[1] : !fragment
    %d2 = llvm.extractvalue %d[2] : !fragment
    %d3 = llvm.extractvalue %d[3] : !fragment
    kernel.barrier
    scf.yield %d0, %d1, %d2, %d3 : f32, f32, f32, f32
  }

  // A lane holds two neighbours in each of two rows, eight apart.
  %group = arith.divui %lane, %c4 : index
  %member = arith.remui %lane, %c4 : index
  %offset = arith.muli %member, %c2 : index
  %upper = arith.addi %top, %group : index
  %lower = arith.addi %upper, %c8 : index
  %even = arith.addi %left, %offset : index
  %odd = arith.addi %even, %c1 : index
  memref.store %sum#0, %c[%upper, %even] : memref<?x?xf32>
  memref.store %sum#1, %c[%upper, %odd] : memref<?x?xf32>
  memref.store %sum#2, %c[%lower, %even] : memref<?x?xf32>
  memref.store %sum#3, %c[%lower, %odd] : memref<?x?xf32>
  kernel.return
}
