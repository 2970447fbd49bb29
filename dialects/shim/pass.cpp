// A pass whose body is a Rust function, so that Rust passes nest in `--pass-pipeline` like any other;
// and pipelines from their text.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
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
LogicalResult parse(StringRef text, OpPassManager &pipeline, Location location) {
  std::string error;
  llvm::raw_string_ostream errors(error);
  if (text.trim().empty() || succeeded(parsePassPipeline(text, pipeline, errors)))
    return success();
  // The parser puts a place of its own before the first line, and the text after it.
  StringRef line = StringRef(error).split('\n').first;
  return emitError(location) << "cannot read the pipeline '" << text
                             << "': " << (line.contains("error: ") ? line.split("error: ").second : line);
}

struct BeforeUpstreamPass : PassInstrumentation {
  explicit BeforeUpstreamPass(void (*prepare)(MlirOperation)) : prepare(prepare) {}

  // Only a pass of kopt's has its flag for a name, and only one that runs others has no flag.
  void runBeforePass(Pass *pass, Operation *op) override {
    if (!pass->getArgument().empty() && pass->getArgument() != pass->getName())
      prepare(wrap(op));
  }

  void (*prepare)(MlirOperation);
};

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
    return succeeded(parse(text, pipeline, getOperation()->getLoc())) && succeeded(runPipeline(pipeline, getOperation()));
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

void koptBeforeUpstreamPasses(MlirPassManager passes, void (*prepare)(MlirOperation)) {
  unwrap(passes)->addInstrumentation(std::make_unique<BeforeUpstreamPass>(prepare));
}

// Only a user's pipeline has `prepare`, and is verified after each pass.
bool koptRunPipeline(MlirOperation raw, MlirStringRef text, void (*prepare)(MlirOperation)) {
  Operation *op = unwrap(raw);
  PassManager passes(op->getName(), OpPassManager::Nesting::Implicit);
  passes.enableVerifier(prepare);
  if (prepare)
    koptBeforeUpstreamPasses(wrap(&passes), prepare);
  return succeeded(parse(unwrap(text), passes, op->getLoc())) && succeeded(passes.run(op));
}

bool koptPassRunNested(MlirPass pass, MlirStringRef pipeline) { return rustPass(pass).runNested(unwrap(pipeline)); }
}
