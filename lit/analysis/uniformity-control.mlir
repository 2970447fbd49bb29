// RUN: kopt %s --test-kernel-uniformity --verify-diagnostics -o /dev/null

kernel.func @structured(%a: index, %b: index) {
  %thread = kernel.thread_id x
  %low = arith.cmpi ult, %thread, %a : index
  %r:2 = scf.if %low -> (index, index) {
    // expected-remark @+1 {{(grid) under thread}}
    kernel.printf "%ld", %a : index
    scf.yield %a, %a : index, index
  } else {
    scf.yield %b, %a : index, index
  }
  // expected-remark @+1 {{(thread grid) under grid}}
  kernel.printf "%ld%ld", %r#0, %r#1 : index, index
  %total = scf.for %k = %a to %thread step %b iter_args(%sum = %a) -> index {
    // expected-remark @+1 {{(grid grid) under thread}}
    kernel.printf "%ld%ld", %k, %sum : index, index
    %next = arith.addi %sum, %k : index
    scf.yield %next : index
  }
  %last = scf.while (%k = %a) : (index) -> index {
    %more = arith.cmpi ult, %k, %thread : index
    // expected-remark @+1 {{(grid) under thread}}
    kernel.printf "%ld", %k : index
    scf.condition(%more) %k : index
  } do {
  ^bb0(%k: index):
    %next = arith.addi %k, %b : index
    scf.yield %next : index
  }
  // expected-remark @+1 {{(thread thread) under grid}}
  kernel.printf "%ld%ld", %total, %last : index, index
  kernel.return
}

kernel.func @diamond(%a: index, %b: index, %flag: i1) {
  %thread = kernel.thread_id x
  %low = arith.cmpi ult, %thread, %a : index
  cf.cond_br %low, ^guarded, ^join(%a, %a : index, index)
^guarded:
  cf.cond_br %flag, ^inner(%a : index), ^inner(%b : index)
^inner(%choice: index):
  // expected-remark @+1 {{(grid) under thread}}
  kernel.printf "%ld", %choice : index
  cf.br ^join(%choice, %a : index, index)
^join(%either: index, %same: index):
  // expected-remark @+1 {{(thread grid) under grid}}
  kernel.printf "%ld%ld", %either, %same : index, index
  kernel.return
}

// The outer loop keeps its threads together, though the inner one does not.
kernel.func @nest(%a: index, %b: index) {
  %thread = kernel.thread_id x
  cf.br ^outer(%a : index)
^outer(%i: index):
  cf.br ^inner(%a : index)
^inner(%k: index):
  %next_k = arith.addi %k, %b : index
  %again = arith.cmpi ult, %k, %thread : index
  // expected-remark @+1 {{() under thread}}
  kernel.printf ""
  cf.cond_br %again, ^inner(%next_k : index), ^latch
^latch:
  // expected-remark @+1 {{(grid thread) under grid}}
  kernel.printf "%ld%ld", %i, %next_k : index, index
  %next_i = arith.addi %i, %b : index
  %more = arith.cmpi ult, %i, %b : index
  cf.cond_br %more, ^outer(%next_i : index), ^done
^done:
  kernel.return
}

// ^latch post-dominates ^inner, yet threads leave the inner loop at different iterations.
kernel.func @continues_outer(%a: index, %flag: i1) {
  %thread = kernel.thread_id x
  %low = arith.cmpi ult, %thread, %a : index
  cf.br ^outer
^outer:
  cf.br ^inner(%a : index)
^inner(%k: index):
  %hit = arith.cmpi eq, %k, %thread : index
  cf.cond_br %hit, ^leave, ^latch
^leave:
  // expected-remark @+1 {{(thread) under thread}}
  kernel.printf "%ld", %k : index
  cf.br ^outer
^latch:
  %next = arith.addi %k, %a : index
  cf.cond_br %flag, ^inner(%next : index), ^done
^done:
  // expected-remark @+1 {{() under grid}}
  kernel.printf ""
  kernel.return
}

kernel.func @two_latches(%a: index, %b: index, %flag: i1) {
  %thread = kernel.thread_id x
  %low = arith.cmpi ult, %thread, %a : index
  cf.br ^header(%a, %a : index, index)
^header(%k: index, %either: index):
  // expected-remark @+1 {{(grid thread) under grid}}
  kernel.printf "%ld%ld", %k, %either : index, index
  %next = arith.addi %k, %b : index
  cf.cond_br %flag, ^body, ^done
^body:
  cf.cond_br %low, ^header(%next, %a : index, index), ^header(%next, %b : index, index)
^done:
  kernel.return
}

kernel.func @endless(%a: index) {
  %thread = kernel.thread_id x
  %low = arith.cmpi ult, %thread, %a : index
  cf.br ^header
^header:
  cf.cond_br %low, ^some, ^all
^some:
  // expected-remark @+1 {{() under thread}}
  kernel.printf ""
  cf.br ^all
^all:
  // expected-remark @+1 {{() under grid}}
  kernel.printf ""
  cf.br ^header
^unreachable:
  cf.br ^all
}

kernel.func @irreducible(%a: index, %b: index, %flag: i1) {
  %thread = kernel.thread_id x
  %low = arith.cmpi ult, %thread, %a : index
  cf.cond_br %low, ^left(%a : index), ^right
^left(%v: index):
  // expected-remark @+1 {{(thread) under thread}}
  kernel.printf "%ld", %v : index
  cf.cond_br %flag, ^right, ^done
^right:
  cf.br ^left(%b : index)
^done:
  kernel.return
}

func.func private @choose(%low: i1, %a: index, %b: index) -> index {
  cf.cond_br %low, ^first, ^second
^first:
  return %a : index
^second:
  return %b : index
}

kernel.func @returns(%a: index, %b: index) {
  %thread = kernel.thread_id x
  %low = arith.cmpi ult, %thread, %a : index
  %r = func.call @choose(%low, %a, %b) : (i1, index, index) -> index
  // expected-remark @+1 {{(thread) under grid}}
  kernel.printf "%ld", %r : index
  kernel.return
}
