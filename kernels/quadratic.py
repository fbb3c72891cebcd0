"""The real roots of many quadratic equations, by a helper that returns several values.

pykern run kernels/quadratic.py low=zeros:100 high=zeros:100 a=ones:100 b=linspace:-9,9,100 c=ones:100
"""

from math import copysign, nan, sqrt

from pykern import Array, f64, global_id, kernel


def roots(a, b, c):
    """The form that never subtracts two close numbers."""
    discriminant = b * b - 4 * a * c
    if discriminant < 0:
        return nan, nan
    q = -0.5 * (b + copysign(sqrt(discriminant), b))
    return q / a, c / q


@kernel
def quadratic(low: Array[f64], high: Array[f64], a: Array[f64], b: Array[f64], c: Array[f64]):
    i = global_id(0)
    x1, x2 = roots(a[i], b[i], c[i])
    if x2 < x1:
        x1, x2 = x2, x1
    low[i] = x1
    high[i] = x2
