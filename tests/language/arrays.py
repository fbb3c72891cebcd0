"""Indices, shapes, rows and private arrays."""

import numpy as np
from pykern import Array, Array2D, Array3D, c64, f16, f32, f64, global_id, i8, i16, i32, i64, kernel, private_array, u8

from harness import Case


@kernel
def indices(x: Array[f64], at: Array[i32], out: Array2D[f64]):
    i = global_id(0)
    out[0, i] = x[i - 1] + x[-1] * x[-i]
    out[1, i] = x[at[i]]
    out[2, i] = x[len(x) - 1 - i] + x[-len(x)]
    out[3, i] = x[i8(at[i])] + x[u8(i)] + x[np.uint64(i)] + x[i16(-2)]
    out[4, i] = x[i // 2] + x[2 * i % len(x)] + x[i - len(x)]
    out[5, i] = x[i + 1] if i + 1 < len(x) else -1
    out[6, i] = x[i - 20]
    out[7, -1 - i] = i
    out[8, i * 7 % len(x)] = i
    if i % 3:
        out[9, i] = x[i]
    if i < 20:
        out[10, 2 * i] = x[2 * i + 1]
    out[-1][i] = len(x) + x.size * 100 + x.shape[0] * 10000 + out.shape[-1] / 64 + len(out) / 1024


@kernel
def transpose(out: Array2D[f32], a: Array2D[f32]):
    i, j = global_id(0), global_id(1)
    rows, columns = a.shape
    out[i, j] = a[j, i] + a[j - 1][-i] + rows * 100 + columns + a.size


@kernel
def three_axes(out: Array3D[i64], a: Array3D[i64]):
    i, j, k = global_id(0), global_id(1), global_id(2)
    plane = a[i - 1]
    row = plane[j]
    out[i, j, k] = a[i, j - 1, k] * 1000 + a[i][j][k - 2] + a[i, j][-k] - a[i][0, k] + row[k] * len(row) + plane.size


@kernel
def rows_and_types(out: Array2D[f64], a: Array2D[f32], small: Array[u8]):
    i = global_id(0)
    k = i
    row = a[k]
    k = 0
    same = row
    same[0] += 1
    out[0, i] = row[0] + a[i, 0] + row.shape[0]
    row = a[i]
    sums = private_array(2, a.dtype)
    sums[1] = 0.1
    out[1, i] = sums[1] + row[-1]
    out[2, i] = type(row[1])(0.1)
    out[3, i] = type(small[i])(i * 100)


@kernel
def private_arrays(x: Array[i32], out: Array2D[i32]):
    i = global_id(0)
    window = private_array(5, i32)
    for k in range(5):
        at = k
        while at > 0 and window[at - 1] > x[i - k]:
            window[at] = window[at - 1]
            at -= 1
        window[at] = x[i - k]
    out[0, i] = window[2] + window[-1] * 100
    cube = private_array((2, 3, 4), u8)
    cube[i % 2, i % 3, -1] = x[i] * 9
    cube[1][2][i % 4] += 1
    out[1, i] = cube[1, 2, 3] + cube.shape[1] * 10 + cube.size + len(cube[0])
    seen = private_array(300, bool)
    seen[x[i] * 3] = True
    for k in range(len(seen)):
        out[2, i] += k * seen[k]


@kernel
def element_types(a: Array[i8], b: Array[i16], c: Array[f16], d: Array[c64], e: Array[bool], at: Array[i32]):
    """Loads and stores of each width: masked, gathered and scattered."""
    i = global_id(0)
    k = at[i]
    if a[k] % 3:
        a[k] = a[k] + 100
        c[k] = c[k] * c[k] + 0.1
        e[k] = not e[k]
    if i % 5 != 1:
        b[i] *= 77
        d[i] = d[i] + b[i] if i % 2 else i


@kernel
def masked_narrow_stores(a: Array[u8], c: Array[f16], e: Array[bool], flip: bool):
    i = global_id(0)
    if e[i] != flip:
        a[i] = a[i] * 3 + 1
        c[i] = a[i] / 7
    e[i] = a[i] > 100


@kernel
def stores_are_seen(x: Array[f32], y: Array2D[f32], at: Array[i32]):
    """A load is not moved across a store that may be to the same element."""
    i = global_id(0)
    before = y[i, 0]
    for k in range(3):
        y[i, at[(i + k) % len(at)]] += x[i]
        x[i] += y[i, 0] - before


@kernel
def gathers_in_loops(out: Array2D[f32], at: Array2D[i32], x: Array[f32], nothing: Array[f32]):
    """A GPU runs each loop with no checks at first, and again if an index was negative."""
    i = global_id(0)
    total, found = f32(i), -1
    for k in range(at.shape[1]):
        total += x[at[i, k]] * x[k - i]
        if x[at[i, k]] > 0.9:
            found = k
    out[0, i], out[1, i] = total, found
    for k in range(at.shape[1]):
        if x[at[i, k]] < 0.2:
            break
        total -= nothing[at[i, k]] if k > 99 else 1
    out[2, i] = total


def cases():
    random = np.random.default_rng(3)
    yield Case(indices, random.random(45), i32(random.integers(-45, 45, 45)), np.zeros((12, 45)))
    a = random.random((35, 19), f32)
    yield Case(transpose, np.zeros((19, 35), f32), a)
    yield Case(transpose, np.zeros((19, 35), f32, order="F"), np.asfortranarray(a), label="fortran")
    yield Case(three_axes, np.zeros((3, 5, 18), i64), random.integers(0, 999, (3, 5, 18)))
    yield Case(rows_and_types, np.zeros((4, 35)), a, np.zeros(35, u8), size=35)
    yield Case(private_arrays, i32(random.integers(0, 100, 45)), np.zeros((3, 45), i32))
    whole, real = random.integers(-128, 128, 133), random.random(133)
    yield Case(
        element_types, i8(whole), i16(whole), f16(real), c64(real * 1j), real > 0.5, i32(random.permutation(133))
    )
    yield Case(masked_narrow_stores, whole.astype(u8), f16(real), real > 0.5, True)
    yield Case(stores_are_seen, f32(real), random.random((133, 3), f32), i32([0, 2, 0, 1, -3]))
    at = i32(random.integers(0, 133, (20, 9)) - 133 * (random.random((20, 9)) < 0.1))
    yield Case(gathers_in_loops, np.zeros((3, 20), f32), at, f32([*real[:-1], 0.95]), f32([]), size=20)
