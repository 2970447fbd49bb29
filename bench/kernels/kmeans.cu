// Labels each point with the first of its nearest centres.

extern "C" __global__ void kmeans(float *points, float *centres, int *labels, int n, int clusters, int axes) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, best = 0;
  if (i >= n) return;
  float least = 3.0e38f;
  for (int c = 0; c < clusters; c++) {
    float distance = 0;
    for (int d = 0; d < axes; d++) {
      float gap = points[i * axes + d] - centres[c * axes + d];
      distance += gap * gap;
    }
    if (distance < least) least = distance, best = c;
  }
  labels[i] = best;
}
