// The kernels of polybench.py in CUDA C++. They are modelled on PolyBench/GPU's.

#define KERNEL extern "C" __global__ void
#define X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))

KERNEL gemm(int n, float alpha, float beta, float *a, float *b, float *c) {
  int j = X, i = Y;
  if (i < n && j < n) {
    c[i * n + j] *= beta;
    for (int k = 0; k < n; k++) c[i * n + j] += alpha * a[i * n + k] * b[k * n + j];
  }
}

KERNEL syrk(int n, float alpha, float beta, float *a, float *c) {
  int j = X, i = Y;
  if (i < n && j < n) {
    c[i * n + j] *= beta;
    for (int k = 0; k < n; k++) c[i * n + j] += alpha * a[i * n + k] * a[j * n + k];
  }
}

KERNEL syr2k(int n, float alpha, float beta, float *a, float *b, float *c) {
  int j = X, i = Y;
  if (i < n && j < n) {
    c[i * n + j] *= beta;
    for (int k = 0; k < n; k++)
      c[i * n + j] += alpha * a[i * n + k] * b[j * n + k] + alpha * b[i * n + k] * a[j * n + k];
  }
}

KERNEL atax_rows(int n, float *a, float *x, float *y) {
  int i = X;
  if (i < n) {
    y[i] = 0;
    for (int j = 0; j < n; j++) y[i] += a[i * n + j] * x[j];
  }
}

KERNEL atax_cols(int n, float *a, float *x, float *y) {
  int j = X;
  if (j < n) {
    y[j] = 0;
    for (int i = 0; i < n; i++) y[j] += a[i * n + j] * x[i];
  }
}

KERNEL gesummv(int n, float alpha, float beta, float *a, float *b, float *x, float *tmp, float *y) {
  int i = X;
  if (i < n) {
    for (int j = 0; j < n; j++) {
      tmp[i] += a[i * n + j] * x[j];
      y[i] += b[i * n + j] * x[j];
    }
    y[i] = alpha * tmp[i] + beta * y[i];
  }
}

KERNEL covariance(int n, float *data, float *cov) {
  int p = X;
  if (p < n)
    for (int q = p; q < n; q++) {
      cov[p * n + q] = 0;
      for (int i = 0; i < n; i++) cov[p * n + q] += data[i * n + p] * data[i * n + q];
      cov[q * n + p] = cov[p * n + q];
    }
}

KERNEL conv2d(int n, float *a, float *b) {
  int j = X, i = Y;
  if (i < n - 1 && j < n - 1 && i > 0 && j > 0)
    b[i * n + j] = .2f * a[(i - 1) * n + j - 1] + .5f * a[(i - 1) * n + j] + -.8f * a[(i - 1) * n + j + 1] +
                   -.3f * a[i * n + j - 1] + .6f * a[i * n + j] + -.9f * a[i * n + j + 1] +
                   .4f * a[(i + 1) * n + j - 1] + .7f * a[(i + 1) * n + j] + .1f * a[(i + 1) * n + j + 1];
}

KERNEL conv3d(int n, float *a, float *b, int i) {
  int k = X, j = Y, p = n * n, c = i * p + j * n + k;
  if (0 < i && i < n - 1 && 0 < j && j < n - 1 && 0 < k && k < n - 1)
    b[c] = -1.f * a[c - p - n - 1] + 21.f * a[c + p - n - 1] + -3.f * a[c - n] + 6.f * a[c] +
           -9.f * a[c + n] + 2.f * a[c - p - n + 1] + 4.f * a[c + p - n + 1] + 5.f * a[c - p + 1] +
           7.f * a[c + p + 1] + -8.f * a[c - p + n + 1] + 10.f * a[c + p + n + 1];
}

KERNEL fdtd_ey(int n, float *source, float *ey, float *hz, int t) {
  int j = X, i = Y;
  if (i < n && j < n) {
    if (i == 0) ey[i * n + j] = source[t];
    else ey[i * n + j] = ey[i * n + j] - .5f * (hz[i * n + j] - hz[(i - 1) * n + j]);
  }
}

KERNEL fdtd_ex(int n, float *ex, float *hz) {
  int j = X, i = Y;
  if (i < n && j < n && j > 0) ex[i * n + j] = ex[i * n + j] - .5f * (hz[i * n + j] - hz[i * n + j - 1]);
}

KERNEL fdtd_hz(int n, float *ex, float *ey, float *hz) {
  int j = X, i = Y;
  if (i < n - 1 && j < n - 1)
    hz[i * n + j] =
        hz[i * n + j] - .7f * (ex[i * n + j + 1] - ex[i * n + j] + ey[(i + 1) * n + j] - ey[i * n + j]);
}

KERNEL jacobi_sweep(int n, float *a, float *b) {
  int j = X, i = Y;
  if (i >= 1 && i < n - 1 && j >= 1 && j < n - 1)
    b[i * n + j] =
        .2f * (a[i * n + j] + a[i * n + j - 1] + a[i * n + j + 1] + a[(i + 1) * n + j] + a[(i - 1) * n + j]);
}

KERNEL jacobi_copy(int n, float *a, float *b) {
  int j = X, i = Y;
  if (i >= 1 && i < n - 1 && j >= 1 && j < n - 1) a[i * n + j] = b[i * n + j];
}

KERNEL gramschmidt(int n, float *a, float *r, float *q, int k) {
  int j = X;
  if (j > k && j < n) {
    r[k * n + j] = 0;
    for (int i = 0; i < n; i++) r[k * n + j] += q[i * n + k] * a[i * n + j];
    for (int i = 0; i < n; i++) a[i * n + j] -= q[i * n + k] * r[k * n + j];
  }
}

KERNEL lu_row(int n, float *a, int k) {
  int j = X;
  if (j > k && j < n) a[k * n + j] = a[k * n + j] / a[k * n + k];
}

KERNEL lu_update(int n, float *a, int k) {
  int j = X, i = Y;
  if (i > k && j > k && i < n && j < n) a[i * n + j] = a[i * n + j] - a[i * n + k] * a[k * n + j];
}
