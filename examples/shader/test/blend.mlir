// The pass alone.
// RUN: shader-kopt %s --convert-shader-to-arith | FileCheck %s --implicit-check-not=shader.
// CHECK: arith.maxnumf
// CHECK: %[[T:.*]] = arith.minnumf
// CHECK: math.fma %[[T]],

// The subcommands lower the dialect by themselves, in the general kernel and in a variant.
// DEFINE: %{run} = shader-kopt run %s --device cpu --grid 1 --block 4 --arg 10 --arg 20 --arg '[-1,0.25,0.5,3]' --print 2
// RUN: %{run} | FileCheck %s --check-prefix=VALUES
// RUN: %{run} -O3 | FileCheck %s --check-prefix=VALUES
// VALUES: 10{{[.0]*}}, 12.5, 15{{[.0]*}}, 20

// The definition in IRDL is the ops' verifier.
// RUN: sed 's/f32/f16/g' %s | not shader-kopt 2>&1 | FileCheck %s --check-prefix=HALF
// HALF: <stdin>:[[@LINE+4]]:{{.*}} error:
kernel.func @blend(%from: f32, %to: f32, %x: memref<?xf32>) {
  %i = kernel.global_id x
  %old = memref.load %x[%i] : memref<?xf32>
  %t = "shader.saturate"(%old) : (f32) -> f32
  %new = "shader.mix"(%from, %to, %t) : (f32, f32, f32) -> f32
  memref.store %new, %x[%i] : memref<?xf32>
  kernel.return
}
