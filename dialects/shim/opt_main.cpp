// `mlir-opt`'s main function. It has a file to itself so that only the command links it.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;

extern "C" void koptBeforeUpstreamPasses(MlirPassManager passes, void (*prepare)(MlirOperation));

// The caller has the files. `read` and `dialects` give null for one that they refuse, and `write` returns the outcome of the whole.
extern "C" bool koptOptMain(int argc, char **argv, MlirDialectRegistry raw, void *files,
                            MlirStringRef (*read)(void *, MlirStringRef name, MlirStringRef outputName),
                            MlirStringRef (*dialects)(void *, MlirStringRef irdlName),
                            bool (*write)(void *, MlirStringRef name, MlirStringRef bytes, bool succeeded),
                            void (*prepare)(MlirOperation)) {
  DialectRegistry &registry = *unwrap(raw);
  auto [inputName, outputName] =
      registerAndParseCLIOptions(argc, argv, "kopt: pass pipelines over the kernel dialect\n", registry);
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return succeeded(MlirOptMain(argc, argv, inputName, outputName, registry));

  config.setPassPipelineSetupFn([=, original = config](PassManager &passes) {
    koptBeforeUpstreamPasses(wrap(&passes), prepare);
    return original.setupPassPipeline(passes);
  });

  llvm::InitLLVM init(argc, argv);
  MlirStringRef text = read(files, wrap(inputName), wrap(outputName));
  MlirStringRef irdlName = text.data ? dialects(files, wrap(config.getIrdlFile())) : text;
  if (!irdlName.data)
    return false;
  config.setIrdlFile(unwrap(irdlName));
  auto input = llvm::MemoryBuffer::getMemBufferCopy(unwrap(text), inputName == "-" ? "<stdin>" : inputName);
  std::string output;
  llvm::raw_string_ostream stream(output);
  LogicalResult result = MlirOptMain(stream, std::move(input), registry, config);
  return write(files, wrap(outputName), wrap(output), succeeded(result));
}
