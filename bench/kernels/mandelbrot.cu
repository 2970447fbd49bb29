// The steps, up to 200, after which each point escapes. The corner is -2 - 1.1i, and points are `pitch` apart.

extern "C" __global__ void mandelbrot(float pitch, int *steps, int height, int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, n = 0;
  if (y >= height || x >= width) return;
  float c_re = x * pitch - 2.f, c_im = y * pitch - 1.1f, re = 0, im = 0;
  for (; n < 200 && re * re + im * im <= 4.f; n++) {
    float next_re = re * re - im * im + c_re;
    im = 2.f * re * im + c_im, re = next_re;
  }
  steps[y * width + x] = n;
}
