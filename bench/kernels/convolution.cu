// A 3 x 3 convolution. The source has two more rows and columns than the result.

extern "C" __global__ void convolution(float *src, float *weights, float *dst, int height, int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (y >= height || x >= width) return;
  float sum = 0;
  for (int p = 0; p < 3; p++)
    for (int q = 0; q < 3; q++) sum += weights[p * 3 + q] * src[(y + p) * (width + 2) + x + q];
  dst[y * width + x] = sum;
}
