// The pull on each body of all the others. A body is a row of x, y, z and mass.

extern "C" __global__ void nbody(float *bodies, float *pull, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float x = bodies[i * 4], y = bodies[i * 4 + 1], z = bodies[i * 4 + 2], ax = 0, ay = 0, az = 0;
  for (int j = 0; j < n; j++) {
    float dx = bodies[j * 4] - x, dy = bodies[j * 4 + 1] - y, dz = bodies[j * 4 + 2] - z;
    float square = dx * dx + dy * dy + dz * dz + 0.01f;
    float weight = bodies[j * 4 + 3] / (square * sqrtf(square));
    ax += dx * weight, ay += dy * weight, az += dz * weight;
  }
  pull[i * 3] = ax, pull[i * 3 + 1] = ay, pull[i * 3 + 2] = az;
}
