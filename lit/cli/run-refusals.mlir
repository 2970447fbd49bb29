// What `run` refuses before it opens a device.

// DEFINE: %{run} = not kopt run %s --grid 1 --block 1

// RUN: %{run} 2>&1 | FileCheck %s --check-prefix=SEVERAL
// SEVERAL: has several kernels; choose with --kernel among 'f', 'g'

// RUN: %{run} --kernel h 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: no kernel is named 'h'; the module has 'f', 'g'

// RUN: %{run} --kernel f --arg 1 2>&1 | FileCheck %s --check-prefix=COUNT
// COUNT: error: 'f' needs one --arg for each parameter, which makes 2, not 1

// RUN: %{run} --kernel f --arg -129 --arg zeros:4 2>&1 | FileCheck %s --check-prefix=RANGE
// RANGE: error: argument 0 of 'f': '-129' is not a value of i8

// RUN: %{run} --kernel f --arg '[1,2]' --arg zeros:4 2>&1 | FileCheck %s --check-prefix=SINGLE
// SINGLE: error: argument 0 of 'f': it must be a single i8, but has shape [2]

// RUN: %{run} --kernel f --arg 1 --arg %S/Inputs/doubles.npy 2>&1 | FileCheck %s --check-prefix=TYPE
// TYPE: error: argument 1 of 'f': {{.*}}doubles.npy holds f64, but the kernel takes f32

// RUN: %{run} --kernel g --arg '[[1,2,3]]' 2>&1 | FileCheck %s --check-prefix=LANES
// LANES: error: argument 0 of 'g': vector<2xf32> needs a last axis of 2, but the shape is [1, 3]

// RUN: %{run} --kernel g --arg zeros:4 --print 1 2>&1 | FileCheck %s --check-prefix=POSITION
// POSITION: error: there is no argument 1

// RUN: %{run} --kernel g --arg zeros:4 --device tpu 2>&1 | FileCheck %s --check-prefix=DEVICE
// DEVICE: error: 'tpu' is not a device

// RUN: env CUDA_VISIBLE_DEVICES=-1 KOPT_DEVICE=gpu %{run} --kernel g --arg zeros:4 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NO-GPU
// NO-GPU: error: no GPU is available

kernel.func @f(%a: i8, %x: memref<?xf32>) {
  kernel.return
}

kernel.func @g(%x: memref<?xvector<2xf32>>) {
  kernel.return
}
