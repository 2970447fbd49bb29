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

def Kernel_CacheHint : Kernel_Enum<"CacheHint", "how an access uses the caches",
                                   ["all", "global", "streaming", "last_use", "volatile", "write_through"]>;

def Kernel_HintedLoadOp : Kernel_VerifiedOp<"hinted_load", [ElementOf<"array", "result">]> {
  let summary = "A load with a hint for the caches";
  let description = [{
    It means what `memref.load` does. `all` caches at every level, and `global` only in L2. `streaming` says that the element
    is used once, and `last_use` that this use is its last. These hints are dropped for an element that is no integer or
    float of 8 to 64 bits, and may be in a variant. `write_through` is only for stores.

    A `volatile` load fetches its element again each time that it runs, so a loop can poll with it. It orders no other
    access, and the race checker takes it for a relaxed atomic load. It is PTX's `ld.volatile`, which gives the same machine
    instruction as `ld.cv`; the assembler would hoist `ld.cv` out of a loop.
  }];
  let numba = ["cuda.ldca", "cuda.ldcg", "cuda.ldcs", "cuda.ldlu", "cuda.ldcv"];
  let cuda = ["__ldca", "__ldcg", "__ldcs", "__ldlu", "__ldcv"];
  // It declares no effects, so that no pass of MLIR's merges or moves a volatile one.
  let arguments = (ins Kernel_CacheHint:$hint, AnyMemRef:$array, Variadic<Index>:$indices);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$hint $array `[` $indices `]` attr-dict `:` type($array)";
}

def Kernel_HintedStoreOp : Kernel_VerifiedOp<"hinted_store", [ElementOf<"array", "value">]> {
  let summary = "A store with a hint for the caches";
  let description = [{
    It means what `memref.store` does. `all`, `global` and `streaming` are as for `hinted_load`, and `write_through` writes
    through L2 to the system's memory. `last_use` and `volatile` are only for loads.
  }];
  let numba = ["cuda.stwb", "cuda.stcg", "cuda.stcs", "cuda.stwt"];
  let cuda = ["__stwb", "__stcg", "__stcs", "__stwt"];
  let arguments = (ins Kernel_CacheHint:$hint, AnyType:$value, Arg<AnyMemRef, "", [MemWrite]>:$array,
                       Variadic<Index>:$indices);
  let assemblyFormat = "$hint $value `,` $array `[` $indices `]` attr-dict `:` type($array)";
}
