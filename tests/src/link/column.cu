// NVIDIA's code generator computes the last address from one in the loop.
extern "C" __device__ void column(int *a, long width, long row) {
  long x = threadIdx.x, first = threadIdx.y * 3L;
  for (long i = 1; i < 81; i++)
    a[i * (width * 8) + (first + 1) * 8 + x] += 1;
  a[row * (width * 8) + (first + 2) * 8 + x] = 2;
}
