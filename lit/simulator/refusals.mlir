// RUN: split-file %s %t
// DEFINE: %{run} = not kopt run --device cpu --grid 1 --block 1
// RUN: %{run} %t/asm.mlir 2>&1 | FileCheck %s --check-prefix=ASM
// RUN: %{run} %t/linked.mlir 2>&1 | FileCheck %s --check-prefix=LINKED
// RUN: %{run} %t/nvvm.mlir 2>&1 | FileCheck %s --check-prefix=NVVM
// RUN: %{run} %t/aggregate.mlir --arg i64:zeros:5000 2>&1 | FileCheck %s --check-prefix=AGGREGATE

// ASM: asm.mlir:2:{{.*}} error: the simulator cannot run inline PTX; use a GPU
// LINKED: linked.mlir:3:{{.*}} error: the simulator cannot run 'abort', which is linked CUDA code; use a GPU
// NVVM: nvvm.mlir:2:{{.*}} error: the simulator cannot run 'nvvm.read.ptx.sreg.clock'; use a GPU
// AGGREGATE: aggregate.mlir:2:{{.*}} error: the simulator cannot run code with a value of the type !llvm.array<5000 x i64>

// What a GPU refuses too gets the same message.
// RUN: %{run} %t/neither.mlir 2>&1 | FileCheck %s --check-prefix=NEITHER
// RUN: not kopt compile %t/neither.mlir 2>&1 | FileCheck %s --check-prefix=NEITHER
// NEITHER: neither.mlir:2:{{.*}} error: the intrinsic 'llvm.vscale{{.*}}' is not supported

// The simulator needs none of NVIDIA's libraries, and a function may have a name of the host's.
// RUN: env KOPT_CUDA_HOME=%t/nothing kopt run --device cpu --grid 1 --block 1 %t/names.mlir --arg 0 --print 0 | FileCheck %s
// CHECK: 7

//--- asm.mlir
kernel.func @k() {
  llvm.inline_asm has_side_effects "trap;", "" : () -> ()
  kernel.return
}
//--- linked.mlir
func.func private @abort()
kernel.func @k() {
  func.call @abort() : () -> ()
  kernel.return
}
//--- nvvm.mlir
kernel.func @k() {
  %now = nvvm.read.ptx.sreg.clock : i32
  kernel.return
}
//--- aggregate.mlir
kernel.func @k(%to: !llvm.ptr) {
  %large = llvm.mlir.zero : !llvm.array<5000 x i64>
  llvm.store volatile %large, %to : !llvm.array<5000 x i64>, !llvm.ptr
  kernel.return
}
//--- neither.mlir
kernel.func @k() {
  %scale = "llvm.intr.vscale"() : () -> i32
  kernel.return
}
//--- names.mlir
func.func private @kopt.act() -> i32 {
  %seven = arith.constant 7 : i32
  return %seven : i32
}
kernel.func @memcpy(%x: memref<i32>) {
  kernel.barrier
  %v = func.call @kopt.act() : () -> i32
  memref.store %v, %x[] : memref<i32>
  kernel.return
}
