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
