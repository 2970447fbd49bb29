// The kernels of rodinia.py in CUDA C++. They are modelled on Rodinia's.

#define KERNEL extern "C" __global__ void
#define X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))

KERNEL hotspot(int steps, float *power, float *src, float *dst, int n, int border, float cap, float rx,
               float ry, float rz, float dt) {
  __shared__ float temp[16][16], watts[16][16], fresh[16][16];
  int tx = threadIdx.x, ty = threadIdx.y;
  float rate = dt / cap, gx = 1 / rx, gy = 1 / ry, gz = 1 / rz;
  int top = (16 - 2 * steps) * blockIdx.y - border, left = (16 - 2 * steps) * blockIdx.x - border,
      y = top + ty, x = left + tx;
  if (0 <= y && y <= n - 1 && 0 <= x && x <= n - 1) {
    temp[ty][tx] = src[n * y + x];
    watts[ty][tx] = power[n * y + x];
  }
  __syncthreads();
  int y0 = max(-top, 0), y1 = min(n - 1 - top, 15), x0 = max(-left, 0), x1 = min(n - 1 - left, 15);
  int north = max(ty - 1, y0), south = min(ty + 1, y1), west = max(tx - 1, x0), east = min(tx + 1, x1);
  bool done = false;
  for (int s = 0; s < steps; s++) {
    done = false;
    if (s + 1 <= tx && tx <= 14 - s && s + 1 <= ty && ty <= 14 - s && x0 <= tx && tx <= x1 && y0 <= ty &&
        ty <= y1) {
      done = true;
      fresh[ty][tx] =
          temp[ty][tx] +
          rate * (watts[ty][tx] + (temp[south][tx] + temp[north][tx] - 2.0 * temp[ty][tx]) * gy +
                  (temp[ty][east] + temp[ty][west] - 2.0 * temp[ty][tx]) * gx + (80.f - temp[ty][tx]) * gz);
    }
    __syncthreads();
    if (s == steps - 1) break;
    if (done) temp[ty][tx] = fresh[ty][tx];
    __syncthreads();
  }
  if (done) dst[n * y + x] = fresh[ty][tx];
}

KERNEL hotspot3d(float *p, float *src, float *dst, float rate, int n, int layers, float side, float vertical,
                 float centre) {
  int i = X, j = Y, c = i + j * n, plane = n * n;
  int west = i == 0 ? c : c - 1, east = i == n - 1 ? c : c + 1, north = j == 0 ? c : c - n,
      south = j == n - 1 ? c : c + n;
  float below = src[c], here = below, above = src[c + plane];
  auto layer = [&] {
    dst[c] = centre * here + side * src[west] + side * src[east] + side * src[south] + side * src[north] +
             vertical * below + vertical * above + rate * p[c] + vertical * 80.f;
    c += plane, west += plane, east += plane, north += plane, south += plane;
  };
  layer();
  for (int k = 1; k < layers - 1; k++) {
    below = here, here = above, above = src[c + plane];
    layer();
  }
  below = here, here = above;
  layer();
}

KERNEL pathfinder(int steps, int *wall, int *src, int *dst, int cols, int first, int border) {
  __shared__ int old[256], fresh[256];
  int t = threadIdx.x, left = (256 - 2 * steps) * blockIdx.x - border, x = left + t, x0 = max(-left, 0),
      x1 = min(cols - 1 - left, 255);
  int west = max(t - 1, x0), east = min(t + 1, x1);
  bool valid = x0 <= t && t <= x1, done = false;
  if (0 <= x && x <= cols - 1) old[t] = src[x];
  __syncthreads();
  for (int s = 0; s < steps; s++) {
    done = false;
    if (s + 1 <= t && t <= 254 - s && valid) {
      done = true;
      fresh[t] = min(min(old[west], old[t]), old[east]) + wall[cols * (first + s) + x];
    }
    __syncthreads();
    if (s == steps - 1) break;
    if (done) old[t] = fresh[t];
    __syncthreads();
  }
  if (done) dst[x] = fresh[t];
}

KERNEL srad(int rows, int count, int *up, int *down, int *right, int *left, float *dn, float *ds, float *de,
            float *dw, float q0, float *coefficient, float *image) {
  int e = blockIdx.x * 512 + threadIdx.x, row = (e + 1) % rows - 1, col = (e + 1) / rows;
  if ((e + 1) % rows == 0) row = rows - 1, col = col - 1;
  if (e < count) {
    float v = image[e], n = image[up[row] + rows * col] - v, s = image[down[row] + rows * col] - v;
    float w = image[row + rows * left[col]] - v, east = image[row + rows * right[col]] - v;
    float g = (n * n + s * s + w * w + east * east) / (v * v), lap = (n + s + w + east) / v;
    float num = 0.5 * g - 0.0625 * (lap * lap), den = 1 + 0.25 * lap;
    den = (num / (den * den) - q0) / (q0 * (1 + q0));
    float c = 1.0 / (1.0 + den);
    if (c < 0) c = 0;
    else if (c > 1) c = 1;
    dn[e] = n, ds[e] = s, dw[e] = w, de[e] = east, coefficient[e] = c;
  }
}

KERNEL bp_forward(float *inputs, float *weights, float *partial, int hidden) {
  __shared__ float node[16], tile[16][16];
  int by = blockIdx.y, tx = threadIdx.x, ty = threadIdx.y,
      at = (hidden + 1) * 16 * by + (hidden + 1) * ty + tx + 1 + (hidden + 1);
  if (tx == 0) node[ty] = inputs[16 * by + ty + 1];
  __syncthreads();
  tile[ty][tx] = weights[at];
  __syncthreads();
  tile[ty][tx] = tile[ty][tx] * node[ty];
  __syncthreads();
  for (int level = 1; level < 5; level++) {
    int span = 1 << level;
    if (ty % span == 0) tile[ty][tx] = tile[ty][tx] + tile[ty + span / 2][tx];
    __syncthreads();
  }
  weights[at] = tile[ty][tx];
  __syncthreads();
  if (tx == 0) partial[by * hidden + ty] = tile[tx][ty];
}

KERNEL bp_adjust(float *delta, int hidden, float *layer, float *w, float *old) {
  int by = blockIdx.y, tx = threadIdx.x, ty = threadIdx.y;
  int at = (hidden + 1) * 16 * by + (hidden + 1) * ty + tx + 1 + (hidden + 1), y = 16 * by + ty + 1,
      x = tx + 1;
  w[at] += 0.3 * delta[x] * layer[y] + 0.3 * old[at];
  old[at] = 0.3 * delta[x] * layer[y] + 0.3 * old[at];
  __syncthreads();
  if (ty == 0 && by == 0) {
    w[x] += 0.3 * delta[x] + 0.3 * old[x];
    old[x] = 0.3 * delta[x] + 0.3 * old[x];
  }
}

KERNEL lud(float *m, int n, int offset) {
  __shared__ float upper[16][16], lower[16][16];
  int tx = threadIdx.x, ty = threadIdx.y, row = offset + (blockIdx.y + 1) * 16,
      col = offset + (blockIdx.x + 1) * 16;
  upper[ty][tx] = m[(offset + ty) * n + col + tx];
  lower[ty][tx] = m[(row + ty) * n + offset + tx];
  __syncthreads();
  float total = 0;
  for (int k = 0; k < 16; k++) total += lower[ty][k] * upper[k][tx];
  m[(row + ty) * n + col + tx] -= total;
}

KERNEL nw(int *reference, int *score, int cols, int penalty, int diagonal) {
  __shared__ int tile[17][17], match[16][16];
  int bx = blockIdx.x, t = threadIdx.x, corner = cols * 16 * (diagonal - 1 - bx) + 16 * bx,
      at = corner + t + cols + 1;
  auto cell = [&](int y, int x) {
    tile[y][x] = max(max(tile[y - 1][x - 1] + match[y - 1][x - 1], tile[y][x - 1] - penalty),
                     tile[y - 1][x] - penalty);
  };
  if (t == 0) tile[0][0] = score[corner];
  for (int y = 0; y < 16; y++) match[y][t] = reference[at + cols * y];
  __syncthreads();
  tile[t + 1][0] = score[corner + cols + cols * t];
  __syncthreads();
  tile[0][t + 1] = score[corner + t + 1];
  __syncthreads();
  for (int m = 0; m < 16; m++) {
    if (t <= m) cell(m - t + 1, t + 1);
    __syncthreads();
  }
  for (int m = 14; m >= 0; m--) {
    if (t <= m) cell(16 - t, t + 16 - m);
    __syncthreads();
  }
  for (int y = 0; y < 16; y++) score[at + y * cols] = tile[y + 1][t + 1];
}

struct Particle {
  double v, x, y, z;
};

KERNEL lavamd(double alpha, int boxes, int *counts, int *near, Particle *r, double *q, Particle *f) {
  __shared__ Particle home[100], other[100];
  __shared__ double charge[100];
  int box = blockIdx.x, t = threadIdx.x;
  if (box < boxes) {
    double a2 = 2.0 * alpha * alpha;
    for (int w = t; w < 100; w += 128) home[w] = r[box * 100 + w];
    __syncthreads();
    for (int k = 0; k < 1 + counts[box]; k++) {
      int first = 100 * (k == 0 ? box : near[box * 26 + k - 1]);
      for (int w = t; w < 100; w += 128) other[w] = r[first + w], charge[w] = q[first + w];
      __syncthreads();
      for (int w = t; w < 100; w += 128)
        for (int j = 0; j < 100; j++) {
          double r2 = home[w].v + other[j].v -
                      (home[w].x * other[j].x + home[w].y * other[j].y + home[w].z * other[j].z),
                 v = exp(-(a2 * r2));
          double fx = 2 * v * (home[w].x - other[j].x), fy = 2 * v * (home[w].y - other[j].y),
                 fz = 2 * v * (home[w].z - other[j].z);
          Particle &force = f[box * 100 + w];
          force.v += charge[j] * v, force.x += charge[j] * fx, force.y += charge[j] * fy,
              force.z += charge[j] * fz;
        }
      __syncthreads();
    }
  }
}

KERNEL gaussian(float *m, float *a, float *b, int n, int t) {
  int x = X, y = Y;
  if (x >= n - 1 - t || y >= n - t) return;
  a[n * (x + 1 + t) + y + t] -= m[n * (x + 1 + t) + t] * a[n * t + y + t];
  if (y == 0) b[x + 1 + t] -= m[n * (x + 1 + t) + y + t] * b[t];
}

KERNEL bfs(int *nodes, int *edges, bool *frontier, bool *following, bool *visited, int *cost, int n) {
  int v = blockIdx.x * 512 + threadIdx.x;
  if (v < n && frontier[v]) {
    frontier[v] = false;
    for (int e = nodes[2 * v]; e < nodes[2 * v] + nodes[2 * v + 1]; e++) {
      int w = edges[e];
      if (!visited[w]) cost[w] = cost[v] + 1, following[w] = true;
    }
  }
}

KERNEL nn(float *places, float *distances, int n, float lat, float lng) {
  int i = blockDim.x * (gridDim.x * blockIdx.y + blockIdx.x) + threadIdx.x;
  if (i < n)
    distances[i] = sqrtf((lat - places[2 * i]) * (lat - places[2 * i]) +
                         (lng - places[2 * i + 1]) * (lng - places[2 * i + 1]));
}

KERNEL kmeans(float *features, int width, int n, int k, float *centres, int *member) {
  int p = (gridDim.x * blockIdx.y + blockIdx.x) * blockDim.x + threadIdx.x;
  if (p < n) {
    int best = -1;
    float least = 3e38f;
    for (int c = 0; c < k; c++) {
      float total = 0;
      for (int j = 0; j < width; j++) {
        float d = features[p + j * n] - centres[c * width + j];
        total += d * d;
      }
      if (total < least) best = c, least = total;
    }
    member[p] = best;
  }
}
