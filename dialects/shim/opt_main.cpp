// `mlir-opt`'s main function. It has a file to itself so that only the command links it.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;

namespace {
struct BeforeUpstreamPass : PassInstrumentation {
  explicit BeforeUpstreamPass(void (*prepare)(MlirOperation)) : prepare(prepare) {}

  // Only a pass of kopt's has its flag for a name, and only one that runs others has no flag.
  void runBeforePass(Pass *pass, Operation *op) override {
    if (!pass->getArgument().empty() && pass->getArgument() != pass->getName())
      prepare(wrap(op));
  }

  void (*prepare)(MlirOperation);
};
} // namespace

// The caller has the files. `read` gives null for one that it refuses, and `write` returns the outcome of the whole.
extern "C" bool koptOptMain(int argc, char **argv, MlirDialectRegistry raw, void *files,
                            MlirStringRef (*read)(void *, MlirStringRef name, MlirStringRef outputName),
                            bool (*write)(void *, MlirStringRef name, MlirStringRef bytes, bool succeeded),
                            void (*prepare)(MlirOperation)) {
  DialectRegistry &registry = *unwrap(raw);
  registerAllGPUToLLVMIRTranslations(registry); // for `gpu-module-to-binary`
  auto [inputName, outputName] =
      registerAndParseCLIOptions(argc, argv, "kopt: pass pipelines over the kernel dialect\n", registry);
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return succeeded(MlirOptMain(argc, argv, inputName, outputName, registry));

  config.setPassPipelineSetupFn([=, original = config](PassManager &passes) {
    passes.addInstrumentation(std::make_unique<BeforeUpstreamPass>(prepare));
    return original.setupPassPipeline(passes);
  });

  llvm::InitLLVM init(argc, argv);
  MlirStringRef text = read(files, wrap(inputName), wrap(outputName));
  if (!text.data)
    return false;
  auto input = llvm::MemoryBuffer::getMemBufferCopy(unwrap(text), inputName == "-" ? "<stdin>" : inputName);
  std::string output;
  llvm::raw_string_ostream stream(output);
  LogicalResult result = MlirOptMain(stream, std::move(input), registry, config);
  return write(files, wrap(outputName), wrap(output), succeeded(result));
}
