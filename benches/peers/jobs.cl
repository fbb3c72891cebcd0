// The jobs as OpenCL C. Axis 0 is the contiguous one. A 2-D job takes its sizes from the launch.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define IN(type) __global const type *restrict
#define OUT(type) __global type *restrict
#define GROUP 128
#define TILE 16

__kernel void saxpy(OUT(float) o, IN(float) x, IN(float) y, float a)
{
    size_t i = get_global_id(0);
    o[i] = a * x[i] + y[i];
}

__kernel void axpb_sin(OUT(double) o, IN(double) x, double a, double b)
{
    size_t i = get_global_id(0);
    o[i] = a * sin(x[i]) + b;
}

static float normal_cdf(float d)
{
    float k = 1 / (1 + 0.2316419f * fabs(d));
    float polynomial = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.3989422804f * exp(-0.5f * d * d) * polynomial;
    return d > 0 ? 1 - tail : tail;
}

__kernel void black_scholes(OUT(float) call, IN(float) spot, IN(float) strike, IN(float) years, float rate, float sigma)
{
    size_t i = get_global_id(0);
    float spread = sigma * sqrt(years[i]);
    float d = (log(spot[i] / strike[i]) + (rate + 0.5f * sigma * sigma) * years[i]) / spread;
    call[i] = spot[i] * normal_cdf(d) - strike[i] * exp(-rate * years[i]) * normal_cdf(d - spread);
}

__kernel void mandelbrot(OUT(int) turns, float left, float top, float step, int limit)
{
    int i = get_global_id(1), j = get_global_id(0), n = 0;
    float cx = left + step * j, cy = top + step * i, x = 0, y = 0;
    for (; n < limit && x * x + y * y <= 4; n++) {
        float real = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = real;
    }
    turns[i * get_global_size(0) + j] = n;
}

#define ADD_INDUCED(xj, yj, gamma) \
    double dx = xi - xj, dy = yi - yj, r2 = dx * dx + dy * dy; \
    if (r2 >= 1e-14) { \
        double swirl = gamma / (2 * M_PI * r2); \
        ui -= swirl * dy; \
        vi += swirl * dx; \
    }

__kernel void vortex(OUT(double) u, OUT(double) v, IN(double) x, IN(double) y, IN(double) gamma)
{
    int i = get_global_id(0), n = get_global_size(0);
    double xi = x[i], yi = y[i], ui = 0, vi = 0;
    for (int j = 0; j < n; j++) {
        ADD_INDUCED(x[j], y[j], gamma[j])
    }
    u[i] = ui, v[i] = vi;
}

__kernel void vortex_tiled(OUT(double) u, OUT(double) v, IN(double) x, IN(double) y, IN(double) gamma)
{
    __local double tile_x[GROUP], tile_y[GROUP], tile_gamma[GROUP];
    int i = get_global_id(0), mine = get_local_id(0), n = get_global_size(0);
    double xi = x[i], yi = y[i], ui = 0, vi = 0;
    for (int start = 0; start < n; start += GROUP) {
        tile_x[mine] = x[start + mine], tile_y[mine] = y[start + mine], tile_gamma[mine] = gamma[start + mine];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < GROUP; j++) {
            ADD_INDUCED(tile_x[j], tile_y[j], tile_gamma[j])
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    u[i] = ui, v[i] = vi;
}

__kernel void stencil(OUT(float) o, IN(float) u)
{
    long i = get_global_id(1), j = get_global_id(0), height = get_global_size(1), width = get_global_size(0);
    long at = i * width + j;
    if (i > 0 && i < height - 1 && j > 0 && j < width - 1)
        o[at] = 0.2f * (u[at] + u[at - width] + u[at + width] + u[at - 1] + u[at + 1]);
}

__kernel void matmul(OUT(float) c, IN(float) a, IN(float) b)
{
    long i = get_global_id(1), j = get_global_id(0), n = get_global_size(0);
    float total = 0;
    for (long k = 0; k < n; k++)
        total += a[i * n + k] * b[k * n + j];
    c[i * n + j] = total;
}

__kernel void matmul_tiled(OUT(float) c, IN(float) a, IN(float) b)
{
    __local float tile_a[TILE][TILE], tile_b[TILE][TILE];
    long i = get_global_id(1), j = get_global_id(0), row = get_local_id(1), column = get_local_id(0);
    long n = get_global_size(0);
    float total = 0;
    for (long start = 0; start < n; start += TILE) {
        tile_a[row][column] = a[i * n + start + column];
        tile_b[row][column] = b[(start + row) * n + j];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            total += tile_a[row][k] * tile_b[k][column];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[i * n + j] = total;
}

__kernel void spmv(OUT(double) o, IN(int) starts, IN(int) columns, IN(double) values, IN(double) x)
{
    size_t i = get_global_id(0);
    double total = 0;
    for (int k = starts[i], end = starts[i + 1]; k < end; k++)
        total += values[k] * x[columns[k]];
    o[i] = total;
}

__kernel void collatz(OUT(int) steps)
{
    size_t i = get_global_id(0);
    int count = 0;
    for (long n = i + 1; n != 1; count++)
        n = n & 1 ? 3 * n + 1 : n >> 1;
    steps[i] = count;
}

#define EDGE(left, right) \
    int falling = down[right] - up[left], rising = up[right] - down[left]; \
    int across = falling + rising + 2 * (here[right] - here[left]), along = falling - rising + 2 * (down[j] - up[j]); \
    edges[i * width + j] = min(abs(across) + abs(along), 255u);

__kernel void sobel(OUT(uchar) edges, IN(uchar) image)
{
    long i = get_global_id(1), j = get_global_id(0), height = get_global_size(1), width = get_global_size(0);
    __global const uchar *up = image + max(i - 1, 0L) * width, *here = image + i * width;
    __global const uchar *down = image + min(i + 1, height - 1) * width;
    if (j > 0 && j < width - 1) {
        EDGE(j - 1, j + 1)
    } else {
        EDGE(max(j - 1, 0L), min(j + 1, width - 1))
    }
}

__kernel void lookup(OUT(float) o, IN(float) x, IN(float) table)
{
    size_t i = get_global_id(0);
    int k = x[i];
    o[i] = table[k] + (x[i] - k) * (table[k + 1] - table[k]);
}

// One atomic for each value, as pykern's kernel is written.
__kernel void histogram(__global int *counts, IN(uchar) values)
{
    atomic_add(&counts[values[get_global_id(0)]], 1);
}

// What suits a CPU: each work-item counts a stretch by itself.
__kernel void histogram_in_parts(__global int *counts, IN(uchar) values, int n)
{
    int own[256] = {0}, share = (n + get_global_size(0) - 1) / get_global_size(0), first = get_global_id(0) * share;
    for (int at = first; at < min(first + share, n); at++)
        own[values[at]]++;
    for (int at = 0; at < 256; at++)
        atomic_add(&counts[at], own[at]);
}

static uint xorshift(uint state)
{
    state ^= state << 13;
    state ^= state >> 17;
    return state ^ (state << 5);
}

__kernel void monte_carlo(OUT(float) distance, IN(uint) seeds, int samples)
{
    uint state = seeds[get_global_id(0)];
    float total = 0;
    for (int sample = 0; sample < samples; sample++) {
        float x = (int)((state = xorshift(state)) >> 8) * 0x1p-24f;
        float y = (int)((state = xorshift(state)) >> 8) * 0x1p-24f;
        total += sqrt(x * x + y * y);
    }
    distance[get_global_id(0)] = total / samples;
}
