// Arrays

// The allocation effect keeps CSE from merging two arrays of one type.
class Kernel_ArrayOp<string mnemonic> : Kernel_VerifiedOp<mnemonic> {
  let arguments = (ins OptionalAttr<I32Attr>:$alignment);
  let results = (outs Res<AnyMemRef, "", [MemAlloc<DefaultResource>]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Kernel_SharedArrayOp : Kernel_ArrayOp<"shared_array"> {
  let summary = "An array that a block's threads share";
  let description = [{
    Each such op in the source is one array for each block, however often it runs and from wherever its function is
    called. The shape is static, the layout the identity, and the contents start undefined. `alignment` is a power of
    two, in bytes; the element type's own alignment applies if that is larger.

    ```mlir
    %tile = kernel.shared_array {alignment = 16 : i32} : memref<32x32xf32>
    ```
  }];
  let numba = ["cuda.shared.array"];
  let cuda = ["__shared__"];
}
