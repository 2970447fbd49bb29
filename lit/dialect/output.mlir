// RUN: kopt %s --split-input-file --verify-diagnostics --mlir-print-op-generic | kopt --split-input-file | FileCheck %s

// CHECK-LABEL: @all
kernel.func @all(%ok: i1, %n: index, %v: f16, %ptr: !llvm.ptr) {
  // CHECK-NEXT: kernel.printf "100%%"
  kernel.printf "100%%"
  // CHECK-NEXT: kernel.printf "%d %-8lld %.2f %p", %arg0, %arg1, %arg2, %arg3 : i1, index, f16, !llvm.ptr
  kernel.printf "%d %-8lld %.2f %p", %ok, %n, %v, %ptr : i1, index, f16, !llvm.ptr
  // CHECK-NEXT: kernel.assert %arg0, "plain {}"
  kernel.assert %ok, "plain {}"
  // CHECK-NEXT: kernel.assert %arg0, "{} of {}"(%arg1, %arg1)
  kernel.assert %ok, "{} of {}"(%n, %n)
  kernel.return
}

// -----

kernel.func @count(%v: i32) {
  // expected-error @+1 {{needs an operand for each of the format's 2 conversions, but has 1}}
  kernel.printf "%d %d", %v : i32
  kernel.return
}

// -----

kernel.func @narrow(%v: i64) {
  // expected-error @+1 {{prints an integer of up to 32 bits (64 need 'll') with '%d', but operand 0 is i64}}
  kernel.printf "%d", %v : i64
  kernel.return
}

// -----

kernel.func @wide(%v: f32) {
  // expected-error @+1 {{prints an integer of up to 64 bits with '%llu', but operand 0 is f32}}
  kernel.printf "%llu", %v : f32
  kernel.return
}

// -----

kernel.func @float(%v: i32) {
  // expected-error @+1 {{prints a float with '%g', but operand 1 is i32}}
  kernel.printf "%d %g", %v, %v : i32, i32
  kernel.return
}

// -----

kernel.func @pointer(%v: i64) {
  // expected-error @+1 {{prints an !llvm.ptr with '%p', but operand 0 is i64}}
  kernel.printf "%p", %v : i64
  kernel.return
}

// -----

kernel.func @string() {
  // expected-error @+1 {{has no conversion '%s'; those are}}
  kernel.printf "%s"
  kernel.return
}

// -----

kernel.func @width(%v: i32) {
  // expected-error @+1 {{with a width and a precision under 1000}}
  kernel.printf "%1000d", %v : i32
  kernel.return
}

// -----

kernel.func @nul() {
  // expected-error @+1 {{cannot print a NUL, which would end its format; use %c}}
  kernel.printf "a\00b"
  kernel.return
}

// -----

kernel.func @many(%v: i8) {
  // expected-error @+1 {{takes at most 32 operands, not 33}}
  kernel.printf "",
    %v, %v, %v, %v, %v, %v, %v, %v, %v, %v, %v,
    %v, %v, %v, %v, %v, %v, %v, %v, %v, %v, %v,
    %v, %v, %v, %v, %v, %v, %v, %v, %v, %v, %v
    : i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8,
      i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8,
      i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8
  kernel.return
}

// -----

kernel.func @places(%ok: i1, %n: index) {
  // expected-error @+1 {{in its message for each of its 1 values, but has 2}}
  kernel.assert %ok, "{} of {}"(%n)
  kernel.return
}

// -----

kernel.func @many(%ok: i1, %n: index) {
  // expected-error @+1 {{takes at most 64 values, not 65}}
  kernel.assert %ok, ""(
    %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n,
    %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n,
    %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n,
    %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n,
    %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n)
  kernel.return
}
