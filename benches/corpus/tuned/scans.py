"""Scans along rows."""

from words import f64, i32, ints, job, rand, u8, zeros


@job(lambda: ((2160,), [zeros(2160, 1919, dtype=i32), ints(256, 2160, 1919, dtype=u8)], 0))
def cumulative_sum(i, out, image):
    total = i32(0)
    for j in range(image.shape[1]):
        total += image[i, j]
        out[i, j] = total


@job(lambda: ((1003,), [zeros(1003, 2500), rand(1003, 2500), 0.05], 1e-5))
def moving_average(i, out, x, alpha):
    out[i, 0] = x[i, 0]
    for t in range(1, x.shape[1]):
        out[i, t] = alpha * x[i, t] + (1 - alpha) * out[i, t - 1]


@job(lambda: ((1500,), [zeros(1500, 1261, dtype=f64), 100 + (rand(1500, 1261, dtype=f64) - 0.5).cumsum(axis=1)], 1e-12))
def drawdown(i, out, prices):
    peak = 0.0
    for t in range(prices.shape[1]):
        peak = max(peak, prices[i, t])
        out[i, t] = 1.0 - prices[i, t] / peak
