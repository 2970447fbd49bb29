// RUN: kopt %s --kernel-inline | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>

// CHECK-NOT: @twice
func.func private @twice(%x: f32) -> f32 {
  %y = arith.addf %x, %x : f32
  return %y : f32
}

// CHECK: func.func private @forever
func.func private @forever(%x: f32) -> f32 {
  %y = func.call @forever(%x) : (f32) -> f32
  return %y : f32
}

// CHECK-LABEL: kernel.func @k
// CHECK-NEXT: %[[Y:.*]] = arith.addf
// CHECK-NEXT: call @forever(%[[Y]])
kernel.func @k(%x: f32)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  %y = func.call @twice(%x) : (f32) -> f32
  %z = func.call @forever(%y) : (f32) -> f32
  kernel.return
}
