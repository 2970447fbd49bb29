// A dialect of one op, and a pass that erases it.

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;

namespace toy {
struct NothingOp : Op<NothingOp> {
  using Op::Op;
  static StringRef getOperationName() { return "toy.nothing"; }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }
};

struct ToyDialect : Dialect {
  explicit ToyDialect(MLIRContext *context) : Dialect("toy", context, TypeID::get<ToyDialect>()) {
    addOperations<NothingOp>();
  }
  static StringRef getDialectNamespace() { return "toy"; }
};

struct DropNothing : PassWrapper<DropNothing, OperationPass<ModuleOp>> {
  StringRef getArgument() const final { return "drop-nothing"; }
  void runOnOperation() override {
    getOperation().walk([](NothingOp op) { op.erase(); });
  }
};
} // namespace toy

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "toy", "1", [](DialectRegistry *registry) { registry->insert<toy::ToyDialect>(); }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "toy", "1", [] { PassRegistration<toy::DropNothing>(); }};
}
