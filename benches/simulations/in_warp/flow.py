"""`python/examples/flow.py` in Warp."""

import warp as wp
from flow import MOVES, RELAXATION, WEIGHTS

from starts import cylinder, steady_wind

vec9 = wp.types.vector(9, float)
Fluid = wp.array3d(dtype=float)


@wp.kernel
def step(solid: wp.array2d(dtype=wp.bool), after: Fluid, fluid: Fluid):
    i, j = wp.tid()
    f = vec9()
    for q in range(9):
        f[q] = fluid[q, i + wp.static(1 - MOVES[q][0]), j + wp.static(1 - MOVES[q][1])]
    top, bottom = f[0] + f[1] + f[2], f[6] + f[7] + f[8]
    density = top + f[3] + f[4] + f[5] + bottom
    velocity = wp.vec2(bottom - top, f[2] + f[5] + f[8] - f[0] - f[3] - f[6]) / density
    rest = 1.0 - 1.5 * wp.length_sq(velocity)
    is_solid = solid[i, j]
    for q in range(9):
        along = wp.static(float(MOVES[q][0])) * velocity.x + wp.static(float(MOVES[q][1])) * velocity.y
        balanced = density * wp.static(float(WEIGHTS[q])) * (rest + along * (3.0 + 4.5 * along))
        after[q, i + 1, j + 1] = wp.where(is_solid, f[8 - q], f[q] + RELAXATION * (balanced - f[q]))


def simulate(height, width):
    solid = wp.array(cylinder(height, width))
    fluid, spare = (wp.array(steady_wind(height, width)) for _ in range(2))
    while True:
        wp.launch(step, solid.shape, [solid, spare, fluid])
        fluid, spare = spare, fluid
        yield fluid
