// The price of a European call, at a rate of 2% and a volatility of 30%.

extern "C" __global__ void black_scholes(float *spot, float *strike, float *years, float *call, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float s = spot[i], k = strike[i], y = years[i], spread = 0.3f * sqrtf(y);
  float d1 = (logf(s / k) + 0.065f * y) / spread;
  float n1 = 0.5f * erfcf(d1 * -0.70710678f), n2 = 0.5f * erfcf((d1 - spread) * -0.70710678f);
  call[i] = s * n1 - k * expf(-0.02f * y) * n2;
}
