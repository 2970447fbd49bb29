// Matrices

def Kernel_MatrixRole : Kernel_Enum<"MatrixRole", "which matrix of a × b + c a fragment is of", ["a", "b", "c"]>;

def Kernel_Fragment : FixedVectorOfRank<[1]>;

def Kernel_MatrixShape : DefaultValuedAttr<DenseI32ArrayAttr, "{16, 16, 16}">;

def Kernel_MatrixLoadOp : Kernel_VerifiedOp<"matrix_load", [Convergent]> {
  let summary = "Loads a warp's matrix";
  let description = [{
    A warp holds a matrix as a *fragment* in each lane: a vector of a 32nd of its elements. Which elements those are is
    unspecified, but is the same for every matrix of one role, shape and type. So a constant vector is a constant matrix, and
    element-wise arithmetic on fragments is that on matrices.

    `shape` is the m, n and k of the product, 16 each by default: `a` is m × k, `b` is k × n, and `c` is m × n. Each is at
    most 64. m and n are multiples of 8, and k elements take a multiple of 16 bytes, or for f64 of 32.

    The matrix lies along the array's last two dimensions from `indices` on, with any strides; if `transposed`, its rows lie
    along the last. All 32 lanes must run the op with the same operands. `aligned` promises that the array is shared, and that
    each row along its last dimension is contiguous and starts at a multiple of 16 bytes, which allows a faster instruction.

    ```mlir
    %lhs = kernel.matrix_load a %x[%i, %k] : memref<?x?xf16> -> vector<8xf16>
    ```
  }];
  let cuda = ["wmma::load_matrix_sync"];
  let arguments = (ins Kernel_MatrixRole:$role, Arg<AnyMemRef, "", [MemRead]>:$array, Variadic<Index>:$indices,
                       Kernel_MatrixShape:$shape, UnitAttr:$transposed, UnitAttr:$aligned);
  let results = (outs Kernel_Fragment:$result);
  let assemblyFormat = "$role $array `[` $indices `]` attr-dict `:` type($array) `->` type($result)";
}

def Kernel_MatrixMultiplyOp : Kernel_VerifiedOp<"matrix_multiply", [Convergent, AllTypesMatch<["c", "result"]>]> {
  let summary = "A warp's a × b + c, on the tensor cores";
  let description = [{
    All 32 lanes must run it. A target without the instruction emulates it with shuffles, far more slowly.

    | `a` and `b` | `c` | products |
    |---|---|---|
    | f16 | f16 or f32 | exact |
    | bf16 | f32 | exact |
    | f32 | f32 | of tf32: the low 13 bits of each operand are dropped |
    | f64 | f64 | fused with their sums |
    | i8, signed unless `unsigned_a` or `unsigned_b` | i32 | exact; sums wrap |

    The order and the rounding of float sums are unspecified, so devices agree exactly only where those are exact.

    ```mlir
    %sum = kernel.matrix_multiply %lhs, %rhs, %old : vector<8xf16>, vector<8xf16>, vector<8xf32>
    ```
  }];
  let cuda = ["wmma::mma_sync"];
  let arguments = (ins Kernel_Fragment:$a, Kernel_Fragment:$b, Kernel_Fragment:$c, Kernel_MatrixShape:$shape,
                       UnitAttr:$unsigned_a, UnitAttr:$unsigned_b);
  let results = (outs Kernel_Fragment:$result);
  let assemblyFormat = "$a `,` $b `,` $c attr-dict `:` type($a) `,` type($b) `,` type($c)";
}

def Kernel_MatrixStoreOp : Kernel_VerifiedOp<"matrix_store", [Convergent]> {
  let summary = "Stores a warp's matrix of role c";
  let description = [{
    The inverse of `matrix_load`. Another lane may read an element only after a `sync_warp` or a barrier.
  }];
  let cuda = ["wmma::store_matrix_sync"];
  let arguments = (ins Kernel_Fragment:$value, Arg<AnyMemRef, "", [MemWrite]>:$array, Variadic<Index>:$indices,
                       Kernel_MatrixShape:$shape, UnitAttr:$transposed);
  let assemblyFormat = "$value `,` $array `[` $indices `]` attr-dict `:` type($value) `,` type($array)";
}
