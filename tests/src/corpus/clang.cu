// What a C++ frontend leaves in its IR. clang.ll is made from this file by
//   clang-22 -x cuda --cuda-device-only --cuda-gpu-arch=sm_75 --cuda-feature=+ptx80 -O2 -ffp-contract=off \
//     -nocudainc -nocudalib -S -emit-llvm clang.cu -o clang.ll

#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define THREAD __nvvm_read_ptx_sreg_tid_x()

typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32x4 __attribute__((ext_vector_type(4)));

KERNEL integers(const int *a, const int *b, int (*out)[10]) {
  int x = a[THREAD], y = b[THREAD], product, *row = out[THREAD];
  row[0] = x < y ? x : y;
  row[1] = (u32)x > (u32)y ? x : y;
  row[2] = __builtin_elementwise_abs(x);
  row[3] = __builtin_mul_overflow(x, y, &product) ? -1 : product;
  row[4] = __builtin_rotateleft32(x, y);
  row[5] = __builtin_popcount(x) + __builtin_clzg((u32)y, 32);
  row[6] = __builtin_elementwise_add_sat(x, y);
  row[7] = __builtin_bswap32(x);
  row[8] = (unsigned __int128)(u64)x * (u64)y >> 64;
  row[9] = __nvvm_mulhi_i(x, y);
}

KERNEL floats(const float *a, float (*out)[8]) {
  float x = a[THREAD], *row = out[THREAD];
  row[0] = __builtin_elementwise_sin(x);
  row[1] = __builtin_elementwise_exp(x);
  row[2] = __builtin_elementwise_log2(x);
  row[3] = __builtin_elementwise_pow(x, 1.5f + x);
  row[4] = __builtin_elementwise_tanh((double)x);
  row[5] = __builtin_ldexpf(x, THREAD);
  row[6] = __builtin_sqrtf(x);
  int exponent;
  row[7] = __builtin_frexpf(x, &exponent) + exponent;
}

KERNEL vectors(const f32x4 *a, f32x4 *out) { out[THREAD] = a[THREAD].wzyx * 2 + a[THREAD]; }

struct Line {
  int slope, intercept, steps[4];
};
struct Pair {
  long long wide;
  short narrow;
};

DEVICE __attribute__((noinline)) Pair evaluate(Line line, int x) {
  line.steps[x & 3] += x;
  return {(long long)line.slope * x + line.intercept, (short)line.steps[x >> 1 & 3]};
}

KERNEL aggregates(Line line, long long *out) {
  Pair pair = evaluate(line, THREAD);
  out[THREAD] = pair.wide + pair.narrow + line.steps[THREAD & 3];
}

struct Record {
  int words[40];
};

KERNEL copies(const Record *in, Record *out) {
  Record copy = in[THREAD], blank = {};
  blank.words[THREAD] = 1;
  copy.words[THREAD] = blank.words[copy.words[0] % 40];
  out[THREAD] = copy;
}

DEVICE int twice(int x) { return 2 * x; }
DEVICE int square(int x) { return x * x; }
DEVICE int (*operations[])(int) = {twice, square};
__attribute__((constant)) int primes[] = {2, 3, 5, 7, 11};
DEVICE int table[] = {10, 20, 30, 40};
DEVICE int *middle = &table[2];

struct Shape {
  DEVICE virtual int sides() const { return 0; }
};
struct Triangle : Shape {
  DEVICE int sides() const override { return 3; }
};
struct Hexagon : Shape {
  DEVICE int sides() const override { return 6; }
};

KERNEL dispatch(int *out) {
  Triangle triangle;
  Hexagon hexagon;
  int i = THREAD;
  switch (i % 7) {
  case 0: out[i] = operations[i & 1](i); break;
  case 1: out[i] = primes[i % 5]; break;
  case 2: out[i] = middle[i % 3 - 1]; break;
  case 4: out[i] = (i & 1 ? (Shape &)triangle : hexagon).sides(); break;
  case 5: out[i] = "kernel"[i % 6]; break;
  default: out[i] = -1;
  }
}

KERNEL atomics(int *counters, float *total) {
  __scoped_atomic_fetch_add(&counters[0], 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  __scoped_atomic_fetch_max(&counters[1], THREAD, __ATOMIC_ACQ_REL, __MEMORY_SCOPE_WRKGRP);
  __nvvm_atom_cta_add_gen_i(&counters[2], 2);
  __nvvm_atom_sys_xor_gen_i(&counters[3], THREAD + 1);
  int seen = __atomic_load_n(&counters[4], __ATOMIC_ACQUIRE);
  while (!__atomic_compare_exchange_n(&counters[4], &seen, seen + 3, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {}
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  __nvvm_atom_add_gen_f(total, 0.5f);
}

KERNEL __attribute__((launch_bounds(64))) cooperate(const int *__restrict in, int *out) {
  static __attribute__((shared)) int tile[64];
  tile[THREAD] = __nvvm_ldg_i(&in[THREAD]);
  __syncthreads();
  int lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  out[THREAD] = __nvvm_shfl_sync_bfly_i32(~0u, tile[63 - THREAD], 1, 31) + lane;
}
