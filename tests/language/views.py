"""Slices and other views, statements on whole rows, and names that stand for several arrays."""

import numpy as np
import pykern as pk
from pykern import Array, Array2D, Array3D, Array4D, Array8D, f32, f64, global_id, i32, i64, kernel, u8, vec2, vec3

from harness import Case


def summary(view):
    """Tells which elements a view has, and in what order."""
    total = 0
    for element in view:
        total = total * 11 + int(element)
    return total * 10 + len(view)


@kernel
def every_slice(bounds: Array2D[i32], x: Array[i64], out: Array2D[i64]):
    i = global_id(0)
    a, b, step = bounds[i]
    out[0, i] = summary(x[a:b])
    out[1, i] = summary(x[a:b:step])
    out[2, i] = summary(x[a::step])
    out[3, i] = summary(x[:b:step])
    out[4, i] = summary(x[a:b:-2])
    out[5, i] = summary(x[::step][a:][::-1])
    out[6, i] = summary(x[-100:100:3]) + summary(x[5:2]) + summary(x[-2::-1]) + summary(x[None:None])
    out[7, i] = summary(x[int(a) << 60 : int(b) << 60 : int(step) << 61])
    out[8, i] = summary(x[u8(abs(a)) : np.uint64(abs(b))])
    part = x[a:b:step]
    a = step = 1
    if len(part):
        out[9, i] = part[0] * 100 + part[-1] * 10 + part[i % part.size]


@kernel
def axes(a: Array3D[i64], deep: Array8D[u8], velocity: Array4D[f32], out: Array2D[i64]):
    i = global_id(0)
    j, k = i % 3, i % 4
    out[0, i] = summary(a[j, :, k]) + summary(a[:, -1, k])
    out[1, i] = summary(a.T[k, j]) + summary(a[j].T[k]) + a.T.shape[0]
    out[2, i] = summary(a[..., k][j]) + summary(a[j, ..., k]) + summary(a[..., j, k])
    out[3, i] = summary(a[None, j, 1:, None][0, :, 0, k]) + a[:, None].ndim + a[..., None].shape[3]
    block = a[::-1, j:, k::2]
    out[4, i] = block[0, 0, -1] + block.size * 10 + block.shape[1] * 1000 + summary(block.T[0, ::-1, 1])
    for at, plane in enumerate(block):
        for row in plane.T:
            out[5, i] += summary(row) * at
    out[6, i] = deep[1, i % 2, 0, -1, j, 0, 1, k - 2] + deep[1][0][0][1][j][0][1][1] * i64(100) + deep.shape[4]
    out[7, i] = summary(deep[0, 1, ..., j, 0, :, 1][0, 1]) + summary(deep.T[1, 1, 0, :, 1, 0, 1, 0]) + deep.size
    velocity[i // 6, i // 3 % 2, j] += vec3(1, 2, i)
    velocity[i // 6, i // 3 % 2, j, ::2] *= velocity[i // 6, i // 3 % 2, j].y


def scale(view, factor):
    view *= factor


@kernel
def rows(x: Array2D[f32], y: Array2D[f32], out: Array3D[f64], whole: Array3D[i32], a: f32):
    i = global_id(0)
    k = i % 5
    out[0, i] = 0
    out[1, i] = x[i]
    y[i, :] += a * x[i]
    out[2, i, k:] = np.sqrt(x[i - 1, k:]) / (y[i, k:] + i) - x[0, :1]
    out[3, i, ::-2] = np.where(x[i, ::2] > 0.5, x[i, ::2], -a)
    out[4, i] = np.clip(abs(x[i] - 0.5), 0.1, y[i]) + np.maximum(x[i], x[0])
    row = out[5, i]
    row += x[i]
    row[k] = -1
    scale(row[1:], 0.1)
    scale(y[i], 3)
    out[6, i, k : k + 3] = vec3(1, 2, i) * x[i, :3]
    out[6, i, -2:] -= vec2(x[i, k], 0.1)
    out[7, i, :3] = 1, 2, a
    out[8, i] = x[i] * x[i].sum() - x[i].max()
    out[9, i, 5:2] = 1
    mixed = x[i] * 2 + x[i - 1]
    out[10, i] = mixed * mixed
    out[11, i] = (x[i] * 9).astype(i32) // 2
    whole[i] = x[i, :4] * 99
    whole[i, 1:] += whole[i, :1] % 7
    whole[i, :, ::2] ^= ~whole[i, :, 1::2] << 2
    whole[i].T[k % 4] = -k
    whole[i] -= (x[i, :3, None] > x[i, None, 3:7]) * i32(1000)


@kernel
def reductions(x: Array2D[f32], counts: Array3D[u8], out: Array2D[f64], near: Array2D[f32]):
    """The rows are long enough for each part of NumPy's pairwise sum."""
    i = global_id(0)
    n = i * i // 2
    row, square = x[i % 3], counts[i]
    out[0, i] = row[:n].sum()
    out[1, i] = np.sum(row[n::-3] * row[: n + 1 : 3]) * 0.1
    out[2, i] = row[n:].min() + np.max(row[: n + 1]) + row[: n + 1].mean()
    out[3, i] = row[n:].argmin() * 1000 + np.argmax(square[1])
    out[4, i] = (row[:n] > 0.99).any() + 2 * np.all(row[:n] > 0.01) + 4 * (row[:n] > 0.5).sum()
    out[5, i] = square.sum() + square[:, 1:].max() + square[i % 4, : i % 4].prod()
    out[6, i] = np.dot(square[0] % 8, square.T[1] % 8)
    out[7, i] = sum(row[:n]) + min(row[n:]) + max(square[0])
    out[8:12, i] = square.sum(axis=0) + square.max(axis=-1)
    out[12:16, i] = (square % 8) @ (square[0] % 8)
    near[0, i] = np.dot(row[:n], x[0, :n])
    near[1, i] = row[n:] @ x[1, n:]
    near[2, i] = np.linalg.norm(row[n:])


@kernel
def overlapping_rows(a: Array3D[i64], at: Array2D[i32]):
    i = global_id(0)
    r = a[i]
    j, k, n = at[i]
    r[0, 1:] = r[0, :-1]
    r[1, :-2] += r[1, 2:]
    r[2, 1:-1] = r[2, :-2] + r[2, 2:] * 3
    r[3] = r[3, ::-1]
    r[4] -= r[4, ::-1] * 2
    r[5, ::2] = r[5, :6]
    r[6, :6] = r[6, ::2]
    r[7, 1::3] += r[7, 9:2:-2]
    r[8, j : j + n] = r[8, k : k + n]
    r[9, j : j + n] *= r[9, k : k + n][::-1] + r[9, :n]
    r[10] -= r[10, j]
    r[11] += r[11, k : k + 1]
    r[12] = r[12] * 9 - r[12].sum()
    r[13 + j % 2, 1:] = r[13 + k % 2, :-1]
    left, right = r[15, :-1], r[15, 1:]
    right += left
    r[16, 2:-2] = r[16, :-4] + r[16, 1:-3] * 2 + r[16, 3:-1] * 3 + r[16, 4:] * 4
    # As in NumPy, the second store reads what the first wrote.
    r[17], r[18] = r[18], r[17]
    r[19, j : j + 3] = np.array((1, 2, 3)) * r[19, k : k + 3]


@kernel
def overlapping_planes(a: Array4D[i64], x: Array2D[vec3]):
    i = global_id(0)
    s, k = a[i], i % 5
    s[0] = s[0].T
    s[1] += s[1].T * 2
    s[2, 1:, :-1] = s[2, :-1, 1:]
    s[3] = s[3, ::-1, ::-1]
    s[4] -= s[4, k]
    s[5] *= s[5, :, k, None]
    s[6, k] = s[6, :, 2]
    s[7, 1:-1, 1:-1] = s[7, :-2, 1:-1] + s[7, 2:, 1:-1] + s[7, 1:-1, :-2] + s[7, 1:-1, 2:]
    s[8] = s[8, ::-1].T
    s[9, k] = s[9] @ s[9, k]
    x[i, 1:] = x[i, :-1]
    x[i, ::2] += x[i, k]
    x[i, k:][::-1][0].y = 0


def longer(a, b):
    return len(a) if len(a) > len(b) else -len(b)


def relax(new, old):
    new[1:-1] = (old[:-2] + old[2:]) / 2


@kernel
def names_for_several_arrays(a: Array2D[f64], b: Array2D[f64], c: Array[f64], out: Array2D[f64]):
    i = global_id(0)
    for _ in range(i % 4):
        relax(b[i], a[i])
        a, b = b, a
    out[0, i] = a[i, 2]
    a[i, 0] += 1
    source = c
    if i % 3 == 0:
        source = a[i]
    elif i % 3 == 1:
        source = b[i, ::-2]
    out[1, i] = source[1] + source.sum() + longer(source, c[1:]) * 100
    mine = pk.private_array(7, f64)
    target = mine if i % 2 else b[i]
    target[i % 7] = 5
    target[1:] += a[i, :-1]
    pk.atomic_add(a[i] if i % 5 else b[i], 3, 0.5)
    out[2, i] = mine.sum() + target[-1]
    rest = c
    while len(rest) > 1:
        rest = rest[len(rest) // 2 :] if rest[len(rest) // 2] < i / 20 else rest[: len(rest) // 2]
    out[3, i] = rest[0]
    # Whether the sides overlap depends on the path.
    other = a if i % 2 else b
    other[i, 1:] = a[i, :-1]
    for each in (a, b):
        each[i, -1] *= 2


@kernel
def swapped_across_barriers(x: Array[i32]):
    lane = pk.local_id(0)
    old, new = pk.local_array(8, i32), pk.local_array(8, i32)
    old[lane] = x[global_id(0)]
    for turn in range(3):
        pk.local_barrier()
        new[lane] = old[max(lane - turn, 0) : lane + 2].sum()
        old, new = new, old
    x[global_id(0)] = old[lane]


@kernel
def shared_rows(keys: Array[i32], x: Array2D[i32], sums: Array2D[i32]):
    i = global_id(0)
    sums[keys[i]] += x[i]
    sums[3, 1:] -= x[i, :-1]
    row = sums[4]
    row += 1


def cases():
    random = np.random.default_rng(3)
    ends = (-7, -6, -5, -2, -1, 0, 1, 3, 5, 6, 7)
    bounds = i32([(a, b, step) for a in ends for b in ends for step in (-3, -1, 1, 2)])
    yield Case(every_slice, bounds, np.arange(1, 7), np.zeros((10, len(bounds)), i64), size=len(bounds))
    cube, deep = random.integers(0, 10, (3, 5, 4)), random.integers(0, 10, (2, 2, 1, 2, 3, 1, 2, 3), u8)
    yield Case(axes, cube, deep, random.random((3, 2, 3, 3), f32), np.zeros((8, 18), i64), size=18)
    x, y = random.random((2, 19, 11), f32)
    yield Case(rows, x, y, np.ones((12, 19, 11)), np.zeros((19, 3, 4), i32), f32(0.3), size=19)
    x, counts = random.random((3, 320), f32), random.integers(0, 256, (25, 4, 4), u8)
    yield Case(reductions, x, counts, np.zeros((16, 25)), np.zeros((3, 25), f32), size=25, ulps={"near": 32})
    at = i32([(j, k, n) for j in range(3) for k in range(4) for n in (0, 1, 7)])
    yield Case(overlapping_rows, random.integers(1, 99, (36, 20, 11)), at, size=36)
    yield Case(overlapping_planes, random.integers(1, 99, (10, 10, 5, 5)), random.random((10, 6, 3), f32), size=10)
    a, b = random.random((2, 21, 7))
    yield Case(names_for_several_arrays, a, b, np.sort(random.random(13)), np.zeros((4, 21)), size=21)
    yield Case(swapped_across_barriers, random.integers(0, 99, 24, i32), group=8)
    yield Case(shared_rows, random.integers(0, 3, 70, i32), random.integers(0, 99, (70, 9), i32), np.zeros((5, 9), i32))
