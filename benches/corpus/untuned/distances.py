"""Distances and clustering."""

import math

from words import f64, i32, ints, job, private_array, rand, zeros

EARTH_RADIUS_KM = 6371.0
CLUSTERS = 8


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
