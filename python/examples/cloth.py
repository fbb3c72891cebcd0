"""Drops a cloth of masses and springs over a ball, and draws it into cloth.png.

Lengths are in the spacing of the masses, and times are in steps.
"""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import picture
import pykern as pk
from pykern import Array2D, f32, vec3

GRAVITY = vec3(0, -1e-4, 0)
STIFFNESS, DAMPING, DRAG, FRICTION = 0.2, 0.03, 0.002, 0.1
# Those to the 12 nearest masses resist stretching, shearing and bending.
SPRINGS = [(a, b, math.hypot(a, b)) for a in range(-2, 3) for b in range(-2, 3) if 0 < abs(a) + abs(b) <= 2]


class Mass(NamedTuple):
    position: vec3
    velocity: vec3

    def pull(self, other: "Mass", rest: f32) -> vec3:
        way = other.position - self.position
        length = np.linalg.norm(way)
        along = way * (1 / length)
        return (STIFFNESS / rest * (length - rest) + DAMPING * ((other.velocity - self.velocity) @ along)) * along


@pk.kernel
def step(after: Array2D[Mass], cloth: Array2D[Mass], radius: f32) -> None:
    i, j = pk.global_id(0), pk.global_id(1)
    position, velocity = mass = cloth[i, j]
    velocity += GRAVITY - DRAG * velocity
    for a, b, rest in SPRINGS:
        if 0 <= i + a < len(cloth) and 0 <= j + b < len(cloth):
            velocity += mass.pull(cloth[i + a, j + b], rest)
    if position @ position < radius**2:
        velocity = (1 - FRICTION) * (velocity - min(velocity @ position, 0) / (position @ position) * position)
    after[i, j] = Mass(position + velocity, velocity)


def simulate(size: int) -> Iterator[pk.DeviceArray]:
    """The positions after each step. The ball is at the origin."""
    cloth, spare = pk.zeros((size, size), Mass), pk.zeros((size, size), Mass)
    x, z = np.indices((size, size), np.float32) - 0.48 * size
    cloth["position"] = np.dstack([0.8 * x + 0.6 * z, np.full_like(x, size / 5), 0.8 * z - 0.6 * x])
    while True:
        step(spare, cloth, size / 4.99)
        cloth, spare = spare, cloth
        yield cloth["position"]


if __name__ == "__main__":
    final = next(islice(simulate(192), 3000, None))
    stripes = (np.indices((192, 192, 1))[:2] // 12 % 2).mean(axis=0)
    picture.save_points("cloth.png", final.numpy(), 1 - stripes * (0.3, 0.97, 0.95), width=480)
