// Turns bytes into floats of a given mean and scale, as an image is prepared for a network.

extern "C" __global__ void normalize(float mean, float scale, unsigned char *src, float *dst, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) dst[i] = (src[i] - mean) * scale;
}
