// Half precision

// The operands are f16, bf16, or vectors of them. A result is rounded once, to nearest even; it is never fused with
// another op, and no fast-math switch changes it. Pairs of lanes use the x2 instructions.
class Kernel_HalfOp<string mnemonic, dag operands, string text, string details, string cudaName = mnemonic>
    : Kernel_VerifiedOp<mnemonic, [Pure, SameOperandsAndResultType]> {
  let summary = text;
  let description = details # " It takes f16, bf16 and vectors of them, and is never fused or changed by fast-math.";
  let numba = ["cuda.fp16." # mnemonic];
  let cuda = [cudaName];
  let arguments = operands;
  let results = (outs AnyType:$result);
  let assemblyFormat = "operands attr-dict `:` type($result)";
}

class Kernel_HalfBinaryOp<string mnemonic, string text, string details>
    : Kernel_HalfOp<mnemonic, (ins AnyType:$lhs, AnyType:$rhs), text, details, "__" # mnemonic>;

class Kernel_HalfUnaryOp<string mnemonic, string text, string details, string cudaName = mnemonic>
    : Kernel_HalfOp<mnemonic, (ins AnyType:$operand), text, details, cudaName>;

defvar Once = "Rounded once, to nearest even, with subnormals kept.";
defvar OneUlp = "Within 1 ulp of the exact result, with subnormals kept.";
defvar Extreme = "If one operand is a NaN it is the other, and −0 is below +0.";
defvar Integral = "Exact; the sign is kept, that of a zero result too.";

def Kernel_HAddOp : Kernel_HalfBinaryOp<"hadd", "The sum", Once>;
def Kernel_HSubOp : Kernel_HalfBinaryOp<"hsub", "The difference", Once>;
def Kernel_HMulOp : Kernel_HalfBinaryOp<"hmul", "The product", Once>;
def Kernel_HDivOp : Kernel_HalfBinaryOp<"hdiv", "The quotient", Once>;
def Kernel_HMaxOp : Kernel_HalfBinaryOp<"hmax", "The larger", Extreme>;
def Kernel_HMinOp : Kernel_HalfBinaryOp<"hmin", "The smaller", Extreme>;
def Kernel_HFmaOp : Kernel_HalfOp<"hfma", (ins AnyType:$a, AnyType:$b, AnyType:$c), "`a * b + c`", Once, "__hfma">;

def Kernel_HNegOp : Kernel_HalfUnaryOp<"hneg", "The negation", "Flips the sign bit, of a NaN too.", "__hneg">;
def Kernel_HAbsOp : Kernel_HalfUnaryOp<"habs", "The magnitude", "Clears the sign bit, of a NaN too.", "__habs">;
def Kernel_HSinOp : Kernel_HalfUnaryOp<"hsin", "The sine", OneUlp>;
def Kernel_HCosOp : Kernel_HalfUnaryOp<"hcos", "The cosine", OneUlp>;
def Kernel_HLogOp : Kernel_HalfUnaryOp<"hlog", "The natural logarithm", OneUlp>;
def Kernel_HLog2Op : Kernel_HalfUnaryOp<"hlog2", "The logarithm to base 2", OneUlp>;
def Kernel_HLog10Op : Kernel_HalfUnaryOp<"hlog10", "The logarithm to base 10", OneUlp>;
def Kernel_HExpOp : Kernel_HalfUnaryOp<"hexp", "A power of e", OneUlp>;
def Kernel_HExp2Op : Kernel_HalfUnaryOp<"hexp2", "A power of 2", OneUlp>;
def Kernel_HExp10Op : Kernel_HalfUnaryOp<"hexp10", "A power of 10", OneUlp>;
def Kernel_HFloorOp : Kernel_HalfUnaryOp<"hfloor", "Rounds down to an integer", Integral>;
def Kernel_HCeilOp : Kernel_HalfUnaryOp<"hceil", "Rounds up to an integer", Integral>;
def Kernel_HRintOp : Kernel_HalfUnaryOp<"hrint", "Rounds to the nearest integer, ties to even", Integral>;
def Kernel_HTruncOp : Kernel_HalfUnaryOp<"htrunc", "Rounds towards zero to an integer", Integral>;
def Kernel_HSqrtOp : Kernel_HalfUnaryOp<"hsqrt", "The square root", Once>;
def Kernel_HRsqrtOp : Kernel_HalfUnaryOp<"hrsqrt", "The reciprocal of the square root", OneUlp>;
def Kernel_HRcpOp : Kernel_HalfUnaryOp<"hrcp", "The reciprocal", Once>;

def Kernel_Comparison : Kernel_Enum<"Comparison", "a comparison of numbers", ["eq", "ne", "lt", "le", "gt", "ge"]>;

def Kernel_HCmpOp : Kernel_VerifiedOp<"hcmp", [Pure, AllTypesMatch<["lhs", "rhs"]>,
    TypesMatchWith<"the result has an i1 for each lane", "lhs", "result", "::kopt::kernel::booleansFor($_self)">]> {
  let summary = "Compares two f16 or bf16 values";
  let description = [{
    Every comparison, `ne` included, is false if an operand is a NaN. −0 equals +0. It takes f16, bf16 and vectors of
    them, and gives an i1 for each lane.

    ```mlir
    %less = kernel.hcmp lt %a, %b : vector<2xf16>
    ```
  }];
  let numba = ["cuda.fp16.heq", "cuda.fp16.hne", "cuda.fp16.hlt", "cuda.fp16.hle", "cuda.fp16.hgt", "cuda.fp16.hge"];
  let cuda = ["__heq", "__hne", "__hlt", "__hle", "__hgt", "__hge"];
  let arguments = (ins Kernel_Comparison:$comparison, AnyType:$lhs, AnyType:$rhs);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$comparison $lhs `,` $rhs attr-dict `:` type($lhs)";
}
