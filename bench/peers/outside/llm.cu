// The kernels of llm.py in CUDA C++. They are modelled on llm.c's, but for hgemm.

#define KERNEL extern "C" __global__ void
#define X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define MINUS_INFINITY __int_as_float(0xff800000)

KERNEL linear(float *out, float *x, float *weight, float *bias, int rows, int width, int outputs) {
  int row = X, o = Y;
  if (row < rows && o < outputs) {
    float total = bias[o];
    for (int i = 0; i < width; i++) total += x[row * width + i] * weight[o * width + i];
    out[row * outputs + o] = total;
  }
}

KERNEL layernorm(float *out, float *means, float *scales, float *x, float *weight, float *bias, int rows,
                 int width) {
  int row = X;
  if (row < rows) {
    float mean = 0, variance = 0;
    for (int i = 0; i < width; i++) mean += x[row * width + i];
    mean = mean / width;
    for (int i = 0; i < width; i++) {
      float d = x[row * width + i] - mean;
      variance += d * d;
    }
    float scale = 1.f / sqrtf(variance / width + 1e-5f);
    for (int i = 0; i < width; i++)
      out[row * width + i] = scale * (x[row * width + i] - mean) * weight[i] + bias[i];
    means[row] = mean, scales[row] = scale;
  }
}

KERNEL softmax(float *out, float *x, int rows, int width) {
  int row = X;
  if (row < rows) {
    float top = MINUS_INFINITY;
    for (int j = 0; j < width; j++)
      if (x[row * width + j] > top) top = x[row * width + j];
    double total = 0;
    for (int j = 0; j < width; j++) {
      out[row * width + j] = expf(x[row * width + j] - top);
      total += out[row * width + j];
    }
    for (int j = 0; j < width; j++) out[row * width + j] /= (float)total;
  }
}

KERNEL attention_qk(float *scores, float *qkv, int batch, int length, int width, int heads) {
  int at = X;
  if (at < batch * heads * length * length) {
    int u = at % length, t = at / length % length;
    if (u > t) {
      scores[at] = MINUS_INFINITY;
      return;
    }
    int h = at / (length * length) % heads, b = at / (heads * length * length), size = width / heads;
    const float *query = qkv + b * length * 3 * width + t * 3 * width + h * size;
    const float *key = qkv + b * length * 3 * width + u * 3 * width + h * size + width;
    float total = 0;
    for (int i = 0; i < size; i++) total += query[i] * key[i];
    scores[at] = total * (1.0 / sqrtf(size));
  }
}

KERNEL attention_v(float *out, float *weights, float *qkv, int batch, int length, int width, int heads) {
  int at = X;
  if (at < batch * length * heads) {
    int h = at % heads, t = at / heads % length, b = at / (heads * length), size = width / heads;
    float *to = out + b * length * width + t * width + h * size;
    const float *row = weights + b * heads * length * length + h * length * length + t * length;
    for (int i = 0; i < size; i++) to[i] = 0;
    for (int u = 0; u <= t; u++) {
      const float *value = qkv + b * length * 3 * width + u * 3 * width + h * size + 2 * width;
      float w = row[u];
      for (int i = 0; i < size; i++) to[i] += w * value[i];
    }
  }
}

KERNEL xent_backward(float *gradient, float *losses, float *chances, int *targets, int batch, int length,
                     int words) {
  int at = X;
  if (at < batch * length * words) {
    int b = at / (length * words), t = at / words % length, v = at % words,
        row = b * length * words + t * words;
    gradient[row + v] +=
        (chances[row + v] - (v == targets[b * length + t] ? 1.f : 0.f)) * losses[b * length + t];
  }
}

// The instructions behind `__half2float` and `__float2half`, so that the file needs no header.
__device__ inline float from_half(short half) {
  float single;
  asm("cvt.f32.f16 %0, %1;" : "=f"(single) : "h"(half));
  return single;
}

__device__ inline short to_half(float single) {
  short half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(single));
  return half;
}

KERNEL hgemm(short *a, short *b, short *c, int n) {
  int j = X, i = Y;
  if (i < n && j < n) {
    float total = 0;
    for (int k = 0; k < n; k++) total += from_half(a[i * n + k]) * from_half(b[k * n + j]);
    c[i * n + j] = to_half(total);
  }
}
