// Complex numbers

def Kernel_ComplexFunction : Kernel_Enum<"ComplexFunction", "a function of a complex number",
    ["acos", "acosh", "asin", "asinh", "atan", "atanh", "cosh", "sinh", "exp2", "log2", "log10"]>;

def Kernel_CmathOp : Kernel_Op<"cmath", [Pure, SameOperandsAndResultType]> {
  let summary = "A function that the `complex` dialect lacks";
  let description = "Its branch cuts, special values and accuracy are those of [all complex functions](#complex-numbers).";
  let arguments = (ins Kernel_ComplexFunction:$function, Complex<AnyFloat>:$operand);
  let results = (outs Complex<AnyFloat>:$result);
  let assemblyFormat = "$function $operand attr-dict `:` type($result)";
  let numba = ["cmath.acos", "cmath.acosh", "cmath.asin", "cmath.asinh", "cmath.atan", "cmath.atanh", "cmath.cosh",
               "cmath.sinh", "cmath.log10"];
}
