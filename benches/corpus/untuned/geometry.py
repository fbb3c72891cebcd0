"""Routes, terrain and cameras."""

import math

import numpy as np

from words import f32, f64, helper, job, rand, u8, zeros


def gps_fixes(fixes=8000, waypoints=240):
    route = (rand(waypoints, 2, dtype=f64) - 0.3).cumsum(axis=0)
    return (fixes,), [zeros(fixes, dtype=f64), rand(fixes, 2, dtype=f64) * 50, route], 1e-10


def hills(rows=257, columns=321):
    y, x = np.indices((rows, columns))
    elevation = f32(25 * np.sin(x / 19) * np.cos(y / 27) + rand(rows, columns))
    # One rounding can move a shadow's edge.
    return (rows, columns), [zeros(rows, columns, dtype=u8), elevation, math.radians(115), math.radians(25)], 1e-2


def lidar_sweep(points=600000):
    cloud = (rand(points, 3) - 0.5) * f32([60, 60, 6])
    pose = f32([[0, -1, 0, 0.06], [0, 0, -1, -0.08], [1, 0, 0, -0.27]])
    lens = f32([720, 720, 610, 173, -0.28, 0.07, 0.001, -0.0005])
    return (points,), [zeros(points, 2), cloud, pose, lens], 1e-2


@helper
def segment_distance(px, py, ax, ay, bx, by):
    ex, ey = bx - ax, by - ay
    length2 = ex * ex + ey * ey
    t = 0.0
    if length2 > 0.0:
        t = min(1.0, max(0.0, ((px - ax) * ex + (py - ay) * ey) / length2))
    return math.sqrt((ax + t * ex - px) ** 2 + (ay + t * ey - py) ** 2)


@job(gps_fixes)
def distance_to_route(i, distances, fixes, route):
    closest = math.inf
    for s in range(len(route) - 1):
        d = segment_distance(fixes[i, 0], fixes[i, 1], route[s, 0], route[s, 1], route[s + 1, 0], route[s + 1, 1])
        if d < closest:
            closest = d
    distances[i] = closest


@job(hills)
def terrain_shadows(row, col, lit, elevation, azimuth, altitude):
    """Walks towards the sun until the ground is in the way or the map ends."""
    rows, columns = elevation.shape
    dx, dy, rise = math.sin(azimuth), -math.cos(azimuth), math.tan(altitude)
    lit[row, col] = 1
    for step in range(1, 64):
        r = math.floor(row + step * dy + 0.5)
        c = math.floor(col + step * dx + 0.5)
        if r < 0 or r >= rows or c < 0 or c >= columns:
            break
        if elevation[r, c] > elevation[row, col] + step * rise:
            lit[row, col] = 0
            break


@job(lidar_sweep)
def project_points(p, pixels, cloud, pose, lens):
    """A pinhole camera with radial and tangential distortion. Points out of view get -1."""
    wx, wy, wz = cloud[p, 0], cloud[p, 1], cloud[p, 2]
    x = pose[0, 0] * wx + pose[0, 1] * wy + pose[0, 2] * wz + pose[0, 3]
    y = pose[1, 0] * wx + pose[1, 1] * wy + pose[1, 2] * wz + pose[1, 3]
    z = pose[2, 0] * wx + pose[2, 1] * wy + pose[2, 2] * wz + pose[2, 3]
    if z < 0.5 or abs(x) > z or abs(y) > z:
        pixels[p, 0] = -1
        pixels[p, 1] = -1
        return
    fx, fy, cx, cy = lens[0], lens[1], lens[2], lens[3]
    k1, k2, p1, p2 = lens[4], lens[5], lens[6], lens[7]
    u, v = x / z, y / z
    r2 = u * u + v * v
    radial = 1 + k1 * r2 + k2 * r2 * r2
    pixels[p, 0] = fx * (u * radial + 2 * p1 * u * v + p2 * (r2 + 2 * u * u)) + cx
    pixels[p, 1] = fy * (v * radial + p1 * (r2 + 2 * v * v) + 2 * p2 * u * v) + cy
