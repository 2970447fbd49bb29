!line = memref<?xi32, strided<[?], offset: ?>>
!tile = memref<4xf32, #gpu.address_space<workgroup>>
!record = !llvm.struct<(i8, f64, array<9 x i32>)>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    // x = 2x + addend, which does not commute.
    gpu.func @step(%addend: i32, %x: !line) kernel {
      %i = gpu.global_id x
      %old = memref.load %x[%i] : !line
      %twice = arith.addi %old, %old : i32
      %new = arith.addi %twice, %addend : i32
      memref.store %new, %x[%i] : !line
      gpu.return
    }
  }

  func.func private @step(%addend: i32, %x: !line) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %n = memref.dim %x, %c0 : !line
    gpu.launch_func @kernels::@step blocks in (%n, %c1, %c1) threads in (%c1, %c1, %c1) args(%addend : i32, %x : !line)
    return
  }

  func.func private @increment(%x: !line) {
    %c0 = arith.constant 0 : index
    %one = arith.constant 1 : i32
    %n = memref.dim %x, %c0 : !line
    affine.for %i = 0 to %n {
      %old = memref.load %x[%i] : !line
      %new = arith.addi %old, %one : i32
      memref.store %new, %x[%i] : !line
    }
    return
  }

  // Three times: the host adds 1, and a kernel doubles.
  func.func @take_turns(%n: index) -> memref<?xi32> {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %x = memref.alloc(%n) : memref<?xi32>
    %line = memref.cast %x : memref<?xi32> to !line
    affine.for %round = 0 to 3 {
      affine.for %i = 0 to %n {
        %old = memref.load %x[%i] : memref<?xi32>
        %new = arith.addi %old, %one : i32
        memref.store %new, %x[%i] : memref<?xi32>
      }
      func.call @step(%zero, %line) : (i32, !line) -> ()
    }
    return %x : memref<?xi32>
  }

  func.func @overlap(%first: !line, %second: !line) {
    %zero = arith.constant 0 : i32
    call @increment(%first) : (!line) -> ()
    call @step(%zero, %second) : (i32, !line) -> ()
    call @increment(%second) : (!line) -> ()
    return
  }

  func.func @read(%x: memref<2xi32, strided<[1], offset: 5>>, %i: index) -> i32 {
    %v = memref.load %x[%i] : memref<2xi32, strided<[1], offset: 5>>
    return %v : i32
  }

  memref.global "private" @kept : memref<1xi32> = dense<3>

  // Steps a variable and a local array, and returns both.
  func.func @variable_and_local() -> (i32, i32) {
    %c0 = arith.constant 0 : index
    %one = arith.constant 1 : i32
    %kept = memref.get_global @kept : memref<1xi32>
    %local = memref.alloca() : memref<1xi32>
    memref.copy %kept, %local : memref<1xi32> to memref<1xi32>
    %kept_line = memref.cast %kept : memref<1xi32> to !line
    %local_line = memref.cast %local : memref<1xi32> to !line
    call @step(%one, %local_line) : (i32, !line) -> ()
    %after = memref.load %local[%c0] : memref<1xi32>
    call @step(%after, %kept_line) : (i32, !line) -> ()
    %copy = memref.alloc() : memref<1xi32>
    memref.copy %kept, %copy : memref<1xi32> to memref<1xi32>
    %last = memref.load %copy[%c0] : memref<1xi32>
    return %after, %last : i32, i32
  }

  // Two streams step the halves of an array of sevens, the second half twice, and a third copies all of it out.
  func.func @tokens(%out: memref<8xi32>) {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c0 = arith.constant 0 : index
    %one = arith.constant 1 : i32
    %seven = arith.constant 7 : i32
    %start = gpu.wait async
    %x, %made = gpu.alloc async [%start] () : memref<8xi32>
    %filled = gpu.memset async [%made] %x, %seven : memref<8xi32>, i32
    %low = memref.subview %x[%c0] [%c4] [%c1] : memref<8xi32> to !line
    %high = memref.subview %x[%c4] [%c4] [%c1] : memref<8xi32> to !line
    %left = gpu.wait async [%filled]
    %right = gpu.wait async [%filled]
    %low_done = gpu.launch_func async [%left] @kernels::@step blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
        args(%one : i32, %low : !line)
    %high_done = affine.for %round = 0 to 2 iter_args(%before = %right) -> !gpu.async.token {
      %after = gpu.launch_func async [%before] @kernels::@step blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
          args(%one : i32, %high : !line)
      affine.yield %after : !gpu.async.token
    }
    %task, %value = async.execute -> !async.value<!gpu.async.token> {
      %copied = gpu.memcpy async [%low_done, %high_done] %out, %x : memref<8xi32>, memref<8xi32>
      async.yield %copied : !gpu.async.token
    }
    %copied = async.await %value : !async.value<!gpu.async.token>
    %freed = gpu.dealloc async [%copied] %x : memref<8xi32>
    gpu.wait [%freed]
    return
  }

  func.func @failing_kernel(%ok: i1, %x: !line) {
    %c1 = arith.constant 1 : index
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      kernel.assert %ok, "all is well"
      gpu.terminator
    }
    call @increment(%x) : (!line) -> ()
    return
  }

  func.func @use_after_free() {
    %x = memref.alloc() : memref<4xi32>
    %line = memref.cast %x : memref<4xi32> to !line
    memref.dealloc %x : memref<4xi32>
    %next = memref.alloc() : memref<4xi32>
    call @increment(%line) : (!line) -> ()
    return
  }

  // Of 128 threads, those from 40 to 99 sum their ids. So the first warp is absent, and two are there in part.
  func.func @partial_sum(%out: memref<128xi32>) {
    %c1 = arith.constant 1 : index
    %c40 = arith.constant 40 : index
    %c60 = arith.constant 60 : index
    %c128 = arith.constant 128 : index
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
      %place = arith.subi %tx, %c40 : index
      %takes_part = arith.cmpi ult, %place, %c60 : index
      scf.if %takes_part {
        %id = arith.index_cast %tx : index to i32
        %sum = gpu.all_reduce add %id {} : (i32) -> i32
        memref.store %sum, %out[%tx] : memref<128xi32>
      }
      gpu.terminator
    }
    return
  }

  // The rows of `out` become the sums of the rows of x, the last row of the running sums down x, x times its first row,
  // and the sums of the rows' first elements.
  func.func @vectors(%x: memref<2x2xf32>, %out: memref<4x2xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      %pad = arith.constant 0.0 : f32
      %zeros = arith.constant dense<0.0> : vector<2xf32>
      %m = vector.transfer_read %x[%c0, %c0], %pad : memref<2x2xf32>, vector<2x2xf32>
      %sums = vector.multi_reduction <add>, %m, %zeros [1] : vector<2x2xf32> to vector<2xf32>
      %running, %total = vector.scan <add>, %m, %zeros {inclusive = true, reduction_dim = 0 : i64}
          : vector<2x2xf32>, vector<2xf32>
      %last = vector.extract %running[1] : vector<2xf32> from vector<2x2xf32>
      %row = vector.extract %m[0] : vector<2xf32> from vector<2x2xf32>
      %product = vector.contract {
          indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
          iterator_types = ["parallel", "reduction"]} %m, %row, %zeros : vector<2x2xf32>, vector<2xf32> into vector<2xf32>
      vector.transfer_write %sums, %out[%c0, %c0] : vector<2xf32>, memref<4x2xf32>
      vector.transfer_write %last, %out[%c1, %c0] : vector<2xf32>, memref<4x2xf32>
      vector.transfer_write %product, %out[%c2, %c0] : vector<2xf32>, memref<4x2xf32>
      %mask = vector.constant_mask [2, 1] : vector<2x2xi1>
      %firsts = vector.mask %mask { vector.multi_reduction <add>, %m, %zeros [1] : vector<2x2xf32> to vector<2xf32> }
          : vector<2x2xi1> -> vector<2xf32>
      %c3 = arith.constant 3 : index
      vector.transfer_write %firsts, %out[%c3, %c0] : vector<2xf32>, memref<4x2xf32>
      gpu.terminator
    }
    return
  }

  // Reverses x through a buffer of each thread's, and one of the block's.
  func.func @buffers(%x: memref<4xf32>) {
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
      %tile = memref.alloc() : !tile
      %mine = memref.alloca_scope -> f32 {
        %own = memref.alloc() : memref<4xf32>
        linalg.copy ins(%x : memref<4xf32>) outs(%own : memref<4xf32>)
        %v = memref.load %own[%tx] : memref<4xf32>
        memref.dealloc %own : memref<4xf32>
        memref.alloca_scope.return %v : f32
      }
      memref.store %mine, %tile[%tx] : !tile
      gpu.barrier
      %other = arith.subi %c3, %tx : index
      %theirs = memref.load %tile[%other] : !tile
      memref.store %theirs, %x[%tx] : memref<4xf32>
      memref.dealloc %tile : !tile
      gpu.terminator
    }
    return
  }

  // Each block passes its number through a buffer that was allocated outside the launch, and adds it to a variable.
  memref.global "private" @total : memref<i32> = dense<100>
  func.func @outside_the_launch() -> i32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %tile = memref.alloc() : memref<4xi32, 3>
    %cell = memref.subview %tile[2] [1] [1] : memref<4xi32, 3> to memref<1xi32, strided<[1], offset: 2>, 3>
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c4, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      %number = arith.index_cast %bx : index to i32
      memref.store %number, %cell[%c0] : memref<1xi32, strided<[1], offset: 2>, 3>
      kernel.grid_sync
      %own = affine.load %tile[2] : memref<4xi32, 3>
      %total = memref.get_global @total : memref<i32>
      %before = memref.atomic_rmw addi %own, %total[] : (i32, memref<i32>) -> i32
      gpu.terminator
    }
    %total = memref.get_global @total : memref<i32>
    %sum = memref.load %total[] : memref<i32>
    return %sum : i32
  }

  // The kernel gets only the base, which lies before the argument.
  func.func @through_the_base(%x: memref<1xi32, strided<[1], offset: 5>>) {
    %c1 = arith.constant 1 : index
    %base, %offset, %size, %stride = memref.extract_strided_metadata %x
        : memref<1xi32, strided<[1], offset: 5>> -> memref<i32>, index, index, index
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      %cell = memref.reinterpret_cast %base to offset: [%offset], sizes: [], strides: []
          : memref<i32> to memref<i32, strided<[], offset: ?>>
      %seven = arith.constant 7 : i32
      memref.store %seven, %cell[] : memref<i32, strided<[], offset: ?>>
      gpu.terminator
    }
    return
  }

  func.func @record(%r: !record, %after: f64, %out: memref<f64>) {
    %c1 = arith.constant 1 : index
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      %real = llvm.extractvalue %r[1] : !record
      %last = llvm.extractvalue %r[2, 8] : !record
      %factor = arith.sitofp %last : i32 to f64
      %product = arith.mulf %real, %factor : f64
      %sum = arith.addf %product, %after : f64
      memref.store %sum, %out[] : memref<f64>
      gpu.terminator
    }
    return
  }
}
