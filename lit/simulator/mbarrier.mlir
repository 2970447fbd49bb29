// A barrier in shared memory that awaits more arrivals than there are threads.
// RUN: not kopt run %s --device cpu --check --grid 1 --block 32 2>&1 | FileCheck %s
!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @short_of_arrivals() kernel {
    %c0 = arith.constant 0 : index
    %c33 = arith.constant 33 : index
    %even = arith.constant false
    %t = gpu.thread_id x
    %first = arith.cmpi eq, %t, %c0 : index
    %group = nvgpu.mbarrier.create -> !barriers
    nvgpu.mbarrier.init %group[%c0], %c33, predicate = %first : !barriers
    gpu.barrier
    %token = nvgpu.mbarrier.arrive %group[%c0] : !barriers -> !nvgpu.mbarrier.token
    // CHECK: error: deadlock in block (0, 0, 0)
    // CHECK: mbarrier.mlir:[[@LINE+1]]:5: note: threads 0-31 wait here
    nvgpu.mbarrier.try_wait.parity %group[%c0], %even, %c33 : !barriers
    gpu.return
  }
}
