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

class Kernel_CountingBarrierOp<string mnemonic, Type type> : Kernel_Op<mnemonic, [Convergent]> {
  let arguments = (ins I1:$predicate);
  let results = (outs type:$result);
  let assemblyFormat = "$predicate attr-dict";
}

def Kernel_BarrierCountOp : Kernel_CountingBarrierOp<"barrier_count", I32> {
  let summary = "A barrier that counts the threads whose predicate holds";
  let description = "As `barrier`. Threads that have returned are not counted.";
  let numba = ["cuda.syncthreads_count"];
  let cuda = ["__syncthreads_count"];
}

def Kernel_BarrierAllOp : Kernel_CountingBarrierOp<"barrier_all", I1> {
  let summary = "A barrier that says whether every thread's predicate holds";
  let description = "As `barrier`. Threads that have returned are ignored.";
  let numba = ["cuda.syncthreads_and"];
  let cuda = ["__syncthreads_and"];
}

def Kernel_BarrierAnyOp : Kernel_CountingBarrierOp<"barrier_any", I1> {
  let summary = "A barrier that says whether any thread's predicate holds";
  let description = "As `barrier`. Threads that have returned are ignored.";
  let numba = ["cuda.syncthreads_or"];
  let cuda = ["__syncthreads_or"];
}

def Kernel_SyncWarpOp : Kernel_Op<"sync_warp", [Convergent]> {
  let summary = "Waits for lanes of the warp";
  let description = [{
    Waits for the lanes in `mask` that exist and have not returned, and orders their memory accesses. They may be at
    different `sync_warp` ops, with the same mask. No other warp op orders memory.
  }];
  let numba = ["cuda.syncwarp"];
  let cuda = ["__syncwarp"];
  let arguments = (ins I32:$mask);
  let assemblyFormat = "$mask attr-dict";
}

def Kernel_Scope : Kernel_Enum<"Scope", "the threads that an operation is ordered for", ["block", "device", "system"]>;

def Kernel_FenceOp : Kernel_Op<"fence"> {
  let summary = "Orders the thread's memory accesses";
  let description = [{
    Threads within the scope see this thread's earlier accesses before its later ones. It waits for nobody. A fence
    before a relaxed atomic write releases, and one after a relaxed atomic read acquires; a lock needs both.
  }];
  let numba = ["cuda.threadfence", "cuda.threadfence_block", "cuda.threadfence_system"];
  let cuda = ["__threadfence", "__threadfence_block", "__threadfence_system"];
  let arguments = (ins Kernel_Scope:$scope);
  let assemblyFormat = "$scope attr-dict";
}

def Kernel_NanosleepOp : Kernel_Op<"nanosleep"> {
  let summary = "Lets other threads run";
  let description = [{
    Suspends the thread for between 0 and twice `nanoseconds`, and for 1 ms at most. It orders no memory access.
  }];
  let numba = ["cuda.nanosleep"];
  let cuda = ["__nanosleep"];
  let arguments = (ins I32:$nanoseconds);
  let assemblyFormat = "$nanoseconds attr-dict";
}

def Kernel_GridSyncOp : Kernel_Op<"grid_sync", [Convergent]> {
  let summary = "Waits for the whole grid";
  let description = [{
    A `barrier` across all blocks, which orders all of their memory accesses. Every block must reach it, with all of
    its threads that have not returned. The kernel is launched cooperatively, and a grid that cannot be resident all
    at once is refused. Once an assertion has failed, threads that wait here end.
  }];
  let numba = ["cuda.cg.this_grid().sync"];
  let cuda = ["cooperative_groups::this_grid().sync"];
  let assemblyFormat = "attr-dict";
}
