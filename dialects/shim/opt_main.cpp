// `mlir-opt`'s main function. It has a file to itself so that only the command links it.

#include "mlir/CAPI/IR.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

extern "C" bool koptOptMain(int argc, char **argv, MlirDialectRegistry registry) {
  return succeeded(mlir::MlirOptMain(argc, argv, "kopt: pass pipelines over the kernel dialect\n", *unwrap(registry)));
}
