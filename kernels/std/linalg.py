"""`np.linalg` for small matrices. Every index is a constant and every choice a select, so that it runs in vector lanes.

`det`, `inv` and `solve` eliminate with partial pivoting, in 64 bits as NumPy's do, since they can lose many digits.
`svd` and `eigh` use Jacobi's rotations.
"""

from typing import NamedTuple

import native
import numpy as np
from pykern import c64, c128, f16, f32, f64, u32, u64

# Convergence is quadratic, and takes at most 6. This only bounds the loop.
MOST_SWEEPS = 12


class SVDResult(NamedTuple):
    U: object
    S: object
    Vh: object


class EighResult(NamedTuple):
    eigenvalues: object
    eigenvectors: object


def det(a):
    a = square_matrix(a)
    return a.dtype.type(wide_det(widened(a)))


def wide_det(a):
    if len(a) == 1:
        return a[0, 0]
    if len(a) == 2:
        return det2(a[0], a[1])
    if len(a) == 3:
        return det3(a[0], a[1], a[2])
    return det4(a[0], a[1], a[2], a[3])


def inv(a):
    a = square_matrix(a)
    return solved(widened(a), np.eye(len(a))).astype(a.dtype)


def solve(a, b):
    a, b = square_matrix(a), inexact(b)
    if len(b) != len(a):
        native.refuse("`np.linalg.solve` takes a right side that has as many rows as the matrix")
    dtype = (a[0, 0] * b).dtype
    if b.ndim == 1:
        return solved(widened(a), widened(b)[:, None])[:, 0].astype(dtype)
    return solved(widened(a), widened(b)).astype(dtype)


def svd(a, full_matrices=True, compute_uv=True):
    a = real_matrix(a)
    if np.isnan(a).any():
        raise np.linalg.LinAlgError("SVD did not converge")
    if a.shape[0] >= a.shape[1]:
        u, s, vh = tall_svd(a)
    else:
        v, s, uh = tall_svd(a.T)
        u, vh = uh.T, v.T
    if not compute_uv:
        return s
    if full_matrices:
        return SVDResult(u, s, vh)
    return SVDResult(u[:, : len(s)], s, vh[: len(s)])


def svdvals(a):
    return svd(a, compute_uv=False)


def eigh(a, UPLO="L"):
    a = square_matrix(real_matrix(a))
    if UPLO != "L" and UPLO != "U":
        native.refuse("`UPLO` is 'L' or 'U'")
    lower = a if UPLO == "L" else a.T
    axes = np.eye(len(a), dtype=a.dtype)
    if len(a) == 1:
        return EighResult(lower[0].copy(), axes)
    if len(a) == 2:
        return eigh2(lower, axes)
    return eigh3(lower, axes)


def eigvalsh(a, UPLO="L"):
    return eigh(a, UPLO).eigenvalues


def cross_rows(a, b):
    """`np.cross`, where either side is a matrix."""
    if max(a.ndim, b.ndim) > 2 or a.shape[-1] != 3 or b.shape[-1] != 3:
        native.refuse("`np.cross` takes vectors, or matrices whose rows have 3 elements")
    return np.column_stack([a[..., j] * b[..., k] - a[..., k] * b[..., j] for j, k in ((1, 2), (2, 0), (0, 1))])


# Arguments


def inexact(a):
    a = np.array(a)
    if a.dtype == f16:
        native.refuse("`np.linalg` does not take `f16`")
    if a.dtype == f32 or a.dtype == c64 or a.dtype == c128:
        return a
    return a.astype(f64)


def widened(a):
    return a.astype(c128) if a.dtype == c64 or a.dtype == c128 else a.astype(f64)


def square_matrix(a):
    a = inexact(a)
    if a.ndim != 2 or a.shape[0] != a.shape[1]:
        native.refuse("this function of `np.linalg` takes a square matrix")
    if len(a) > 4:
        native.refuse("`det`, `inv` and `solve` take a matrix of up to 4 x 4")
    return a


def real_matrix(a):
    a = inexact(a)
    if a.ndim != 2 or max(a.shape) > 3:
        native.refuse("`svd` and `eigh` take a matrix of up to 3 x 3")
    if a.dtype == c64 or a.dtype == c128:
        native.refuse("`svd` and `eigh` take a matrix of real numbers")
    return a


# Elimination. Each function takes rows, and hands what is left of them to the one for the next size down.


def pivoted(top, row, is_odd=False):
    """The two rows, of which the first starts with the larger number, and the parity of the exchanges so far."""
    exchange = abs(row[0]) > abs(top[0])
    return np.where(exchange, row, top), np.where(exchange, top, row), is_odd != exchange


def reduced(row, top):
    # Under a zero pivot there are only zeros.
    pivot = type(top[0])(1) if top[0] == 0 else top[0]
    return row[1:] - row[0] / pivot * top[1:]


def signed(value, is_odd):
    # Adding zero turns -0.0 into 0.0.
    return (-value if is_odd else value) + 0


def det2(a, b):
    a, b, is_odd = pivoted(a, b)
    return signed(a[0] * reduced(b, a)[0], is_odd)


def det3(a, b, c):
    a, b, is_odd = pivoted(a, b)
    a, c, is_odd = pivoted(a, c, is_odd)
    return signed(a[0] * det2(reduced(b, a), reduced(c, a)), is_odd)


def det4(a, b, c, d):
    a, b, is_odd = pivoted(a, b)
    a, c, is_odd = pivoted(a, c, is_odd)
    a, d, is_odd = pivoted(a, d, is_odd)
    return signed(a[0] * det3(reduced(b, a), reduced(c, a), reduced(d, a)), is_odd)


def solved(a, b):
    rows = np.hstack((a, b))
    if len(a) == 1:
        return np.array((divided(rows[0, 1:], rows[0, 0]),))
    if len(a) == 2:
        return np.array(solve2(rows[0], rows[1]))
    if len(a) == 3:
        return np.array(solve3(rows[0], rows[1], rows[2]))
    return np.array(solve4(rows[0], rows[1], rows[2], rows[3]))


def divided(row, pivot):
    if pivot == 0:
        raise np.linalg.LinAlgError("Singular matrix")
    return row / pivot


def solve2(a, b):
    a, b, _ = pivoted(a, b)
    last = reduced(b, a)
    y = divided(last[1:], last[0])
    return divided(a[2:] - a[1] * y, a[0]), y


def solve3(a, b, c):
    a, b, _ = pivoted(a, b)
    a, c, _ = pivoted(a, c)
    y, z = solve2(reduced(b, a), reduced(c, a))
    return divided(a[3:] - a[1] * y - a[2] * z, a[0]), y, z


def solve4(a, b, c, d):
    a, b, _ = pivoted(a, b)
    a, c, _ = pivoted(a, c)
    a, d, _ = pivoted(a, d)
    y, z, w = solve3(reduced(b, a), reduced(c, a), reduced(d, a))
    return divided(a[4:] - a[1] * y - a[2] * z - a[3] * w, a[0]), y, z, w


# Rotations. The matrix is first scaled to about 1, so that squares neither overflow nor vanish.


def scale_of(a):
    """The power of two below the largest element. It and its reciprocal are normal numbers."""
    tiny = np.finfo(a.dtype).tiny
    largest = np.clip(np.abs(a).max(), tiny, 1 / tiny)
    if a.dtype == f32:
        return (largest.view(u32) & 0xFF << 23).view(f32)
    return (largest.view(u64) & 0x7FF << 52).view(f64)


def dot(p, q):
    # The `python` back end runs this text too, where `@` would round as BLAS chooses.
    return (p * q).sum()


def rotation(first, off, second):
    """The tangent, cosine and sine of the least rotation that makes a symmetric 2 x 2 matrix diagonal."""
    gap, twice = second - first, off + off
    # The last term matters only where the squares vanish.
    size = abs(gap) + np.sqrt(gap * gap + twice * twice) + np.sqrt(np.finfo(type(off)).tiny)
    tangent = twice / np.copysign(size, gap)
    cosine = 1 / np.sqrt(1 + tangent * tangent)
    return tangent, cosine, tangent * cosine


def rotated(p, q, cosine, sine):
    return cosine * p - sine * q, sine * p + cosine * q


def exchanged(exchange, p, q):
    return np.where(exchange, q, p), np.where(exchange, p, q)


# The singular values. Rotations from the right make the columns orthogonal, and their directions are then U's.


def is_oblique(p, q):
    eps, product = np.finfo(p.dtype).eps, dot(p, q)
    # The last term lets be a column that is only rounding error.
    return product * product > 4 * eps * eps * dot(p, p) * dot(q, q) + eps * eps * eps * eps * eps


def made_orthogonal(p, q, v, w):
    """Two columns, and the columns of V that belong to them."""
    _, cosine, sine = rotation(dot(p, p), dot(p, q), dot(q, q))
    p, q = rotated(p, q, cosine, sine)
    v, w = rotated(v, w, cosine, sine)
    return p, q, v, w


def longer_first(p, q, v, w):
    exchange = dot(q, q) > dot(p, p)
    p, q = exchanged(exchange, p, q)
    v, w = exchanged(exchange, v, w)
    return p, q, v, w


def orthogonal_columns(a):
    """Three columns of A V, longest first and with zeros for those that it lacks, and the transpose of V."""
    axes = np.eye(a.shape[1], dtype=a.dtype)
    p, u, zero = a[:, 0], axes[0], np.zeros(len(a), a.dtype)
    if len(axes) == 1:
        return p, zero, zero, axes
    q, v = a[:, 1], axes[1]
    if len(axes) == 2:
        for _ in range(MOST_SWEEPS):
            if not is_oblique(p, q):
                break
            p, q, u, v = made_orthogonal(p, q, u, v)
        p, q, u, v = longer_first(p, q, u, v)
        return p, q, zero, np.array((u, v))
    r, w = a[:, 2], axes[2]
    for _ in range(MOST_SWEEPS):
        if not (is_oblique(p, q) | is_oblique(p, r) | is_oblique(q, r)):
            break
        p, q, u, v = made_orthogonal(p, q, u, v)
        p, r, u, w = made_orthogonal(p, r, u, w)
        q, r, v, w = made_orthogonal(q, r, v, w)
    p, q, u, v = longer_first(p, q, u, v)
    p, r, u, w = longer_first(p, r, u, w)
    q, r, v, w = longer_first(q, r, v, w)
    return p, q, r, np.array((u, v, w))


def direction(p):
    """A unit vector, which is the first axis if `p` is zero, and the length of `p`."""
    scale = scale_of(p)
    p = p * (1 / scale)
    length = np.sqrt(dot(p, p))
    return np.where(length == 0, np.eye(len(p), dtype=p.dtype)[0], p / length), length * scale


def along(axis, p):
    """The one of `axis` and its opposite that `p` points along, and how far."""
    length = dot(axis, p)
    return np.where(length < 0, -axis, axis), abs(length)


def perpendiculars(u):
    """Two unit vectors that complete a basis: the other rows of the reflection that takes `u` to the first axis."""
    sign = np.copysign(1, u[0])
    normal = np.array((u[0] + sign, u[1], u[2])) / (1 + abs(u[0]))
    axes = np.eye(3, dtype=u.dtype)
    return axes[1] - u[1] * normal, axes[2] - u[2] * normal


def tall_svd(a):
    scale = scale_of(a)
    p, q, r, vh = orthogonal_columns(a * (1 / scale))
    # A short column may be mere rounding error, so each gives only its part that is perpendicular to those before.
    u, first = direction(p)
    if len(a) == 1:
        return np.array((u,)), np.array((first,)) * scale, vh
    if len(a) == 2:
        v, second = along(np.array((-u[1], u[0])), q)
        return np.array((u, v)).T, np.array((first, np.minimum(second, first)))[: len(vh)] * scale, vh
    x, y = perpendiculars(u)
    turn, second = direction(np.array((dot(x, q), dot(y, q))))
    v, w = rotated(x, y, turn[0], -turn[1])
    w, third = along(w, r)
    # Rounding may have put equal values out of order.
    second = np.minimum(second, first)
    return np.array((u, v, w)).T, np.array((first, second, np.minimum(third, second)))[: len(vh)] * scale, vh


# The eigenvalues of a symmetric matrix


def diagonalised(first, off, second, p, q, v, w):
    """Clears `off`. `p` and `q` are the other elements of the two rows, and `v` and `w` their eigenvectors."""
    tangent, cosine, sine = rotation(first, off, second)
    p, q = rotated(p, q, cosine, sine)
    v, w = rotated(v, w, cosine, sine)
    return first - tangent * off, type(off)(0), second + tangent * off, p, q, v, w


def smaller_first(first, second, v, w):
    exchange = second < first
    v, w = exchanged(exchange, v, w)
    return second if exchange else first, first if exchange else second, v, w


def eigh2(a, axes):
    lower = np.array((a[0, 0], a[1, 0], a[1, 1]))
    scale = scale_of(lower)
    xx, xy, yy = lower * (1 / scale)
    xx, _, yy, _, _, u, v = diagonalised(xx, xy, yy, xy, xy, axes[0], axes[1])
    xx, yy, u, v = smaller_first(xx, yy, u, v)
    return EighResult(np.array((xx, yy)) * scale, np.array((u, v)).T)


def eigh3(a, axes):
    lower = np.array((a[0, 0], a[1, 0], a[1, 1], a[2, 0], a[2, 1], a[2, 2]))
    scale = scale_of(lower)
    xx, xy, yy, xz, yz, zz = lower * (1 / scale)
    u, v, w = axes[0], axes[1], axes[2]
    for _ in range(MOST_SWEEPS):
        if not abs(xy) + abs(xz) + abs(yz) > np.finfo(a.dtype).eps / 4:
            break
        xx, xy, yy, xz, yz, u, v = diagonalised(xx, xy, yy, xz, yz, u, v)
        xx, xz, zz, xy, yz, u, w = diagonalised(xx, xz, zz, xy, yz, u, w)
        yy, yz, zz, xy, xz, v, w = diagonalised(yy, yz, zz, xy, xz, v, w)
    xx, yy, u, v = smaller_first(xx, yy, u, v)
    xx, zz, u, w = smaller_first(xx, zz, u, w)
    yy, zz, v, w = smaller_first(yy, zz, v, w)
    return EighResult(np.array((xx, yy, zz)) * scale, np.array((u, v, w)).T)
