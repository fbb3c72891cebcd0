"""`python/examples/path_tracer.py` in Taichi, with its own random numbers."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import count, islice

import numpy as np
import picture
import taichi as ti
from taichi.math import inf, mix, sign, vec2, vec3

ti.init(arch=ti.cpu)
EYE = vec3(0, 1.6, 8)
HORIZON, ZENITH = vec3(0.9, 0.6, 0.45), vec3(0.05, 0.15, 0.5)
BOUNCES, GLASS_INDEX = 8, 1.5


class Surface(IntEnum):
    PAINT = 0
    METAL = 1
    GLASS = 2
    LAMP = 3


@ti.dataclass
class Sphere:
    centre: vec3
    radius: float
    colour: vec3
    surface: int

    @ti.func
    def distance(self, origin: vec3, direction: vec3) -> float:
        way = self.centre - origin
        middle = way.dot(direction)
        square, result = middle**2 - way.dot(way) + self.radius**2, -1.0
        if square > 0:
            half = ti.sqrt(square)
            result = middle - half if middle - half > 0.01 else middle + half
        return result

    @ti.func
    def bounce(self, point: vec3, direction: vec3) -> vec3:
        normal = (point - self.centre).normalized()
        cosine = direction.dot(normal)
        result = direction - 2 * cosine * normal
        if self.surface == Surface.PAINT:
            z, angle = 2 * ti.random() - 1, 2 * np.pi * ti.random()
            result = (normal + 0.999 * vec3(ti.sqrt(1 - z * z) * vec2(ti.cos(angle), ti.sin(angle)), z)).normalized()
        elif self.surface == Surface.GLASS and ti.random() > 0.04 + 0.96 * (1 - abs(cosine)) ** 5:
            along = (direction - cosine * normal) * (GLASS_INDEX if cosine > 0 else 1 / GLASS_INDEX)
            if along.norm_sqr() < 1:
                result = along + sign(cosine) * ti.sqrt(1 - along.norm_sqr()) * normal
        return result


@ti.func
def trace(spheres: ti.template(), origin: vec3, direction: vec3) -> vec3:
    tint, light = vec3(1), vec3(0)
    for _ in range(BOUNCES):
        nearest, hit = inf, -1
        for k in range(spheres.shape[0]):
            distance = spheres[k].distance(origin, direction)
            if 0.01 < distance < nearest:
                nearest, hit = distance, k
        if hit < 0:
            light = tint * mix(HORIZON, ZENITH, ti.sqrt(abs(direction.y)))
            break
        tint *= spheres[hit].colour
        if spheres[hit].surface == Surface.LAMP:
            light = tint
            break
        origin += nearest * direction
        direction = spheres[hit].bounce(origin, direction)
    return light


@ti.kernel
def expose(image: ti.template(), spheres: ti.template(), frame: int):
    height, width = image.shape
    for i, j in image:
        direction = vec3(j + ti.random() - width / 2, height / 3 - i - ti.random(), -width)
        # `+=` would be atomic.
        image[i, j] = mix(image[i, j], trace(spheres, EYE, direction.normalized()), 1 / frame)


def scene() -> ti.Field:
    spheres = Sphere.field(shape=24)
    spheres[0] = Sphere(vec3(0, -200, 0), 200, vec3(0.5), Surface.PAINT)
    spheres[1] = Sphere(vec3(-2.1, 1, -1), 1, vec3(0.8, 0.15, 0.1), Surface.PAINT)
    spheres[2] = Sphere(vec3(0, 1, 0), 1, vec3(1), Surface.GLASS)
    spheres[3] = Sphere(vec3(2.1, 1, -1), 1, vec3(0.9, 0.7, 0.4), Surface.METAL)
    for k in range(20):
        angle, surface = k * np.pi / 10, Surface(k % 4)
        colour = (0.6 + 0.35 * np.cos(2 * angle + np.array([0, 2, 4]))) * (4 if surface == Surface.LAMP else 1)
        spheres[4 + k] = Sphere(vec3(3.6 * np.cos(angle), 0.25, 3.2 * np.sin(angle) - 1), 0.28, colour, surface)
    return spheres


def simulate(height: int, width: int) -> Iterator[ti.Field]:
    image, spheres = vec3.field(shape=(height, width)), scene()
    for frame in count(1):
        expose(image, spheres, frame)
        yield image


if __name__ == "__main__":
    picture.save_light("path_tracer.png", next(islice(simulate(360, 720), 200, None)).to_numpy())
