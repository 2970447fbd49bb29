// c = a * b, through 16 x 16 tiles in shared memory. n is a multiple of 16.

extern "C" __global__ void matmul_tiled(float *a, float *b, float *c, int n) {
  __shared__ float a_tile[16][16], b_tile[16][16];
  int x = threadIdx.x, y = threadIdx.y;
  int column = blockIdx.x * blockDim.x + x, row = blockIdx.y * blockDim.y + y;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}
