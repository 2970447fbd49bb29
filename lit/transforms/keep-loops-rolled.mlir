// RUN: kopt %s --convert-kernel-to-gpu --kernel-keep-loops-rolled | FileCheck %s
// RUN: kopt compile %s | FileCheck %s --check-prefix=PTX

// CHECK: #[[ROLLED:.+]] = #llvm.loop_unroll<disable = true>
// CHECK: #[[HINTS:.+]] = #llvm.loop_annotation<unroll = #[[ROLLED]]>

// CHECK-LABEL: @unknown_length
// CHECK: } {loop_annotation = #[[HINTS]]}
// PTX-LABEL: .entry unknown_length
// PTX: .pragma "nounroll"
kernel.func @unknown_length(%start: index, %end: index, %step: index) {
  scf.for %i = %start to %end step %step {
    kernel.barrier
  }
  kernel.return
}

// CHECK-LABEL: @others
// CHECK-NOT: loop_annotation
kernel.func @others(%start: index, %end: index, %step: index, %x: memref<?xindex>) {
  %c8 = arith.constant 8 : index
  scf.for %i = %start to %c8 step %step {
    kernel.barrier
  }
  scf.for %i = %start to %end step %step {
    memref.store %i, %x[%i] : memref<?xindex>
  }
  kernel.return
}

// CHECK-LABEL: @many_indices
// CHECK-NOT: inline_asm
// CHECK: } {loop_annotation = #[[HINTS]]}
kernel.func @many_indices(%start: index, %end: index, %step: index, %x: memref<?x?xindex>) {
  scf.for %i = %start to %end step %step iter_args(%a = %start, %b = %end, %c = %step, %d = %end) -> (index, index, index, index) {
    %value = memref.load %x[%a, %b] : memref<?x?xindex>
    memref.store %value, %x[%c, %d] : memref<?x?xindex>
    %0 = arith.addi %a, %step : index
    %1 = arith.addi %b, %step : index
    %2 = arith.addi %c, %step : index
    %3 = arith.addi %d, %step : index
    scf.yield %0, %1, %2, %3 : index, index, index, index
  }
  kernel.return
}

// CHECK-LABEL: @wrapped_indices
// CHECK-COUNT-4: llvm.inline_asm "mov.b64 $0, $1;"
kernel.func @wrapped_indices(%start: index, %end: index, %step: index, %x: memref<?x?xindex>) {
  %c0 = arith.constant 0 : index
  scf.for %i = %start to %end step %step iter_args(%a = %start, %b = %end, %c = %step, %d = %end) -> (index, index, index, index) {
    %is_negative = arith.cmpi slt, %a, %c0 : index
    %wrapped = arith.addi %a, %end : index
    %row = arith.select %is_negative, %wrapped, %a : index
    %value = memref.load %x[%row, %b] : memref<?x?xindex>
    memref.store %value, %x[%c, %d] : memref<?x?xindex>
    %0 = arith.addi %a, %step : index
    %1 = arith.addi %b, %step : index
    %2 = arith.addi %c, %step : index
    %3 = arith.addi %d, %step : index
    scf.yield %0, %1, %2, %3 : index, index, index, index
  }
  kernel.return
}
