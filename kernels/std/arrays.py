"""NumPy's functions of arrays that are written in terms of others. A `TypeError` is raised while compiling."""

import numpy as np
from pykern import f64, i64


def isclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False):
    wanted = b * 1.0
    is_close = (abs(a - wanted) <= atol + rtol * abs(wanted)) & np.isfinite(wanted)
    return is_close | (a == wanted) | (a != a) & (b != b) & bool(equal_nan)


def allclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False):
    return bool(np.all(np.isclose(a, b, rtol=rtol, atol=atol, equal_nan=equal_nan)))


def count_nonzero(a, axis=None):
    return np.sum(a != 0, axis)


def ptp(a, axis=None):
    return np.max(a, axis) - np.min(a, axis)


def inner(a, b):
    return np.dot(a, b.T if np.ndim(b) else b)


def flip(m):
    require_vector(m)
    return m[::-1]


def diff(a):
    return a[..., 1:] != a[..., :-1] if a.dtype == np.bool_ else a[..., 1:] - a[..., :-1]


def roll(a, shift):
    require_vector(a)
    return np.array([a[(k - int(shift)) % len(a)] for k in range(len(a))])


def cumsum(a):
    require_vector(a)
    sums = np.array([item for item in a], a.sum().dtype)
    for k in range(1, len(a)):
        sums[k] += sums[k - 1]
    return sums


def sort(a):
    """An insertion sort with no branches, for a short vector. NaNs go last."""
    require_vector(a)
    if len(a) > 16:
        raise TypeError("in a kernel, this sorts a vector of up to 16 elements")
    items = np.array([item for item in a])
    for k in [j for end in range(len(a)) for j in range(end, 0, -1)]:
        low, high = items[k - 1], items[k]
        items[k - 1], items[k] = (high, low) if is_before(high, low) else (low, high)
    return items


def searchsorted(a, v, side="left"):
    require_vector(a)
    if side not in ("left", "right") or np.ndim(v):
        raise TypeError('in a kernel, this looks for one number, and its side is "left" or "right"')
    # NumPy makes an array of it, so a Python number does not take the type of `a`.
    v = np.array([v])[0]
    low, high = 0, len(a)
    while low < high:
        middle = (low + high) // 2
        if is_before(a[middle], v) if side == "left" else not is_before(v, a[middle]):
            low = middle + 1
        else:
            high = middle
    return i64(low)


def interp(x, xp, fp):
    if np.ndim(x):
        raise TypeError("in a kernel, this interpolates at one number")
    if len(xp) != len(fp):
        raise ValueError("fp and xp are not of the same length")
    if x != x:
        return f64(x)
    k = int(searchsorted(xp, f64(x), "right")) - 1
    if k < 0 or k == len(xp) - 1 or xp[k] == f64(x):
        return f64(fp[max(k, 0)])
    slope = (f64(fp[k + 1]) - f64(fp[k])) / (f64(xp[k + 1]) - f64(xp[k]))
    # An infinite end gives NaN from one side, and perhaps not from the other.
    for end in (k, k + 1):
        value = slope * (f64(x) - f64(xp[end])) + f64(fp[end])
        if value == value:
            return value
    return f64(fp[k]) if fp[k] == fp[k + 1] else value


def is_before(a, b):
    return a < b or (b != b and a == a)


def require_vector(a):
    if np.ndim(a) != 1:
        raise TypeError("in a kernel, this takes an array with one axis")
