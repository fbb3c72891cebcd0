"""A wrapper is compiled as it is written, or refused. Nothing that it has copied from what it wraps counts."""

import functools

import numpy as np
import pykern as pk
import pytest
from pykern.compyle.api import Elementwise, annotate

X = np.array([1.5, -2.25])


def twice(v: int, k=2) -> int:
    return v * k


def fill(y):
    y[pk.global_id(0)] = 1


#: Each kind of thing that a kernel can call. All of them double a whole number.
WRAPPED = {
    "plain": twice,
    "function": pk.function(twice),
    "vectorized": pk.vectorize(twice),
    "annotated": annotate(v="int", return_="int")(lambda v, k=2: v * k),
}


class Proxy:
    """Forwards every attribute, as the wrappers of `wrapt` do."""

    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(self.inner, name)

    def __call__(self, v):
        return self.inner(v) + 1


@pytest.mark.parametrize("inner", WRAPPED.values(), ids=list(WRAPPED))
def test_a_wrapper_has_its_own_body_annotations_and_defaults(inner):
    @functools.wraps(inner)
    def typed(v: float, k=4) -> float:
        return inner(int(v)) + v / k

    @functools.wraps(inner)
    def untyped(v):
        return inner(int(v)) + v / 4

    want = [2 * int(v) + v / 4 for v in X]
    assert pk.vectorize(typed)(X).tolist() == pk.vectorize(untyped)(X).tolist() == want
    assert pk.vectorize(lambda v: typed(v) - untyped(v) / 2)(X).tolist() == [each / 2 for each in want]


def test_a_wrapper_of_a_name_of_the_language_is_not_that_name(backend):
    @functools.wraps(pk.global_id)
    def mirrored(axis):
        return 3 - pk.global_id(0)

    @pk.kernel
    def number(y):
        y[pk.global_id(0)] = mirrored(0)

    number(y := np.zeros(4))
    assert y.tolist() == [3, 2, 1, 0]


def test_a_wrapper_of_a_kernel_is_launched_whole():
    inner = pk.kernel(fill)

    @pk.kernel
    @functools.wraps(inner)
    def outer(y):
        inner(y)
        y[pk.global_id(0)] += 1

    outer(y := np.zeros(2))
    assert y.tolist() == [2, 2]


def test_a_compiled_function_that_is_made_to_look_like_another_keeps_its_code():
    thrice = functools.wraps(WRAPPED["function"])(pk.function(lambda v: v * 3))
    assert thrice(1.5) == pk.function(lambda v: thrice(v))(1.5) == 4.5


class Offset(type(WRAPPED["function"])):
    def __call__(self, v):
        return super().__call__(v) + 1


@pytest.mark.parametrize("inner", WRAPPED.values(), ids=list(WRAPPED))
@pytest.mark.parametrize("wrap", [functools.cache, Proxy, Offset], ids=["cache", "proxy", "subclass"])
def test_a_wrapper_that_is_no_function_is_refused(wrap, inner):
    wrapper = wrap(inner)
    with pytest.raises(pk.CompileError, match=type(wrapper).__name__):
        pk.function(lambda v: wrapper(v))(1)
    for use in pk.kernel, pk.function, pk.vectorize, Elementwise, lambda op: pk.reduce(X, op):
        with pytest.raises(TypeError):
            use(wrapper)


def test_a_partial_keeps_its_arguments_though_it_looks_like_its_function():
    wrapper = functools.update_wrapper(functools.partial(WRAPPED["plain"], k=3), WRAPPED["plain"])
    assert pk.function(lambda v: wrapper(v))(5) == wrapper(5) != WRAPPED["plain"](5)


def test_compyle_takes_no_types_from_what_is_wrapped():
    @annotate(i="int", y="doublep", a="int")
    def inner(i, y, a):
        y[i] = a

    @functools.wraps(inner)
    def outer(i, y, a):
        inner(i, y, 1)
        y[i] += a

    Elementwise(outer, backend="cython")(y := np.zeros(2), 0.5)
    assert y.tolist() == [1.5, 1.5]
