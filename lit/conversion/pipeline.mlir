// Each level can be read again, and the stages compose to the same result however they are named.

// RUN: kopt %s --kernel-lower-to-nvvm='arch=sm_90' -o %t.nvvm.mlir
// RUN: FileCheck %s --implicit-check-not='{{(arith|cf|func|gpu|kernel|math|memref|scf)\.}}' < %t.nvvm.mlir
// RUN: kopt %s --pass-pipeline='builtin.module(kernel-lower-to-nvvm{arch=sm_90})' | diff - %t.nvvm.mlir
// RUN: kopt %s --convert-kernel-to-gpu | kopt --kernel-lower-to-nvvm='arch=sm_90' | diff - %t.nvvm.mlir
// RUN: kopt %s --emit-bytecode | kopt --kernel-lower-to-nvvm='arch=sm_90' | diff - %t.nvvm.mlir
// RUN: kopt compile %t.nvvm.mlir --emit llvm | FileCheck %s --check-prefix=LLVM
// RUN: not kopt %s --kernel-lower-to-nvvm='arch=hopper' 2>&1 | FileCheck %s --check-prefix=ARCH

// ARCH: error: option 'arch' of kernel-expand-ops: 'hopper' is not a GPU architecture

// CHECK-LABEL: llvm.func @scale(
// CHECK-SAME:    attributes {nvvm.kernel}
// CHECK:       nvvm.read.ptx.sreg.tid.x
// CHECK:       llvm.intr.fma
// LLVM:        define ptx_kernel void @scale(float %0, ptr %1, i64 %2)
kernel.func @scale(%a: f32, %x: memref<?xf32>) {
  %i = kernel.thread_id x
  %v = memref.load %x[%i] : memref<?xf32>
  %r = math.fma %a, %v, %v : f32
  memref.store %r, %x[%i] : memref<?xf32>
  kernel.return
}

// Upstream's greedy driver would merge these arms.
// CHECK-LABEL:   llvm.func @arms_stay_apart(
// CHECK-COUNT-2: nvvm.barrier0
kernel.func @arms_stay_apart(%which: i1, %v: vector<2xf32>) {
  %lane = vector.extract %v[0] : f32 from vector<2xf32>
  cf.cond_br %which, ^left, ^right
^left:
  kernel.barrier
  cf.br ^done
^right:
  kernel.barrier
  cf.br ^done
^done:
  kernel.return
}
