// Numbers the threads of the grid: block by block, with x running fastest.
func.func private @slot() -> index {
  %bx = kernel.block_id x
  %by = kernel.block_id y
  %bz = kernel.block_id z
  %tx = kernel.thread_id x
  %ty = kernel.thread_id y
  %tz = kernel.thread_id z
  %grid_x = kernel.grid_dim x
  %grid_y = kernel.grid_dim y
  %block_x = kernel.block_dim x
  %block_y = kernel.block_dim y
  %block_z = kernel.block_dim z
  %0 = func.call @append_digit(%bz, %grid_y, %by) : (index, index, index) -> index
  %1 = func.call @append_digit(%0, %grid_x, %bx) : (index, index, index) -> index
  %2 = func.call @append_digit(%1, %block_z, %tz) : (index, index, index) -> index
  %3 = func.call @append_digit(%2, %block_y, %ty) : (index, index, index) -> index
  %4 = func.call @append_digit(%3, %block_x, %tx) : (index, index, index) -> index
  return %4 : index
}

func.func private @append_digit(%number: index, %base: index, %digit: index) -> index {
  %shifted = arith.muli %number, %base : index
  %sum = arith.addi %shifted, %digit : index
  return %sum : index
}
