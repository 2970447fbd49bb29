func.func private @collatz_steps(%start: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %end:2 = scf.while (%n = %start, %steps = %c0) : (i32, i32) -> (i32, i32) {
    %more = arith.cmpi sgt, %n, %c1 : i32
    scf.condition(%more) %n, %steps : i32, i32
  } do {
  ^bb0(%n: i32, %steps: i32):
    %odd = arith.trunci %n : i32 to i1
    %next = scf.if %odd -> i32 {
      %triple = arith.muli %n, %c3 : i32
      %up = arith.addi %triple, %c1 : i32
      scf.yield %up : i32
    } else {
      %down = arith.shrsi %n, %c1 : i32
      scf.yield %down : i32
    }
    %counted = arith.addi %steps, %c1 : i32
    scf.yield %next, %counted : i32, i32
  }
  return %end#1 : i32
}

// Bounds are signed, and either loop may run no times.
func.func private @nested_loops(%n: i32) -> i32 {
  %from = arith.constant -3 : i32
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %total = scf.for %i = %from to %n step %c2 iter_args(%outer = %c0) -> i32 : i32 {
    %row = scf.for %j = %c0 to %i step %c1 iter_args(%inner = %outer) -> i32 : i32 {
      %term = arith.xori %i, %j : i32
      %sum = arith.addi %inner, %term : i32
      scf.yield %sum : i32
    }
    scf.yield %row : i32
  }
  return %total : i32
}

// The low 32 bits of every key and of every case are zero.
func.func private @wide_switch(%n: i32) -> i32 {
  %c32 = arith.constant 32 : index
  %low = arith.index_cast %n : i32 to index
  %key = arith.shli %low, %c32 : index
  %result = scf.index_switch %key -> i32
  case 0 {
    %c10 = arith.constant 10 : i32
    scf.yield %c10 : i32
  }
  case 25769803776 {
    %c60 = arith.constant 60 : i32
    scf.yield %c60 : i32
  }
  default {
    scf.yield %n : i32
  }
  return %result : i32
}

func.func private @index_switch(%n: i32) -> i32 {
  %key = arith.index_cast %n : i32 to index
  %result = scf.index_switch %key -> i32
  case 0 {
    %c10 = arith.constant 10 : i32
    scf.yield %c10 : i32
  }
  case 7 {
    %c70 = arith.constant 70 : i32
    scf.yield %c70 : i32
  }
  default {
    %c0 = arith.constant 0 : i32
    %negated = arith.subi %c0, %n : i32
    scf.yield %negated : i32
  }
  return %result : i32
}

// Several edges lead to one block, with the same argument and with different ones.
func.func private @branch_switch(%n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %square = arith.muli %n, %n : i32
  cf.switch %n : i32, [default: ^done(%n : i32), -2: ^done(%square : i32), 5: ^done(%square : i32), 9: ^done(%c1 : i32)]
^done(%result: i32):
  return %result : i32
}

// Fibonacci numbers. The back edge passes one argument of the block as another.
func.func private @swapping_block_arguments(%n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  cf.br ^loop(%n, %c0, %c1 : i32, i32, i32)
^loop(%left: i32, %a: i32, %b: i32):
  %sum = arith.addi %a, %b : i32
  %fewer = arith.subi %left, %c1 : i32
  %more = arith.cmpi sgt, %left, %c0 : i32
  cf.cond_br %more, ^loop(%fewer, %b, %sum : i32, i32, i32), ^done
^done:
  return %a : i32
}

func.func private @divide(%a: i32, %b: i32) -> (i32, i32) {
  %quotient = arith.divsi %a, %b : i32
  %remainder = arith.remsi %a, %b : i32
  return %quotient, %remainder : i32, i32
}

func.func private @several_results(%n: i32) -> i32 {
  %c7 = arith.constant 7 : i32
  %c100 = arith.constant 100 : i32
  %quotient, %remainder = func.call @divide(%n, %c7) : (i32, i32) -> (i32, i32)
  %hundreds = arith.muli %quotient, %c100 : i32
  %result = arith.addi %hundreds, %remainder : i32
  return %result : i32
}

func.func private @factorial(%n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %trivial = arith.cmpi sle, %n, %c1 : i32
  cf.cond_br %trivial, ^base, ^step
^base:
  return %c1 : i32
^step:
  %fewer = arith.subi %n, %c1 : i32
  %rest = func.call @factorial(%fewer) : (i32) -> i32
  %product = arith.muli %n, %rest : i32
  return %product : i32
}

func.func private @recursion(%n: i32) -> i32 {
  %c12 = arith.constant 12 : i32
  %small = arith.remsi %n, %c12 : i32
  %result = func.call @factorial(%small) : (i32) -> i32
  return %result : i32
^unreached:
  %other = func.call @factorial(%n) : (i32) -> i32
  return %other : i32
}
