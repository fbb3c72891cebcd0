"""The functions of `numba.cuda.atomic` that are not pykern's under other names. Each gives the old value."""

import math

import native
from pykern import atomic_add, atomic_cas, u32, u64


def sub(array, index, value):
    return atomic_add(array, index, -array.dtype.type(value))


def compare_and_swap(array, old, value):
    return atomic_cas(array, 0, old, value)


def update(array, index, value, change):
    """Replaces an element by `change(element, value)`. It starts from a guess, since a plain load would race."""
    bits = u64 if array.dtype.itemsize == 8 else u32
    value, old = array.dtype.type(value), array.dtype.type(0)
    while True:
        seen = native.replace_bits(array, index, old, change(old, value))
        if seen.view(bits) == old.view(bits):
            return old
        old = seen


def inc(array, index, value):
    return update(array, index, value, lambda old, most: type(old)(0) if old >= most else old + 1)


def dec(array, index, value):
    return update(array, index, value, lambda old, most: most if old == 0 or old > most else old - 1)


def nanmin(array, index, value):
    return update(array, index, value, lambda old, new: new if new < old or math.isnan(old) else old)


def nanmax(array, index, value):
    return update(array, index, value, lambda old, new: new if new > old or math.isnan(old) else old)
