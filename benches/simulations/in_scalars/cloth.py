"""`python/examples/cloth.py` in scalars."""

import math

import cloth
import pykern as pk
from cloth import DAMPING, DRAG, FRICTION, SPRINGS, STIFFNESS
from pykern import Array3D, f32

from starts import flat_cloth

GRAVITY = float(cloth.GRAVITY.y)


@pk.kernel
def step(new_x: Array3D[f32], new_v: Array3D[f32], x: Array3D[f32], v: Array3D[f32], radius: f32):
    i, j = pk.global_id(0), pk.global_id(1)
    px, py, pz = x[i, j, 0], x[i, j, 1], x[i, j, 2]
    ux, uy, uz = v[i, j, 0], v[i, j, 1], v[i, j, 2]
    vx, vy, vz = ux - DRAG * ux, uy + (GRAVITY - DRAG * uy), uz - DRAG * uz
    for a, b, rest in SPRINGS:
        if 0 <= i + a < len(x) and 0 <= j + b < len(x):
            dx, dy, dz = x[i + a, j + b, 0] - px, x[i + a, j + b, 1] - py, x[i + a, j + b, 2] - pz
            length = math.sqrt(dx * dx + dy * dy + dz * dz)
            inverse = 1 / length
            dx, dy, dz = dx * inverse, dy * inverse, dz * inverse
            parting = (v[i + a, j + b, 0] - ux) * dx + (v[i + a, j + b, 1] - uy) * dy + (v[i + a, j + b, 2] - uz) * dz
            pull = STIFFNESS / f32(rest) * (length - f32(rest)) + DAMPING * parting
            vx, vy, vz = vx + pull * dx, vy + pull * dy, vz + pull * dz
    square = px * px + py * py + pz * pz
    if square < radius**2:
        inward, kept = min(vx * px + vy * py + vz * pz, 0) / square, 1 - FRICTION
        vx, vy, vz = kept * (vx - inward * px), kept * (vy - inward * py), kept * (vz - inward * pz)
    new_x[i, j, 0], new_x[i, j, 1], new_x[i, j, 2] = px + vx, py + vy, pz + vz
    new_v[i, j, 0], new_v[i, j, 1], new_v[i, j, 2] = vx, vy, vz


def simulate(size):
    x = pk.asarray(flat_cloth(size))
    v, new_x, new_v = (pk.zeros(x.shape, f32) for _ in range(3))
    while True:
        step(new_x, new_v, x, v, size / 4.99, global_size=(size, size))
        x, v, new_x, new_v = new_x, new_v, x, v
        yield x
