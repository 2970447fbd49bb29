// Bits

class Kernel_BitOp<string mnemonic> : Kernel_VerifiedOp<mnemonic, [Pure, SameOperandsAndResultType]> {
  let arguments = (ins AnyType:$operand);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$operand attr-dict `:` type($result)";
}

def Kernel_BrevOp : Kernel_BitOp<"brev"> {
  let summary = "Reverses the order of the bits";
  let description = "The operand is an i8, i16, i32 or i64, and is reversed within its own width.";
  let numba = ["cuda.brev"];
  let cuda = ["__brev", "__brevll"];
}

def Kernel_FfsOp : Kernel_BitOp<"ffs"> {
  let summary = "The position of the lowest set bit";
  let description = "It counts from 1, and is 0 for 0. The operand is an i8, i16, i32 or i64, and the result has its type.";
  let numba = ["cuda.ffs"];
  let cuda = ["__ffs", "__ffsll"];
}
