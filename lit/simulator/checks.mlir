// The findings of --check other than races. Each is reported once, and none without the flag.
// RUN: kopt run %s --device cpu --grid 3 --block 32 --arg zeros:8 --print 0
// RUN: not kopt run %s --device cpu --grid 3 --block 32 --arg zeros:8 --check 2> %t.first
// RUN: FileCheck %s --implicit-check-not=error: < %t.first
// RUN: not kopt run %s --device cpu --grid 3 --block 32 --arg zeros:8 --check 2> %t.second
// RUN: diff %t.first %t.second
kernel.func @careless(%x: memref<8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %t = kernel.thread_id x

  %shared = kernel.shared_array : memref<2xindex>
  // CHECK: checks.mlir:[[@LINE+1]]:{{.*}} error: read of uninitialised shared memory, in block (0, 0, 0), thread (0, 0, 0)
  %a = memref.load %shared[%c1] : memref<2xindex>

  %local = kernel.local_array : memref<2xindex>
  memref.store %t, %local[%c0] : memref<2xindex>
  %b = memref.load %local[%c0] : memref<2xindex>
  // CHECK: checks.mlir:[[@LINE+1]]:{{.*}} error: read of uninitialised local memory
  %c = memref.load %local[%c1] : memref<2xindex>

  %low = arith.cmpi ult, %t, %c16 : index
  scf.if %low {
    %half = arith.constant 0xffff : i32
    %one = arith.constant 1 : i32
    %within = kernel.shuffle down %half, %t, %one {width = 16 : i32} : index
    // CHECK: checks.mlir:[[@LINE+1]]:{{.*}} error: a shuffle reads lane 16, outside its mask 0x0000ffff, in block (0, 0, 0), thread (15, 0, 0)
    %beyond = kernel.shuffle down %half, %t, %one : index
    // CHECK: checks.mlir:[[@LINE+1]]:5: error: threads of one block meet at different barriers: block (0, 0, 0), thread (0, 0, 0) waits here
    kernel.barrier
  } else {
    // CHECK: checks.mlir:[[@LINE+1]]:5: note: block (0, 0, 0), thread (16, 0, 0) waits here
    kernel.barrier
  }

  // CHECK: checks.mlir:[[@LINE+1]]:{{.*}} error: misaligned access: the address is 4 bytes past a multiple of 16
  %v = vector.load %x[%c1] {alignment = 16} : memref<8xf32>, vector<4xf32>
  kernel.return
}
