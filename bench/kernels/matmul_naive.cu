// c = a * b, summed in c itself.

extern "C" __global__ void matmul_naive(float *a, float *b, float *c, int n) {
  int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i >= n || j >= n) return;
  c[i * n + j] = 0;
  for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
