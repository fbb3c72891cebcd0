"""`python/examples/snow.py` in Numba, which has no atomics and no small SVD. A matrix is a tuple of its columns."""

import numba
import numpy as np
import snow

from . import HALF, ONE, TWO, ZERO, add, dot, f32, helper, load, mul, parallel, scale, store, sub

GRAVITY = tuple(snow.GRAVITY)
SHEAR, BULK, HARDENING, LEAST, MOST = f32([snow.SHEAR, snow.BULK, snow.HARDENING, snow.LEAST, snow.MOST])


@helper
def columns(m):
    return load(m[0]), load(m[1]), load(m[2])


@helper
def apply(m, v):
    return add(add(scale(v[0], m[0]), scale(v[1], m[1])), scale(v[2], m[2]))


@helper
def compose(u, s, v):
    """U S V^T."""
    return (
        apply(u, mul(s, (v[0][0], v[1][0], v[2][0]))),
        apply(u, mul(s, (v[0][1], v[1][1], v[2][1]))),
        apply(u, mul(s, (v[0][2], v[1][2], v[2][2]))),
    )


@helper
def rotate(p, q, v, w):
    """One of Jacobi's rotations, which makes `p` and `q` orthogonal."""
    gap, twice = dot(q, q) - dot(p, p), TWO * dot(p, q)
    tangent = twice / np.copysign(abs(gap) + np.sqrt(gap * gap + twice * twice) + f32(1e-19), gap)
    c = ONE / np.sqrt(ONE + tangent * tangent)
    s = tangent * c
    return (
        sub(scale(c, p), scale(s, q)),
        add(scale(s, p), scale(c, q)),
        sub(scale(c, v), scale(s, w)),
        add(scale(s, v), scale(c, w)),
    )


@helper
def svd(p, q, r):
    """Of a matrix that is near a rotation, as snow's are. The values are in no order."""
    u, v, w = (ONE, ZERO, ZERO), (ZERO, ONE, ZERO), (ZERO, ZERO, ONE)
    for _ in range(12):
        if max(abs(dot(p, q)), abs(dot(p, r)), abs(dot(q, r))) < f32(2.4e-7):
            break
        p, q, u, v = rotate(p, q, u, v)
        p, r, u, w = rotate(p, r, u, w)
        q, r, v, w = rotate(q, r, v, w)
    a, b, c = np.sqrt(dot(p, p)), np.sqrt(dot(q, q)), np.sqrt(dot(r, r))
    return (scale(ONE / a, p), scale(ONE / b, q), scale(ONE / c, r)), (a, b, c), (u, v, w)


@helper
def spline(x):
    corner = np.floor(x - HALF)
    d = x - corner
    a, b, c = f32(1.5) - d, d - ONE, d - HALF
    return np.uint32(corner), d, (HALF * a * a, f32(0.75) - b * b, HALF * c * c)


@helper
def clip(x):
    return min(max(x, LEAST), MOST)


@parallel
def scatter(grids, position, velocity, gradient, deformation, packing):
    """Each thread has a grid of its own."""
    for thread in numba.prange(len(grids)):
        grid, share = grids[thread], -(-len(position) // len(grids))
        for n in range(thread * share, min(len(position), (thread + 1) * share)):
            c, (p, q, r) = columns(gradient[n]), columns(deformation[n])
            u, trial, v = svd(add(p, apply(c, p)), add(q, apply(c, q)), add(r, apply(c, r)))
            stretch = clip(trial[0]), clip(trial[1]), clip(trial[2])
            volume = stretch[0] * stretch[1] * stretch[2]
            p, q, r = compose(u, stretch, v)
            store(deformation[n, 0], p)
            store(deformation[n, 1], q)
            store(deformation[n, 2], r)
            packing[n] += np.log(volume / (trial[0] * trial[1] * trial[2]))
            pressure = BULK * volume * (volume - ONE)
            stress = add(scale(TWO * SHEAR, sub(mul(stretch, stretch), stretch)), (pressure, pressure, pressure))
            p, q, r = compose(u, scale(f32(4) * np.exp(min(HARDENING * packing[n], TWO)), stress), u)
            affine, speed = (sub(c[0], p), sub(c[1], q), sub(c[2], r)), load(velocity[n])
            (x, dx, wx), (y, dy, wy), (z, dz, wz) = (
                spline(position[n, 0]),
                spline(position[n, 1]),
                spline(position[n, 2]),
            )
            for i in range(3):
                for j in range(3):
                    for k in range(3):
                        weight, node = wx[i] * wy[j] * wz[k], grid[x + i, y + j, z + k]
                        momentum = add(speed, apply(affine, (f32(i) - dx, f32(j) - dy, f32(k) - dz)))
                        store(node, add(load(node), scale(weight, momentum)))
                        node[3] += weight


@parallel
def accelerate(speeds, grids):
    """Adds up the threads' grids, and clears them."""
    size = len(speeds)
    for i in numba.prange(size):
        for j in range(size):
            for k in range(size):
                momentum, mass = (ZERO, ZERO, ZERO), ZERO
                for thread in range(len(grids)):
                    node = grids[thread, i, j, k]
                    if node[3] > 0:
                        momentum, mass = add(momentum, load(node)), mass + node[3]
                        node[:] = 0
                if mass > 0:
                    inside = 2 < min(np.int64(i), j, k) and max(np.int64(i), j, k) < size - 3
                    store(speeds[i, j, k], scale(f32(inside), add(scale(ONE / mass, momentum), GRAVITY)))


@parallel
def gather(speeds, position, velocity, gradient):
    for n in numba.prange(len(position)):
        speed = p = q = r = (ZERO, ZERO, ZERO)
        (x, dx, wx), (y, dy, wy), (z, dz, wz) = spline(position[n, 0]), spline(position[n, 1]), spline(position[n, 2])
        for i in range(3):
            for j in range(3):
                for k in range(3):
                    share = scale(wx[i] * wy[j] * wz[k], load(speeds[x + i, y + j, z + k]))
                    speed, p = add(speed, share), add(p, scale(f32(i) - dx, share))
                    q, r = add(q, scale(f32(j) - dy, share)), add(r, scale(f32(k) - dz, share))
        store(gradient[n, 0], scale(f32(4), p))
        store(gradient[n, 1], scale(f32(4), q))
        store(gradient[n, 2], scale(f32(4), r))
        store(velocity[n], speed)
        store(position[n], add(load(position[n]), speed))


def simulate(size, positions, velocities):
    position, velocity, count = positions.copy(), velocities.copy(), len(positions)
    gradient, packing = np.zeros((count, 3, 3), f32), np.zeros(count, f32)
    deformation = gradient + np.eye(3, dtype=f32)
    speeds, grids = np.zeros((size, size, size, 3), f32), np.zeros((numba.get_num_threads(), size, size, size, 4), f32)
    while True:
        scatter(grids, position, velocity, gradient, deformation, packing)
        accelerate(speeds, grids)
        gather(speeds, position, velocity, gradient)
        yield position
