// Atomics

def Kernel_Scope : Kernel_Enum<"Scope", "the threads that an operation is ordered for", ["block", "device", "system"]>;
def Kernel_Order : Kernel_Enum<"Order", "a memory ordering", ["relaxed", "acquire", "release", "acq_rel"]>;
def Kernel_AtomicKind : Kernel_Enum<"AtomicKind", "how a cell is updated", ["add"]>;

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
  let summary = "Updates a cell indivisibly";
  let description = [{
    Returns the value that the cell held at the instant of its update.
  }];
  let results = (outs AnyType:$result);
}
