// IR that clang makes now, optimised or not, as text and as bitcode, assembles and has its kernels read.

// DEFINE: %{clang} = clang -x cuda --cuda-device-only --cuda-gpu-arch=sm_75 --cuda-feature=+ptx80 \
// DEFINE:   -nocudainc -nocudalib -emit-llvm %s
// RUN: %{clang} -O2 -S -o %t.ll
// RUN: %{clang} -O0 -g -c -o %t.bc
// RUN: kopt compile %t.ll --arch sm_75 | FileCheck %s --implicit-check-not='.extern .func'
// RUN: kopt compile %t.ll --arch sm_100 --emit cubin -o %t
// RUN: kopt compile %t.ll --emit manifest | FileCheck %s --check-prefix=MANIFEST
// RUN: kopt compile %t.ll --emit nvvm-ir --arch sm_75 -o %t.old.ll
// RUN: kopt compile %t.old.ll --emit manifest | FileCheck %s --check-prefix=MANIFEST

// libNVVM 13.0 reads memory that it has just freed when it compiles `aggregates` in this form.
// RUN: env GLIBC_TUNABLES= kopt compile %t.bc --emit manifest | FileCheck %s --check-prefix=MANIFEST

// RUN: not kopt run %t.ll --kernel aggregates --grid 1 --block 1 --arg iota:6 --arg i64:zeros:1 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNTYPED
// UNTYPED: argument 0 of 'aggregates': the kernel does not say what type it holds; put one in front, as in f32:iota:6

#include "../../tests/src/corpus/clang.cu"

// MANIFEST:      "name": "aggregates"
// MANIFEST:      "kind": "bytes",
// MANIFEST-NEXT: "size": 24,
// MANIFEST-NEXT: "alignment": 4
// MANIFEST:      "kind": "pointer",
// MANIFEST-NEXT: "written": true
// MANIFEST:      "name": "cooperate"
// MANIFEST:      "static_shared_bytes": 256,
// MANIFEST:      "max_threads": 64,

// CHECK-LABEL: .entry atomics(
// CHECK: atom.relaxed.cta.add.u32
// CHECK: atom.relaxed.sys.xor.b32

// CHECK-LABEL: .entry instructions(
// CHECK: add.rz.f32
// CHECK: fma.rm.f64
// CHECK: ex2.approx.f32
// CHECK: rsqrt.approx.ftz.f32
// CHECK: cvt.sat.f32.f32
// CHECK: max.f32
// CHECK: mul24.lo.u32
// CHECK: sad.s32
// CHECK: isspacep.shared
// CHECK: atom.relaxed.cta.add.f32
// CHECK: atom.relaxed.sys.cas.b32
KERNEL instructions(volatile float *f, volatile double *d, volatile int *i) {
  f[0] = __nvvm_add_rz_f(f[0], f[1]);
  d[0] = __nvvm_fma_rm_d(d[0], d[1], d[2]);
  f[0] = __nvvm_ex2_approx_f(f[0]);
  f[0] = __nvvm_rsqrt_approx_ftz_f(f[0]);
  f[0] = __nvvm_saturate_f(f[0]);
  f[0] = __nvvm_fmax_f(f[0], f[1]);
  i[0] = __nvvm_mul24_ui(i[0], i[1]);
  i[0] = __nvvm_sad_i(i[0], i[1], i[2]);
  i[0] = __nvvm_isspacep_shared((void *)f);
  __nvvm_atom_cta_add_gen_f(f, 1);
  __nvvm_atom_sys_cas_gen_i(i, 1, 2);
  double whole;
  d[0] = __builtin_modf(d[0], &whole) + whole + __builtin_powi(d[1], i[0]) + __builtin_lround(d[2]);
}
