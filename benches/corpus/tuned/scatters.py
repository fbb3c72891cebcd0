"""Scatters. Their outputs grow from run to run, which does not change the work."""

import math

import numpy as np

from words import atomic_add, atomic_max, f32, f64, i32, ints, job, rand, u8, zeros


@job(
    lambda: ((150001,), [zeros(45, 45, 45, dtype=f64), rand(150001, 3, dtype=f64), rand(150001, dtype=f64)], 1e-12),
    atomics=True,
)
def cloud_in_cell(p, density, positions, masses):
    nx, ny, nz = density.shape
    x, y, z = positions[p, 0] * nx, positions[p, 1] * ny, positions[p, 2] * nz
    i, j, k = math.floor(x), math.floor(y), math.floor(z)
    for a in range(2):
        for b in range(2):
            for c in range(2):
                weight = (1 - abs(x - i - a)) * (1 - abs(y - j - b)) * (1 - abs(z - k - c))
                atomic_add(density, ((i + a) % nx, (j + b) % ny, (k + c) % nz), masses[p] * weight)


@job(
    lambda: (
        (1500000,),
        [zeros(500, 600, dtype=i32), rand(1500000, dtype=f64), rand(1500000, dtype=f64, seed=2), 0.02, 0.97],
        1e-2,
    ),
    atomics=True,
)
def histogram_2d(i, counts, x, y, low, high):
    if low <= x[i] < high and low <= y[i] < high:
        row = int((x[i] - low) / (high - low) * counts.shape[0])
        column = int((y[i] - low) / (high - low) * counts.shape[1])
        atomic_add(counts, (row, column), 1)


@job(lambda: ((120000, 20), [zeros(3001, 20), np.sort(ints(3001, 120000)), rand(120000, 20)], 1e-5), atomics=True)
def segment_sum(i, j, out, segments, values):
    atomic_add(out, (segments[i], j), values[i, j])


# Only the first run raises any maximum, but even there just one value in seventy does.
@job(lambda: ((2000003,), [zeros(4099), ints(4099, 2000003), rand(2000003)], 0), atomics=True)
def scatter_max(i, out, groups, values):
    atomic_max(out, groups[i], values[i])


def edge_image(height=384, width=512, angles=180):
    theta = np.linspace(0, np.pi, angles, endpoint=False)
    votes = zeros(2 * int(np.hypot(height, width)) + 3, angles, dtype=i32)
    # A distance that is nearly halfway between two bins may round either way.
    return (height, width), [votes, u8(rand(height, width) < 0.06), np.cos(theta), np.sin(theta)], 1e-2


def bumpy_sheet(side=301):
    """A square of vertices, with two triangles to a cell."""
    x, y = np.indices((side, side)).reshape(2, -1)
    vertices = np.column_stack([x, y, rand(side * side)]).astype(f32)
    corner = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    faces = (corner + np.array([0, side, 1, 1, side, side + 1])).reshape(-1, 3).astype(i32)
    return (len(faces),), [zeros(side * side, 3), vertices, faces], 1e-5


@job(edge_image, atomics=True)
def hough_lines(y, x, votes, edges, cosines, sines):
    if edges[y, x] == 0:
        return
    offset = votes.shape[0] // 2
    for t in range(len(cosines)):
        rho = round(x * cosines[t] + y * sines[t])
        atomic_add(votes, (rho + offset, t), 1)


@job(bumpy_sheet, atomics=True)
def vertex_normals(face, normals, vertices, faces):
    """Adds each face's normal, weighted by its area, to its corners."""
    a = vertices[faces[face, 0]]
    b = vertices[faces[face, 1]]
    c = vertices[faces[face, 2]]
    ux, uy, uz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    vx, vy, vz = c[0] - a[0], c[1] - a[1], c[2] - a[2]
    nx = 0.5 * (uy * vz - uz * vy)
    ny = 0.5 * (uz * vx - ux * vz)
    nz = 0.5 * (ux * vy - uy * vx)
    for corner in range(3):
        v = faces[face, corner]
        atomic_add(normals, (v, 0), nx)
        atomic_add(normals, (v, 1), ny)
        atomic_add(normals, (v, 2), nz)
