"""Sparse rows."""

import math

import numpy as np

from words import f32, f64, i32, ints, job, rand, zeros


def compressed_rows(lengths, width):
    """The starts and the columns of rows of these lengths."""
    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(i32)
    return starts, ints(width, starts[-1], seed=4)


def matrix_and_features():
    starts, columns = compressed_rows(ints(25, 20011), 20011)
    return (20011, 24), [zeros(20011, 24), starts, columns, rand(len(columns)), rand(20011, 24)], 1e-5


def web(pages=150001):
    starts, sources = compressed_rows(ints(20, pages), pages)
    degrees = np.bincount(sources, minlength=pages).astype(i32)
    return (pages,), [zeros(pages, dtype=f64), starts, sources, degrees, rand(pages, dtype=f64) / pages, 0.85], 1e-12


def liquid(atoms=30000, most=60):
    """Atoms near a lattice, each with a list of some that follow it closely in memory."""
    positions = np.indices((30, 40, 25)).reshape(3, atoms).T + 0.2 * rand(atoms, 3)
    neighbours = (np.arange(atoms)[:, None] + 1 + ints(100, atoms, most)) % atoms
    counts = most - ints(most // 2, atoms, seed=3)
    return (atoms,), [zeros(atoms, 3), positions.astype(f32, order="C"), neighbours.astype(i32), counts, 2.5], 1e-4


def graph_with_hubs(nodes=5000):
    """The oldest dozen nodes have 97% of the edges."""
    lengths = ints(12, nodes)
    lengths[:12] = 80000
    return (nodes,), [zeros(nodes, dtype=f64), *compressed_rows(lengths, nodes), rand(nodes, 2, dtype=f64)], 1e-11


@job(matrix_and_features)
def sparse_times_dense(i, j, out, starts, columns, values, dense):
    total = f32(0)
    for k in range(starts[i], starts[i + 1]):
        total += values[k] * dense[columns[k], j]
    out[i, j] = total


@job(web)
def page_rank(i, out, starts, sources, degrees, ranks, damping):
    total = 0.0
    for k in range(starts[i], starts[i + 1]):
        source = sources[k]
        total += ranks[source] / degrees[source]
    out[i] = (1 - damping) / len(ranks) + damping * total


@job(liquid)
def lennard_jones(i, forces, positions, neighbours, counts, cutoff):
    fx, fy, fz = 0.0, 0.0, 0.0
    for n in range(counts[i]):
        j = neighbours[i, n]
        dx = positions[i, 0] - positions[j, 0]
        dy = positions[i, 1] - positions[j, 1]
        dz = positions[i, 2] - positions[j, 2]
        r2 = dx * dx + dy * dy + dz * dz
        if r2 < cutoff * cutoff:
            inverse6 = 1.0 / r2**3
            strength = 24.0 * inverse6 * (2.0 * inverse6 - 1.0) / r2
            fx += strength * dx
            fy += strength * dy
            fz += strength * dz
    forces[i, 0], forces[i, 1], forces[i, 2] = fx, fy, fz


@job(graph_with_hubs)
def edge_lengths(i, out, starts, targets, positions):
    total = 0.0
    for k in range(starts[i], starts[i + 1]):
        j = targets[k]
        total += math.sqrt((positions[i, 0] - positions[j, 0]) ** 2 + (positions[i, 1] - positions[j, 1]) ** 2)
    out[i] = total


def sorted_rows(n, rows, columns):
    """The `indptr` and `indices` of a square pattern with these entries, sorted and without repeats."""
    keys = np.unique(rows.astype(np.int64) * n + columns)
    return np.searchsorted(keys, np.arange(n + 1) * n).astype(i32), (keys % n).astype(i32)


def friendships(people=8192, pairs=60000):
    a = ints(people, pairs)
    b = (a + 1 + ints(60, pairs, seed=3)) % people
    return (people,), [zeros(people, dtype=i32), *sorted_rows(people, np.append(a, b), np.append(b, a))], 0


def banded_system(n=100003, per_row=11):
    rows = np.repeat(np.arange(n), per_row)
    offsets = ints(801, n, per_row) - 400
    offsets[:, 0] = 0
    indptr, indices = sorted_rows(n, rows, (rows + offsets.ravel()) % n)
    data = 1 + rand(len(indices), dtype=f64)
    return (n,), [zeros(n, dtype=f64), indptr, indices, data, *rand(2, n, dtype=f64), 2 / 3], 1e-12


@job(friendships)
def count_triangles(u, triangles, indptr, indices):
    """Merges a node's sorted neighbours with those of each neighbour above it."""
    count = 0
    for edge in range(indptr[u], indptr[u + 1]):
        v = indices[edge]
        if v <= u:
            continue
        p, q = indptr[u], indptr[v]
        while p < indptr[u + 1] and q < indptr[v + 1]:
            if indices[p] < indices[q]:
                p += 1
            elif indices[p] > indices[q]:
                q += 1
            else:
                if indices[p] > v:
                    count += 1
                p += 1
                q += 1
    triangles[u] = count


@job(banded_system)
def weighted_jacobi(row, x_new, indptr, indices, data, b, x, omega):
    start, end = indptr[row], indptr[row + 1]
    diagonal = 1.0
    residual = b[row]
    for jj in range(start, end):
        col = indices[jj]
        if col == row:
            diagonal = data[jj]
        else:
            residual -= data[jj] * x[col]
    x_new[row] = (1.0 - omega) * x[row] + omega * residual / diagonal
