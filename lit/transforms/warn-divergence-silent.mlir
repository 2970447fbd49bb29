// Correct kernels get no warning.

// RUN: kopt %s --kernel-warn-divergence --verify-diagnostics -o /dev/null
// RUN: kopt %s --kernel-lower-to-gpu --verify-diagnostics -o /dev/null
// RUN: kopt %{examples}/matmul.mlir --kernel-lower-to-gpu --verify-diagnostics -o /dev/null
// RUN: kopt %{examples}/saxpy.mlir --kernel-lower-to-gpu --verify-diagnostics -o /dev/null
// RUN: kopt %{examples}/sum.mlir --kernel-lower-to-gpu --verify-diagnostics -o /dev/null

kernel.func @early_return(%n: index, %x: memref<index>, %flag: i1) {
  %thread = kernel.thread_id x
  %low = arith.cmpi ult, %thread, %n : index
  cf.cond_br %low, ^maybe, ^work
^maybe:
  cf.cond_br %flag, ^leave, ^work
^leave:
  memref.store %n, %x[] : memref<index>
  kernel.return
^work:
  kernel.barrier
  kernel.return
}

kernel.func @return_from_loop(%n: index, %flag: i1) {
  %thread = kernel.thread_id x
  %low = arith.cmpi ult, %thread, %n : index
  cf.br ^header
^header:
  kernel.barrier
  cf.cond_br %low, ^done, ^latch
^latch:
  cf.cond_br %flag, ^header, ^after
^after:
  kernel.barrier
  cf.br ^done
^done:
  kernel.return
}

kernel.func @last_guard(%n: index, %x: memref<index>) {
  %thread = kernel.thread_id x
  %low = arith.cmpi ult, %thread, %n : index
  scf.if %low {
    scf.for %i = %thread to %n step %n {
      kernel.barrier
    }
  } else {
    memref.store %n, %x[] : memref<index>
  }
  kernel.return
}

func.func private @raises(%bad: i1) {
  %false = arith.constant false
  cf.cond_br %bad, ^raise, ^work
^raise:
  kernel.assert %false, "bad"
  return
^work:
  kernel.barrier
  return
}

func.func private @returns_for_good(%low: i1) {
  scf.if %low {
    kernel.barrier
  }
  return
}

kernel.func @leaves_in_calls(%n: index) {
  %thread = kernel.thread_id x
  %low = arith.cmpi ult, %thread, %n : index
  func.call @raises(%low) : (i1) -> ()
  func.call @returns_for_good(%low) : (i1) -> ()
  kernel.return
}

kernel.func @whole_warps() {
  %all = arith.constant -1 : i32
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %c31 = arith.constant 31 : index
  %c32 = arith.constant 32 : index
  %thread = kernel.thread_id x
  %size = kernel.warp_size
  %lane = kernel.lane_id
  %row = kernel.thread_id y
  %quotient = arith.divui %thread, %size : index
  %shifted = arith.shrui %thread, %c5 : index
  %floored = affine.apply affine_map<(i) -> (i floordiv 32)>(%thread)
  %base = arith.subi %thread, %lane : index
  %p0 = arith.cmpi ult, %thread, %c32 : index
  %p1 = arith.cmpi ule, %thread, %c31 : index
  %p2 = arith.cmpi eq, %quotient, %c0 : index
  %p3 = arith.cmpi eq, %shifted, %row : index
  %p4 = arith.cmpi eq, %base, %floored : index
  %q1 = arith.andi %p0, %p1 : i1
  %q2 = arith.andi %q1, %p2 : i1
  %q3 = arith.andi %q2, %p3 : i1
  %first = arith.andi %q3, %p4 : i1
  scf.if %first {
    %0 = kernel.shuffle xor %all, %all, %all : i32
  }
  kernel.barrier
  kernel.return
}

kernel.func @masks(%n: index) {
  %all = arith.constant -1 : i32
  %thread = kernel.thread_id x
  %low = arith.cmpi ult, %thread, %n : index
  %members = kernel.ballot %all, %low
  scf.if %low {
    %0 = kernel.shuffle xor %members, %all, %all : i32
    kernel.sync_warp %all
  } else {
    kernel.sync_warp %all
  }
  kernel.barrier
  kernel.return
}

// The last block to finish does more, as its first thread tells the rest.
kernel.func @flag_in_memory(%n: index, %tickets: memref<i32>) {
  %one = arith.constant 1 : i32
  %is_last = kernel.shared_array : memref<i1>
  %thread = kernel.thread_id x
  %low = arith.cmpi ult, %thread, %n : index
  scf.if %low {
    kernel.fence device
    %ticket = kernel.atomic add %one, %tickets[] : memref<i32>
    %last = arith.cmpi eq, %ticket, %one : i32
    memref.store %last, %is_last[] : memref<i1>
  }
  kernel.barrier
  %last = memref.load %is_last[] : memref<i1>
  scf.if %last {
    kernel.barrier
  }
  %any = kernel.barrier_any %low
  scf.if %any {
    kernel.barrier
  }
  kernel.barrier
  kernel.return
}

func.func private @smaller(%a: index, %b: index) -> index {
  %0 = arith.minui %a, %b : index
  return %0 : index
}

kernel.func @shared_helper(%n: index) {
  %thread = kernel.thread_id x
  %mine = func.call @smaller(%thread, %n) : (index, index) -> index
  %ours = func.call @smaller(%n, %n) : (index, index) -> index
  scf.for %i = %n to %ours step %n {
    kernel.barrier
  }
  kernel.barrier
  kernel.return
}

// The counter passes through a loop that threads leave apart, and through a `continue`.
kernel.func @variables_as_arguments(%n: index) {
  %thread = kernel.thread_id x
  %low = arith.cmpi ult, %thread, %n : index
  cf.br ^outer(%n : index)
^outer(%k: index):
  kernel.barrier
  %more = arith.cmpi ult, %k, %n : index
  cf.cond_br %more, ^inner(%k : index), ^done
^inner(%k1: index):
  cf.cond_br %low, ^body(%k1 : index), ^latch(%k1 : index)
^body(%k2: index):
  cf.br ^inner(%k2 : index)
^latch(%k3: index):
  %next = arith.addi %k3, %n : index
  cf.cond_br %low, ^outer(%next : index), ^rest
^rest:
  cf.br ^outer(%next : index)
^done:
  kernel.barrier
  kernel.return
}
