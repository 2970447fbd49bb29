// A filter of 17 taps: a Hann window of 19 points without its ends, over 9.

__constant__ float taps[17] = {
    0.00335041f, 0.012997531f, 0.027777778f, 0.045908436f, 0.065202676f, 0.083333336f, 0.09811358f,
    0.1077607f, 0.11111111f, 0.1077607f, 0.09811358f, 0.083333336f, 0.065202676f, 0.045908436f,
    0.027777778f, 0.012997531f, 0.00335041f};

extern "C" __global__ void fir(float *x, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float acc = 0;
  for (int k = 0; k < 17; k++) acc += taps[k] * x[i + k];
  out[i] = acc;
}
