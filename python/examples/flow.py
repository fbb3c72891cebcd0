"""Blows past a cylinder by the lattice-Boltzmann method, and draws the eddies behind it into flow.png.

Each cell holds the amounts of fluid that move in nine directions. Lengths are in cells, and times are in steps.
"""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np
import picture
import pykern as pk
from pykern import Array2D, Array3D, f32, vec2

WIND, RELAXATION = vec2(0, 0.1), 1.88
# In this order, reversing the nine turns each one round.
MOVES = list(product((-1, 0, 1), repeat=2))
DIRECTIONS = pk.matrix(9, 2, f32)(MOVES)
WEIGHTS = pk.vector(9, f32)(1, 4, 1, 4, 16, 4, 1, 4, 1) / 36


def equilibrium(density: f32, velocity: vec2) -> np.ndarray:
    along = DIRECTIONS @ velocity
    return np.array(density * WEIGHTS * (1 - 1.5 * (velocity @ velocity) + along * (3 + 4.5 * along)))


@pk.kernel
def step(solid: Array2D[bool], after: Array3D[f32], fluid: Array3D[f32]) -> None:
    # The edges keep the wind that they start with. Only `fluid` has them, so its [i + 1, j + 1] is this cell.
    i, j = pk.global_id(0), pk.global_id(1)
    f = np.array([fluid[q, i + 1 - a, j + 1 - b] for q, (a, b) in enumerate(MOVES)])
    balanced = equilibrium(f.sum(), f @ DIRECTIONS / f.sum())
    after[:, i, j] = f[::-1] if solid[i, j] else f + RELAXATION * (balanced - f)


def simulate(height: int, width: int) -> Iterator[pk.DeviceArray]:
    """The fluid after each step."""
    y, x = np.indices((height, width))
    solid = pk.asarray(np.hypot(y - 0.48 * height, x - height / 2) < height / 12)
    fluid = pk.asarray(np.tile(equilibrium(1, WIND)[:, None, None], (height + 2, width + 2)))
    spare = fluid.copy()
    while True:
        step(solid, spare[:, 1:-1, 1:-1], fluid)
        fluid, spare = spare, fluid
        yield fluid


if __name__ == "__main__":
    final = next(islice(simulate(200, 720), 12_000, None)).numpy()
    down, across = np.tensordot(MOVES, final, (0, 0)) / final.sum(axis=0)
    picture.save("flow.png", np.sqrt(50 * abs(np.gradient(down, axis=1) - np.gradient(across, axis=0))))
