// A pipeline runs at its point. Lowering `affine` comes between the first two.
// RUN: kopt compile %s --emit kernel --pass 'input=any(affine-loop-unroll{unroll-factor=-1})' | FileCheck %s --check-prefix=FLAT
// RUN: kopt compile %s --emit kernel --pass 'kernel=any(affine-loop-unroll{unroll-factor=-1})' | FileCheck %s --check-prefix=LOOP
// FLAT-NOT: scf.for
// FLAT-COUNT-3: memref.store
// LOOP: scf.for

// RUN: kopt compile %s --emit gpu --pass gpu=convert-scf-to-cf | FileCheck %s --check-prefix=BRANCHES
// BRANCHES: gpu.func @k
// BRANCHES: cf.cond_br

// RUN: kopt run %s --device cpu -O3 --grid 1 --block 1 --arg zeros:3 --print 0 --pass 'input=builtin.module(cse)' \
// RUN:   --pass kernel=canonicalize --pass optimized=cse --pass gpu=convert-scf-to-cf | FileCheck %s --check-prefix=VALUES
// VALUES: [0, 1, 2]

// RUN: not kopt compile %s --pass late=cse 2>&1 | FileCheck %s --check-prefix=POINT
// POINT: 'late' is not a point of the pipeline; write one of input, kernel, optimized, gpu
// RUN: not kopt compile %s --pass input=cse,sce 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: error: cannot read the pipeline 'cse,sce': 'sce' does not refer to a registered pass
// RUN: not kopt compile %s --pass kernel=kernel-lower-to-nvvm 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: has changed the kernels or their parameters, which it can do at the point 'input', but not at 'kernel'

// A dialect's ops are verified, and must be lowered.
// RUN: not kopt compile %{examples}/shader/test/blend.mlir --irdl-file %{examples}/shader/src/shader.irdl.mlir 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LEFT
// LEFT: blend.mlir:{{[0-9]+}}:{{[0-9]+}}: error: {{.*}}shader.saturate
// RUN: echo 'irdl.dialect @arith {}' | not kopt compile %s --irdl-file - 2>&1 | FileCheck %s --check-prefix=TAKEN
// TAKEN: <stdin>:1:1: error: there is a dialect named 'arith' already
kernel.func @k(%x: memref<3xindex>) {
  affine.for %i = 0 to 3 {
    affine.store %i, %x[%i] : memref<3xindex>
  }
  kernel.return
}
