// Queries and edits of the IR that MLIR's C API lacks.

#include "mlir-c/Diagnostics.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/CAPI/Wrap.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

extern "C" {

// Reads text or bytecode under a file name. Users see no dump of the op beneath each diagnostic.
MlirModule koptParse(MlirContext context, MlirStringRef name, MlirStringRef bytes) {
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(unwrap(bytes), unwrap(name)), SMLoc());
  unwrap(context)->printOpOnDiagnostic(false);
  return wrap(parseSourceFile<ModuleOp>(sources, unwrap(context)).release());
}

// Takes the module over. Every intrinsic becomes an `llvm.call_intrinsic`, and no struct keeps its name.
MlirModule koptImportLlvm(MlirContext context, llvm::Module *module) {
  unwrap(context)->printOpOnDiagnostic(false);
  return wrap(translateLLVMIRToModule(std::unique_ptr<llvm::Module>(module), unwrap(context),
                                      /*emitExpensiveWarnings=*/false, /*dropDICompositeTypeElements=*/true,
                                      /*loadAllDialects=*/false, /*preferUnregisteredIntrinsics=*/true,
                                      /*importStructsAsLiterals=*/true)
                  .release());
}

// Null for any other text, of which nothing is reported.
MlirAttribute koptReadAttribute(MlirContext context, MlirStringRef text) {
  ScopedDiagnosticHandler silence(unwrap(context), [](Diagnostic &) {});
  return wrap(parseAttribute(unwrap(text), unwrap(context)));
}

// It is -1 for any other type.
int64_t koptLlvmArrayLength(MlirType type) {
  auto array = dyn_cast<LLVM::LLVMArrayType>(unwrap(type));
  return array ? array.getNumElements() : -1;
}

struct KoptMessage {
  MlirLocation location;
  MlirStringRef text;
};

// Emits the first message, with the rest as its notes.
void koptEmit(MlirDiagnosticSeverity severity, const KoptMessage *messages, size_t count) {
  Location location = unwrap(messages->location);
  InFlightDiagnostic diagnostic = severity == MlirDiagnosticError     ? emitError(location)
                                  : severity == MlirDiagnosticWarning ? emitWarning(location)
                                                                      : emitRemark(location);
  diagnostic << Twine(unwrap(messages->text));
  for (const KoptMessage &note : ArrayRef(messages, count).drop_front())
    diagnostic.attachNote(unwrap(note.location)) << Twine(unwrap(note.text));
}

// All of an op's properties as a dictionary, those that are not stored as attributes included.
MlirAttribute koptProperties(MlirOperation op) { return wrap(unwrap(op)->getPropertiesAsAttribute()); }

// Sets a property that is not stored as an attribute.
bool koptSetProperty(MlirOperation raw, MlirStringRef name, MlirAttribute value) {
  Operation *op = unwrap(raw);
  NamedAttrList properties(dyn_cast_or_null<DictionaryAttr>(op->getPropertiesAsAttribute()));
  properties.set(unwrap(name), unwrap(value));
  return succeeded(
      op->setPropertiesFromAttribute(properties.getDictionary(op->getContext()), [&] { return op->emitError(); }));
}

// Takes an op out of its block, and out of the lists of uses of all values and blocks.
void koptUnlink(MlirOperation op) {
  unwrap(op)->dropAllReferences();
  unwrap(op)->dropAllDefinedValueUses();
  unwrap(op)->remove();
}

MlirOperation koptPreviousOp(MlirOperation op) { return wrap(unwrap(op)->getPrevNode()); }

MlirOpOperand koptOperandUse(MlirOperation op, size_t index) { return wrap(&unwrap(op)->getOpOperand(index)); }

bool koptIsMemoryEffectFree(MlirOperation op) { return isMemoryEffectFree(unwrap(op)); }

void koptEraseUnreachableBlocks(MlirOperation op) {
  IRRewriter rewriter(unwrap(op)->getContext());
  (void)eraseUnreachableBlocks(rewriter, unwrap(op)->getRegions());
}

// Applies upstream's patterns to the sequential scf ops: an op before those in it, and the last of a block first.
void koptFlattenScf(MlirOperation root) {
  SmallVector<Operation *> ops;
  unwrap(root)->walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
    if (isa<scf::ExecuteRegionOp, scf::ForOp, scf::IfOp, scf::IndexSwitchOp, scf::WhileOp>(op))
      ops.push_back(op);
    return isa<scf::ForallOp, scf::ParallelOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  RewritePatternSet list(unwrap(root)->getContext());
  populateSCFToControlFlowConversionPatterns(list);
  FrozenRewritePatternSet patterns(std::move(list));
  PatternApplicator applicator(patterns);
  applicator.applyDefaultCostModel();
  PatternRewriter rewriter(unwrap(root)->getContext());
  for (Operation *op : ops)
    (void)applicator.matchAndRewrite(op, rewriter);
}

// Applies upstream's patterns for vector reductions, scans and contractions to these ops, and to those that they become.
void koptLowerVectorReductions(const MlirOperation *raw, size_t count) {
  SmallVector<Operation *> ops;
  unwrapList(count, raw, ops);
  RewritePatternSet patterns(ops.front()->getContext());
  vector::populateVectorMultiReductionLoweringPatterns(patterns, vector::VectorMultiReductionLowering::InnerParallel);
  vector::populateVectorScanLoweringPatterns(patterns);
  vector::populateVectorContractLoweringPatterns(patterns, vector::VectorContractLowering::OuterProduct);
  GreedyRewriteConfig config;
  config.setStrictness(GreedyRewriteStrictness::ExistingAndNewOps).enableConstantCSE(false);
  (void)applyOpPatternsGreedily(ops, std::move(patterns), config);
}

// Visits each operand that a branch, or an op with regions, forwards, with the value that receives it.
void koptForwardedOperands(MlirOperation op, void (*visit)(MlirOpOperand, MlirValue, void *), void *data) {
  if (auto branch = dyn_cast<BranchOpInterface>(unwrap(op)))
    for (OpOperand &operand : branch->getOpOperands())
      if (std::optional<BlockArgument> argument = branch.getSuccessorBlockArgument(operand.getOperandNumber()))
        visit(wrap(&operand), wrap(*argument), data);

  if (auto branch = dyn_cast<RegionBranchOpInterface>(unwrap(op))) {
    RegionBranchSuccessorMapping mapping;
    branch.getSuccessorOperandInputMapping(mapping);
    for (auto &[operand, inputs] : mapping)
      for (Value input : inputs)
        visit(wrap(operand), wrap(input), data);
  }
}
}
