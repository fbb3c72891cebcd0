"""A default may be anything that a kernel can capture, in a helper or in the function that Python calls."""

import math
import pickle

import numpy as np
import pykern as pk
import pytest
from numpy.testing import assert_array_equal
from pykern.compyle.api import Elementwise, Reduction

X = np.array([-1.0, 2.0, 4.0])
NOTHING = None


def halve(v):
    return v / 2


def weigh(v, w=None, act=abs, weights=(1.0, 2.0), *, then=halve, kind=np.float32, shift=1):
    v = kind(then(act(v) * weights[1])) + shift
    return v if w is None else v * w


def blend(y: pk.Array[pk.f64], mask: pk.Array[pk.f64] | None = None, scale: float = 2.0, taps=(1, 10)):
    i = pk.global_id(0)
    y[i] = y[i] * scale + taps[1]
    if mask is not None:
        y[i] *= mask[i]


def test_a_helpers_defaults(backend):
    def f(v):
        return weigh(v) + weigh(v, 2.0) + weigh(v, NOTHING, math.floor, shift=3) + weigh(v, weights=(0, 8))

    assert pk.vectorize(f)(X).tolist() == [f(v) for v in X]


@pytest.mark.parametrize(("args", "named"), [((), {}), ((None,), {}), ((3.0,), {}), ((), {"shift": 5, "w": 2.0})])
def test_the_defaults_of_a_function_that_python_calls(args, named):
    want = np.array([weigh(v, *args, **named) for v in X])
    assert_array_equal(pk.vectorize(weigh)(X, *args, **named), want, strict=True)
    assert pk.function(weigh)(X[0], *args, **named) == want[0]


def test_a_kernels_defaults(backend):
    kernel = pickle.loads(pickle.dumps(pk.kernel(blend)))
    for name in backend, "python":
        for args, named, want in [
            ((), {}, X * 2 + 10),
            ((X,), {}, (X * 2 + 10) * X),
            ((None, 3.0), {}, X * 3 + 10),
            ((), {"scale": 4.0, "mask": X}, (X * 4 + 10) * X),
        ]:
            kernel(y := X.copy(), *args, **named, backend=name, global_size=3)
            assert_array_equal(y, want)
    assert "void blend(" in kernel.source(backend)


def test_a_numpy_default_keeps_its_type():
    def scale(v, by=np.float64(0.1), tiny=np.float32(0.1)):  # noqa: B008
        return v * by, tiny * 3

    got, want = pk.function(scale)(np.float32(3)), scale(np.float32(3))
    assert got == want and list(map(type, got)) == list(map(type, want))


def test_operators_and_compyles_functions_have_defaults_too():
    def larger(a, b, key=abs):
        return a if key(a) > key(b) else b

    def shift(i, y, by=None, steps=(1, 2)):
        y[i] += steps[1] if by is None else by

    assert pk.reduce(-X, larger) == -4
    operation, y = Elementwise(shift, backend="cython"), X.copy()
    operation(y)
    operation(y, 0.5)
    assert_array_equal(y, X + 2.5)
    assert Reduction("a + b", map_func=lambda i, x, f=abs: f(x[i]), backend="cython")(X) == 7


def test_a_default_that_is_changed_is_seen():
    def pick(v, table=(1, 2)):
        return table[v]

    compiled = pk.function(pick)
    assert compiled(1) == 2
    pick.__defaults__ = ((3, 4),)
    assert compiled(1) == 4


def test_mistakes_name_their_parameter_or_line():
    kernel = pk.kernel(blend)
    for args, named, words in [
        ((), {}, "no argument for parameter `y`"),
        ((X, X), {"mask": X}, "`mask`.*twice"),
        ((None,), {}, "`y`.*None"),
        ((X,), {"other": 1}, "no parameter `other`"),
        ((X, X, 1, 1, 1), {}, "5 arguments"),
    ]:
        with pytest.raises(TypeError, match=words):
            kernel(*args, **named)
    with pytest.raises(pk.KernelFault, match=rf"test_defaults.py:{blend.__code__.co_firstlineno + 4}:"):
        kernel(X.copy(), X[:1], global_size=3)
    with pytest.raises(pk.CompileError, match="`list_iterator`"):
        pk.function(lambda v, table=iter([]): table[v])(0)  # noqa: B008
