// Asynchronous copies and cache hints

def Kernel_AsyncCopyOp : Kernel_VerifiedOp<"async_copy", [AttrSizedOperandSegments]> {
  let summary = "Starts a copy from global to shared memory";
  let description = [{
    It copies `count` elements along each array's last dimension of stride 1. They take 4, 8 or 16 bytes, and are aligned
    to that on both sides. If `valid` is given, only so many of them are read, and the rest become zeros. Nothing may touch
    the target until this thread has waited for the copy; other threads need a barrier after that. Below sm_80 the copy is
    made at once.

    ```mlir
    kernel.async_copy %x[%i], %tile[%t] {count = 4 : i32} : memref<?xf32>, memref<1024xf32>
    kernel.async_commit
    kernel.async_wait
    ```
  }];
  let cuda = ["__pipeline_memcpy_async"];
  let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$source, Variadic<Index>:$source_indices,
                       Arg<AnyMemRef, "", [MemWrite]>:$target, Variadic<Index>:$target_indices, Optional<Index>:$valid,
                       DefaultValuedAttr<I32Attr, "1">:$count);
  let assemblyFormat = [{
    $source `[` $source_indices `]` `,` $target `[` $target_indices `]` (`valid` $valid^)? attr-dict
    `:` type($source) `,` type($target)
  }];
}

def Kernel_AsyncCommitOp : Kernel_Op<"async_commit"> {
  let summary = "Makes a group of the copies that the thread has started since the last one";
  let description = "The group may be empty.";
  let cuda = ["__pipeline_commit"];
  let assemblyFormat = "attr-dict";
}

def Kernel_AsyncWaitOp : Kernel_Op<"async_wait"> {
  let summary = "Waits for the thread's groups of copies";
  let description = "It waits for all but the latest `pending` groups, and not for copies that are in no group yet.";
  let cuda = ["__pipeline_wait_prior"];
  let arguments = (ins DefaultValuedAttr<ConfinedAttr<I32Attr, [IntNonNegative, IntMaxValue<63>]>, "0">:$pending);
  let assemblyFormat = "attr-dict";
}

def Kernel_CacheHint : Kernel_Enum<"CacheHint", "how an access uses the caches", ["all", "global", "streaming"]>;

def Kernel_HintedLoadOp : Kernel_VerifiedOp<"hinted_load", [ElementOf<"array", "result">]> {
  let summary = "A load with a hint for the caches";
  let description = [{
    It means what `memref.load` does. `all` caches at every level, `global` only in L2, and `streaming` says that the element
    will not be used again. The hint is dropped for an element of an odd size, and may be in a variant.
  }];
  let numba = ["cuda.ldca", "cuda.ldcg", "cuda.ldcs"];
  let cuda = ["__ldca", "__ldcg", "__ldcs"];
  let arguments = (ins Kernel_CacheHint:$hint, Arg<AnyMemRef, "", [MemRead]>:$array, Variadic<Index>:$indices);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$hint $array `[` $indices `]` attr-dict `:` type($array)";
}

def Kernel_HintedStoreOp : Kernel_VerifiedOp<"hinted_store", [ElementOf<"array", "value">]> {
  let summary = "A store with a hint for the caches";
  let description = "It means what `memref.store` does, and takes the hints of `hinted_load`.";
  let numba = ["cuda.stwb", "cuda.stcg", "cuda.stcs"];
  let cuda = ["__stwb", "__stcg", "__stcs"];
  let arguments = (ins Kernel_CacheHint:$hint, AnyType:$value, Arg<AnyMemRef, "", [MemWrite]>:$array,
                       Variadic<Index>:$indices);
  let assemblyFormat = "$hint $value `,` $array `[` $indices `]` attr-dict `:` type($array)";
}
