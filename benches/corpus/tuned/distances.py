"""Distances and clustering."""

import math

from words import f32, f64, helper, i32, ints, job, private_array, rand, u8, zeros

EARTH_RADIUS_KM = 6371.0
CLUSTERS = 8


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


def places(count):
    """Latitudes and longitudes, in degrees."""
    return rand(count, dtype=f64) * 140 - 70, rand(count, dtype=f64, seed=9) * 360 - 180


@job(lambda: ((512, 383), [zeros(512, 383, dtype=f64), *places(512), *places(383)], 1e-10))
def haversine(i, j, km, lat_a, lon_a, lat_b, lon_b):
    phi1 = math.radians(lat_a[i])
    phi2 = math.radians(lat_b[j])
    dphi = phi2 - phi1
    dlambda = math.radians(lon_b[j] - lon_a[i])
    h = math.sin(dphi / 2) ** 2 + math.cos(phi1) * math.cos(phi2) * math.sin(dlambda / 2) ** 2
    km[i, j] = 2 * EARTH_RADIUS_KM * math.asin(math.sqrt(h))


@job(lambda: ((1024,), [zeros(1024), rand(1024, 10), ints(CLUSTERS, 1024, dtype=i32)], 1e-4))
def silhouette(i, score, x, labels):
    n, features = x.shape
    sums = private_array(CLUSTERS, f64)
    sizes = private_array(CLUSTERS, i32)
    for c in range(CLUSTERS):
        sums[c] = 0.0
        sizes[c] = 0
    for other in range(n):
        d2 = 0.0
        for f in range(features):
            diff = x[i, f] - x[other, f]
            d2 += diff * diff
        sums[labels[other]] += math.sqrt(d2)
        sizes[labels[other]] += 1
    own = labels[i]
    a = sums[own] / (sizes[own] - 1)
    b = math.inf
    for c in range(CLUSTERS):
        if c != own and sizes[c] > 0:
            b = min(b, sums[c] / sizes[c])
    score[i] = (b - a) / max(a, b)
