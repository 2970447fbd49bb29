// RUN: kopt %s --kernel-hoist-arrays --kernel-simplify --kernel-find-rows --kernel-pad-shared | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>

// CHECK-LABEL: @column
// CHECK: memref.store {{.*}} memref<256x33xf32, 3>
kernel.func @column(%a: f32)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %tile = kernel.shared_array : memref<256x32xf32>
  %t = kernel.thread_id x
  memref.store %a, %tile[%t, %c0] : memref<256x32xf32>
  kernel.return
}

// CHECK-LABEL: @row
// CHECK: memref.store {{.*}} memref<32x256xf32, 3>
kernel.func @row(%a: f32)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %tile = kernel.shared_array : memref<32x256xf32>
  %t = kernel.thread_id x
  memref.store %a, %tile[%c0, %t] : memref<32x256xf32>
  kernel.return
}

// CHECK-LABEL: @no_room
// CHECK: memref.store {{.*}} memref<384x32xf32, 3>
kernel.func @no_room(%a: f32)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %c0 = arith.constant 0 : index
  %tile = kernel.shared_array : memref<384x32xf32>
  %t = kernel.thread_id x
  memref.store %a, %tile[%t, %c0] : memref<384x32xf32>
  kernel.return
}

// A longer row would break the store's promise.
// CHECK-LABEL: @promised_alignment
// CHECK: memref.store {{.*}} memref<256x32xf32, 3>
kernel.func @promised_alignment(%a: f32) attributes {kernel.block = #block} {
  %c0 = arith.constant 0 : index
  %tile = kernel.shared_array : memref<256x32xf32>
  %t = kernel.thread_id x
  memref.store %a, %tile[%t, %c0] {alignment = 16} : memref<256x32xf32>
  kernel.return
}

memref.global "private" @common : memref<256x32xf32, 3> = uninitialized

// CHECK-LABEL: @named_by_two_kernels
// CHECK: memref.store {{.*}} memref<256x32xf32, 3>
kernel.func @named_by_two_kernels(%a: f32) attributes {kernel.block = #block} {
  %c0 = arith.constant 0 : index
  %tile = memref.get_global @common : memref<256x32xf32, 3>
  %t = kernel.thread_id x
  memref.store %a, %tile[%t, %c0] : memref<256x32xf32, 3>
  kernel.return
}

kernel.func @other(%a: f32) {
  %c0 = arith.constant 0 : index
  %tile = memref.get_global @common : memref<256x32xf32, 3>
  memref.store %a, %tile[%c0, %c0] : memref<256x32xf32, 3>
  kernel.return
}

// The launch may ask for all that is left. The kernels above do not reach this function.
func.func private @use_dynamic(%a: f32) {
  %c0 = arith.constant 0 : index
  %rest = kernel.dynamic_shared : memref<?xf32>
  memref.store %a, %rest[%c0] : memref<?xf32>
  return
}

// CHECK-LABEL: @dynamic_in_a_callee
// CHECK: memref.store {{.*}} memref<256x32xf32, 3>
kernel.func @dynamic_in_a_callee(%a: f32) attributes {kernel.block = #block} {
  %c0 = arith.constant 0 : index
  %tile = kernel.shared_array : memref<256x32xf32>
  %t = kernel.thread_id x
  memref.store %a, %tile[%t, %c0] : memref<256x32xf32>
  func.call @use_dynamic(%a) : (f32) -> ()
  kernel.return
}

// CHECK-LABEL: @flat
// CHECK-COUNT-2: memref.store {{.*}} memref<256x33xf32, 3>
kernel.func @flat(%a: f32) attributes {kernel.block = #block, kernel.grid = #grid} {
  %c31 = arith.constant 31 : index
  %c32 = arith.constant 32 : index
  %tile = kernel.shared_array : memref<8192xf32>
  %t = kernel.thread_id x
  %start = arith.muli %t, %c32 : index
  %end = arith.addi %start, %c31 : index
  memref.store %a, %tile[%start] : memref<8192xf32>
  memref.store %a, %tile[%end] : memref<8192xf32>
  kernel.return
}

// The second store runs over the ends of rows.
// CHECK-LABEL: @flat_across_rows
// CHECK-COUNT-2: memref.store {{.*}} memref<8192xf32, 3>
kernel.func @flat_across_rows(%a: f32) attributes {kernel.block = #block, kernel.grid = #grid} {
  %c32 = arith.constant 32 : index
  %tile = kernel.shared_array : memref<8192xf32>
  %t = kernel.thread_id x
  %start = arith.muli %t, %c32 : index
  memref.store %a, %tile[%start] : memref<8192xf32>
  memref.store %a, %tile[%t] : memref<8192xf32>
  kernel.return
}
