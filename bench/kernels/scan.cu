// The running sums within each block, by doubling in shared memory.

extern "C" __global__ void scan(float *x, float *out, int n) {
  __shared__ float buf[256];
  int tid = threadIdx.x, i = blockIdx.x * blockDim.x + threadIdx.x;
  buf[tid] = i < n ? x[i] : 0.f;
  __syncthreads();
  for (int step = 1; step < blockDim.x; step *= 2) {
    float earlier = tid >= step ? buf[tid - step] : 0.f;
    __syncthreads();
    buf[tid] += earlier;
    __syncthreads();
  }
  if (i < n) out[i] = buf[tid];
}
