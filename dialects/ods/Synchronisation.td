// Synchronisation

def Kernel_BarrierOp : Kernel_Op<"barrier", [Convergent]> {
  let summary = "Waits for the block's threads";
  let description = [{
    Every thread of the block that has not returned must reach this same op. Memory accesses that any of the block's
    threads made before it happen before those that any makes after it.
  }];
  let numba = ["cuda.syncthreads"];
  let cuda = ["__syncthreads"];
  let assemblyFormat = "attr-dict";
}
