// What upstream's C API leaves out of "all dialects". It has a file to itself so that only the `kopt` binary links it.

#include "mlir/CAPI/IR.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"

// For `gpu-module-to-binary`.
extern "C" void koptRegisterGpuTranslations(MlirDialectRegistry registry) {
  mlir::registerAllGPUToLLVMIRTranslations(*unwrap(registry));
}
