kernel.func @lane_masks(%out: memref<?x5xi32>) {
  %t = kernel.thread_id x
  %lt = kernel.lane_mask lt
  %le = kernel.lane_mask le
  %eq = kernel.lane_mask eq
  %ge = kernel.lane_mask ge
  %gt = kernel.lane_mask gt
  affine.store %lt, %out[symbol(%t), 0] : memref<?x5xi32>
  affine.store %le, %out[symbol(%t), 1] : memref<?x5xi32>
  affine.store %eq, %out[symbol(%t), 2] : memref<?x5xi32>
  affine.store %ge, %out[symbol(%t), 3] : memref<?x5xi32>
  affine.store %gt, %out[symbol(%t), 4] : memref<?x5xi32>
  kernel.return
}

// The two arms look alike, and must not be merged.
kernel.func @active_mask(%paths: memref<?xi32>, %masks: memref<?xi32>) {
  %t = kernel.thread_id x
  %path = memref.load %paths[%t] : memref<?xi32>
  cf.switch %path : i32, [default: ^done, 1: ^left, 2: ^right]
^left:
  %left = kernel.active_mask
  memref.store %left, %masks[%t] : memref<?xi32>
  cf.br ^done
^right:
  %right = kernel.active_mask
  memref.store %right, %masks[%t] : memref<?xi32>
  cf.br ^done
^done:
  kernel.return
}

// Only odd lanes use the result, and they see the predicate of the even ones.
kernel.func @ballot_is_not_sunk_into_a_branch(%out: memref<32xi32>) {
  %all = arith.constant -1 : i32
  %true = arith.constant true
  %lane = kernel.lane_id
  %odd = arith.index_castui %lane : index to i1
  %even = arith.xori %odd, %true : i1
  %evens = kernel.ballot %all, %even
  scf.if %odd {
    %odds = arith.xori %evens, %all : i32
    memref.store %odds, %out[%lane] : memref<32xi32>
  }
  kernel.return
}

// The operands never change, but each round one more lane has returned.
kernel.func @ballot_is_not_hoisted_from_a_loop(%out: memref<32xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %all = arith.constant -1 : i32
  %true = arith.constant true
  %lane = kernel.lane_id
  cf.br ^round(%c0, %zero : index, i32)
^round(%k: index, %sum: i32):
  %done = arith.cmpi eq, %k, %lane : index
  cf.cond_br %done, ^leave, ^count
^count:
  %members = kernel.ballot %all, %true
  %count = math.ctpop %members : i32
  %more = arith.addi %sum, %count : i32
  %next = arith.addi %k, %c1 : index
  cf.br ^round(%next, %more : index, i32)
^leave:
  memref.store %sum, %out[%lane] : memref<32xi32>
  kernel.return
}

kernel.func @ballots_before_and_after_a_return_differ(%out: memref<32xi32>) {
  %c8 = arith.constant 8 : index
  %all = arith.constant -1 : i32
  %true = arith.constant true
  %lane = kernel.lane_id
  %before = kernel.ballot %all, %true
  %stays = arith.cmpi ult, %lane, %c8 : index
  cf.cond_br %stays, ^stay, ^leave
^leave:
  kernel.return
^stay:
  %after = kernel.ballot %all, %true
  %gone = arith.xori %before, %after : i32
  memref.store %gone, %out[%lane] : memref<32xi32>
  kernel.return
}
