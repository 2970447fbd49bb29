// RUN: kopt %s --cse --kernel-hoist-arrays --inline --split-input-file | FileCheck %s

// Two arrays of one type stay two, and a symbol that is taken is left alone.
// CHECK-DAG: memref.global "private" @[[A:shared_array_.]] : memref<8xf32, 3> = uninitialized{{$}}
// CHECK-DAG: memref.global "private" @[[B:shared_array_.]] : memref<8xf32, 3> = uninitialized {alignment = 16
// CHECK:     kernel.func @shared_array
// CHECK:       memref.get_global @[[A]]
// CHECK:       memref.get_global @[[B]]
kernel.func @shared_array(%v: f32, %i: index) {
  %a = kernel.shared_array : memref<8xf32>
  %b = kernel.shared_array {alignment = 16 : i32} : memref<8xf32>
  memref.store %v, %a[%i] : memref<8xf32>
  memref.store %v, %b[%i] : memref<8xf32>
  kernel.return
}

// -----

// Both calls see one array.
// CHECK-COUNT-1: memref.global
// CHECK-NOT:     memref.global
// CHECK:         kernel.func @twice
// CHECK-NOT:       call
func.func private @stash(%v: f32) {
  %cell = kernel.shared_array : memref<f32>
  memref.store %v, %cell[] : memref<f32>
  return
}

kernel.func @twice(%v: f32) {
  func.call @stash(%v) : (f32) -> ()
  func.call @stash(%v) : (f32) -> ()
  kernel.return
}
