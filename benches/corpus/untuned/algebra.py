"""Small matrices, in batches."""

import math

from words import f32, f64, job, private_array, rand, zeros

N = 5


@job(lambda: ((25013,), [zeros(25013, N, dtype=f64), rand(25013, N, N, dtype=f64), rand(25013, N, dtype=f64)], 1e-8))
def solve_with_pivoting(s, x, a, b):
    m = private_array((N, N + 1), f64)
    for row in range(N):
        for col in range(N):
            m[row, col] = a[s, row, col]
        m[row, N] = b[s, row]
    for k in range(N):
        pivot = k
        for row in range(k + 1, N):
            if abs(m[row, k]) > abs(m[pivot, k]):
                pivot = row
        if pivot != k:
            for col in range(k, N + 1):
                m[k, col], m[pivot, col] = m[pivot, col], m[k, col]
        for row in range(k + 1, N):
            factor = m[row, k] / m[k, k]
            for col in range(k, N + 1):
                m[row, col] -= factor * m[k, col]
    for row in range(N - 1, -1, -1):
        rhs = m[row, N]
        for col in range(row + 1, N):
            rhs -= m[row, col] * x[s, col]
        x[s, row] = rhs / m[row, row]


@job(lambda: ((32768,), [zeros(32768, 4, 8), rand(32768, 4, 8) - 0.5], 1e-4))
def gram_schmidt(batch, bases, vectors):
    q = bases[batch]
    count, dim = q.shape
    for i in range(count):
        for d in range(dim):
            q[i, d] = vectors[batch, i, d]
        for j in range(i):
            overlap = f32(0.0)
            for d in range(dim):
                overlap += q[i, d] * q[j, d]
            for d in range(dim):
                q[i, d] -= overlap * q[j, d]
        norm = f32(0.0)
        for d in range(dim):
            norm += q[i, d] ** 2
        norm = math.sqrt(norm)
        for d in range(dim):
            q[i, d] /= norm
