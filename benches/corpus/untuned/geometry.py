"""Distance fields and overlaps."""

import math

import numpy as np

from words import helper, job, rand, zeros

MAX_STEPS = 64
FAR = 12.0


def boxes(count):
    """Left, top, right and bottom."""
    corner, size = rand(count, 2) * 500, 20 + rand(count, 2, seed=5) * 200
    return np.hstack([corner, corner + size])


@helper
def torus(x, y, z, major, minor):
    ring = math.sqrt(x * x + z * z) - major
    return math.sqrt(ring * ring + y * y) - minor


@helper
def cube(x, y, z, half):
    qx, qy, qz = abs(x) - half, abs(y) - half, abs(z) - half
    outside = math.sqrt(max(qx, 0.0) ** 2 + max(qy, 0.0) ** 2 + max(qz, 0.0) ** 2)
    return outside + min(max(qx, qy, qz), 0.0)


@helper
def scene(x, y, z):
    return min(torus(x + 1.0, y + 0.5, z - 4.0, 0.9, 0.3), cube(x - 1.2, y + 0.3, z - 4.5, 0.7), y + 1.0)


# One rounding can add a step to a ray, so the tolerance is loose.
@job(lambda: ((192, 256), [zeros(192, 256), 1.2], 1e-2))
def sphere_trace(py, px, depth, focal):
    u = (px + 0.5 - 0.5 * depth.shape[1]) / depth.shape[0]
    v = 0.5 - (py + 0.5) / depth.shape[0]
    scale = 1.0 / math.sqrt(u * u + v * v + focal * focal)
    t = 0.0
    steps = 0
    while steps < MAX_STEPS and t < FAR:
        gap = scene(t * u * scale, t * v * scale, t * focal * scale)
        if gap < 1e-3:
            break
        t += gap
        steps += 1
    depth[py, px] = min(t, FAR)


@job(lambda: ((2001, 777), [zeros(2001, 777), boxes(2001), boxes(777)], 1e-5))
def box_overlap(n, k, iou, anchors, targets):
    """Intersection over union."""
    a, b = anchors[n], targets[k]
    width = min(a[2], b[2]) - max(a[0], b[0])
    height = min(a[3], b[3]) - max(a[1], b[1])
    if width > 0 and height > 0:
        shared = width * height
        union = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared
        iou[n, k] = shared / union
    else:
        iou[n, k] = 0
