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

// The earlier array is dead when the next is made, so one serves for all.
// CHECK-LABEL: @replaced
// CHECK-NEXT: memref.alloca() : memref<4xf32>
// CHECK-NOT: memref.alloc
kernel.func @replaced(%first: memref<4xf32>, %n: index) {
  %last = scf.for %i = %n to %n step %n iter_args(%before = %first) -> memref<4xf32> {
    %value = memref.load %before[%i] : memref<4xf32>
    %next = memref.alloc() : memref<4xf32>
    memref.store %value, %next[%i] : memref<4xf32>
    scf.yield %next : memref<4xf32>
  }
  kernel.return
}

// CHECK-LABEL: @two_at_once
// CHECK: memref.alloc()
kernel.func @two_at_once(%first: memref<4xf32>, %n: index) {
  %last = scf.for %i = %n to %n step %n iter_args(%before = %first) -> memref<4xf32> {
    %next = memref.alloc() : memref<4xf32>
    memref.copy %before, %next : memref<4xf32> to memref<4xf32>
    scf.yield %next : memref<4xf32>
  }
  kernel.return
}

// CHECK-LABEL: @returned
// CHECK-NEXT: memref.alloc()
func.func private @returned() -> memref<4xf32> {
  %x = memref.alloc() : memref<4xf32>
  return %x : memref<4xf32>
}

// CHECK-LABEL: @recursive
// CHECK-NEXT: memref.alloc()
func.func private @recursive() {
  %x = memref.alloc() : memref<4xf32>
  call @recursive() : () -> ()
  return
}

// CHECK-LABEL: @large_or_atomic
// CHECK-NEXT: memref.alloca() : memref<40000xi8>
// CHECK-NEXT: memref.alloc() : memref<40000xi8>
// CHECK-NEXT: memref.alloc() : memref<i32>
kernel.func @large_or_atomic(%value: i32) {
  %first = memref.alloc() : memref<40000xi8>
  %second = memref.alloc() : memref<40000xi8>
  %counter = memref.alloc() : memref<i32>
  %old = kernel.atomic add %value, %counter[] : memref<i32>
  kernel.return
}

// CHECK-LABEL: @address_is_lost
// CHECK-NEXT: memref.alloca() : memref<i32>
// CHECK: memref.alloc() : memref<i64>
kernel.func @address_is_lost(%n: index) {
  %once = memref.alloc() : memref<i32>
  %kept = memref.extract_aligned_pointer_as_index %once : memref<i32> -> index
  scf.for %i = %n to %n step %n {
    %often = memref.alloc() : memref<i64>
    %lost = memref.extract_aligned_pointer_as_index %often : memref<i64> -> index
  }
  kernel.return
}

// -----

func.func private @shared_and_carried(%first: memref<4xf32, 3>, %n: index) {
  %last = scf.for %i = %n to %n step %n iter_args(%before = %first) -> memref<4xf32, 3> {
    // expected-error @below {{could outlive its iteration of a loop}}
    %next = memref.alloc() : memref<4xf32, 3>
    scf.yield %next : memref<4xf32, 3>
  }
  return
}

// -----

func.func private @shared_and_returned() -> memref<4xf32, 3> {
  // expected-error @below {{a device function cannot return a shared array that it allocates}}
  %x = memref.alloc() : memref<4xf32, 3>
  return %x : memref<4xf32, 3>
}
