"""Small matrices, in batches."""

import math

import numpy as np

from words import f32, f64, helper, job, private_array, rand, zeros

LONGEST = 128
N = 5


def positive_definite(count, n):
    a = rand(count, n, n, dtype=f64)
    return a @ a.transpose(0, 2, 1) + np.eye(n)


def diagonally_dominant(count, n):
    lower, diagonal, upper, right = rand(4, count, n, dtype=f64)
    return lower, diagonal + 2, upper, right


@helper
def cofactor(m, r, c):
    r1, r2, c1, c2 = (r + 1) % 3, (r + 2) % 3, (c + 1) % 3, (c + 2) % 3
    return m[r1, c1] * m[r2, c2] - m[r1, c2] * m[r2, c1]


@job(lambda: ((100003,), [zeros(100003, 4, 4), rand(100003, 4, 4), rand(100003, 4, 4, seed=2)], 1e-6))
def product_4x4(i, out, a, b):
    for r in range(4):
        for c in range(4):
            total = f32(0)
            for k in range(4):
                total += a[i, r, k] * b[i, k, c]
            out[i, r, c] = total


@job(lambda: ((150000,), [zeros(150000, 3, 3, dtype=f64), positive_definite(150000, 3)], 1e-12))
def inverse_3x3(i, out, matrices):
    m = matrices[i]
    determinant = m[0, 0] * cofactor(m, 0, 0) + m[0, 1] * cofactor(m, 0, 1) + m[0, 2] * cofactor(m, 0, 2)
    for r in range(3):
        for c in range(3):
            out[i, c, r] = cofactor(m, r, c) / determinant


@job(lambda: ((30001,), [zeros(30001, 6, 6, dtype=f64), positive_definite(30001, 6)], 1e-12))
def cholesky(i, lower, a):
    for r in range(a.shape[1]):
        for c in range(r + 1):
            rest = a[i, r, c]
            for k in range(c):
                rest -= lower[i, r, k] * lower[i, c, k]
            if r == c:
                lower[i, r, c] = math.sqrt(rest)
            else:
                lower[i, r, c] = rest / lower[i, c, c]


@job(lambda: ((5000,), [zeros(5000, 99, dtype=f64), *diagonally_dominant(5000, 99)], 1e-12))
def tridiagonal(i, x, lower, diagonal, upper, right):
    n = x.shape[1]
    factors = private_array(LONGEST, f64)
    factors[0] = upper[i, 0] / diagonal[i, 0]
    x[i, 0] = right[i, 0] / diagonal[i, 0]
    for k in range(1, n):
        pivot = diagonal[i, k] - lower[i, k] * factors[k - 1]
        factors[k] = upper[i, k] / pivot
        x[i, k] = (right[i, k] - lower[i, k] * x[i, k - 1]) / pivot
    for k in range(n - 2, -1, -1):
        x[i, k] -= factors[k] * x[i, k + 1]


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
