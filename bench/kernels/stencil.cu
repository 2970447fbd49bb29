// Each inner cell becomes the mean of its four neighbours.

extern "C" __global__ void stencil(float *src, float *dst, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (0 < y && y < n - 1 && 0 < x && x < n - 1)
    dst[y * n + x] =
        0.25f * (src[(y - 1) * n + x] + src[(y + 1) * n + x] + src[y * n + x - 1] + src[y * n + x + 1]);
}
