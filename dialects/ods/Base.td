// The dialect's record, and the classes that its ops share.

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Kernel_Dialect : Dialect {
  let name = "kernel";
  let cppNamespace = "::kopt::kernel";
  let summary = "GPU kernels, as a frontend writes them";
}

class Kernel_Op<string mnemonic, list<Trait> traits = []> : Op<Kernel_Dialect, mnemonic, traits> {
  // What other languages call the op, for the reference's table of names.
  list<string> numba = [];
  list<string> cuda = [];
}

// An op with rules that ODS cannot state. They are in `src/verify.rs`.
class Kernel_VerifiedOp<string mnemonic, list<Trait> traits = []> : Kernel_Op<mnemonic, traits> {
  let hasVerifier = 1;
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::verify() { return verifyInRust(*this); }
  }];
}

// Cases are numbered by position and stored by number, so new ones go at the end.
class Kernel_Enum<string name, string summary, list<string> cases>
    : I32EnumAttr<name, summary, !foreach(i, !range(cases), I32EnumAttrCase<cases[i] # "_", i, cases[i]>)> {
  let cppNamespace = "::kopt::kernel";
}

// The op reads or waits on other threads, so the set of threads that run it together is part of its meaning:
// it is never hoisted, sunk, merged with a look-alike, or copied into the arms of a branch.
def Convergent : NativeOpTrait<"Convergent"> {
  let cppNamespace = "::kopt::kernel";
}

class ElementOf<string array, string value> : TypesMatchWith<
  "'" # value # "' has the array's element type", array, value,
  "::llvm::cast<::mlir::MemRefType>($_self).getElementType()">;
