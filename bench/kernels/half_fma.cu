// out = x * y + x, in half precision.

// The instruction behind `__hfma`, whose header would take NVRTC longer to read than the kernel to compile.
__device__ inline short hfma(short a, short b, short c) {
  asm("fma.rn.f16 %0, %0, %1, %2;" : "+h"(a) : "h"(b), "h"(c));
  return a;
}

extern "C" __global__ void half_fma(short *x, short *y, short *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = hfma(x[i], y[i], x[i]);
}
