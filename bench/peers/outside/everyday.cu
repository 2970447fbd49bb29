// The kernels of everyday.py in CUDA C++, with the same types. Their sizes follow the other arguments.

#define KERNEL extern "C" __global__ void
#define X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define MINUS_INFINITY __int_as_float(0xff800000)

__device__ float widest_gap(float *p, float *q, int width) {
  float gap = 0;
  for (int k = 0; k < width; k++) gap = fmaxf(gap, fabsf(p[k] - q[k]));
  return gap;
}

KERNEL chebyshev(float *x, float *y, float *out, int n, int m, int width) {
  int i = X, j = Y;
  if (i < n && j < m) out[i * m + j] = widest_gap(x + i * width, y + j * width, width);
}

KERNEL bottleneck(float *a, float *out, int n) {
  int i = X, j = Y;
  if (i >= n || j >= n) return;
  double best = MINUS_INFINITY;
  for (int k = 0; k < n; k++) best = fmax(best, (double)fminf(a[i * n + k], a[k * n + j]));
  out[i * n + j] = best;
}

KERNEL rbf_gram(double *x, double gamma, double *out, int n, int width) {
  int i = X, j = Y;
  if (i <= j && j < n) {
    double total = 0;
    for (int k = 0; k < width; k++) {
      double d = x[i * width + k] - x[j * width + k];
      total += d * d;
    }
    out[i * n + j] = out[j * n + i] = exp(-gamma * total);
  }
}

KERNEL tanimoto(unsigned *x, unsigned *y, float *out, int n, int m, int width) {
  int i = X, j = Y;
  if (i < n && j < m) {
    int both = 0, either = 0;
    for (int k = 0; k < width; k++) {
      both += __popc(x[i * width + k] & y[j * width + k]);
      either += __popc(x[i * width + k] | y[j * width + k]);
    }
    out[i * m + j] = (double)both / either;
  }
}

KERNEL drawdown(float *prices, float *out, int rows, int length) {
  int i = X;
  if (i < rows) {
    float peak = prices[i * length];
    double worst = 0;
    for (int t = 1; t < length; t++) {
      if (prices[i * length + t] > peak) peak = prices[i * length + t];
      worst = fmax(worst, (double)((peak - prices[i * length + t]) / peak));
    }
    out[i] = worst;
  }
}

KERNEL biquad(float *x, double *c, float *y, int channels, int length) {
  int channel = X;
  if (channel < channels) {
    double z1 = 0, z2 = 0;
    for (int t = 0; t < length; t++) {
      double v = c[0] * x[channel * length + t] + z1;
      z1 = c[1] * x[channel * length + t] - c[3] * v + z2;
      z2 = c[2] * x[channel * length + t] - c[4] * v;
      y[channel * length + t] = v;
    }
  }
}

KERNEL standardize(float *a, float *out, int rows, int columns) {
  int j = X;
  if (j < columns) {
    double mean = 0, variance = 0;
    for (int i = 0; i < rows; i++) mean += a[i * columns + j];
    mean /= rows;
    for (int i = 0; i < rows; i++) variance += (a[i * columns + j] - mean) * (a[i * columns + j] - mean);
    double deviation = sqrt(variance / rows);
    for (int i = 0; i < rows; i++) out[i * columns + j] = (a[i * columns + j] - mean) / deviation;
  }
}

KERNEL logsumexp(float *a, float *out, int rows, int columns) {
  for (int i = X; i < rows; i += gridDim.x * blockDim.x) {
    float top = a[i * columns];
    double total = 0;
    for (int j = 1; j < columns; j++) top = fmaxf(top, a[i * columns + j]);
    for (int j = 0; j < columns; j++) total += expf(a[i * columns + j] - top);
    out[i] = top + log(total);
  }
}

KERNEL erode(unsigned char *image, int radius, unsigned char *out, int rows, int columns) {
  int i = X, j = Y;
  if (i < rows && j < columns) {
    int least = 255;
    for (int u = i - radius; u <= i + radius; u++)
      for (int v = j - radius; v <= j + radius; v++) {
        if (u < 0 || u >= rows || v < 0 || v >= columns) continue;
        least = min(least, (int)image[u * columns + v]);
      }
    out[i * columns + j] = least;
  }
}

KERNEL bilateral(float *image, float *space, float sharpness, float *out, int rows, int columns, int side) {
  int i = X, j = Y, radius = side / 2;
  if (i < rows && j < columns) {
    float total = 0, weights = 0;
    for (int u = -radius; u <= radius; u++)
      for (int v = -radius; v <= radius; v++) {
        float other = image[min(max(i + u, 0), rows - 1) * columns + min(max(j + v, 0), columns - 1)];
        float d = other - image[i * columns + j];
        float weight = space[(u + radius) * side + v + radius] * expf(-sharpness * d * d);
        total += weight * other;
        weights += weight;
      }
    out[i * columns + j] = total / weights;
  }
}

KERNEL bisect(float *table, float *keys, int *out, int length, int n) {
  int i = X;
  if (i < n) {
    int low = 0, high = length;
    while (low < high) {
      int middle = (low + high) / 2;
      if (table[middle] < keys[i]) low = middle + 1;
      else high = middle;
    }
    out[i] = low;
  }
}

KERNEL pagerank(int *starts, int *sources, float *shares, float *out, int n) {
  for (int v = X; v < n; v += gridDim.x * blockDim.x) {
    double total = 0;
    for (int e = starts[v]; e < starts[v + 1]; e++) total += shares[sources[e]];
    out[v] = 0.15 / n + 0.85 * total;
  }
}
