// Turns each byte black or white, in a grid-stride loop.

extern "C" __global__ void threshold(unsigned char *src, unsigned char *dst, int n) {
  int first = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
  for (int i = first; i < n; i += stride) dst[i] = src[i] > 100 ? 255 : 0;
}
