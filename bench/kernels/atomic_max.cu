// Keeps the largest element in one cell.

extern "C" __global__ void atomic_max(float *x, float *best, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float v = x[i], seen = *(volatile float *)best;
  while (seen < v) seen = __int_as_float(atomicCAS((int *)best, __float_as_int(seen), __float_as_int(v)));
}
