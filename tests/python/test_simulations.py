"""The four simulations among the examples give, when small, what CPython makes of them."""

import functools
import importlib
from itertools import islice

import numpy as np
import pykern as pk
import pytest

from harness.in_process import PACKAGE_FOLDER


def struck_snow(snow):
    """Fast enough to yield at once, and near enough to a wall to stick."""
    positions, velocities = snow.snowballs(12, 6)
    return 12, positions - 2, 4 * velocities


# The arguments of `simulate`, the steps, and the error that is allowed, as a share of the largest change
CASES = {
    "snow": (struck_snow, 4, 1e-4),
    "path_tracer": (lambda _: (4, 8), 2, 1e-3),
    "cloth": (lambda _: (6,), 12, 1e-3),
    "flow": (lambda _: (8, 7), 4, 1e-5),
}


def first_and_last(name):
    arguments, steps, _ = CASES[name]
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(PACKAGE_FOLDER / "examples")
        module = importlib.import_module(name)
    states = [state.numpy() for state in islice(module.simulate(*arguments(module)), steps)]
    return np.array([states[0], states[-1]])


@functools.cache
def in_cpython(name):
    with pk.use_backend("python"):
        return first_and_last(name)


@pytest.mark.parametrize("name", CASES)
def test_a_simulation_agrees_with_cpython(name, backend):
    want = in_cpython(name)
    change = abs(want[1] - want[0]).max()
    assert change > 1e-3
    np.testing.assert_allclose(first_and_last(name), want, rtol=0, atol=CASES[name][2] * change)
