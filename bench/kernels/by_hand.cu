// What the optimiser's mechanical rewrites reach when they are applied by hand, at each workload's full size.
// The workload says by how much the grid shrinks. The first fourteen assume that sizes divide evenly.

#define KERNEL extern "C" __global__ void
#define R __restrict__
#define GRID_X (int)(blockIdx.x * blockDim.x + threadIdx.x)
#define STRIDE (int)(gridDim.x * blockDim.x)
#define EACH(k, n) _Pragma("unroll") for (int k = 0; k < n; k++)
typedef unsigned char u8;
template <class T, int N> struct alignas(sizeof(T) * N) Pack { T v[N]; };
typedef Pack<float, 4> F4;
__constant__ float taps[17] = {
    0.00335041f, 0.012997531f, 0.027777778f, 0.045908436f, 0.065202676f, 0.083333336f, 0.09811358f,
    0.1077607f, 0.11111111f, 0.1077607f, 0.09811358f, 0.083333336f, 0.065202676f, 0.045908436f,
    0.027777778f, 0.012997531f, 0.00335041f};

// The instruction behind `__hfma2`.
__device__ inline int hfma2(int a, int b, int c) {
  asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
  return a;
}

// Adjacent threads merged, so that accesses are 16 bytes wide.
KERNEL saxpy(float a, F4 *R x, F4 *R y, int n) {
  F4 p = x[GRID_X], q = y[GRID_X];
  EACH(k, 4) q.v[k] = a * p.v[k] + q.v[k];
  y[GRID_X] = q;
}
KERNEL half_fma(Pack<int, 4> *R x, Pack<int, 4> *R y, Pack<int, 4> *R out, int n) {
  auto p = x[GRID_X], q = y[GRID_X];
  EACH(k, 4) q.v[k] = hfma2(p.v[k], q.v[k], p.v[k]);
  out[GRID_X] = q;
}
KERNEL threshold(uint4 *R src, uint4 *R dst, int n) {
  for (int i = GRID_X; i < n / 16; i += STRIDE) {
    union { uint4 w; u8 b[16]; } p = {src[i]};
    EACH(k, 16) p.b[k] = p.b[k] > 100 ? 255 : 0;
    dst[i] = p.w;
  }
}
KERNEL black_scholes(F4 *R spot, F4 *R strike, F4 *R years, F4 *R call, int n) {
  F4 S = spot[GRID_X], K = strike[GRID_X], Y = years[GRID_X], C;
  EACH(q, 4) {
    float s = S.v[q], k = K.v[q], y = Y.v[q], spread = 0.3f * sqrtf(y);
    float d1 = (logf(s / k) + 0.065f * y) / spread;
    float n1 = 0.5f * erfcf(d1 * -0.70710678f), n2 = 0.5f * erfcf((d1 - spread) * -0.70710678f);
    C.v[q] = s * n1 - k * expf(-0.02f * y) * n2;
  }
  call[GRID_X] = C;
}
KERNEL fir(F4 *R x, F4 *R out, int n) {
  F4 w[5], acc = {};
  EACH(k, 5) w[k] = x[GRID_X + k];
  EACH(q, 4) EACH(k, 17) acc.v[q] += taps[k] * w[(q + k) / 4].v[(q + k) % 4];
  out[GRID_X] = acc;
}

// Atomics whose result is unused, combined per thread, warp and block first.
KERNEL atomic_sum(F4 *R x, float *total, int n) {
  __shared__ float part[8];
  float v = 0;
  EACH(r, 4) { F4 p = x[(blockIdx.x * 4 + r) * 256 + threadIdx.x]; EACH(k, 4) v += p.v[k]; }
  EACH(k, 5) v += __shfl_xor_sync(~0u, v, 1 << k);
  if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = v;
  __syncthreads();
  if (threadIdx.x == 0) { v = 0; EACH(k, 8) v += part[k]; atomicAdd(total, v); }
}
KERNEL atomic_max(F4 *R x, float *best, int n) {
  float v = -3.0e38f;
  EACH(r, 4) { F4 p = x[(blockIdx.x * 4 + r) * 256 + threadIdx.x]; EACH(k, 4) v = fmaxf(v, p.v[k]); }
  EACH(k, 5) v = fmaxf(v, __shfl_xor_sync(~0u, v, 1 << k));
  if (threadIdx.x % 32) return;
  float seen = *(volatile float *)best;
  while (seen < v) seen = __int_as_float(atomicCAS((int *)best, __float_as_int(seen), __float_as_int(v)));
}
KERNEL histogram(uint4 *R x, int *bins, int n) {
  __shared__ int mine[256];
  mine[threadIdx.x] = 0;
  __syncthreads();
  for (int i = GRID_X; i < n / 16; i += STRIDE) {
    union { uint4 w; u8 b[16]; } p = {x[i]};
    EACH(k, 16) atomicAdd(&mine[p.b[k]], 1);
  }
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], mine[threadIdx.x]);
}

// The shared array's rows padded against bank conflicts.
KERNEL transpose(float *R src, float *R dst, int n) {
  __shared__ float tile[32][33];
  int tx = threadIdx.x, ty = threadIdx.y, x0 = blockIdx.x * 32, y0 = blockIdx.y * 32;
  EACH(k, 4) tile[ty + 8 * k][tx] = src[(y0 + ty + 8 * k) * n + x0 + tx];
  __syncthreads();
  EACH(k, 4) dst[(x0 + ty + 8 * k) * n + y0 + tx] = tile[tx][ty + 8 * k];
}

// Row length known at launch, so the loops unroll and the repeated loads merge.
KERNEL softmax(float *R x, float *R out, int n) {
  int at = GRID_X / 32 * 1024 + threadIdx.x % 32;
  float top = -3.0e38f, total = 0;
  EACH(j, 32) top = fmaxf(top, x[at + j * 32]);
  EACH(k, 5) top = fmaxf(top, __shfl_xor_sync(~0u, top, 16 >> k));
  EACH(j, 32) total += expf(x[at + j * 32] - top);
  EACH(k, 5) total += __shfl_xor_sync(~0u, total, 16 >> k);
  EACH(j, 32) out[at + j * 32] = expf(x[at + j * 32] - top) / total;
}

// Several blocks merged into one: barriers and loads that they have in common are shared.
KERNEL tree_sum(float *R x, float *R partial, int n) {
  __shared__ float buf[4][256];
  int tid = threadIdx.x;
  EACH(b, 4) buf[b][tid] = x[(blockIdx.x * 4 + b) * 256 + tid];
  __syncthreads();
  EACH(s, 8) {
    if (tid < 128 >> s) EACH(b, 4) buf[b][tid] += buf[b][tid + (128 >> s)];
    __syncthreads();
  }
  if (tid == 0) EACH(b, 4) partial[blockIdx.x * 4 + b] = buf[b][0];
}
KERNEL stencil(float *R src, float *R dst, int n) {
  int x = GRID_X, y0 = (blockIdx.y * 8 + threadIdx.y) * 4;
  if (x == 0 || x == n - 1) return;
  float v[4];
  bool inside = y0 > 0 && y0 + 3 < n - 1;
#define POINT(y) 0.25f * (src[((y) - 1) * n + x] + src[((y) + 1) * n + x] + src[(y) * n + x - 1] + src[(y) * n + x + 1])
  if (inside) { EACH(k, 4) v[k] = POINT(y0 + k); EACH(k, 4) dst[(y0 + k) * n + x] = v[k]; }
  else EACH(k, 4) if (y0 + k > 0 && y0 + k < n - 1) dst[(y0 + k) * n + x] = POINT(y0 + k);
}
KERNEL matmul_naive(float *R a, float *R b, float *R c, int n) {
  int j = blockIdx.x * 64 + threadIdx.x, i = blockIdx.y * 64 + threadIdx.y;
  float acc[4][4] = {};
  for (int k = 0; k < n; k += 4)
    EACH(u, 4) EACH(p, 4) EACH(q, 4) acc[p][q] += ((F4 *)a)[((i + 16 * p) * n + k) / 4].v[u] * b[(k + u) * n + j + 16 * q];
  EACH(p, 4) EACH(q, 4) c[(i + 16 * p) * n + j + 16 * q] = acc[p][q];
}
KERNEL matmul_tiled(float *R a, float *R b, float *R c, int n) {
  __shared__ __align__(16) float sa[4][16][16], sb[4][16][16];
  int tx = threadIdx.x, ty = threadIdx.y, j = blockIdx.x * 64 + tx, i = blockIdx.y * 64 + ty;
  float acc[4][4] = {};
  for (int k0 = 0; k0 < n; k0 += 16) {
    EACH(p, 4) { sa[p][ty][tx] = a[(i + 16 * p) * n + k0 + tx]; sb[p][ty][tx] = b[(k0 + ty) * n + j + 16 * p]; }
    __syncthreads();
    EACH(k, 16) EACH(p, 4) EACH(q, 4) acc[p][q] += sa[p][ty][k] * sb[q][k][tx];
    __syncthreads();
  }
  EACH(p, 4) EACH(q, 4) c[(i + 16 * p) * n + j + 16 * q] = acc[p][q];
}

// The further eight have remainders. Adjacent threads merged, and their common loads shared.
KERNEL nbody(F4 *R bodies, float *R pull, int n) {
  int i = GRID_X * 2;
  if (i >= n) return;
  F4 own[2] = {bodies[i], bodies[min(i + 1, n - 1)]};
  float a[2][3] = {};
  for (int j = 0; j < n; j++) {
    F4 other = bodies[j];
    EACH(q, 2) {
      float dx = other.v[0] - own[q].v[0], dy = other.v[1] - own[q].v[1], dz = other.v[2] - own[q].v[2];
      float square = dx * dx + dy * dy + dz * dz + 0.01f, weight = other.v[3] / (square * sqrtf(square));
      a[q][0] += dx * weight, a[q][1] += dy * weight, a[q][2] += dz * weight;
    }
  }
  EACH(q, 2) if (i + q < n) EACH(k, 3) pull[(i + q) * 3 + k] = a[q][k];
}
KERNEL normalize(float mean, float scale, u8 *R src, float *R dst, int n) {
  int i = GRID_X * 4;
  if (i + 3 < n) {
    auto p = ((Pack<u8, 4> *)src)[GRID_X];
    F4 q;
    EACH(k, 4) q.v[k] = (p.v[k] - mean) * scale;
    ((F4 *)dst)[GRID_X] = q;
  } else EACH(k, 4) if (i + k < n) dst[i + k] = (src[i + k] - mean) * scale;
}
KERNEL convolution(float *R src, float *R weights, float *R dst, int height, int width) {
  int x = GRID_X, y0 = (blockIdx.y * 8 + threadIdx.y) * 4;
  if (x >= width) return;
  float sum[4] = {};
#define WINDOW(k) EACH(p, 3) EACH(q, 3) sum[k] += weights[p * 3 + q] * src[(y0 + k + p) * (width + 2) + x + q]
  if (y0 + 3 < height) { EACH(k, 4) WINDOW(k); EACH(k, 4) dst[(y0 + k) * width + x] = sum[k]; }
  else EACH(k, 4) if (y0 + k < height) { WINDOW(k); dst[(y0 + k) * width + x] = sum[k]; }
}

// Short loops of known length unrolled, and several blocks merged.
KERNEL kmeans(float *R points, float *R centres, int *R labels, int n, int clusters, int axes) {
  int i = blockIdx.x * 512 + threadIdx.x, best[2] = {};
  float own[2][7], least[2] = {3.0e38f, 3.0e38f};
  EACH(b, 2) EACH(d, 7) own[b][d] = points[min(i + b * 256, n - 1) * 7 + d];
  EACH(c, 19) EACH(b, 2) {
    float distance = 0;
    EACH(d, 7) { float gap = own[b][d] - centres[c * 7 + d]; distance += gap * gap; }
    if (distance < least[b]) least[b] = distance, best[b] = c;
  }
  EACH(b, 2) if (i + b * 256 < n) labels[i + b * 256] = best[b];
}
__device__ inline void block_sums(float (&sums)[2]) {
  __shared__ float buf[2][128];
  int tid = threadIdx.x;
  EACH(b, 2) buf[b][tid] = sums[b];
  __syncthreads();
  EACH(s, 7) {
    if (tid < 64 >> s) EACH(b, 2) buf[b][tid] += buf[b][tid + (64 >> s)];
    __syncthreads();
  }
  EACH(b, 2) sums[b] = buf[b][0];
  __syncthreads();
}
KERNEL layer_norm(float *R x, float *R gain, float *R bias, float *R out, int rows, int n) {
  int row = blockIdx.x * 2, tid = threadIdx.x;
  float v[2][8], sum[2] = {}, squares[2] = {};
  __builtin_assume(tid >= 0 && tid < 128);
#define CELLS EACH(k, 8) if (int j = tid + k * 128; j < 1000)
  EACH(b, 2) CELLS sum[b] += v[b][k] = x[min(row + b, rows - 1) * 1000 + j];
  block_sums(sum);
  EACH(b, 2) { float mean = sum[b] / 1000; CELLS v[b][k] -= mean, squares[b] += v[b][k] * v[b][k]; }
  block_sums(squares);
  EACH(b, 2) if (row + b < rows) {
    float deviation = sqrtf(squares[b] / 1000 + 1e-5f);
    CELLS out[(row + b) * 1000 + j] = v[b][k] / deviation * gain[j] + bias[j];
  }
}
KERNEL scan(float *R x, float *R out, int n) {
  __shared__ float buf[4][256];
  int tid = threadIdx.x, i = blockIdx.x * 1024 + tid;
  EACH(b, 4) buf[b][tid] = i + b * 256 < n ? x[i + b * 256] : 0.f;
  __syncthreads();
  EACH(s, 8) {
    float earlier[4];
    EACH(b, 4) earlier[b] = tid >= 1 << s ? buf[b][tid - (1 << s)] : 0.f;
    __syncthreads();
    EACH(b, 4) buf[b][tid] += earlier[b];
    __syncthreads();
  }
  EACH(b, 4) if (i + b * 256 < n) out[i + b * 256] = buf[b][tid];
}

// Each thread's loop has a length of its own, so there is nothing to merge: only no overlap and the block's size.
KERNEL spmv(const int *R starts, const int *R columns, const float *R values, const float *R x, float *R y, int n) {
  int row = blockIdx.x * 256 + threadIdx.x;
  if (row >= n) return;
  float sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
  y[row] = sum;
}
KERNEL mandelbrot(float pitch, int *R steps, int height, int width) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y, n = 0;
  if (y >= height || x >= width) return;
  float c_re = x * pitch - 2.f, c_im = y * pitch - 1.1f, re = 0, im = 0;
  for (; n < 200 && re * re + im * im <= 4.f; n++) {
    float next_re = re * re - im * im + c_re;
    im = 2.f * re * im + c_im, re = next_re;
  }
  steps[y * width + x] = n;
}
