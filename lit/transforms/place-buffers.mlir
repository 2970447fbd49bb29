// RUN: kopt %s --kernel-place-buffers --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @placed
// CHECK-NEXT: kernel.shared_array {alignment = 64 : i32} : memref<8xf32>
// CHECK-NEXT: memref.memory_space_cast
// CHECK-NEXT: kernel.shared_array : memref<2xf32>
// CHECK-NEXT: memref.memory_space_cast
// CHECK-NEXT: memref.alloca() : memref<4xf32>
// CHECK-NEXT: memref.alloc(%{{.*}}) : memref<?xf32>
// CHECK-NEXT: kernel.return
kernel.func @placed(%n: index) {
  %tile = memref.alloc() {alignment = 64} : memref<8xf32, #gpu.address_space<workgroup>>
  %pair = memref.alloca() : memref<2xf32, 3>
  memref.alloca_scope {
    %own = memref.alloc() : memref<4xf32>
    memref.dealloc %own : memref<4xf32>
  }
  %dynamic = memref.alloc(%n) : memref<?xf32>
  memref.dealloc %tile : memref<8xf32, #gpu.address_space<workgroup>>
  kernel.return
}

// -----

kernel.func @carried(%first: memref<4xf32>, %n: index) {
  %last = scf.for %i = %n to %n step %n iter_args(%before = %first) -> memref<4xf32> {
    // expected-error @below {{could outlive its turn of a loop}}
    %next = memref.alloc() : memref<4xf32>
    scf.yield %next : memref<4xf32>
  }
  kernel.return
}

// -----

func.func private @returned() -> memref<4xf32> {
  // expected-error @below {{a device function cannot return an array that it allocates}}
  %x = memref.alloc() : memref<4xf32>
  return %x : memref<4xf32>
}
