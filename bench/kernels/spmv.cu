// y = a * x, for a matrix in compressed sparse rows. A thread takes a row.

extern "C" __global__ void spmv(int *starts, int *columns, float *values, float *x, float *y, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n) return;
  float sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
  y[row] = sum;
}
