"""`python/examples/path_tracer.py` in scalars, with the same random numbers."""

import math
from itertools import count

import numpy as np
import path_tracer
import pykern as pk
from path_tracer import BOUNCES, GLASS_INDEX, Surface
from pykern import Array, Array2D, Array3D, f32, i64

EYE, HORIZON, ZENITH = map(tuple, (path_tracer.EYE, path_tracer.HORIZON, path_tracer.ZENITH))
PAINT, METAL, GLASS, LAMP = map(int, Surface)


def unit(x, y, z):
    length = math.sqrt(x * x + y * y + z * z)
    return x / length, y / length, z / length


def bounce(surface, nx, ny, nz, dx, dy, dz, random):
    cosine = dx * nx + dy * ny + dz * nz
    chance, angle = random.random(dtype=f32), 2 * np.pi * random.random(dtype=f32)
    if surface == PAINT:
        z = 2 * chance - 1
        r = math.sqrt(1 - z * z)
        return unit(nx + 0.999 * (r * math.cos(angle)), ny + 0.999 * (r * math.sin(angle)), nz + 0.999 * z)
    if surface == GLASS and chance > 0.04 + 0.96 * (1 - abs(cosine)) ** 5:
        ratio = f32(GLASS_INDEX if cosine > 0 else 1 / GLASS_INDEX)
        ax, ay, az = (dx - cosine * nx) * ratio, (dy - cosine * ny) * ratio, (dz - cosine * nz) * ratio
        if ax * ax + ay * ay + az * az < 1:
            across = math.copysign(math.sqrt(1 - (ax * ax + ay * ay + az * az)), cosine)
            return ax + across * nx, ay + across * ny, az + across * nz
    return dx - 2 * cosine * nx, dy - 2 * cosine * ny, dz - 2 * cosine * nz


def sky(channel, height):
    return HORIZON[channel] + (ZENITH[channel] - HORIZON[channel]) * height


def trace(centres, radii, colours, surfaces, dx, dy, dz, random):
    x, y, z = EYE
    red = green = blue = f32(1)
    for _ in range(BOUNCES):
        nearest, hit = f32(np.inf), -1
        for k in range(len(radii)):
            wx, wy, wz = centres[k, 0] - x, centres[k, 1] - y, centres[k, 2] - z
            middle = wx * dx + wy * dy + wz * dz
            half = np.sqrt(middle**2 - (wx * wx + wy * wy + wz * wz) + radii[k] ** 2)
            distance = middle - half if middle - half > 0.01 else middle + half
            if 0.01 < distance < nearest:
                nearest, hit = distance, k
        if hit < 0:
            height = math.sqrt(abs(dy))
            return red * sky(0, height), green * sky(1, height), blue * sky(2, height)
        red, green, blue = red * colours[hit, 0], green * colours[hit, 1], blue * colours[hit, 2]
        if surfaces[hit] == LAMP:
            return red, green, blue
        x, y, z = x + nearest * dx, y + nearest * dy, z + nearest * dz
        nx, ny, nz = unit(x - centres[hit, 0], y - centres[hit, 1], z - centres[hit, 2])
        dx, dy, dz = bounce(surfaces[hit], nx, ny, nz, dx, dy, dz, random)
    return f32(0), f32(0), f32(0)


@pk.kernel
def expose(
    image: Array3D[f32],
    centres: Array2D[f32],
    radii: Array[f32],
    colours: Array2D[f32],
    surfaces: Array[i64],
    frame: int,
):
    i, j = pk.global_id(0), pk.global_id(1)
    height, width, _ = image.shape
    random = pk.Random(frame, i * width + j)
    dx, dy, dz = unit(j + random.random(dtype=f32) - width / 2, height / 3 - i - random.random(dtype=f32), f32(-width))
    red, green, blue = trace(centres, radii, colours, surfaces, dx, dy, dz, random)
    image[i, j, 0] += (red - image[i, j, 0]) / frame
    image[i, j, 1] += (green - image[i, j, 1]) / frame
    image[i, j, 2] += (blue - image[i, j, 2]) / frame


def simulate(height, width):
    centres, radii, colours, surfaces = zip(*path_tracer.scene(), strict=True)
    spheres = np.array(centres, f32), np.array(radii, f32), np.array(colours, f32), np.array(surfaces, i64)
    image = pk.zeros((height, width, 3), f32)
    for frame in count(1):
        expose(image, *spheres, frame, global_size=(height, width))
        yield image
