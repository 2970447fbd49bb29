// The softmax of each row, by one warp.

extern "C" __global__ void softmax(float *x, float *out, int n) {
  int row = (int)(blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  float top = -3.0e38f, total = 0;
  for (int j = lane; j < n; j += 32) top = fmaxf(top, x[row * n + j]);
  for (int k = 0; k < 5; k++) top = fmaxf(top, __shfl_xor_sync(~0u, top, 16 >> k));
  for (int j = lane; j < n; j += 32) total += expf(x[row * n + j] - top);
  for (int k = 0; k < 5; k++) total += __shfl_xor_sync(~0u, total, 16 >> k);
  for (int j = lane; j < n; j += 32) out[row * n + j] = expf(x[row * n + j] - top) / total;
}
