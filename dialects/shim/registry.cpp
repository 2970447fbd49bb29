// What a compilation needs of MLIR, and no more: the linker drops the dialects that are not named here.

#include "mlir/CAPI/IR.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

using namespace mlir;

#define DIALECTS(X)                                                                                                    \
  X(kernel) X(affine) X(arith) X(cf) X(complex) X(dlti) X(func) X(gpu) X(index) X(llvm) X(math) X(memref) X(nvvm)      \
  X(scf) X(ub) X(vector)

// What a frontend's host code commonly holds besides, what is raised at once, and IRDL.
// These are loaded only when a source names them.
#define HOST_DIALECTS(X) X(async) X(bufferization) X(irdl) X(linalg) X(nvgpu) X(tensor)

extern "C" {

#define DECLARE(name) MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(, name);
DIALECTS(DECLARE)
HOST_DIALECTS(DECLARE)

void koptRegisterDialects(MlirDialectRegistry registry) {
#define INSERT(name) mlirDialectHandleInsertDialect(mlirGetDialectHandle__##name##__(), registry);
  DIALECTS(INSERT)
}

void koptRegisterHostDialects(MlirDialectRegistry registry) { HOST_DIALECTS(INSERT) }

// The interfaces that take those dialects to LLVM IR.
void koptRegisterLowerings(MlirDialectRegistry raw) {
  DialectRegistry &registry = *unwrap(raw);
  arith::registerConvertArithToLLVMInterface(registry);
  cf::registerConvertControlFlowToLLVMInterface(registry);
  index::registerConvertIndexToLLVMInterface(registry);
  registerConvertComplexToLLVMInterface(registry);
  registerConvertFuncToLLVMInterface(registry);
  registerConvertMathToLLVMInterface(registry);
  ub::registerConvertUBToLLVMInterface(registry);
  vector::registerConvertVectorToLLVMInterface(registry);

  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}
}
