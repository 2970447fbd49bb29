// The order in which the patterns apply changes nothing.
// RUN: kopt %s --convert-scf-to-cf -o %t.upstream
// RUN: kopt %s --kernel-flatten-scf --convert-scf-to-cf | diff %t.upstream -
// RUN: kopt %s --kernel-flatten-scf | FileCheck %s --implicit-check-not=scf.

// CHECK: scf.forall
// CHECK: scf.if
func.func @nested(%c: i1, %n: index, %x: memref<?xindex>) -> index {
  %0 = scf.for %i = %n to %n step %n iter_args(%a = %n) -> index {
    %1 = scf.if %c -> index {
      scf.yield %a : index
    } else {
      scf.yield %i : index
    }
    %2 = scf.while (%b = %1) : (index) -> index {
      scf.condition(%c) %b : index
    } do {
    ^bb0(%b: index):
      scf.if %c {
        memref.store %b, %x[%i] : memref<?xindex>
      }
      scf.yield %1 : index
    }
    scf.yield %2 : index
  }
  scf.forall (%i) in (%0) {
    scf.if %c {
      memref.store %0, %x[%i] : memref<?xindex>
    }
  }
  %3 = scf.index_switch %0 -> index
  case 1 {
    scf.yield %n : index
  }
  default {
    scf.yield %0 : index
  }
  return %3 : index
}
