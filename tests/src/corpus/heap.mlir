// Most arrays here hold one number, in their last element.
!array = memref<?xi64>

func.func private @make(%n: index, %value: i64) -> !array {
  %c1 = arith.constant 1 : index
  %last = arith.subi %n, %c1 : index
  %x = memref.alloc(%n) : !array
  memref.store %value, %x[%last] : !array
  return %x : !array
}

func.func private @number(%x: !array) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : !array
  %last = arith.subi %n, %c1 : index
  %value = memref.load %x[%last] : !array
  return %value : i64
}

// It reads its arguments after it has allocated, and leaves a temporary behind.
func.func private @add(%a: !array, %b: !array) -> !array {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : !array
  %junk = arith.constant -1 : i64
  %temporary = call @make(%n, %junk) : (index, i64) -> !array
  %x = call @number(%a) : (!array) -> i64
  %y = call @number(%b) : (!array) -> i64
  %sum = arith.addi %x, %y : i64
  %result = call @make(%n, %sum) : (index, i64) -> !array
  return %result : !array
}

kernel.func @carried(%n: index, %turns: index, %y: !array) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i = kernel.global_id x
  %zero = arith.constant 0 : i64
  %seed = arith.index_cast %i : index to i64
  %first = func.call @make(%n, %zero) : (index, i64) -> !array
  %second = func.call @make(%n, %seed) : (index, i64) -> !array
  %last:2 = scf.for %turn = %c0 to %turns step %c1 iter_args(%a = %first, %b = %second) -> (!array, !array) {
    %next = func.call @add(%a, %b) : (!array, !array) -> !array
    scf.yield %b, %next : !array, !array
  }
  %value = func.call @number(%last#0) : (!array) -> i64
  memref.store %value, %y[%i] : !array
  kernel.return
}

// The same in branches, from a variable that has no array at first.
kernel.func @carried_by_branches(%n: index, %turns: index, %y: !array) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i = kernel.global_id x
  %zero = arith.constant 0 : i64
  %seed = arith.index_cast %i : index to i64
  %unset = ub.poison : !array
  %second = func.call @make(%n, %seed) : (index, i64) -> !array
  cf.br ^head(%c0, %unset, %second : index, !array, !array)
^head(%turn: index, %maybe: !array, %b: !array):
  %is_first = arith.cmpi eq, %turn, %c0 : index
  %first = func.call @make(%n, %zero) : (index, i64) -> !array
  %a = arith.select %is_first, %first, %maybe : !array
  %is_done = arith.cmpi eq, %turn, %turns : index
  cf.cond_br %is_done, ^end, ^body
^body:
  %next = func.call @add(%a, %b) : (!array, !array) -> !array
  %later = arith.addi %turn, %c1 : index
  cf.br ^head(%later, %b, %next : index, !array, !array)
^end:
  %value = func.call @number(%a) : (!array) -> i64
  memref.store %value, %y[%i] : !array
  kernel.return
}

// Three instances of one static array are alive at once, and the loop starts from an argument that it only reads.
kernel.func @static_instances(%x: memref<i64>, %turns: index, %y: !array) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i = kernel.global_id x
  %last:2 = scf.for %turn = %c0 to %turns step %c1 iter_args(%a = %x, %b = %x) -> (memref<i64>, memref<i64>) {
    %next = memref.alloc() : memref<i64>
    %junk = arith.constant -1 : i64
    memref.store %junk, %next[] : memref<i64>
    %p = memref.load %a[] : memref<i64>
    %q = memref.load %b[] : memref<i64>
    %sum = arith.addi %p, %q : i64
    memref.store %sum, %next[] : memref<i64>
    scf.yield %b, %next : memref<i64>, memref<i64>
  }
  %value = memref.load %last#0[] : memref<i64>
  memref.store %value, %y[%i] : !array
  kernel.return
}

// Only a view of its last element keeps the first array, and only a pointer the second.
kernel.func @kept_by_a_part(%n: index, %y: !array) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %last = arith.subi %n, %c1 : index
  %offset = arith.muli %last, %c8 : index
  %five = arith.constant 5 : i64
  %six = arith.constant 6 : i64
  %seven = arith.constant 7 : i64
  %junk = arith.constant -1 : i64
  %a = func.call @make(%n, %five) : (index, i64) -> !array
  %part = kernel.reinterpret %a[%offset] : !array to memref<i64>
  %b = func.call @make(%n, %six) : (index, i64) -> !array
  %pointer = kernel.address_of %b[%last] : !array
  %c = func.call @make(%n, %seven) : (index, i64) -> !array
  %address = func.call @address(%c, %last) : (!array, index) -> i64
  scf.for %turn = %c0 to %c8 step %c1 {
    %temporary = func.call @make(%n, %junk) : (index, i64) -> !array
  }
  %found = llvm.inttoptr %address : i64 to !llvm.ptr
  %p = memref.load %part[] : memref<i64>
  %q = llvm.load %pointer : !llvm.ptr -> i64
  %r = llvm.load %found : !llvm.ptr -> i64
  memref.store %p, %y[%c0] : !array
  memref.store %q, %y[%c1] : !array
  memref.store %r, %y[%c2] : !array
  kernel.return
}

func.func private @address(%x: !array, %i: index) -> i64 {
  %pointer = kernel.address_of %x[%i] : !array
  %address = llvm.ptrtoint %pointer : !llvm.ptr to i64
  return %address : i64
}

// The arrays' addresses are lost, so only `dealloc` can free them. The result is the sum of their remainders by 256.
kernel.func @freed_by_hand(%n: index, %turns: index, %y: memref<1xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %mask = arith.constant 255 : i64
  %total = scf.for %turn = %c0 to %turns step %c1 iter_args(%sum = %zero) -> i64 {
    %x = memref.alloc(%n) {alignment = 256} : !array
    %address = func.call @address(%x, %c0) : (!array, index) -> i64
    memref.dealloc %x : !array
    %excess = arith.andi %address, %mask : i64
    %more = arith.addi %sum, %excess : i64
    scf.yield %more : i64
  }
  memref.store %total, %y[%c0] : memref<1xi64>
  kernel.return
}

// An array that holds 2 to the power of `depth`.
func.func private @power(%n: index, %depth: index) -> !array {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %is_leaf = arith.cmpi eq, %depth, %c0 : index
  %result = scf.if %is_leaf -> !array {
    %one = arith.constant 1 : i64
    %leaf = func.call @make(%n, %one) : (index, i64) -> !array
    scf.yield %leaf : !array
  } else {
    %less = arith.subi %depth, %c1 : index
    %left = func.call @power(%n, %less) : (index, index) -> !array
    %right = func.call @power(%n, %less) : (index, index) -> !array
    %both = func.call @add(%left, %right) : (!array, !array) -> !array
    scf.yield %both : !array
  }
  return %result : !array
}

kernel.func @recursive(%n: index, %y: !array) {
  %i = kernel.global_id x
  %x = func.call @power(%n, %i) : (index, index) -> !array
  %value = func.call @number(%x) : (!array) -> i64
  memref.store %value, %y[%i] : !array
  kernel.return
}

// Each thread's array lasts across a barrier, and takes atomic ops.
kernel.func @own_to_each_thread(%rows: index, %y: !array) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i = kernel.global_id x
  %columns = arith.addi %i, %c1 : index
  %seed = arith.index_cast %i : index to i64
  %x = memref.alloc(%rows, %columns) : memref<?x2x?xi64>
  %row = arith.subi %rows, %c1 : index
  memref.store %seed, %x[%row, %c1, %i] : memref<?x2x?xi64>
  kernel.barrier
  %old = kernel.atomic add %seed, %x[%row, %c1, %i] : memref<?x2x?xi64>
  %value = memref.load %x[%row, %c1, %i] : memref<?x2x?xi64>
  memref.store %value, %y[%i] : !array
  kernel.return
}

kernel.func @sized(%rows: index, %columns: index, %y: memref<1xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = memref.alloc(%rows, %columns) : memref<?x?xf32>
  %size = memref.dim %x, %c1 : memref<?x?xf32>
  memref.store %size, %y[%c0] : memref<1xindex>
  kernel.return
}

func.func private @require_zero(%x: !array) {
  %zero = arith.constant 0 : i64
  %value = call @number(%x) : (!array) -> i64
  %is_zero = arith.cmpi eq, %value, %zero : i64
  kernel.assert %is_zero, "the number is zero"
  return
}

kernel.func @may_fail(%n: index, %value: i64) {
  %x = func.call @make(%n, %value) : (index, i64) -> !array
  func.call @require_zero(%x) : (!array) -> ()
  kernel.return
}
