"""Arrays that stay on a device behave as NumPy's do."""

import copy
import pickle

import numpy as np
import pykern as pk
import pytest

from harness import in_process

INDICES = [
    np.s_[1],
    np.s_[-1, ::-1],
    np.s_[:, 2],
    np.s_[1:3, ::2, 1:],
    np.s_[::-1, ::-2, ::-3],
    np.s_[..., 0],
    np.s_[2:2],
    np.s_[0, None, 1],
    np.s_[1, 2, 3],
]


@pk.kernel
def saxpy(y: pk.Array[pk.f32], x: pk.Array[pk.f32], a: pk.f32):
    i = pk.global_id(0)
    y[i] += a * x[i]


def block():
    return np.arange(4 * 5 * 6, dtype=np.float32).reshape(4, 5, 6)


def same(got, want):
    np.testing.assert_array_equal(got.numpy() if isinstance(got, pk.DeviceArray) else got, want, strict=True)


def test_a_launch_runs_where_its_arrays_live(backend):
    host = np.arange(9, dtype=np.float32)
    y, x = pk.zeros(9, pk.f32), pk.asarray(host)
    with pk.use_backend("c"):
        saxpy(y, x, 2)
        saxpy(y[::-1], host, 1)
    assert pk.backend_of(y) == y.backend == backend
    same(y, 2 * host + host[::-1])
    same(x, host)


def test_views_read_and_write_as_in_numpy(backend):
    want, got = block(), pk.asarray(block())
    for step, index in enumerate(INDICES):
        same(got[index], want[index])
        values = want[index] * -2
        got[index] = want[index] = values
        same(got, want)
        got[index] = want[index] = step
        same(got, want)
    same(got.T, want.T)
    same(got.reshape(-1, 3)[5], want.reshape(-1, 3)[5])
    with pytest.raises(ValueError):
        got.T.reshape(-1)
    for index in (4, (0, 0, 0, 0), [0, 1], np.ones(4, bool), 1.0):
        with pytest.raises(IndexError):
            got[index]


def test_copies_broadcast_and_may_overlap(backend):
    want, got = block(), pk.asarray(block())
    for array in (want, got):
        array[1:] = array[:-1]
        array[...] = array[::-1]
        array[:2] = array[3, 0]
        array[2] = [1, 2, 3, 4, 5, 6]
    same(got, want)
    with pytest.raises(TypeError, match="f64"):
        got[0] = np.zeros((5, 6))
    with pytest.raises(ValueError):
        got[0] = got[0, :2]


def test_large_fills_and_sparse_reads(backend):
    want, got = np.zeros(100_000, np.float32), pk.empty(100_000, pk.f32)
    for array in (want, got):
        array.fill(3)
        array[5::1000] = 7
    same(got[5::500], want[5::500])
    same(got, want)


def test_copies_between_back_ends(backend):
    if "cuda" in in_process.chosen():
        in_process.load_stand_in()
    source = pk.asarray(block())
    for device in pk.devices():
        same(pk.asarray(source[::-1, 1], backend=device), block()[::-1, 1])
        assert pk.asarray(source, backend=device).backend == device


def test_host_data_is_copied_unless_sharing_is_asked_for(backend):
    host = block()
    array = pk.asarray(host)
    array.fill(0)
    array.numpy().fill(1)
    same(host, block())
    assert pk.asarray(array) is array and not array.numpy().any()
    for clone in (array.copy(), copy.deepcopy(array), pickle.loads(pickle.dumps(array)), pk.asarray(array, copy=True)):
        clone.fill(2)
        assert clone.backend == backend and not array.numpy().any()
    pk.asarray(host, backend="c", copy=False)[0] = -1
    assert (host[0] == -1).all()


def test_shapes_and_types(backend):
    same(pk.zeros((0, 3), np.uint8), np.zeros((0, 3), np.uint8))
    same(pk.zeros(()), np.zeros(()))
    same(pk.asarray([[1, 2]], pk.c64), np.array([[1, 2]], np.complex64))
    same(pk.asarray(pk.asarray([1, 2]), pk.f16), np.array([1, 2], np.float16))
    for shape in (-1, (1,) * 9, (1 << 40, 1 << 40), 1 << 70):
        with pytest.raises(ValueError):
            pk.zeros(shape)
    with pytest.raises(pk.BackendError, match="memory"):
        pk.empty(1 << 50)
    with pytest.raises(TypeError, match="long double"):
        pk.zeros(1, np.longdouble)


def test_a_fault_surfaces_by_the_next_read_or_synchronize(backend):
    y, x = pk.zeros(4, pk.f32), pk.zeros(3, pk.f32)
    for finish in (y.numpy, pk.synchronize):
        with pytest.raises(pk.KernelFault, match=r"y\[i\] \+= a \* x\[i\]"):
            saxpy(y, x, 1)
            finish()
    pk.synchronize()


def test_arrays_on_two_back_ends_are_refused():
    with pytest.raises(ValueError, match="parameter `x`"):
        saxpy(pk.zeros(3, pk.f32, "c"), pk.zeros(3, pk.f32, "opencl"), 1)


def test_conversions_comparisons_and_print_see_the_elements(backend):
    digit = pk.asarray(np.uint8(ord("1")))
    assert (int(digit), float(digit), complex(digit)) == (49, 49.0, 49 + 0j)
    x = np.arange(3)
    d = pk.asarray(x)
    assert (d == 1).tolist() == [False, True, False]
    assert (d != d.copy()).tolist() == [False] * 3
    assert str(d) == str(x)
    assert {d: "kept"}[d] == "kept"


def test_a_device_array_of_no_dimensions_is_a_scalar(backend):
    y, a = np.zeros(4, np.float32), pk.asarray(np.float32(3))
    saxpy(y, y + 1, a)
    assert (y == 3).all()
    with pytest.raises(pk.GraphError), pk.graph():
        saxpy(y, y, a)


def test_any_numpy_array_is_on_c():
    assert {pk.backend_of(x) for x in (np.zeros((1, 1, 1, 1)), np.zeros(1, ">f4"), np.zeros(1, object))} == {"c"}


def test_indexing_and_assignment_follow_numpy_at_their_edges():
    x = np.arange(6.0).reshape(2, 3)
    d = pk.asarray(x, backend="c")
    for each in (x, d):
        each[0] = np.full((1, 1, 3), 7.0)
        each[1, 2, ...][...] = -1
    assert d.tolist() == x.tolist()
    with pytest.raises(ValueError, match=r"shape \(2,\) cannot be assigned"):
        d[0] = np.ones(2)
    with pytest.raises(TypeError, match="`out` takes an array"):
        d.numpy(out=[])
    with pytest.raises(TypeError, match="mask"):
        pk.asarray(np.ma.array(x), np.float32)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.complex128])
@pytest.mark.parametrize("length", [5, 100, 20_001])
def test_a_fill_covers_its_rows_and_no_more(dtype, length):
    expected = np.zeros((3, length + 2), dtype)
    array = pk.asarray(expected, backend="c")
    for each in (array, expected):
        each[:, 1:-1] = np.array([[1], [2], [3]], dtype)
        each[1, 2:] = 7
    assert np.array_equal(array.numpy(), expected)
