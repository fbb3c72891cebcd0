"""Rays, polygons and sampling. One rounding can turn a hit into a miss, so the tolerances are loose."""

import math

import numpy as np

from words import f32, f64, helper, job, rand, u8, zeros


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
