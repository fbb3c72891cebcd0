"""Sparse rows."""

import numpy as np

from words import f64, i32, ints, job, rand, zeros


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
