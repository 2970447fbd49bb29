// RUN: kopt %s --inline | FileCheck %s

func.func private @position() -> index {
  %t = kernel.thread_id x
  return %t : index
}

func.func private @stash(%v: index) {
  %cell = kernel.shared_array : memref<index>
  memref.store %v, %cell[] : memref<index>
  return
}

// Inlining @stash would make two arrays of its one.
// CHECK-LABEL: kernel.func @twice
// CHECK-NEXT:  kernel.thread_id x
// CHECK-NEXT:  call @stash
// CHECK-NEXT:  call @stash
kernel.func @twice() {
  %t = func.call @position() : () -> index
  func.call @stash(%t) : (index) -> ()
  func.call @stash(%t) : (index) -> ()
  kernel.return
}
