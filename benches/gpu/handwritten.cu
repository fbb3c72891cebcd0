// The jobs' kernels as a CUDA programmer would write them: the same algorithms, 32-bit indices and no checks.
// Each takes the launch's shape after its own arguments. The last axis runs along x.

#define KERNEL extern "C" __global__ void

constexpr int GROUP = 128;
constexpr int TILE = 16;
constexpr double TWO_PI = 6.283185307179586;

__device__ int id_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int id_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

KERNEL saxpy(float* __restrict__ o, const float* __restrict__ x, const float* __restrict__ y, float a, int n) {
    int i = id_x();
    if (i < n) o[i] = a * x[i] + y[i];
}

KERNEL axpb_sin(double* __restrict__ o, const double* __restrict__ x, double a, double b, int n) {
    int i = id_x();
    if (i < n) o[i] = a * sin(x[i]) + b;
}

__device__ float normal_cdf(float d) {
    float k = 1 / (1 + 0.2316419f * fabsf(d));
    float polynomial =
        k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.3989422804f * expf(-0.5f * d * d) * polynomial;
    return d > 0 ? 1 - tail : tail;
}

KERNEL black_scholes(float* __restrict__ call, const float* __restrict__ spot, const float* __restrict__ strike,
                     const float* __restrict__ years, float rate, float sigma, int n) {
    int i = id_x();
    if (i >= n) return;
    float spread = sigma * sqrtf(years[i]);
    float d = (logf(spot[i] / strike[i]) + (rate + 0.5f * sigma * sigma) * years[i]) / spread;
    call[i] = spot[i] * normal_cdf(d) - strike[i] * expf(-rate * years[i]) * normal_cdf(d - spread);
}

KERNEL mandelbrot(int* turns, float left, float top, float step, int limit, int height, int width) {
    int i = id_y(), j = id_x();
    if (i >= height || j >= width) return;
    float cx = left + step * j, cy = top + step * i, x = 0, y = 0;
    int n = 0;
    for (; n < limit && x * x + y * y <= 4; n++) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }
    turns[i * width + j] = n;
}

__device__ void add_induced(double dx, double dy, double gamma, double& u, double& v) {
    double r2 = dx * dx + dy * dy;
    if (r2 >= 1e-14) {
        double swirl = gamma / (TWO_PI * r2);
        u -= swirl * dy;
        v += swirl * dx;
    }
}

KERNEL vortex(double* __restrict__ u, double* __restrict__ v, const double* __restrict__ x,
              const double* __restrict__ y, const double* __restrict__ gamma, int n) {
    int i = id_x();
    if (i >= n) return;
    double xi = x[i], yi = y[i], ui = 0, vi = 0;
    for (int j = 0; j < n; j++) add_induced(xi - x[j], yi - y[j], gamma[j], ui, vi);
    u[i] = ui;
    v[i] = vi;
}

KERNEL vortex_tiled(double* __restrict__ u, double* __restrict__ v, const double* __restrict__ x,
                    const double* __restrict__ y, const double* __restrict__ gamma, int n) {
    __shared__ double tile_x[GROUP], tile_y[GROUP], tile_gamma[GROUP];
    int i = id_x(), mine = threadIdx.x;
    double xi = x[i], yi = y[i], ui = 0, vi = 0;
    for (int start = 0; start < n; start += GROUP) {
        tile_x[mine] = x[start + mine];
        tile_y[mine] = y[start + mine];
        tile_gamma[mine] = gamma[start + mine];
        __syncthreads();
        for (int j = 0; j < GROUP; j++) add_induced(xi - tile_x[j], yi - tile_y[j], tile_gamma[j], ui, vi);
        __syncthreads();
    }
    u[i] = ui;
    v[i] = vi;
}

KERNEL stencil(float* __restrict__ o, const float* __restrict__ u, int height, int width) {
    int i = id_y(), j = id_x(), at = i * width + j;
    if (0 < i && i < height - 1 && 0 < j && j < width - 1) {
        o[at] = 0.2f * (u[at] + u[at - width] + u[at + width] + u[at - 1] + u[at + 1]);
    }
}

// The matrices are square.
KERNEL matmul(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b, int height, int n) {
    int i = id_y(), j = id_x();
    if (i >= height || j >= n) return;
    float total = 0;
    for (int k = 0; k < n; k++) total += a[i * n + k] * b[k * n + j];
    c[i * n + j] = total;
}

KERNEL matmul_tiled(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b, int, int n) {
    __shared__ float tile_a[TILE][TILE], tile_b[TILE][TILE];
    int i = id_y(), j = id_x(), row = threadIdx.y, column = threadIdx.x;
    float total = 0;
    for (int start = 0; start < n; start += TILE) {
        tile_a[row][column] = a[i * n + start + column];
        tile_b[row][column] = b[(start + row) * n + j];
        __syncthreads();
        for (int k = 0; k < TILE; k++) total += tile_a[row][k] * tile_b[k][column];
        __syncthreads();
    }
    c[i * n + j] = total;
}

KERNEL spmv(double* __restrict__ o, const int* __restrict__ starts, const int* __restrict__ columns,
            const double* __restrict__ values, const double* __restrict__ x, int n) {
    int i = id_x();
    if (i >= n) return;
    double total = 0;
    for (int k = starts[i]; k < starts[i + 1]; k++) total += values[k] * x[columns[k]];
    o[i] = total;
}

KERNEL collatz(int* steps, int n) {
    int i = id_x();
    if (i >= n) return;
    int count = 0;
    for (unsigned long long value = i + 1; value != 1; count++) value = value % 2 ? 3 * value + 1 : value / 2;
    steps[i] = count;
}

KERNEL sobel(unsigned char* __restrict__ edges, const unsigned char* __restrict__ image, int height, int width) {
    int i = id_y(), j = id_x();
    if (i >= height || j >= width) return;
    int up = max(i - 1, 0) * width, row = i * width, down = min(i + 1, height - 1) * width;
    int left = max(j - 1, 0), right = min(j + 1, width - 1);
    int a = image[up + left], b = image[up + j], c = image[up + right];
    int d = image[row + left], f = image[row + right];
    int g = image[down + left], h = image[down + j], k = image[down + right];
    int across = c + 2 * f + k - a - 2 * d - g, along = g + 2 * h + k - a - 2 * b - c;
    edges[row + j] = min(abs(across) + abs(along), 255);
}

KERNEL lookup(float* __restrict__ o, const float* __restrict__ x, const float* __restrict__ table, int n) {
    int i = id_x();
    if (i >= n) return;
    int k = x[i];
    o[i] = table[k] + (x[i] - k) * (table[k + 1] - table[k]);
}

KERNEL histogram(int* __restrict__ counts, const unsigned char* __restrict__ values, int n) {
    int i = id_x();
    if (i < n) atomicAdd(&counts[values[i]], 1);
}

__device__ float draw(unsigned& state) {
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return (state >> 8) * 0x1p-24f;
}

KERNEL monte_carlo(float* __restrict__ distance, const unsigned* __restrict__ seeds, int samples, int n) {
    int i = id_x();
    if (i >= n) return;
    unsigned state = seeds[i];
    float total = 0;
    for (int k = 0; k < samples; k++) {
        float x = draw(state), y = draw(state);
        total += sqrtf(x * x + y * y);
    }
    distance[i] = total / samples;
}

KERNEL scatter_add(float* __restrict__ sums, const int* __restrict__ places, const float* __restrict__ values, int n) {
    int i = id_x();
    if (i < n) atomicAdd(&sums[places[i]], values[i]);
}
