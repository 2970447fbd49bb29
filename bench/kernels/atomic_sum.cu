// Adds every element to one cell.

extern "C" __global__ void atomic_sum(float *x, float *total, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(total, x[i]);
}
