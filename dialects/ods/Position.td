// Position

def Kernel_Axis : Kernel_Enum<"Axis", "an axis of the launch", ["x", "y", "z"]>;

class Kernel_AxisOp<string mnemonic> : Kernel_Op<mnemonic, [Pure]> {
  let arguments = (ins Kernel_Axis:$axis);
  let results = (outs Index:$result);
  let assemblyFormat = "$axis attr-dict";
}

def Kernel_ThreadIdOp : Kernel_AxisOp<"thread_id"> {
  let summary = "The thread's position in its block";
  let description = "From 0 to `block_dim` − 1 along the axis.";
  let numba = ["cuda.threadIdx"];
  let cuda = ["threadIdx"];
}

def Kernel_BlockIdOp : Kernel_AxisOp<"block_id"> {
  let summary = "The block's position in the grid";
  let description = "From 0 to `grid_dim` − 1 along the axis. Blocks run in no particular order.";
  let numba = ["cuda.blockIdx"];
  let cuda = ["blockIdx"];
}

def Kernel_BlockDimOp : Kernel_AxisOp<"block_dim"> {
  let summary = "The threads in a block";
  let description = "1 along an axis that the launch does not give.";
  let numba = ["cuda.blockDim"];
  let cuda = ["blockDim"];
}

def Kernel_GridDimOp : Kernel_AxisOp<"grid_dim"> {
  let summary = "The blocks in the grid";
  let description = "1 along an axis that the launch does not give.";
  let numba = ["cuda.gridDim"];
  let cuda = ["gridDim"];
}

def Kernel_GlobalIdOp : Kernel_AxisOp<"global_id"> {
  let summary = "The thread's position in the grid";
  let description = "`block_id * block_dim + thread_id`, computed in 64 bits, so it does not wrap past 2³¹ or 2³².";
  let numba = ["cuda.grid"];
}

def Kernel_GridSizeOp : Kernel_AxisOp<"grid_size"> {
  let summary = "The threads in the grid";
  let description = "`grid_dim * block_dim`, computed in 64 bits.";
  let numba = ["cuda.gridsize"];
}

def Kernel_LaneIdOp : Kernel_Op<"lane_id", [Pure]> {
  let summary = "The thread's position in its warp";
  let description = [{
    From 0 to 31. A block's threads form warps with x running fastest, then y, then z; the last warp may be partial.
  }];
  let numba = ["cuda.laneid"];
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}

def Kernel_WarpSizeOp : Kernel_Op<"warp_size", [Pure]> {
  let summary = "The lanes in a full warp";
  let description = "32 on every target, in a partial warp too.";
  let numba = ["cuda.warpsize"];
  let cuda = ["warpSize"];
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}
