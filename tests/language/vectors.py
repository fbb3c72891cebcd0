"""Vectors and matrices: their parts, what a second name sees, and arrays of them. expression_tables/ has the rest."""

import numpy as np
import pykern as pk
from pykern import (
    Array,
    Array2D,
    dmat2,
    dmat3,
    dvec2,
    dvec3,
    f32,
    f64,
    global_id,
    i32,
    i64,
    ivec2,
    ivec3,
    kernel,
    mat2,
    mat3,
    u8,
    vec2,
    vec3,
    vec4,
)

from harness import Case

UP = vec3(0, 1, 0)
TURN = mat2((0, -1), (1, 0))
STEPS = (ivec2(1, 0), ivec2(0, 1), ivec2(-1, -1))
Colour = pk.vector(4, u8)


@kernel
def parts(x: Array[vec3], ms: Array[mat3], out: Array2D[dvec3]):
    i = global_id(0)
    v, m, k = x[i], ms[i], i % 3
    out[0, i] = dvec3(v.z, v.x, vec4(1, 2, 3, v.y).w)
    out[1, i] = dvec3(v[k], v[-1 - k], v[i32(k - 1)] + v[-2])
    out[2, i] = dvec3(m[k, i % 2], m[k][-1], m[1, -k] + m[2].y)
    out[3, i] = m[k] + m[:, k - 1] * 10 + m.T[1]
    out[4, i] = v[::-1] + v[1:].x + v[-9:9:2].y + m[1:, :2][1, 0] + m[::-1, 0]
    a, b, c = v
    first, _, (d, e, f) = m
    out[5, i] = dvec3(c + d, a + e, b + f) + first
    total = dvec3(0)
    for at, row in enumerate(m):
        for element in row:
            total[at] += element * (at + 1)
    out[6, i] = total
    out[7, i] = dvec3(len(v) + v.ndim * 10, m.size + m.shape[1] * 10, len(x) + x.shape[0] * 100 + ms.ndim / 8)
    out[8, i] = dvec3(UP[k], TURN[i % 2, 1], STEPS[k].x) + UP
    for step in STEPS:
        out[9, i] += v * step.y + step[i % 2]


@kernel
def writes_to_parts(x: Array[vec3], ms: Array[mat3], out: Array2D[dvec3]):
    i = global_id(0)
    v, m, k = x[i], ms[i], i % 3
    v.x, v.y = v.y, v.x
    v[k] += 0.1
    v[-1 - k] = i
    out[0, i] = v
    v[1:] = v[:-1]
    out[1, i] = v
    v[:] = v[::-1] * 2 + v
    out[2, i] = v
    m[k] = v
    m[0][k] -= 1
    m[:, 1] *= m[2]
    m[k, k - 1] = 7
    m[1].z = 0.3
    m[0], m[2] = m[2].copy(), m[0].copy()
    out[3, i], out[4, i], out[5, i] = m
    m[...] = m.T
    m[1:, 1:] = TURN
    out[6, i], out[7, i], out[8, i] = m
    whole = ivec3(0)
    whole.x = x[i].x * 9
    whole[1:] = x[i][1:] * -9
    for turn in range(i % 5):
        whole[turn % 3] += 100
        if turn == 2:
            whole = -whole
    out[9, i] = whole


def doubled(v):
    v *= 2
    return v


def rounded(v: ivec3, shift: vec3 = UP) -> dvec3:
    return v + shift * 0.1


def with_zero_at(v, k):
    v = v.copy()
    v[k] = 0
    return v


def ordered(a, b):
    if a.x < b.x:
        return a, b
    return b, a


@kernel
def they_are_values(x: Array[vec3], y: Array[vec3], out: Array2D[dvec3]):
    i = global_id(0)
    before = x[i]
    x[i] = y[i]
    x[i].y += 1
    x[i][2] *= 3
    x[i][:2] -= vec2(5, 6)
    out[0, i] = before
    before.z = 4
    out[1, i] = x[i]
    x[i], y[i] = y[i], x[i]
    p = q = y[i]
    p += before
    out[2, i], out[3, i] = p, q
    out[4, i] = doubled(q) + q
    out[5, i] = with_zero_at(q, i % 3) * 10 + q
    out[6, i] = rounded(q * 9) + rounded(q, shift=p)
    low, high = ordered(p, q)
    out[7, i] = high - low * 3 + (p if i % 2 else UP)
    previous, current = p, q
    for _ in range(i % 4):
        previous, current = current, current + previous
    out[8, i] = previous - current * 2
    total = 0
    for each in x[i : i + 1]:
        total += each
    out[9, i] = total
    typed: vec3 = dvec3(0.1, 0.2, i)
    typed = typed / f64(3)
    out[10, i] = typed


@kernel
def arguments(
    grid: Array2D[dmat2], colours: Array[Colour], gravity: vec3, cell: ivec2, turn: dmat2, pair: tuple[f32, dvec2]
):
    i, j = global_id(0), global_id(1)
    scale, shift = pair
    grid[i, j] = turn * grid[i][j].T + gravity[:2] * scale + cell[j % 2]
    grid[i, j][0, 1] += gravity[i % 3] + grid.shape[1]
    grid[i][j][1] -= shift
    grid[i, j].T[1] *= shift
    gravity += 1
    grid[i, j][1].x *= gravity.z
    if j == 0:
        colours[i] = colours[i] // 2 + Colour(i, 1, 2, 3)
        colours[i].w = gravity.y * -9


@kernel
def shared_elements(x: Array[ivec3], sums: Array[dvec3], counts: Array2D[ivec3], own: Array[ivec3]):
    i = global_id(0)
    v = x[i]
    sums[i % 2] += v * 0.25
    sums[2].y -= v.x
    sums[3][i % 3] += 1
    pk.atomic_add(sums, 4, dvec3(v.z, 0.5, i))
    pk.atomic_add(counts[0], i % 3, v)
    pk.atomic_min(counts, (1, i % 3), v)
    pk.atomic_max(counts[2], i % 3, v)
    counts[3, i % 3] |= v
    old = pk.atomic_add(own, i, v)
    older = pk.atomic_exchange(own, i, old * 3)
    x[i] = pk.atomic_cas(own, i, ivec3(old.x * 3, 1000, old.z * 3), v) + older * 100


@kernel
def fixed_arrays(x: Array[vec3]):
    i, lane = global_id(0), pk.local_id(0)
    tile = pk.local_array(8, vec3)
    recent = pk.private_array(4, vec3)
    kept = x[i]
    tile[lane] = kept
    tile[lane].y *= 2
    pk.local_barrier()
    for k in range(lane):
        recent[k % 4] += tile[k]
        recent[k % 3].x = k
    many = np.zeros(300, i64)
    many[i * 7] = len(recent) + len(tile)
    x[i] = kept + recent[lane % 4] + tile[lane - 1] + f32(many.sum())


@kernel
def linear_algebra(ms: Array[dmat3], x: Array[dvec3], near: Array2D[dmat3]):
    """Each result is moved away from zero, where no number of ulps would do."""
    i = global_id(0)
    m, v = ms[i], x[i]
    firm = m + 9 * np.eye(3)
    near[0, i] = 99 + np.linalg.det(m) + np.linalg.det(m[:2, 1:])
    near[1, i] = 99 + np.linalg.inv(firm)
    near[2, i] = 99 + np.linalg.solve(firm, v)
    u, s, vt = np.linalg.svd(m)
    near[3, i] = 99 + u @ (s[:, None] * vt) + s
    near[4, i] = 99 + u.T @ u + vt @ vt.T
    w, q = np.linalg.eigh(m + m.T)
    near[5, i] = 99 + (q * w) @ q.T + w + q.T @ q


def cases():
    random = np.random.default_rng(3)
    x, y, ms = random.random((21, 3), f32), random.random((21, 3), f32), random.random((21, 3, 3), f32)
    yield Case(parts, x, ms, np.zeros((10, 21, 3)))
    yield Case(writes_to_parts, x, ms, np.zeros((10, 21, 3)))
    yield Case(they_are_values, x, y, np.zeros((11, 21, 3)))
    grid, colours = random.random((5, 19, 2, 2)), random.integers(0, 256, (5, 4), u8)
    yield Case(arguments, grid, colours, (0, -9.8, 0.1), (3, -4), ((1, 2), (3, 0.1)), (0.1, (5, 6)))
    whole = random.integers(-99, 99, (70, 3), i32)
    yield Case(shared_elements, whole, np.zeros((5, 3)), np.zeros((4, 3, 3), i32), whole[::-1].copy())
    yield Case(fixed_arrays, x[:16], group=8)
    special = [
        np.zeros((3, 3)),
        np.eye(3),
        np.ones((3, 3)),
        np.diag([2.0, -2, 2]),
        np.outer(x[0], y[0]),
        np.eye(3, k=1),
    ]
    yield Case(linear_algebra, np.array([*special, *ms[6:]], f64), f64(x), np.zeros((6, 21, 3, 3)), ulps={"near": 8})
