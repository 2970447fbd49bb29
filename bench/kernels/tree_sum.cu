// Sums each block's elements by halving, in shared memory.

extern "C" __global__ void tree_sum(float *x, float *partial, int n) {
  __shared__ float buf[256];
  int tid = threadIdx.x, i = blockIdx.x * blockDim.x + threadIdx.x;
  buf[tid] = i < n ? x[i] : 0.f;
  __syncthreads();
  for (int step = blockDim.x / 2; step > 0; step /= 2) {
    if (tid < step) buf[tid] += buf[tid + step];
    __syncthreads();
  }
  if (tid == 0) partial[blockIdx.x] = buf[0];
}
