// Atomics

def Kernel_Order : Kernel_Enum<"Order", "a memory ordering", ["relaxed", "acquire", "release", "acq_rel"]>;
def Kernel_AtomicKind : Kernel_Enum<"AtomicKind", "how an element is updated",
  ["add", "sub", "and", "or", "xor", "smax", "smin", "umax", "umin", "exch", "inc", "dec", "max", "min", "nanmax", "nanmin"]>;

class Kernel_CellOp<string mnemonic, dag leading, string format, list<Trait> traits>
    : Kernel_VerifiedOp<mnemonic, traits> {
  let arguments = !con(leading, (ins
    AnyMemRef:$array,
    Variadic<Index>:$indices,
    DefaultValuedAttr<Kernel_Scope, "Scope::device_">:$scope,
    DefaultValuedAttr<Kernel_Order, "Order::relaxed_">:$order));
  let assemblyFormat = format # [{
    $array `[` $indices `]` oilist(`scope` `(` $scope `)` | `order` `(` $order `)`) attr-dict `:` type($array)
  }];
}

def Kernel_AtomicOp : Kernel_CellOp<"atomic", (ins Kernel_AtomicKind:$kind, AnyType:$value), "$kind $value `,`",
    [ElementOf<"array", "value">, ElementOf<"array", "result">]> {
  let summary = "Updates an element indivisibly";
  let description = [{
    Returns the value that the element held at the instant of its update, under contention too. The array is global or
    shared; an atomic op on a local or a constant one is an error.

    `scope` is `block`, `device` (the default) or `system`: the op is indivisible for the threads in it. `order` is
    `relaxed` (the default), `acquire`, `release` or `acq_rel`, as in PTX's memory model.

    | kind | types | the element becomes |
    |---|---|---|
    | `add`, `sub` | i32 i64 f16 bf16 f32 f64 | old ± v; f32 in global memory may flush subnormals, as the hardware does |
    | `and`, `or`, `xor`, `smax`, `smin`, `umax`, `umin` | i32 i64 | as named |
    | `exch` | i32 i64 f32 f64 | v |
    | `inc` | i32 i64, unsigned | 0 if old ≥ v, else old + 1 |
    | `dec` | i32 i64, unsigned | v if old = 0 or old > v, else old − 1 |
    | `max`, `min` | f32 f64 | v if old < v (old > v), so a NaN on either side leaves the element as it is |
    | `nanmax`, `nanmin` | f32 f64 | the same, and a number also replaces a NaN in the element |

    ```mlir
    %old = kernel.atomic add %v, %a[%i, %j] scope(block) order(acq_rel) : memref<?x?xf32>
    ```
  }];
  let numba = ["cuda.atomic.add", "cuda.atomic.sub", "cuda.atomic.and_", "cuda.atomic.or_", "cuda.atomic.xor",
               "cuda.atomic.exch", "cuda.atomic.inc", "cuda.atomic.dec", "cuda.atomic.max", "cuda.atomic.min",
               "cuda.atomic.nanmax", "cuda.atomic.nanmin"];
  let cuda = ["atomicAdd", "atomicSub", "atomicAnd", "atomicOr", "atomicXor", "atomicExch", "atomicInc", "atomicDec",
              "atomicMax", "atomicMin"];
  let results = (outs AnyType:$result);
}

def Kernel_AtomicCasOp : Kernel_CellOp<"atomic_cas", (ins AnyType:$expected, AnyType:$value), "$expected `,` $value `,`",
    [ElementOf<"array", "expected">, ElementOf<"array", "value">, ElementOf<"array", "result">]> {
  let summary = "Replaces an element's value if it is the expected one";
  let description = [{
    Returns what the element held. The type is i32, i64, f32 or f64, and floats are compared as bits, so a NaN can be
    replaced and −0 is not +0. It never fails spuriously. One that fails writes nothing, and so does not release.

    ```mlir
    %old = kernel.atomic_cas %expected, %v, %a[%i] order(acquire) : memref<?xi32>
    ```
  }];
  let numba = ["cuda.atomic.cas", "cuda.atomic.compare_and_swap"];
  let cuda = ["atomicCAS"];
  let results = (outs AnyType:$result);
}

def Kernel_AtomicLoadOp : Kernel_CellOp<"atomic_load", (ins), "", [ElementOf<"array", "result">]> {
  let summary = "Reads an element that other threads may be writing";
  let description = "The type is i32, i64, f32 or f64, and the order `relaxed` or `acquire`. A loop may poll with it.";
  let cuda = ["cuda::atomic_ref::load"];
  let results = (outs AnyType:$result);
}

def Kernel_AtomicStoreOp : Kernel_CellOp<"atomic_store", (ins AnyType:$value), "$value `,`", [ElementOf<"array", "value">]> {
  let summary = "Writes an element that other threads may be using";
  let description = "The type is i32, i64, f32 or f64, and the order `relaxed` or `release`.";
  let cuda = ["cuda::atomic_ref::store"];
}
