"""`python/examples/flow.py` in scalars."""

import pykern as pk
from flow import RELAXATION
from pykern import Array2D, Array3D, f32

from starts import cylinder, steady_wind

CORNER, SIDE, CENTRE = 1 / 36, 4 / 36, 16 / 36


def collide(is_solid, f, opposite, share, rest, along):
    return opposite if is_solid else f + RELAXATION * (share * (rest + along * (3 + 4.5 * along)) - f)


@pk.kernel
def step(solid: Array2D[bool], after: Array3D[f32], fluid: Array3D[f32]):
    i, j = pk.global_id(0), pk.global_id(1)
    f0, f1, f2 = fluid[0, i + 2, j + 2], fluid[1, i + 2, j + 1], fluid[2, i + 2, j]
    f3, f4, f5 = fluid[3, i + 1, j + 2], fluid[4, i + 1, j + 1], fluid[5, i + 1, j]
    f6, f7, f8 = fluid[6, i, j + 2], fluid[7, i, j + 1], fluid[8, i, j]
    top, bottom = f0 + f1 + f2, f6 + f7 + f8
    density = top + f3 + f4 + f5 + bottom
    u, v = (bottom - top) / density, (f2 + f5 + f8 - f0 - f3 - f6) / density
    rest, is_solid = 1 - 1.5 * (u * u + v * v), solid[i, j]
    after[0, i, j] = collide(is_solid, f0, f8, CORNER * density, rest, -u - v)
    after[1, i, j] = collide(is_solid, f1, f7, SIDE * density, rest, -u)
    after[2, i, j] = collide(is_solid, f2, f6, CORNER * density, rest, v - u)
    after[3, i, j] = collide(is_solid, f3, f5, SIDE * density, rest, -v)
    after[4, i, j] = collide(is_solid, f4, f4, CENTRE * density, rest, f32(0))
    after[5, i, j] = collide(is_solid, f5, f3, SIDE * density, rest, v)
    after[6, i, j] = collide(is_solid, f6, f2, CORNER * density, rest, u - v)
    after[7, i, j] = collide(is_solid, f7, f1, SIDE * density, rest, u)
    after[8, i, j] = collide(is_solid, f8, f0, CORNER * density, rest, u + v)


def simulate(height, width):
    solid, fluid = pk.asarray(cylinder(height, width)), pk.asarray(steady_wind(height, width))
    spare = fluid.copy()
    while True:
        step(solid, spare[:, 1:-1, 1:-1], fluid)
        fluid, spare = spare, fluid
        yield fluid
