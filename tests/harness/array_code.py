"""Compares a function of array code with NumPy, which runs the same function."""

import copy

import numpy as np
import pykern as pk
from numpy.testing import assert_allclose, assert_array_equal


def quarters(*shape, dtype=float, seed=0):
    """Their sums are exact, in any order."""
    return (np.random.default_rng(seed).integers(-20, 21, shape) / 4).astype(dtype)


def on(backend, value):
    return pk.asarray(value, backend=backend) if backend != "c" and isinstance(value, np.ndarray) else value


def agrees(function, *args, backend="c", **options):
    theirs, ours = copy.deepcopy(args), [on(backend, arg) for arg in copy.deepcopy(args)]
    want, got = function(*theirs), pk.function(function, **options)(*ours)
    want, got = [
        (*each, *own) if isinstance(each, tuple) else (each, *own) for each, own in [(want, theirs), (got, ours)]
    ]
    for at, (own, other) in enumerate(zip(got, want, strict=True)):
        if isinstance(other, np.ndarray):
            assert isinstance(own, np.ndarray if backend == "c" else pk.DeviceArray), at
            own = own if backend == "c" else own.numpy()
        if isinstance(other, np.ndarray | np.generic) and other.dtype.kind in "fc":
            tolerance = 200 * np.finfo(other.dtype).eps
            assert_allclose(own, other, tolerance, tolerance, err_msg=f"result {at}", strict=True)
        else:
            assert_array_equal(own, other, err_msg=f"result {at}", strict=True)
