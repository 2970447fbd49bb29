// Warp

def Kernel_ShuffleMode : Kernel_Enum<"ShuffleMode", "which lane a shuffle reads", ["idx", "up", "down", "xor"]>;

def Kernel_ShuffleOp : Kernel_VerifiedOp<"shuffle", [Convergent, AllTypesMatch<["value", "result"]>]> {
  let summary = "Reads another lane's value";
  let description = [{
    The members, which are the lanes in `mask` that exist and have not returned, wait for each other. Each then reads
    `value`, of any element type, from one lane. Reading from a lane that is no member gives an undefined value.

    The warp is cut into segments of `width` lanes (a power of two, 32 by default), and `offset` is taken mod 32.

    | mode | reads |
    |---|---|
    | `idx` | lane `offset` mod `width` of its own segment |
    | `up`, `down` | the lane `offset` below or above; its own value if that is past the segment's edge |
    | `xor` | lane `lane_id ^ offset`, even in an earlier segment; its own value if that is in a later one |

    ```mlir
    %other = kernel.shuffle xor %mask, %v, %offset {width = 8 : i32} : f32
    ```
  }];
  let numba = ["cuda.shfl_sync", "cuda.shfl_up_sync", "cuda.shfl_down_sync", "cuda.shfl_xor_sync"];
  let cuda = ["__shfl_sync", "__shfl_up_sync", "__shfl_down_sync", "__shfl_xor_sync"];

  let arguments = (ins
    Kernel_ShuffleMode:$mode, I32:$mask, AnyType:$value, I32:$offset, DefaultValuedAttr<I32Attr, "32">:$width);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$mode $mask `,` $value `,` $offset attr-dict `:` type($value)";
}

def Kernel_VoteKind : Kernel_Enum<"VoteKind", "what a vote asks", ["all", "any", "uniform"]>;

def Kernel_VoteOp : Kernel_Op<"vote", [Convergent]> {
  let summary = "Whether the predicate holds for all members, for any, or is the same for all";
  let description = "The members, as for `shuffle`, wait for each other and all get the same answer.";
  let numba = ["cuda.all_sync", "cuda.any_sync", "cuda.eq_sync"];
  let cuda = ["__all_sync", "__any_sync", "__uni_sync"];
  let arguments = (ins Kernel_VoteKind:$kind, I32:$mask, I1:$predicate);
  let results = (outs I1:$result);
  let assemblyFormat = "$kind $mask `,` $predicate attr-dict";
}

def Kernel_BallotOp : Kernel_Op<"ballot", [Convergent]> {
  let summary = "The members whose predicate holds";
  let description = "Bit `i` is set if lane `i` is a member, as for `shuffle`, and its predicate holds.";
  let numba = ["cuda.ballot_sync"];
  let cuda = ["__ballot_sync"];
  let arguments = (ins I32:$mask, I1:$predicate);
  let results = (outs I32:$result);
  let assemblyFormat = "$mask `,` $predicate attr-dict";
}

class Kernel_MatchOp<string mnemonic> : Kernel_VerifiedOp<mnemonic, [Convergent]> {
  let arguments = (ins I32:$mask, AnyType:$value);
  let assemblyFormat = "$mask `,` $value attr-dict `:` type($value)";
}

def Kernel_MatchAnyOp : Kernel_MatchOp<"match_any"> {
  let summary = "The members that have the same value";
  let description = [{
    The value is an i32, i64, f32 or f64, and is compared as bits: a NaN matches itself, and −0 does not match +0.
  }];
  let numba = ["cuda.match_any_sync"];
  let cuda = ["__match_any_sync"];
  let results = (outs I32:$result);
}

def Kernel_MatchAllOp : Kernel_MatchOp<"match_all"> {
  let summary = "Whether all members have the same value";
  let description = "Gives the members and true if they do, and otherwise 0 and false. Values compare as for `match_any`.";
  let numba = ["cuda.match_all_sync"];
  let cuda = ["__match_all_sync"];
  let results = (outs I32:$members, I1:$same);
}

def Kernel_ReduceKind : Kernel_Enum<"ReduceKind", "how a warp's values are combined",
  ["add", "and", "or", "xor", "smax", "smin", "umax", "umin", "nanmax", "nanmin"]>;

def Kernel_WarpReduceOp : Kernel_VerifiedOp<"warp_reduce", [Convergent, AllTypesMatch<["value", "result"]>]> {
  let summary = "Combines the members' values";
  let description = [{
    Each kind takes the types, and follows the rule, of the `atomic` kind of its name. The mask may be any, and every
    member gets the same bits. A full warp adds floats as a balanced tree, first the lanes 16 apart; fewer members add
    them in the order of their lanes. Of zeros that differ in sign, `nanmax` and `nanmin` may give either.

    ```mlir
    %total = kernel.warp_reduce add %mask, %v : f32
    ```
  }];
  let cuda = ["__reduce_add_sync", "__reduce_min_sync", "__reduce_max_sync", "__reduce_and_sync", "__reduce_or_sync",
              "__reduce_xor_sync"];
  let arguments = (ins Kernel_ReduceKind:$kind, I32:$mask, AnyType:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$kind $mask `,` $value attr-dict `:` type($value)";
}

def Kernel_ActiveMaskOp : Kernel_Op<"active_mask", [Convergent]> {
  let summary = "The lanes that run this op together";
  let description = [{
    It always holds the lane itself, and never one that has returned or took another branch. Lanes that took the same
    branch are usually in it, but the hardware need not keep them together; `ballot` gives a mask to rely on.
  }];
  let numba = ["cuda.activemask"];
  let cuda = ["__activemask"];
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def Kernel_LaneRelation : Kernel_Enum<"LaneRelation", "a comparison of lanes", ["lt", "le", "eq", "ge", "gt"]>;

def Kernel_LaneMaskOp : Kernel_Op<"lane_mask", [Pure]> {
  let summary = "The mask of the lanes whose id is lt, le, eq, ge or gt this lane's";
  let description = "It counts all 32 lanes, whether or not they exist or have returned.";
  let numba = ["cuda.lanemask_lt"];
  let arguments = (ins Kernel_LaneRelation:$relation);
  let results = (outs I32:$result);
  let assemblyFormat = "$relation attr-dict";
}

def Kernel_BlockReduceOp : Kernel_VerifiedOp<"block_reduce", [Convergent, AllTypesMatch<["value", "result"]>]> {
  let summary = "Combines the values of a block's threads";
  let description = [{
    Every thread of the block must run it, as for `barrier`, and gets the same bits. Each warp's values are combined as by
    `warp_reduce`, and then the warps' results in their order.

    ```mlir
    %total = kernel.block_reduce add %v : f32
    ```
  }];
  let cuda = ["cub::BlockReduce"];
  let arguments = (ins Kernel_ReduceKind:$kind, AnyType:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$kind $value attr-dict `:` type($value)";
}
