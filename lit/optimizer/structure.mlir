// RUN: kopt %s --kernel-structure | FileCheck %s

#block = array<i64: 256, 1, 1>
#grid = array<i64: 65536, 1048576, 1,  1, 1, 1,  1, 1, 1>

// CHECK-LABEL: @early_return
// CHECK-NOT: cf.
// CHECK: scf.if
// CHECK: memref.store
kernel.func @early_return(%leaves: i1, %x: memref<i1>)
    attributes {kernel.block = #block, kernel.grid = #grid} {
  cf.cond_br %leaves, ^end, ^work
^work:
  memref.store %leaves, %x[] : memref<i1>
  cf.br ^end
^end:
  kernel.return
}

// CHECK-LABEL: @no_facts
// CHECK: cf.br
kernel.func @no_facts() {
  cf.br ^end
^end:
  kernel.return
}
