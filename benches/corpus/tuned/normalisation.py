"""Row-wise normalisation."""

import math

from words import f32, f64, job, rand, zeros


@job(lambda: ((3000,), [zeros(3000, 768), rand(3000, 768), rand(768), rand(768, seed=2)], 1e-5))
def layer_norm(i, out, x, gamma, beta):
    n = x.shape[1]
    mean = f32(0)
    for k in range(n):
        mean += x[i, k]
    mean /= f32(n)
    variance = f32(0)
    for k in range(n):
        d = x[i, k] - mean
        variance += d * d
    scale = f32(1) / math.sqrt(variance / f32(n) + f32(1e-5))
    for k in range(n):
        out[i, k] = (x[i, k] - mean) * scale * gamma[k] + beta[k]


@job(lambda: ((30011,), [zeros(30011, 37), rand(30011, 37) * 12], 1e-5))
def log_softmax(i, out, logits):
    row = logits[i]
    top = -math.inf
    for value in row:
        top = max(top, value)
    total = 0.0
    for value in row:
        total += math.exp(value - top)
    shift = top + math.log(total)
    for k in range(len(row)):
        out[i, k] = row[k] - shift


@job(lambda: ((4999,), [zeros(4999, 301, dtype=f64), rand(4999, 301, dtype=f64)], 1e-12))
def min_max_scale(i, out, x):
    low = high = x[i, 0]
    for k in range(1, x.shape[1]):
        if x[i, k] < low:
            low = x[i, k]
        if x[i, k] > high:
            high = x[i, k]
    for k in range(x.shape[1]):
        out[i, k] = (x[i, k] - low) / (high - low)
