// An error shows its line and column, and leaves an existing output file whole.

// RUN: echo precious > %t
// RUN: not kopt compile %s -o %t 2>&1 | FileCheck %s --strict-whitespace -DFILE=%s
// RUN: not kopt compile - < %s 2>&1 | FileCheck %s --strict-whitespace '-DFILE=<stdin>'
// RUN: grep precious %t

kernel.func @f(%a: f32) {
  %b = arith.addf %a, %missing : f32
  // CHECK: [[FILE]]:[[@LINE-1]]:23: error: use of undeclared SSA value name
  // CHECK-NEXT: {{^}}  %b = arith.addf %a, %missing : f32
  // CHECK-NEXT: {{^}}                      ^
  kernel.return
}
