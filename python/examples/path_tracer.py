"""Follows paths of light among spheres of paint, metal and glass, and draws them into path_tracer.png."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import count, islice
from typing import NamedTuple

import numpy as np
import picture
import pykern as pk
from pykern import Array, Array2D, f32, vec3

EYE = vec3(0, 1.6, 8)
HORIZON, ZENITH = vec3(0.9, 0.6, 0.45), vec3(0.05, 0.15, 0.5)
BOUNCES, GLASS_INDEX = 8, 1.5


class Surface(IntEnum):
    PAINT = 0
    METAL = 1
    GLASS = 2
    LAMP = 3


def unit(v: vec3) -> vec3:
    return v / np.linalg.norm(v)


class Sphere(NamedTuple):
    centre: vec3
    radius: f32
    colour: vec3
    surface: Surface

    def distance(self, origin: vec3, direction: vec3) -> f32:
        """How far a ray goes to meet it. That is negative or NaN if it never does."""
        way = self.centre - origin
        middle = way @ direction
        half = np.sqrt(middle**2 - way @ way + self.radius**2)
        return f32(middle - half if middle - half > 0.01 else middle + half)

    def bounce(self, point: vec3, direction: vec3, random: pk.Random) -> vec3:
        normal = unit(point - self.centre)
        cosine = direction @ normal
        chance, angle = random.random(dtype=f32), 2 * np.pi * random.random(dtype=f32)
        match self.surface:
            case Surface.PAINT:
                z = 2 * chance - 1
                return unit(normal + 0.999 * vec3(np.sqrt(1 - z * z) * pk.vec2(np.cos(angle), np.sin(angle)), z))
            # Glass reflects the rest, by Schlick's approximation, and all that Snell's law cannot bend.
            case Surface.GLASS if chance > 0.04 + 0.96 * (1 - abs(cosine)) ** 5:
                along = (direction - cosine * normal) * (GLASS_INDEX if cosine > 0 else 1 / GLASS_INDEX)
                if along @ along < 1:
                    return along + np.copysign(np.sqrt(1 - along @ along), cosine) * normal
        return direction - 2 * cosine * normal


def trace(spheres: Array[Sphere], origin: vec3, direction: vec3, random: pk.Random) -> vec3:
    """The light that comes back along a ray."""
    tint = vec3(1)
    for _ in range(BOUNCES):
        nearest, hit = f32(np.inf), -1
        for k, sphere in enumerate(spheres):
            if 0.01 < (distance := sphere.distance(origin, direction)) < nearest:
                nearest, hit = distance, k
        if hit < 0:
            return tint * (HORIZON + (ZENITH - HORIZON) * np.sqrt(abs(direction.y)))
        tint *= spheres[hit].colour
        if spheres[hit].surface == Surface.LAMP:
            return tint
        origin += nearest * direction
        direction = spheres[hit].bounce(origin, direction, random)
    return vec3(0)


@pk.kernel
def expose(image: Array2D[vec3], spheres: Array[Sphere], frame: int) -> None:
    """Takes one more path into the mean of each pixel."""
    i, j = pk.global_id(0), pk.global_id(1)
    height, width = image.shape
    random = pk.Random(frame, i * width + j)
    direction = vec3(j + random.random(dtype=f32) - width / 2, height / 3 - i - random.random(dtype=f32), -width)
    image[i, j] += (trace(spheres, EYE, unit(direction), random) - image[i, j]) / frame


def scene() -> list[Sphere]:
    spheres = [
        Sphere(vec3(0, -200, 0), 200, vec3(0.5), Surface.PAINT),
        Sphere(vec3(-2.1, 1, -1), 1, vec3(0.8, 0.15, 0.1), Surface.PAINT),
        Sphere(vec3(0, 1, 0), 1, vec3(1), Surface.GLASS),
        Sphere(vec3(2.1, 1, -1), 1, vec3(0.9, 0.7, 0.4), Surface.METAL),
    ]
    for k in range(20):
        angle, surface = k * np.pi / 10, Surface(k % 4)
        colour = (0.6 + 0.35 * np.cos(2 * angle + vec3(0, 2, 4))) * (4 if surface == Surface.LAMP else 1)
        spheres.append(Sphere(vec3(3.6 * np.cos(angle), 0.25, 3.2 * np.sin(angle) - 1), 0.28, colour, surface))
    return spheres


def simulate(height: int, width: int) -> Iterator[pk.DeviceArray]:
    """The image after each frame."""
    image, spheres = pk.zeros((height, width), vec3), pk.asarray(scene(), Sphere)
    for frame in count(1):
        expose(image, spheres, frame)
        yield image


if __name__ == "__main__":
    picture.save_light("path_tracer.png", next(islice(simulate(360, 720), 200, None)).numpy())
