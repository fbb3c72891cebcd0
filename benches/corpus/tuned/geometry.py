"""Rays, polygons, sampling and overlaps. One rounding can turn a hit into a miss, so some tolerances are loose."""

import math

import numpy as np

from words import f32, f64, helper, job, rand, u8, zeros

MAX_STEPS = 64
FAR = 12.0


def scattered_spheres(count):
    """Centres in front of the camera, and radii."""
    return rand(count, 4) * f32([6, 6, 5, 0.5]) + f32([-3, -3, 4, 0.1])


def scattered_triangles(count):
    return (rand(count, 1, 3) * 2 - 1) + (rand(count, 3, 3, seed=2) - 0.5) * 0.7


def star(corners):
    angles, radii = np.linspace(0, 2 * np.pi, corners, endpoint=False), 0.2 + 0.3 * rand(corners, dtype=f64)
    return 0.5 + np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


@helper
def vector(rows, at):
    return rows[at, 0], rows[at, 1], rows[at, 2]


@helper
def minus(a, b):
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@helper
def dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def cross(a, b):
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def lerp(a, b, t):
    return a + t * (b - a)


@job(lambda: ((300, 450), [zeros(300, 450), scattered_spheres(41)], 1e-2))
def ray_spheres(i, j, depth, spheres):
    height, width = depth.shape
    x, y = (j - width / 2) / height, (i - height / 2) / height
    length = math.sqrt(x * x + y * y + 1.0)
    dx, dy, dz = x / length, y / length, 1.0 / length
    nearest = 20.0
    for s in range(spheres.shape[0]):
        cx, cy, cz, radius = spheres[s, 0], spheres[s, 1], spheres[s, 2], spheres[s, 3]
        along = cx * dx + cy * dy + cz * dz
        discriminant = along * along - (cx * cx + cy * cy + cz * cz) + radius * radius
        if discriminant > 0.0:
            t = along - math.sqrt(discriminant)
            if 0.0 < t < nearest:
                nearest = t
    depth[i, j] = nearest


@job(lambda: ((5003,), [zeros(5003), rand(5003, 3) - 0.5, rand(5003, 3, seed=2) - 0.5, scattered_triangles(150)], 2e-2))
def ray_triangles(i, out, origins, directions, triangles):
    """Möller and Trumbore's test."""
    origin, direction = vector(origins, i), vector(directions, i)
    nearest = f32(10)
    for n in range(len(triangles)):
        corner = vector(triangles[n], 0)
        first, second = minus(vector(triangles[n], 1), corner), minus(vector(triangles[n], 2), corner)
        p = cross(direction, second)
        determinant = dot(first, p)
        if abs(determinant) < 1e-8:
            continue
        offset = minus(origin, corner)
        u = dot(offset, p) / determinant
        if u < 0 or u > 1:
            continue
        q = cross(offset, first)
        v = dot(direction, q) / determinant
        if v < 0 or u + v > 1:
            continue
        t = dot(second, q) / determinant
        if 0 < t < nearest:
            nearest = t
    out[i] = nearest


@job(lambda: ((60001,), [zeros(60001, dtype=u8), rand(60001, 2, dtype=f64), star(57)], 1e-2))
def point_in_polygon(i, out, points, polygon):
    x, y = points[i, 0], points[i, 1]
    inside = False
    last = len(polygon) - 1
    for k in range(len(polygon)):
        x0, y0, x1, y1 = polygon[k, 0], polygon[k, 1], polygon[last, 0], polygon[last, 1]
        if (y0 > y) != (y1 > y) and x < (x1 - x0) * (y - y0) / (y1 - y0) + x0:
            inside = not inside
        last = k
    out[i] = inside


@job(lambda: ((500000,), [zeros(500000), rand(61, 67, 71), rand(500000, 3) * 75 - 4], 1e-5))
def sample_volume(p, out, volume, points):
    x, y, z = points[p, 0], points[p, 1], points[p, 2]
    nx, ny, nz = volume.shape
    if x < 0.0 or y < 0.0 or z < 0.0 or x >= nx - 1 or y >= ny - 1 or z >= nz - 1:
        out[p] = 0.0
        return
    i, j, k = int(x), int(y), int(z)
    u, v, w = x - i, y - j, z - k
    near = lerp(lerp(volume[i, j, k], volume[i, j, k + 1], w), lerp(volume[i, j + 1, k], volume[i, j + 1, k + 1], w), v)
    i += 1
    far = lerp(lerp(volume[i, j, k], volume[i, j, k + 1], w), lerp(volume[i, j + 1, k], volume[i, j + 1, k + 1], w), v)
    out[p] = lerp(near, far, u)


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
