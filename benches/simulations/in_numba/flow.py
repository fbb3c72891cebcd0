"""`python/examples/flow.py` in Numba, with the nine directions written out so that LLVM can vectorise a row."""

import flow
import numba

from starts import cylinder, steady_wind

from . import ONE, f32, helper, parallel

RELAXATION = f32(flow.RELAXATION)
CORNER, SIDE, CENTRE = f32([1 / 36, 4 / 36, 16 / 36])


@helper
def collide(is_solid, f, opposite, share, rest, along):
    relaxed = f + RELAXATION * (share * (rest + along * (f32(3) + f32(4.5) * along)) - f)
    return opposite if is_solid else relaxed


@parallel
def step(solid, after, fluid):
    for row in numba.prange(solid.shape[0]):
        i = numba.int64(row)
        for j in range(solid.shape[1]):
            f0, f1, f2 = fluid[0, i + 2, j + 2], fluid[1, i + 2, j + 1], fluid[2, i + 2, j]
            f3, f4, f5 = fluid[3, i + 1, j + 2], fluid[4, i + 1, j + 1], fluid[5, i + 1, j]
            f6, f7, f8 = fluid[6, i, j + 2], fluid[7, i, j + 1], fluid[8, i, j]
            top, bottom = f0 + f1 + f2, f6 + f7 + f8
            density = top + f3 + f4 + f5 + bottom
            u, v = (bottom - top) / density, (f2 + f5 + f8 - f0 - f3 - f6) / density
            rest, is_solid = ONE - f32(1.5) * (u * u + v * v), solid[i, j]
            after[0, i + 1, j + 1] = collide(is_solid, f0, f8, CORNER * density, rest, -u - v)
            after[1, i + 1, j + 1] = collide(is_solid, f1, f7, SIDE * density, rest, -u)
            after[2, i + 1, j + 1] = collide(is_solid, f2, f6, CORNER * density, rest, v - u)
            after[3, i + 1, j + 1] = collide(is_solid, f3, f5, SIDE * density, rest, -v)
            after[4, i + 1, j + 1] = collide(is_solid, f4, f4, CENTRE * density, rest, f32(0))
            after[5, i + 1, j + 1] = collide(is_solid, f5, f3, SIDE * density, rest, v)
            after[6, i + 1, j + 1] = collide(is_solid, f6, f2, CORNER * density, rest, u - v)
            after[7, i + 1, j + 1] = collide(is_solid, f7, f1, SIDE * density, rest, u)
            after[8, i + 1, j + 1] = collide(is_solid, f8, f0, CORNER * density, rest, u + v)


def simulate(height, width):
    solid, fluid, spare = cylinder(height, width), steady_wind(height, width), steady_wind(height, width)
    while True:
        step(solid, spare, fluid)
        fluid, spare = spare, fluid
        yield fluid
