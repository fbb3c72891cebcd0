"""Distances and clustering."""

import math

from words import f32, f64, helper, i32, ints, job, rand, u8, zeros


@helper
def squared_distance(a, b):
    total = 0.0
    for k in range(len(a)):
        total += (a[k] - b[k]) ** 2
    return total


@job(lambda: ((601, 750), [zeros(601, 750), rand(601, 50) - 0.5, rand(750, 50) - 0.5], 1e-5))
def cosine_distance(i, j, out, a, b):
    dot, norm_a, norm_b = f32(0), f32(0), f32(0)
    for k in range(a.shape[1]):
        dot += a[i, k] * b[j, k]
        norm_a += a[i, k] * a[i, k]
        norm_b += b[j, k] * b[j, k]
    out[i, j] = 1 - dot / math.sqrt(norm_a * norm_b)


@job(lambda: ((3001,), [zeros(3001, dtype=i32), rand(3001, 3, dtype=f64), 0.15], 0))
def core_points(i, counts, points, radius):
    """DBSCAN's first step."""
    near = 0
    for j in range(points.shape[0]):
        if j != i and squared_distance(points[i], points[j]) < radius * radius:
            near += 1
    counts[i] = near


@job(lambda: ((1500,), [zeros(1500, 2, dtype=f64), rand(1500, 2, dtype=f64), 0.1], 1e-12))
def mean_shift(i, out, points, bandwidth):
    x, y, total = 0.0, 0.0, 0.0
    for j in range(len(points)):
        dx = points[j, 0] - points[i, 0]
        dy = points[j, 1] - points[i, 1]
        weight = math.exp(-(dx * dx + dy * dy) / (2 * bandwidth**2))
        x += weight * points[j, 0]
        y += weight * points[j, 1]
        total += weight
    out[i, 0] = x / total
    out[i, 1] = y / total


@job(lambda: ((700,), [zeros(700, dtype=i32), ints(256, 700, 128, dtype=u8), ints(256, 901, 128, dtype=u8, seed=3)], 0))
def match_descriptors(i, match, queries, known):
    best, best_at = 1 << 30, -1
    for j in range(known.shape[0]):
        distance = 0
        for k in range(known.shape[1]):
            distance += abs(i32(queries[i, k]) - i32(known[j, k]))
        if distance < best:
            best, best_at = distance, j
    match[i] = best_at
