"""`python/examples/cloth.py` in Numba. A row holds each component in turn, and a loop takes one spring along it.

That is what LLVM can vectorise.
"""

import cloth
import numba
import numpy as np

from starts import flat_cloth

from . import ONE, ZERO, add, dot, f32, helper, parallel, scale, sub

GRAVITY = tuple(cloth.GRAVITY)
STIFFNESS, DAMPING, DRAG, FRICTION = f32([cloth.STIFFNESS, cloth.DAMPING, cloth.DRAG, cloth.FRICTION])
SPRINGS = tuple((a, b, f32(rest)) for a, b, rest in cloth.SPRINGS)


@helper
def load(row, first, j):
    return row[first, j], row[first + 1, j], row[first + 2, j]


@helper
def store(row, first, j, v):
    row[first, j], row[first + 1, j], row[first + 2, j] = v


@parallel
def step(after, masses, radius):
    size = len(masses)
    for i in numba.prange(size):
        new, row = after[i], masses[i]
        for j in range(size):
            velocity = load(row, 3, j)
            store(new, 3, j, add(velocity, sub(GRAVITY, scale(DRAG, velocity))))
        for a, b, rest in SPRINGS:
            if 0 <= np.int64(i) + a < size:
                other, stiffness = masses[np.int64(i) + a], STIFFNESS / rest
                for turn in range(size - abs(b)):
                    # An unsigned index is not tested for being negative.
                    j, k = np.uint64(turn + max(0, -b)), np.uint64(turn + max(0, b))
                    way = sub(load(other, 0, k), load(row, 0, j))
                    length = np.sqrt(dot(way, way))
                    along = scale(ONE / length, way)
                    pull = stiffness * (length - rest) + DAMPING * dot(sub(load(other, 3, k), load(row, 3, j)), along)
                    store(new, 3, j, add(load(new, 3, j), scale(pull, along)))
        for j in range(size):
            position, velocity = load(row, 0, j), load(new, 3, j)
            if dot(position, position) < radius * radius:
                inward = min(dot(velocity, position), ZERO) / dot(position, position)
                velocity = scale(ONE - FRICTION, sub(velocity, scale(inward, position)))
            store(new, 0, j, add(position, velocity))
            store(new, 3, j, velocity)


def simulate(size):
    masses, spare = np.zeros((2, size, 6, size), f32)
    masses[:, :3] = flat_cloth(size).transpose(0, 2, 1)
    while True:
        step(spare, masses, f32(size / 4.99))
        masses, spare = spare, masses
        yield masses[:, :3].transpose(0, 2, 1)
