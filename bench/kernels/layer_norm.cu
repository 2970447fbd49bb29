// Gives each row a mean of 0 and a variance of 1, then scales and shifts it. A block of 128 threads takes a row.

__device__ inline float block_sum(float own) {
  __shared__ float buf[128];
  int tid = threadIdx.x;
  buf[tid] = own;
  __syncthreads();
  for (int step = blockDim.x / 2; step > 0; step /= 2) {
    if (tid < step) buf[tid] += buf[tid + step];
    __syncthreads();
  }
  float total = buf[0];
  __syncthreads();
  return total;
}

extern "C" __global__ void layer_norm(float *x, float *gain, float *bias, float *out, int rows, int n) {
  int row = blockIdx.x, tid = threadIdx.x, threads = blockDim.x;
  float sum = 0, squares = 0;
  for (int j = tid; j < n; j += threads) sum += x[row * n + j];
  float mean = block_sum(sum) / n;
  for (int j = tid; j < n; j += threads) squares += (x[row * n + j] - mean) * (x[row * n + j] - mean);
  float deviation = sqrtf(block_sum(squares) / n + 1e-5f);
  for (int j = tid; j < n; j += threads)
    out[row * n + j] = (x[row * n + j] - mean) / deviation * gain[j] + bias[j];
}
