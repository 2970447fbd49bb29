// A template. The threads that have a place meet in plain memory, ordered only by a lock or by flags.

// Counts under the lock. state[0] is the lock, and state[1] the count.
func.func private @count_$name(%state: memref<?xi32>, %places: memref<?xindex>, %tickets: memref<?xi32>) {
  %at = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %i = kernel.global_id x
  %place = memref.load %places[%i] : memref<?xindex>
  %takes_part = arith.cmpi sge, %place, %at : index
  cf.cond_br %takes_part, ^attempt, ^done
^attempt:
  %held = $take
  %busy = arith.cmpi ne, %held, %zero : i32
  cf.cond_br %busy, ^attempt, ^inside
^inside:
  $fence
  %ticket = memref.load %state[%c1] : memref<?xi32>
  %next = arith.addi %ticket, %one : i32
  memref.store %next, %state[%c1] : memref<?xi32>
  memref.store %ticket, %tickets[%place] : memref<?xi32>
  $fence
  %signal = arith.constant 0 : i32
  $signal
  cf.br ^done
^done:
  return
}

// The thread at place p waits for flag p, makes link p + 1 of link p, and raises flag p + 1.
func.func private @relay_$name(%state: memref<?xi32>, %places: memref<?xindex>, %links: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %signal = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %i = kernel.global_id x
  %place = memref.load %places[%i] : memref<?xindex>
  %takes_part = arith.cmpi sge, %place, %c0 : index
  cf.cond_br %takes_part, ^poll, ^done
^poll:
  %flag = $poll
  %early = arith.cmpi eq, %flag, %zero : i32
  cf.cond_br %early, ^pause, ^pass
^pause:
  $pause
  cf.br ^poll
^pass:
  $fence
  %link = memref.load %links[%place] : memref<?xi32>
  %next = arith.muli %link, %three : i32
  %at = arith.addi %place, %c1 : index
  memref.store %next, %links[%at] : memref<?xi32>
  $fence
  $signal
  cf.br ^done
^done:
  return
}
