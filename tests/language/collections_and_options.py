"""Lists that grow, loops that are written out, the options of dataclasses, and NumPy's smaller functions."""

import dataclasses
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from pykern import Array, Array2D, Array3D, dmat3, dvec3, f16, f64, global_id, i32, ivec2, kernel, lerp, normalize, vec3

from harness import Case


class Pair(NamedTuple):
    a: f64
    b: f64


@dataclass(order=True)
class Body:
    label: f64 = field(kw_only=True, compare=False, default=5)
    inverse: f64 = field(init=False)
    mass: f64 = 1

    def __post_init__(self):
        self.inverse = 1 / self.mass

    def grow(self):
        self.mass += 1
        return self.mass


@dataclass
class Charged(Body):
    charge: f64 = 0

    def __ne__(self, other):
        return False

    def __len__(self):
        return int(self.charge)


def weight(body: Body):
    return body.mass * 10


def compose(f, g):
    return lambda t: f(g(t))


def scaled(t, scale=None):
    return t * (scale or 2)


@kernel
def options_and_functions(x: Array[f64], out: Array2D[f64]):
    i = global_id(0)
    body, charged = Body(i + 1), Charged(2, i % 2, label=1)
    assert i >= 0, body.grow()
    out[0, i] = body.mass + body.label + dataclasses.replace(body, mass=4).inverse + weight(charged)
    out[1, i] = (body == Body(2, label=7)) + 2 * (body < Body(3)) + 4 * (charged != Charged(9))
    out[2, i] = isinstance(charged, Body) + 2 * isinstance(body, Charged) + (4 if charged else 0)
    out[3, i] = min(Pair(i, 2), Pair(2, 1)).b + 10 * ([1, i] < [1, 2]) + scaled(100) + scaled(1000, i)
    y, total = 1, 0.0
    both = compose(lambda t: t + y, lambda t: t * y)
    for item in map(lambda t: t * y, x[:3]):  # noqa: B023, C417
        total += item + both(i)
        y += 1
    out[4, i] = total


@kernel
def lists_and_short_loops(x: Array[f64], out: Array2D[dvec3]):
    i = global_id(0)
    p, m, points = dvec3(1, 2, i), dmat3(1, 2, 3, 4, 5, 6, 7, 8, x[i]), []
    same = points
    for k in range(3):
        points.append(p * m[k, : k + 1].sum())
    for k in range(3):
        points[k][k] = len(points)
    points += [-p]
    out[0, i] = sum(same) + same[i % 4]
    squares, named = {k: k * i for k in range(3)}, dict(a=1, b=i)  # noqa: C408
    out[1, i] = squares[i % 3], named["b"], isinstance(named, dict)
    kept = np.arange(8).astype(f64)
    kept[1 : i + 1] = kept[: min(i, 7)]
    kept[:: i + 1] *= 2
    out[2, i] = kept[:i].sum(), kept[i:] @ kept[i:], p[3:].sum()
    m[:, i % 3].fill(7)
    out[3, i] = m[*ivec2(1, i % 3)] + m[0]
    real, unconverted = p.real, p.astype(f64, copy=False)
    p[0] = 9
    out[4, i] = real + unconverted


@kernel
def smaller_functions(x: Array[f64], out: Array2D[dvec3]):
    i = global_id(0)
    p, ramp = dvec3(x[i], 0.5, np.nan if i == 3 else 0), np.arange(5) * 1.5
    out[0, i], out[1, i], out[2, i] = np.sort(p), np.roll(p, i) + np.flip(p), p.cumsum()
    out[3, i] = np.clip(p, None, 0.25) + p.clip(min=0.25) + np.clip(p, a_min=0.1, a_max=0.4)
    out[4, i] = np.isclose(p, 0.4, atol=0.2) + np.allclose(x[:i], 0.5, 0.9) * np.diag(p).diagonal()
    out[5, i] = np.count_nonzero(p), np.ptp(x[: i + 1]), np.diff(x)[i - 1] + np.ndim(x)
    out[6, i] = np.searchsorted(ramp, i), ramp.searchsorted(i, "right"), np.interp(i - 1.25, ramp, x[:5])
    out[7, i] = vec3(i, 1, -2).view(i32) + np.full(3, 2**40, "i8") + np.ones(3, "float") / 3
    out[8, i] = normalize(dvec3(3, 4, 0) * (i + 1)) + lerp(p, 1, 0.25)
    half = np.array((0.1, 0.7, i), f16)
    out[9, i] = np.inner(half, half)


@kernel
def held_back(a: Array3D[f64]):
    """No order of writing these will do, so their results wait in a queue."""
    grid = a[global_id(0)]
    grid -= grid.max(axis=0)
    grid[:] = grid + grid.sum(axis=1)[:, None]
    grid[0, :3] = grid[:, :3] @ grid[0, :3]
    grid[:, 1:] @= dmat3(1, 2, 3, 4, 5, 6, 7, 8, 9)


def cases():
    x = np.random.default_rng(5).random(11)
    yield Case(options_and_functions, x, np.zeros((5, 11)), size=11)
    yield Case(lists_and_short_loops, x, np.zeros((5, 11, 3)))
    yield Case(smaller_functions, x, np.zeros((10, 11, 3)))
    yield Case(held_back, np.random.default_rng(6).integers(9, size=(11, 3, 4)).astype(float), size=11)
