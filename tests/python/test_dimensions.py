"""Arrays of four to eight dimensions, in launches, copies, graphs and the algorithms."""

import numpy as np
import pykern as pk
import pytest


def deep(rank=6):
    shape = (2, 3, 2, 4, 3, 2, 1, 2)[:rank]
    return np.random.default_rng(rank).integers(0, 99, shape).astype(np.int32)


def same(got, want):
    np.testing.assert_array_equal(got.numpy() if isinstance(got, pk.DeviceArray) else got, want, strict=True)


@pk.kernel
def mark(x, y):
    i = pk.global_id(0)
    x[i, 1, 0, -1, 1] += y[0, 1, i, 1, 0]


@pk.vectorize
def blend(a, b):
    return 3 * a - b


def test_a_launch_takes_strided_views(backend):
    x, want = deep(5), deep(5)
    mark(x[:, ::-1, :, ::2], x.T[::2], global_size=1)
    want[:, ::-1, :, ::2][0, 1, 0, -1, 1] += want.T[::2][0, 1, 0, 1, 0]
    same(x, want)


def test_device_arrays_are_copied_and_filled_along_any_strides(backend):
    host = deep(8)
    x = pk.asarray(host)
    same(x.T.copy(), host.T)
    with pk.graph() as step:
        x[:, 1:, :, ::2] = 7
        x[0, :, :, 1] = x[1, ::-1, :, 3]
    step.run()
    host[:, 1:, :, ::2] = 7
    host[0, :, :, 1] = host[1, ::-1, :, 3]
    same(x, host)


def test_the_algorithms_take_axes_that_do_not_join(backend):
    host = deep()
    x, order = pk.asarray(host), (4, 0, 5, 2, 1, 3)
    same(blend(x, x[::-1, :1, ::-1, :, ::-1, :1]), 3 * host - host[::-1, :1, ::-1, :, ::-1, :1])
    same(pk.reduce(x.transpose(*order), "max", axis=3), host.transpose(order).max(3))
    same(pk.sort(x, axis=1), np.sort(host, 1))
    assert pk.reduce(x[::-1, :2, :, ::3, :2], "max") == host[::-1, :2, :, ::3, :2].max()


def test_dlpack_and_the_buffer_protocol_give_every_axis():
    x = pk.asarray(deep(8), backend="c").T
    same(np.from_dlpack(x), deep(8).T)
    same(np.asarray(memoryview(x)), deep(8).T)


def test_the_sanitiser_names_every_index():
    @pk.kernel(checks="full")
    def race(x):
        x[1, 2, 0, 3, 1, 1] = pk.global_id(0)

    with pytest.raises(pk.Error, match=r"x\[1, 2, 0, 3, 1, 1\]"):
        race(deep(), backend="c")
