!ints = memref<?xi32>

// The second loop passes on the result of the first.
kernel.func @loop_passes_on_a_result(%n: i32, %out: !ints) {
  %c0 = arith.constant 0 : i32
  %c3 = arith.constant 3 : i32
  %first = scf.while (%i = %c0) : (i32) -> i32 {
    %more = arith.cmpi slt, %i, %n : i32
    scf.condition(%more) %i : i32
  } do {
  ^bb0(%i: i32):
    %next = arith.addi %i, %c3 : i32
    scf.yield %next : i32
  }
  %second:2 = scf.while (%i = %c0) : (i32) -> (i32, i32) {
    %more = arith.cmpi slt, %i, %n : i32
    scf.condition(%more) %i, %first : i32, i32
  } do {
  ^bb0(%i: i32, %passed: i32):
    %next = arith.addi %i, %c3 : i32
    scf.yield %next : i32
  }
  %t = kernel.thread_id x
  memref.store %second#1, %out[%t] : !ints
  kernel.return
}

// Running sums, in an array that is one for all turns.
kernel.func @local_array_in_a_loop(%x: !ints) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %n = memref.dim %x, %c0 : !ints
  scf.for %i = %c0 to %n step %c1 {
    %sum = kernel.local_array : memref<1xi32>
    %is_first = arith.cmpi eq, %i, %c0 : index
    scf.if %is_first {
      memref.store %zero, %sum[%c0] : memref<1xi32>
    }
    %old = memref.load %sum[%c0] : memref<1xi32>
    %term = memref.load %x[%i] : !ints
    %new = arith.addi %old, %term : i32
    memref.store %new, %sum[%c0] : memref<1xi32>
    memref.store %new, %x[%i] : !ints
  }
  kernel.return
}

func.func private @give_up() -> i32 {
  %false = arith.constant false
  kernel.assert %false, "it is negative"
  ub.unreachable
}

kernel.func @callee_never_returns(%x: !ints) {
  %zero = arith.constant 0 : i32
  %t = kernel.thread_id x
  %value = memref.load %x[%t] : !ints
  %is_negative = arith.cmpi slt, %value, %zero : i32
  %result = scf.if %is_negative -> i32 {
    %none = func.call @give_up() : () -> i32
    scf.yield %none : i32
  } else {
    %twice = arith.addi %value, %value : i32
    scf.yield %twice : i32
  }
  memref.store %result, %x[%t] : !ints
  kernel.return
}

// Each switch must see all the bits of its key.
kernel.func @wide_switches(%keys: memref<?xi64>, %out: !ints) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c4 = arith.constant 4 : i32
  %t = kernel.thread_id x
  %bits = memref.load %keys[%t] : memref<?xi64>
  %key = arith.index_cast %bits : i64 to index
  %small = scf.index_switch %key -> i32
  case 1 { scf.yield %c1 : i32 }
  default { scf.yield %c0 : i32 }
  %large = scf.index_switch %key -> i32
  case 4294967298 { scf.yield %c2 : i32 }
  case -1 { scf.yield %c4 : i32 }
  default { scf.yield %c0 : i32 }
  %both = arith.addi %small, %large : i32
  memref.store %both, %out[%t] : !ints
  kernel.return
}

kernel.func @switch_of_128_bits(%x: !ints) {
  %factor = arith.constant 0x10000000000000005 : i128
  %zero = arith.constant 0 : i32
  %t = kernel.thread_id x
  %value = memref.load %x[%t] : !ints
  %wide = arith.extsi %value : i32 to i128
  %key = arith.muli %wide, %factor : i128
  cf.switch %key : i128, [default: ^other, 5: ^end]
^other:
  memref.store %zero, %x[%t] : !ints
  cf.br ^end
^end:
  kernel.return
}

// Sums that wrap in 8 bits, and a loop whose unsigned counter passes the sign bit.
kernel.func @narrow_integers(%start: i8, %out: !ints) {
  %c1 = arith.constant 1 : i8
  %c3 = arith.constant 3 : i8
  %c9 = arith.constant 9 : i8
  %zero = arith.constant 0 : i32
  %i = kernel.global_id x
  %id = arith.index_cast %i : index to i8
  %first = arith.addi %start, %id : i8
  %end = arith.addi %first, %c9 : i8
  %sum = scf.for unsigned %k = %first to %end step %c1 iter_args(%sum = %zero) -> i32 : i8 {
    %third = arith.divsi %k, %c3 : i8
    %term = arith.extui %third : i8 to i32
    %next = arith.addi %sum, %term : i32
    scf.yield %next : i32
  }
  %rises = arith.cmpi slt, %first, %end : i8
  %flag = arith.extsi %rises : i1 to i32
  %result = arith.xori %sum, %flag : i32
  memref.store %result, %out[%i] : !ints
  kernel.return
}

// What holds in the branch, where the division may be unsigned, does not hold after it.
kernel.func @knowledge_ends_with_its_branch(%x: !ints) {
  %zero = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %i = kernel.global_id x
  %value = memref.load %x[%i] : !ints
  %is_natural = arith.cmpi sge, %value, %zero : i32
  %inside = scf.if %is_natural -> i32 {
    %quotient = arith.divsi %value, %c4 : i32
    scf.yield %quotient : i32
  } else {
    scf.yield %zero : i32
  }
  %outside = arith.divsi %value, %c4 : i32
  %sum = arith.addi %inside, %outside : i32
  memref.store %sum, %x[%i] : !ints
  kernel.return
}

// All blocks fill %table alike, twice, and only the odd ones read it the first time.
kernel.func @blocks_share_a_table(%x: !ints) {
  %c1 = arith.constant 1 : index
  %c39 = arith.constant 39 : index
  %zero = arith.constant 0 : i32
  %table = kernel.shared_array : memref<40xi32>
  %t = kernel.thread_id x
  %i = kernel.global_id x
  %block = kernel.block_id x
  %mirror = arith.subi %c39, %t : index
  %number = arith.index_cast %t : index to i32
  memref.store %number, %table[%t] : memref<40xi32>
  %value = memref.load %x[%i] : !ints
  %is_negative = arith.cmpi slt, %value, %zero : i32
  %negatives = kernel.barrier_count %is_negative
  %is_odd = arith.index_cast %block : index to i1
  %early = scf.if %is_odd -> i32 {
    %seen = memref.load %table[%mirror] : memref<40xi32>
    kernel.barrier
    scf.yield %seen : i32
  } else {
    scf.yield %zero : i32
  }
  %own = memref.load %table[%t] : memref<40xi32>
  %square = arith.muli %own, %own : i32
  memref.store %square, %table[%t] : memref<40xi32>
  kernel.barrier
  %late = memref.load %table[%mirror] : memref<40xi32>
  %both = arith.addi %early, %late : i32
  %result = arith.addi %both, %negatives : i32
  memref.store %result, %x[%i] : !ints
  kernel.return
}

// The thread's number in a grid along x of blocks of any shape.
func.func private @number() -> index {
  %block = kernel.block_id x
  %x = kernel.thread_id x
  %y = kernel.thread_id y
  %z = kernel.thread_id z
  %width = kernel.block_dim x
  %height = kernel.block_dim y
  %depth = kernel.block_dim z
  %0 = arith.muli %block, %depth : index
  %1 = arith.addi %0, %z : index
  %2 = arith.muli %1, %height : index
  %3 = arith.addi %2, %y : index
  %4 = arith.muli %3, %width : index
  %5 = arith.addi %4, %x : index
  return %5 : index
}

kernel.func @negative_part(%bits: !ints) {
  %zero = arith.constant 0.0 : f32
  %i = kernel.global_id x
  %given = memref.load %bits[%i] : !ints
  %x = arith.bitcast %given : i32 to f32
  %is_negative = arith.cmpf olt, %x, %zero : f32
  %part = arith.select %is_negative, %x, %zero : f32
  %result = arith.bitcast %part : f32 to i32
  memref.store %result, %bits[%i] : !ints
  kernel.return
}

// libNVVM computes the last address from one in the loop.
kernel.func @cell_beside_a_column(%a: memref<?x?x8xi32>, %row: index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c81 = arith.constant 81 : index
  %one = arith.constant 1 : i32
  %x = kernel.thread_id x
  %y = kernel.thread_id y
  %first = arith.muli %y, %c3 : index
  %column = arith.addi %first, %c1 : index
  scf.for %i = %c1 to %c81 step %c1 {
    %old = memref.load %a[%i, %column, %x] : memref<?x?x8xi32>
    %new = arith.addi %old, %one : i32
    memref.store %new, %a[%i, %column, %x] : memref<?x?x8xi32>
  }
  %beside = arith.addi %first, %c2 : index
  memref.store %one, %a[%row, %beside, %x] : memref<?x?x8xi32>
  kernel.return
}

// libNVVM joins the loads of the two branches, if data decides between them.
kernel.func @own_write_or_read_only(%x: !ints, %table: !ints) {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %i = kernel.global_id x
  %entry = memref.load %table[%i] : !ints
  %old = kernel.atomic xor %entry, %x[%i] : !ints
  %is_own = arith.cmpi sgt, %entry, %one : i32
  %value = scf.if %is_own -> i32 {
    %own = memref.load %x[%i] : !ints
    scf.yield %own : i32
  } else {
    %after = arith.addi %i, %c1 : index
    %next = memref.load %table[%after] : !ints
    scf.yield %next : i32
  }
  %sum = arith.addi %value, %one : i32
  memref.store %sum, %x[%i] : !ints
  kernel.return
}
