"""`python/examples/flow.py` in Taichi, which is faster with a vector in each cell than with nine planes."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np
import picture
import taichi as ti
from taichi.math import vec2

ti.init(arch=ti.cpu)
WIND, RELAXATION = vec2(0, 0.1), 1.88
MOVES = list(product((-1, 0, 1), repeat=2))
DIRECTIONS = ti.Matrix(MOVES)
WEIGHTS = ti.Vector([1, 4, 1, 4, 16, 4, 1, 4, 1]) / 36


@ti.pyfunc
def equilibrium(density: float, velocity: vec2):
    along = DIRECTIONS @ velocity
    return density * WEIGHTS * (1 - 1.5 * velocity.dot(velocity) + along * (3 + 4.5 * along))


@ti.kernel
def step(solid: ti.template(), after: ti.template(), fluid: ti.template()):
    for i in range(solid.shape[0]):
        for j in range(solid.shape[1]):
            f = ti.Vector([fluid[i + 1 - MOVES[q][0], j + 1 - MOVES[q][1]][q] for q in ti.static(range(9))])
            balanced = equilibrium(f.sum(), f @ DIRECTIONS / f.sum())
            turned = ti.Vector([f[8 - q] for q in ti.static(range(9))])
            after[i + 1, j + 1] = turned if solid[i, j] else f + RELAXATION * (balanced - f)


def simulate(height: int, width: int) -> Iterator[ti.Field]:
    y, x = np.indices((height, width))
    solid = ti.field(bool, (height, width))
    solid.from_numpy(np.hypot(y - 0.48 * height, x - height / 2) < height / 12)
    fluid, spare = (ti.Vector.field(9, float, (height + 2, width + 2)) for _ in range(2))
    fluid.fill(equilibrium(1, WIND))
    spare.copy_from(fluid)
    while True:
        step(solid, spare, fluid)
        fluid, spare = spare, fluid
        yield fluid


if __name__ == "__main__":
    final = next(islice(simulate(200, 720), 12_000, None)).to_numpy()
    down, across = np.tensordot(MOVES, final, (0, 2)) / final.sum(axis=2)
    picture.save("flow.png", np.sqrt(50 * abs(np.gradient(down, axis=1) - np.gradient(across, axis=0))))
