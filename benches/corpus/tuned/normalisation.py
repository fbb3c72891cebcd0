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


def with_gaps(rows, columns):
    """A tenth of the values are missing, and marked with -999."""
    table = rand(rows, columns, dtype=f64) * 30
    table[rand(rows, columns, seed=6) < 0.1] = -999.0
    return table


@job(lambda: ((8, 256), [zeros(8, 256, 1024), *(rand(2, 8, 256, 1024) - 0.5), rand(1024), f32(1e-6)], 1e-5))
def residual_rms_norm(b, t, y, x, residual, weight, eps):
    hidden = x.shape[2]
    squares = f32(0.0)
    for h in range(hidden):
        v = x[b, t, h] + residual[b, t, h]
        y[b, t, h] = v
        squares += v * v
    rms = math.sqrt(squares / hidden + eps)
    for h in range(hidden):
        y[b, t, h] *= weight[h] / rms


@job(lambda: ((6007,), [zeros(6007, 173, dtype=f64), with_gaps(6007, 173), -999.0], 1e-11))
def z_score_with_gaps(row, z, table, missing):
    """Welford's mean and variance, over the values that are there."""
    count = 0
    mean = 0.0
    m2 = 0.0
    for value in table[row]:
        if value == missing:
            continue
        count += 1
        delta = value - mean
        mean += delta / count
        m2 += delta * (value - mean)
    std = math.sqrt(m2 / (count - 1)) if count > 1 else 1.0
    for col in range(table.shape[1]):
        value = table[row, col]
        z[row, col] = 0.0 if value == missing else (value - mean) / std
