// A pass whose body is a Rust function, so that Rust passes nest in `--pass-pipeline` like any other.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

extern "C" {
struct KoptPassOption {
  MlirStringRef name, help;
};

// Everything that it points to lives as long as the process.
struct KoptPass {
  MlirStringRef name, summary;
  const KoptPassOption *options;
  size_t optionCount;
  const void *definition;
  bool (*run)(const void *definition, MlirPass pass, MlirOperation op);
};

void koptRegisterDialects(MlirDialectRegistry registry);
}

namespace {
struct RustPass : Pass {
  explicit RustPass(const KoptPass &info) : Pass(TypeID::getFromOpaquePointer(info.definition)), info(info) {
    for (const KoptPassOption &option : ArrayRef(info.options, info.optionCount))
      options.push_back(std::make_unique<Option<std::string>>(
          *this, unwrap(option.name), llvm::cl::desc(unwrap(option.help)), llvm::cl::ValueOptional));
  }

  StringRef getName() const override { return unwrap(info.name); }
  StringRef getArgument() const override { return unwrap(info.name); }
  StringRef getDescription() const override { return unwrap(info.summary); }
  std::unique_ptr<Pass> clonePass() const override { return std::make_unique<RustPass>(info); }
  void getDependentDialects(DialectRegistry &registry) const override { koptRegisterDialects(wrap(&registry)); }

  // The passes look across functions and add symbols.
  bool canScheduleOn(RegisteredOperationName op) const override { return op.hasTrait<OpTrait::SymbolTable>(); }

  void runOnOperation() override {
    if (!info.run(info.definition, wrap(static_cast<Pass *>(this)), wrap(getOperation())))
      signalPassFailure();
  }

  bool runNested(StringRef text) {
    OpPassManager pipeline(getOperation()->getName(), OpPassManager::Nesting::Implicit);
    std::string error;
    llvm::raw_string_ostream errors(error);
    if (failed(parsePassPipeline(text, pipeline, errors)))
      return getOperation()->emitError(error), false;
    return succeeded(runPipeline(pipeline, getOperation()));
  }

  KoptPass info;
  std::vector<std::unique_ptr<Option<std::string>>> options;
};

RustPass &rustPass(MlirPass pass) { return *static_cast<RustPass *>(unwrap(pass)); }
} // namespace

extern "C" {

void koptRegisterPass(KoptPass info) {
  registerPass([info] { return std::make_unique<RustPass>(info); });
}

// Null when the option was not given.
MlirStringRef koptPassOption(MlirPass pass, size_t index) {
  auto &option = *rustPass(pass).options[index];
  return option.hasValue() ? wrap(StringRef(option.getValue())) : MlirStringRef{};
}

bool koptPassRunNested(MlirPass pass, MlirStringRef pipeline) { return rustPass(pass).runNested(unwrap(pipeline)); }
}
