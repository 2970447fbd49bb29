// Transposes through 32 x 32 tiles in shared memory, with blocks of 32 x 8. Sizes are multiples of 32.

extern "C" __global__ void transpose(float *src, float *dst, int n) {
  __shared__ float tile[32][32];
  int tx = threadIdx.x, ty = threadIdx.y, x0 = blockIdx.x * 32, y0 = blockIdx.y * 32;
  for (int k = 0; k < 32; k += 8) tile[ty + k][tx] = src[(y0 + ty + k) * n + x0 + tx];
  __syncthreads();
  for (int k = 0; k < 32; k += 8) dst[(x0 + ty + k) * n + y0 + tx] = tile[tx][ty + k];
}
