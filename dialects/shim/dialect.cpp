// The `kernel` dialect: the code that ODS generates, and the little that it cannot.

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Registration.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/FunctionImplementation.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;

// Hidden, so that a shared library that embeds kopt does not export it.
extern "C" __attribute__((visibility("hidden")))
bool kopt_verify_op(MlirOperation op);

namespace kopt::kernel {
template <typename Op> struct Convergent : OpTrait::TraitBase<Op, Convergent> {};

static Type booleansFor(Type type) {
  Type i1 = IntegerType::get(type.getContext(), 1);
  return isa<VectorType>(type) ? cast<VectorType>(type).clone(i1) : i1;
}

static LogicalResult verifyInRust(Operation *op) { return success(kopt_verify_op(wrap(op))); }
} // namespace kopt::kernel

#include "dialect-decls.inc"
#include "enum-decls.inc"
#define GET_OP_CLASSES
#include "op-decls.inc"

#include "dialect-defs.inc"
#include "enum-defs.inc"
#define GET_OP_CLASSES
#include "op-defs.inc"

namespace kopt::kernel {

struct Inliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  // A copy of a shared array's op would be a second array.
  bool isLegalToInline(Operation *op, Region *, bool wouldBeCloned, IRMapping &) const final {
    return !(wouldBeCloned && isa<SharedArrayOp>(op));
  }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final { return true; }
};

void KernelDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "op-defs.inc"
      >();
  addInterfaces<Inliner>();
  getContext()->getOrLoadDialect("llvm"); // for the type of `address_of`
}

ParseResult FuncOp::parse(OpAsmParser &parser, OperationState &state) {
  auto buildType = [](Builder &builder, ArrayRef<Type> inputs, ArrayRef<Type> results,
                      function_interface_impl::VariadicFlag,
                      std::string &) { return builder.getFunctionType(inputs, results); };
  return function_interface_impl::parseFunctionOp(parser, state, /*allowVariadic=*/false,
                                                  getFunctionTypeAttrName(state.name), buildType,
                                                  getArgAttrsAttrName(state.name), getResAttrsAttrName(state.name));
}

void FuncOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(printer, *this, /*isVariadic=*/false, getFunctionTypeAttrName(),
                                           getArgAttrsAttrName(), getResAttrsAttrName());
}

} // namespace kopt::kernel

extern "C" {
MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Kernel, kernel, kopt::kernel::KernelDialect)

bool koptIsConvergent(MlirOperation op) { return unwrap(op)->hasTrait<kopt::kernel::Convergent>(); }
}
