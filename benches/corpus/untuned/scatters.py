"""Scatters. Their outputs grow from run to run, which does not change the work."""

import numpy as np

from words import atomic_add, f32, i32, job, rand, u8, zeros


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
