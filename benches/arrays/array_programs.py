"""Fifteen programs in plain NumPy. Every system gets this same text."""

import numpy as np


def relax(u, steps):
    for _ in range(steps):
        u[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    return np.abs(u - u.sum(axis=0) / len(u)).sum(axis=1)


def laplacian(a):
    return a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2] - 4 * a[1:-1, 1:-1]


def reaction(u, v, steps):
    for _ in range(steps):
        inner_u, inner_v = u[1:-1, 1:-1], v[1:-1, 1:-1]
        made = inner_u * inner_v * inner_v
        change_u = 0.16 * laplacian(u) - made + 0.06 * (1 - inner_u)
        change_v = 0.08 * laplacian(v) + made - 0.122 * inner_v
        inner_u += change_u
        inner_v += change_v
    return v


def life(board, steps):
    for _ in range(steps):
        rows = board[:-2] + board[1:-1] + board[2:]
        around = rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] - board[1:-1, 1:-1]
        board[1:-1, 1:-1] = (around == 3) | ((around == 2) & (board[1:-1, 1:-1] == 1))
    return board


def normal_cdf(x):
    t = 1 / (1 + 0.2316419 * np.abs(x))
    series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    tail = np.exp(-0.5 * x * x) * 0.3989422804 * series
    return np.where(x > 0, 1 - tail, tail)


def options(spot, strike, years):
    spread = 0.3 * np.sqrt(years)
    d = (np.log(spot / strike) + 0.065 * years) / spread
    return spot * normal_cdf(d) - strike * np.exp(-0.02 * years) * normal_cdf(d - spread)


def haversine(latitude, longitude):
    rise, run = np.diff(latitude), np.diff(longitude)
    h = np.sin(rise / 2) ** 2 + np.cos(latitude[:-1]) * np.cos(latitude[1:]) * np.sin(run / 2) ** 2
    return np.cumsum(2 * 6371.0 * np.arcsin(np.sqrt(h)))


def standardise(x):
    centred = x - x.sum(axis=0) / len(x)
    return np.clip(centred / np.sqrt((centred * centred).sum(axis=0) / len(x)), -3, 3)


def log_softmax(scores):
    shifted = scores - scores.max()
    return shifted - np.log(np.exp(shifted).sum(axis=1)).reshape(-1, 1)


def nearest(points, centres):
    distances = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2)
    return np.argmin(distances, axis=1)


def logistic(x, y, steps):
    w = np.zeros(x.shape[1])
    for _ in range(steps):
        w -= 0.1 * ((1 / (1 + np.exp(-(x @ w))) - y) @ x) / len(y)
    return w


def apply_poisson(p):
    q = 2.5 * p
    q[1:] -= p[:-1]
    q[:-1] -= p[1:]
    return q


def conjugate_gradients(b, steps):
    x, r, p = np.zeros_like(b), b.copy(), b.copy()
    rr = r @ r
    for _ in range(steps):
        q = apply_poisson(p)
        alpha = rr / (p @ q)
        x += alpha * p
        r -= alpha * q
        previous, rr = rr, r @ r
        p = r + rr / previous * p
    return x


def two_layers(x, first, second):
    return np.tanh(np.maximum(x @ first + 0.1, 0) @ second)


def outliers(x):
    far = np.abs(x - x.mean()) > 2 * x.std()
    kept = x[~far]
    x[far] = kept.mean()
    return kept


def bilinear(image, rows, columns):
    i, j = rows.astype(np.int64), columns.astype(np.int64)
    down, across, flat, at = rows - i, columns - j, image.ravel(), i * image.shape[1] + j
    upper = flat[at] * (1 - across) + flat[at + 1] * across
    lower = flat[at + image.shape[1]] * (1 - across) + flat[at + image.shape[1] + 1] * across
    return upper * (1 - down) + lower * down


def deciles(x):
    edges = np.sort(x[::8])[:: len(x) // 80]
    return np.bincount(np.searchsorted(edges, x))


def tridiagonal(diagonal, right):
    """Many small statements: each system is a column."""
    for k in range(1, len(right)):
        factor = -1 / diagonal[k - 1]
        diagonal[k] += factor
        right[k] -= factor * right[k - 1]
    right[-1] /= diagonal[-1]
    for k in range(len(right) - 2, -1, -1):
        right[k] = (right[k] + right[k + 1]) / diagonal[k]
    return right
