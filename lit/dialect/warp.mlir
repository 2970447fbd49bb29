// RUN: kopt %s --split-input-file --verify-diagnostics --mlir-print-op-generic | kopt --split-input-file | FileCheck %s

// CHECK-LABEL: @shuffles
// CHECK-NEXT:  kernel.shuffle idx %arg0, %arg1, %arg0 : f16
// CHECK-NEXT:  kernel.shuffle down %arg0, %arg1, %arg0 {width = 8 : i32} : f16
kernel.func @shuffles(%m: i32, %v: f16) {
  %0 = kernel.shuffle idx %m, %v, %m : f16
  %1 = kernel.shuffle down %m, %v, %m {width = 8 : i32} : f16
  kernel.return
}

// -----

kernel.func @width(%m: i32) {
  // expected-error @+1 {{needs a width that is a power of two up to 32, not 12}}
  %0 = kernel.shuffle up %m, %m, %m {width = 12 : i32} : i32
  kernel.return
}

// -----

kernel.func @array(%m: i32, %x: memref<4xf32>) {
  // expected-error @+1 {{cannot shuffle its value: memref<4xf32> is not an element type}}
  %0 = kernel.shuffle up %m, %x, %m : memref<4xf32>
  kernel.return
}

// -----

// CHECK-LABEL: @others
kernel.func @others(%m: i32, %p: i1, %v: i64, %f: f32) {
  // CHECK-NEXT: kernel.shuffle up %arg0, %arg2, %arg0 : i64
  %0 = kernel.shuffle up %m, %v, %m : i64
  // CHECK-NEXT: kernel.shuffle xor %arg0, %arg3, %arg0 : f32
  %1 = kernel.shuffle xor %m, %f, %m : f32
  // CHECK-NEXT: kernel.vote all %arg0, %arg1
  %2 = kernel.vote all %m, %p
  // CHECK-NEXT: kernel.vote any %arg0, %arg1
  %3 = kernel.vote any %m, %p
  // CHECK-NEXT: kernel.vote uniform %arg0, %arg1
  %4 = kernel.vote uniform %m, %p
  // CHECK-NEXT: kernel.ballot %arg0, %arg1
  %5 = kernel.ballot %m, %p
  // CHECK-NEXT: kernel.match_any %arg0, %arg2 : i64
  %6 = kernel.match_any %m, %v : i64
  // CHECK-NEXT: kernel.match_all %arg0, %arg3 : f32
  %7:2 = kernel.match_all %m, %f : f32
  // CHECK-NEXT: kernel.warp_reduce add %arg0, %arg2 : i64
  %8 = kernel.warp_reduce add %m, %v : i64
  // CHECK-NEXT: kernel.warp_reduce and %arg0, %arg2 : i64
  %9 = kernel.warp_reduce and %m, %v : i64
  // CHECK-NEXT: kernel.warp_reduce or %arg0, %arg2 : i64
  %10 = kernel.warp_reduce or %m, %v : i64
  // CHECK-NEXT: kernel.warp_reduce xor %arg0, %arg2 : i64
  %11 = kernel.warp_reduce xor %m, %v : i64
  // CHECK-NEXT: kernel.warp_reduce smax %arg0, %arg2 : i64
  %12 = kernel.warp_reduce smax %m, %v : i64
  // CHECK-NEXT: kernel.warp_reduce smin %arg0, %arg2 : i64
  %13 = kernel.warp_reduce smin %m, %v : i64
  // CHECK-NEXT: kernel.warp_reduce umax %arg0, %arg2 : i64
  %14 = kernel.warp_reduce umax %m, %v : i64
  // CHECK-NEXT: kernel.warp_reduce umin %arg0, %arg2 : i64
  %15 = kernel.warp_reduce umin %m, %v : i64
  // CHECK-NEXT: kernel.warp_reduce nanmax %arg0, %arg3 : f32
  %16 = kernel.warp_reduce nanmax %m, %f : f32
  // CHECK-NEXT: kernel.warp_reduce nanmin %arg0, %arg3 : f32
  %17 = kernel.warp_reduce nanmin %m, %f : f32
  // CHECK-NEXT: kernel.active_mask
  %18 = kernel.active_mask
  // CHECK-NEXT: kernel.lane_mask lt
  %19 = kernel.lane_mask lt
  // CHECK-NEXT: kernel.lane_mask le
  %20 = kernel.lane_mask le
  // CHECK-NEXT: kernel.lane_mask eq
  %21 = kernel.lane_mask eq
  // CHECK-NEXT: kernel.lane_mask ge
  %22 = kernel.lane_mask ge
  // CHECK-NEXT: kernel.lane_mask gt
  %23 = kernel.lane_mask gt
  kernel.return
}

// -----

kernel.func @any(%m: i32, %v: f16) {
  // expected-error @+1 {{takes i32, i64, f32 or f64, not f16}}
  %0 = kernel.match_any %m, %v : f16
  kernel.return
}

// -----

kernel.func @all(%m: i32, %v: index) {
  // expected-error @+1 {{takes i32, i64, f32 or f64, not index}}
  %0:2 = kernel.match_all %m, %v : index
  kernel.return
}

// -----

kernel.func @reduce(%m: i32, %v: f32) {
  // expected-error @+1 {{umin takes i32 or i64, not f32}}
  %0 = kernel.warp_reduce umin %m, %v : f32
  kernel.return
}
