"""`python/examples/cloth.py` in Taichi."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
import picture
import taichi as ti
from taichi.math import vec3

ti.init(arch=ti.cpu)
GRAVITY = vec3(0, -1e-4, 0)
STIFFNESS, DAMPING, DRAG, FRICTION = 0.2, 0.03, 0.002, 0.1
SPRINGS = [(a, b, math.hypot(a, b)) for a in range(-2, 3) for b in range(-2, 3) if 0 < abs(a) + abs(b) <= 2]


@ti.dataclass
class Mass:
    position: vec3
    velocity: vec3

    @ti.func
    def pull(self, other, rest: float) -> vec3:
        way = other.position - self.position
        length = way.norm()
        along = way * (1 / length)
        return (STIFFNESS / rest * (length - rest) + DAMPING * (other.velocity - self.velocity).dot(along)) * along


@ti.kernel
def step(after: ti.template(), cloth: ti.template(), radius: float):
    for i, j in cloth:
        position, velocity = cloth[i, j].position, cloth[i, j].velocity
        velocity += GRAVITY - DRAG * velocity
        for a, b, rest in ti.static(SPRINGS):
            if 0 <= i + a < cloth.shape[0] and 0 <= j + b < cloth.shape[1]:
                velocity += cloth[i, j].pull(cloth[i + a, j + b], rest)
        if position.norm_sqr() < radius**2:
            velocity = (1 - FRICTION) * (velocity - min(velocity.dot(position), 0) / position.norm_sqr() * position)
        after[i, j] = Mass(position + velocity, velocity)


def simulate(size: int) -> Iterator[ti.Field]:
    cloth, spare = Mass.field(shape=(size, size)), Mass.field(shape=(size, size))
    x, z = np.indices((size, size), np.float32) - 0.48 * size
    cloth.position.from_numpy(np.dstack([0.8 * x + 0.6 * z, np.full_like(x, size / 5), 0.8 * z - 0.6 * x]))
    while True:
        step(spare, cloth, size / 4.99)
        cloth, spare = spare, cloth
        yield cloth.position


if __name__ == "__main__":
    final = next(islice(simulate(192), 3000, None))
    stripes = (np.indices((192, 192, 1))[:2] // 12 % 2).mean(axis=0)
    picture.save_points("cloth.png", final.to_numpy(), 1 - stripes * (0.3, 0.97, 0.95), width=480)
