"""`python/examples/cloth.py` in Warp."""

import cloth
import warp as wp
from cloth import DAMPING, DRAG, FRICTION, SPRINGS, STIFFNESS

from starts import flat_cloth

GRAVITY = wp.vec3(*cloth.GRAVITY)
Vectors = wp.array2d(dtype=wp.vec3)


@wp.kernel
def step(new_x: Vectors, new_v: Vectors, x: Vectors, v: Vectors, radius: float):
    i, j = wp.tid()
    position, before = x[i, j], v[i, j]
    velocity = before + GRAVITY - DRAG * before
    for s in range(wp.static(len(SPRINGS))):
        a, b, rest = i + wp.static(SPRINGS[s][0]), j + wp.static(SPRINGS[s][1]), wp.static(SPRINGS[s][2])
        if a >= 0 and a < x.shape[0] and b >= 0 and b < x.shape[1]:
            way = x[a, b] - position
            length = wp.length(way)
            along = way * (1.0 / length)
            velocity += (STIFFNESS / rest * (length - rest) + DAMPING * wp.dot(v[a, b] - before, along)) * along
    if wp.length_sq(position) < radius * radius:
        inward = wp.min(wp.dot(velocity, position), 0.0) / wp.length_sq(position)
        velocity = (1.0 - FRICTION) * (velocity - inward * position)
    new_x[i, j] = position + velocity
    new_v[i, j] = velocity


def simulate(size):
    x = wp.array(flat_cloth(size), dtype=wp.vec3)
    v, new_x, new_v = (wp.zeros_like(x) for _ in range(3))
    while True:
        wp.launch(step, x.shape, [new_x, new_v, x, v, size / 4.99])
        x, v, new_x, new_v = new_x, new_v, x, v
        yield x
