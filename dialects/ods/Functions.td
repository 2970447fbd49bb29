// Functions

include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"

def Kernel_FuncOp : Kernel_VerifiedOp<"func",
    [AffineScope, AutomaticAllocationScope, FunctionOpInterface, IsolatedFromAbove]> {
  let summary = "An entry point that the host launches";
  let description = [{
    Every thread of the grid runs the body. A kernel has no results, and nothing on the device calls it.
    Its parameters are scalars of any element type, `!llvm.ptr`s, arrays with an identity or a strided layout, and
    `!llvm.struct`s and `!llvm.array`s of up to 4,096 bytes, which a launch passes as their bytes in C's layout.

    `max_threads` bounds the threads of a block (1 to 1024); a larger launch is refused. `min_blocks` asks that so
    many blocks fit a multiprocessor, and needs `max_threads`. `max_registers` bounds each thread's registers (1 to 255).

    ```mlir
    kernel.func @fill(%v: f32, %x: memref<?xf32>) attributes {max_threads = 256 : i32} {
      %i = kernel.global_id x
      memref.store %v, %x[%i] : memref<?xf32>
      kernel.return
    }
    ```
  }];
  let numba = ["@cuda.jit"];
  let cuda = ["__global__", "__launch_bounds__", "__maxnreg__"];

  let arguments = (ins
    SymbolNameAttr:$sym_name,
    TypeAttrOf<FunctionType>:$function_type,
    OptionalAttr<DictArrayAttr>:$arg_attrs,
    OptionalAttr<DictArrayAttr>:$res_attrs,
    OptionalAttr<I32Attr>:$max_threads,
    OptionalAttr<I32Attr>:$min_blocks,
    OptionalAttr<I32Attr>:$max_registers);
  let regions = (region MinSizedRegion<1>:$body);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    ::llvm::ArrayRef<::mlir::Type> getArgumentTypes() { return getFunctionType().getInputs(); }
    ::llvm::ArrayRef<::mlir::Type> getResultTypes() { return getFunctionType().getResults(); }
    ::mlir::Region *getCallableRegion() { return &getBody(); }
  }];
}

def Kernel_ReturnOp : Kernel_Op<"return", [Pure, HasParent<"FuncOp">, ReturnLike, Terminator]> {
  let summary = "Ends the thread";
  let description = [{
    Threads may return at different places. Barriers and warp ops neither wait for nor count one that has returned.
  }];
  let numba = ["return"];
  let cuda = ["return"];
  let assemblyFormat = "attr-dict";
}
