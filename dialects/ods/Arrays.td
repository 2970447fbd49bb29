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

def Kernel_DynamicSharedOp : Kernel_ArrayOp<"dynamic_shared"> {
  let summary = "The shared memory that the launch asks for";
  let description = [{
    An array of rank 1 over the launch's dynamic shared bytes, which no `shared_array` overlaps. All such ops alias
    each other, from byte 0. The length is the bytes divided by the element size, rounded down, and may be 0. The
    memory is aligned to 16 bytes, or to the largest `alignment` that any such op asks for, and starts undefined.

    ```mlir
    %scratch = kernel.dynamic_shared : memref<?xf32>
    ```
  }];
  let numba = ["cuda.shared.array(0, …)"];
  let cuda = ["extern __shared__"];

  // No allocation effect: that would tell alias analysis that two of these are distinct.
  let results = (outs AnyMemRef:$result);
}

def Kernel_LocalArrayOp : Kernel_ArrayOp<"local_array"> {
  let summary = "An array that is private to the thread";
  let description = [{
    Each such op is one array for each thread and each call of its function, so a loop around it does not grow the
    stack. It lasts until that call returns. The shape is static, and the contents start undefined. The local arrays
    of one function may total 512 KiB. Atomic ops on one are an error.
  }];
  let numba = ["cuda.local.array"];
}

def Kernel_ConstArrayOp : Kernel_VerifiedOp<"const_array", [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "A table in constant memory";
  let description = [{
    Equal tables are merged. Those that do not fit the 64 KiB constant bank go to read-only global memory, with a
    remark. A store or an atomic op that can be seen to reach one is an error.

    ```mlir
    %weights = kernel.const_array dense<[0.25, 0.5, 0.25]> : memref<3xf32>
    ```
  }];
  let numba = ["cuda.const.array_like"];
  let cuda = ["__constant__"];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "attr-dict $value";
}

def Kernel_Pointer : Type<CPred<"::mlir::LLVM::LLVMPointerType::get($_self.getContext()) == $_self">, "!llvm.ptr">,
    BuildableType<"::mlir::LLVM::LLVMPointerType::get($_builder.getContext())">;

def Kernel_AddressOfOp : Kernel_VerifiedOp<"address_of", [Pure]> {
  let summary = "A pointer to an element, for a function with the C ABI";
  let description = [{
    The generic address of an element of any array. Nothing is read, so the indices are not checked.

    ```mlir
    %pointer = kernel.address_of %a[%i] : memref<?xf32>
    ```
  }];
  let numba = ["ffi.from_buffer"];
  let cuda = ["&a[i]"];
  let arguments = (ins AnyMemRef:$array, Variadic<Index>:$indices);
  let results = (outs Kernel_Pointer:$result);
  let assemblyFormat = "$array `[` $indices `]` attr-dict `:` type($array)";
}

def Kernel_ArrayAtOp : Kernel_VerifiedOp<"array_at", [Pure]> {
  let summary = "The array at a pointer";
  let description = [{
    The inverse of `kernel.address_of`: an array of rank 0, whose element is at a generic address. `memref.reinterpret_cast`
    then gives it sizes and strides. The address must be aligned for the element, and accesses must stay in the allocation
    that it points into. The optimiser takes the array to overlap any other, and `kernel-lockstep` does not follow it.

    ```mlir
    %first = kernel.array_at %pointer : memref<f32>
    ```
  }];
  let numba = ["cuda.carray", "cuda.farray"];
  let cuda = ["*pointer"];
  let arguments = (ins Kernel_Pointer:$pointer);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$pointer attr-dict `:` type($result)";
}

def Kernel_ReinterpretOp : Kernel_VerifiedOp<"reinterpret", [Pure]> {
  let summary = "A view of an array's bytes as an element of any type";
  let description = [{
    An array of rank 0, whose element lies `offset` bytes after the first element of `array`, in the same allocation.
    The offset may be negative, and the address must be aligned for the new type. `memref.reinterpret_cast` then gives
    the view sizes and strides. It serves the fields of records, the parts of complex numbers, and a change of type.
    Give a shared or local array the `alignment` that its views need; a constant table is aligned to 16 bytes.

    ```mlir
    %imaginary = kernel.reinterpret %z[%four] : memref<?xcomplex<f32>> to memref<f32>
    ```
  }];
  let numba = ["a.view(dtype)"];
  let cuda = ["reinterpret_cast"];
  let arguments = (ins AnyMemRef:$array, Index:$offset);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$array `[` $offset `]` attr-dict `:` type($array) `to` type($result)";
}
