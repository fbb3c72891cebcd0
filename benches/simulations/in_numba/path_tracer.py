"""`python/examples/path_tracer.py` in Numba, with its own random numbers."""

from itertools import count

import numba
import numpy as np
import path_tracer
from path_tracer import BOUNCES, Surface

from . import ONE, TWO, ZERO, add, dot, f32, helper, load, mul, parallel, scale, store, sub, unit

EYE, HORIZON, ZENITH = map(tuple, (path_tracer.EYE, path_tracer.HORIZON, path_tracer.ZENITH))
GLASS_INDEX, NEAR = f32([path_tracer.GLASS_INDEX, 0.01])
PAINT, METAL, GLASS, LAMP = map(int, Surface)


@helper
def random():
    return f32(np.random.random())


@helper
def bounce(surface, normal, direction):
    cosine = dot(direction, normal)
    if surface == PAINT:
        z, angle = TWO * random() - ONE, f32(2 * np.pi) * random()
        r = np.sqrt(ONE - z * z)
        return unit(add(normal, scale(f32(0.999), (r * np.cos(angle), r * np.sin(angle), z))))
    if surface == GLASS and random() > f32(0.04) + f32(0.96) * (ONE - abs(cosine)) ** 5:
        along = scale(GLASS_INDEX if cosine > 0 else ONE / GLASS_INDEX, sub(direction, scale(cosine, normal)))
        if dot(along, along) < ONE:
            return add(along, scale(np.copysign(np.sqrt(ONE - dot(along, along)), cosine), normal))
    return sub(direction, scale(TWO * cosine, normal))


@helper
def trace(centres, radii, colours, surfaces, direction):
    origin, tint = EYE, (ONE, ONE, ONE)
    for _ in range(BOUNCES):
        nearest, hit = f32(1e30), -1
        for k in range(len(radii)):
            way = sub((centres[k, 0], centres[k, 1], centres[k, 2]), origin)
            middle = dot(way, direction)
            square = middle * middle - dot(way, way) + radii[k] * radii[k]
            if square > ZERO:
                half = np.sqrt(square)
                distance = middle - half if middle - half > NEAR else middle + half
                if NEAR < distance < nearest:
                    nearest, hit = distance, k
        if hit < 0:
            return mul(tint, add(HORIZON, scale(np.sqrt(abs(direction[1])), sub(ZENITH, HORIZON))))
        tint = mul(tint, load(colours[hit]))
        if surfaces[hit] == LAMP:
            return tint
        origin = add(origin, scale(nearest, direction))
        direction = bounce(surfaces[hit], unit(sub(origin, load(centres[hit]))), direction)
    return ZERO, ZERO, ZERO


@parallel
def expose(image, centres, radii, colours, surfaces, frame, threads):
    height, width, _ = image.shape
    # The threads take rows in turns, since the sky is cheap.
    for thread in numba.prange(threads):
        for i in range(thread, height, threads):
            for j in range(width):
                direction = f32(j - width / 2) + random(), f32(height / 3 - i) - random(), f32(-width)
                light, mean = trace(centres, radii, colours, surfaces, unit(direction)), load(image[i, j])
                store(image[i, j], add(mean, scale(ONE / f32(frame), sub(light, mean))))


def simulate(height, width):
    centres, radii, colours, surfaces = zip(*path_tracer.scene(), strict=True)
    spheres = np.array(centres, f32), np.array(radii, f32), np.array(colours, f32), np.array(surfaces, np.int32)
    image = np.zeros((height, width, 3), f32)
    for frame in count(1):
        expose(image, *spheres, frame, numba.get_num_threads())
        yield image
