// `mlir-opt`'s main function. It has a file to itself so that only the command links it.

#include "mlir/CAPI/IR.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

using namespace mlir;

extern "C" bool koptOptMain(int argc, char **argv, MlirDialectRegistry raw) {
  DialectRegistry &registry = *unwrap(raw);
  auto [inputName, outputName] =
      registerAndParseCLIOptions(argc, argv, "kopt: pass pipelines over the kernel dialect\n", registry);
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return succeeded(MlirOptMain(argc, argv, inputName, outputName, registry));

  // The files are opened here because MLIR's lexer refuses a byte-order mark.
  llvm::InitLLVM init(argc, argv);
  std::string error;
  auto input = openInputFile(inputName, &error);
  auto output = input ? openOutputFile(outputName, &error) : nullptr;
  if (!output) {
    llvm::errs() << error << "\n";
    return false;
  }
  if (StringRef text = input->getBuffer(); text.consume_front("\xEF\xBB\xBF"))
    input = llvm::MemoryBuffer::getMemBufferCopy(text, input->getBufferIdentifier());
  if (failed(MlirOptMain(output->os(), std::move(input), registry, config)))
    return false;
  output->keep();
  return true;
}
