// Counts how often each byte occurs, in a grid-stride loop.

extern "C" __global__ void histogram(unsigned char *x, int *bins, int n) {
  int first = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
  for (int i = first; i < n; i += stride) atomicAdd(&bins[x[i]], 1);
}
