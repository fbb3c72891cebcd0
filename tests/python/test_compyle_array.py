"""The compyle layer's `Array` and its functions, against lists and NumPy."""

import operator
import pickle

import numpy as np
import pytest
from pykern.compyle import array
from pykern.compyle.api import Array, use_config, wrap
from pykern.compyle.sort import radix_sort

RANDOM = np.random.default_rng(3)


@pytest.fixture
def on(backend):
    """Puts values on each back end in turn."""
    return lambda values, dtype=None: array.to_device(np.array(values, dtype), backend)


def test_it_changes_as_a_list_does(backend, on):
    ours, model = Array(np.int32, backend=backend), []
    for turn, choice in enumerate(RANDOM.integers(0, 7, 80)):
        count = int(RANDOM.integers(0, 9))
        if choice <= 1:
            ours.append(turn)
            model.append(turn)
        elif choice == 2:
            ours.extend(on(range(count)))
            model.extend(range(count))
        elif choice == 3:
            ours.reserve(len(model) + count)
        elif choice == 4:
            ours.resize(max(0, len(model) - count // 3))
            del model[ours.length :]
        elif choice == 5:
            ours.squeeze()
            assert ours.alloc == len(model)
        else:
            indices = RANDOM.integers(0, len(model) or 1, min(count, len(model)) // 2)
            ours.remove(on(indices))
            model = [each for k, each in enumerate(model) if k not in indices]
        ours.pull()
        assert ours.data.tolist() == list(ours) == model and len(ours) == ours.length <= ours.alloc


def test_an_array_can_grow_from_nothing_and_by_itself(backend):
    for ours in (Array(float, allocate=False, backend=backend), array.zeros(0, float, backend)):
        ours.append(1.5)
        ours.extend(ours)
        assert ours.get().tolist() == [1.5, 1.5]


def test_push_and_pull(backend):
    host = np.arange(4)
    ours = wrap(host, backend=backend)
    ours.data[0] = 7
    ours.push()
    ours[1], ours[-2:] = 8.9, np.array([1.0, 2.0])
    ours.pull()
    assert ours.data is host and host.tolist() == [7, 8, 1, 2] and ours[-1] == 2
    ours.data = np.arange(6)
    ours.push()
    assert ours.get().tolist() == list(range(6))


@pytest.mark.parametrize("use_double", [False, True])
def test_wrapping_sets_precision_on_devices_alone(backend, use_double):
    with use_config(use_double=use_double):
        ours = wrap(np.ones(2, np.float16), backend=backend)
        assert ours.dtype == (np.float16 if backend == "c" else np.float64 if use_double else np.float32)
        assert wrap(ours, backend=backend) is ours
        ours.fill(3)
        assert wrap(ours, backend="cython").data.tolist() == [3, 3]


def test_slices_are_views_and_copies_are_not(on):
    ours = on(range(6))
    ours.copy().fill(9)
    ours[::2].fill(0)
    ours.get_view(3, 1).fill(-1)
    assert ours.get().tolist() == [0, 1, 0, -1, 0, 5]


def test_it_can_be_pickled(on):
    ours = on([1, 2])
    ours.reserve(9)
    twin = pickle.loads(pickle.dumps(ours))
    twin[0] = 5
    twin.append(3)
    assert (list(ours), list(twin)) == ([1, 2], [5, 2, 3])


def test_an_array_as_an_index(on):
    ours = on([10, 20, 30])
    picks = [ours > 10, on([True, False, False]), on([2, 0]), on([1, 0, 1]), on([0, 0, 1, 1])]
    assert [list(ours[each]) for each in picks] == [[20, 30], [10], [30, 10], [10, 30], [10, 10, 20, 20]]
    assert len(ours[ours > 99]) == 0
    ours[(ours > 20).copy()] = 0
    ours[on([1, 0])] = on([7, 8])
    assert list(ours) == [8, 7, 0]
    with pytest.raises(ValueError, match="use `align` for indices"):
        ours[on([2, 0, 1])]
    pair = on([1, 2])
    pair[on([1, 0])] = on([7, 8])
    assert list(pair) == [8, 7]


def test_a_transposed_array_is_read_in_c_order_and_an_unallocated_one_is_empty():
    grid, ours = np.arange(6).reshape(2, 3).T, Array(int, allocate=False)
    assert (list(ours), list(ours.copy()), array.sum(ours)) == ([], [], 0)
    ours.extend(grid)
    wrapped = wrap(grid)
    with pytest.raises(ValueError, match="one row"):
        array.cumsum(ours, out=wrapped)
    wrapped.append(9)
    assert list(wrapped) == [*ours, 9] == [*grid.ravel(), 9]
    with pytest.raises(TypeError, match="`wrap` it"):
        array.sum(grid)


@pytest.mark.parametrize("name", ["add", "sub", "lt", "le", "gt", "ge", "eq", "ne"])
def test_operators(on, name):
    operation, (a, b) = getattr(operator, name), RANDOM.integers(0, 4, (2, 20))
    assert np.array_equal(operation(on(a), on(b)).get(), operation(a, b))
    assert np.array_equal(operation(np.float64(1.5), on(a)).get(), operation(1.5, a))


def test_the_device_s_array_has_get_set_and_arithmetic():
    dev = array.ones(4, np.float32, "opencl").dev
    dev[1:3].set(np.array([2, 3]))
    dev *= 2
    assert (1 + dev / 2).get().tolist() == [2, 3, 4, 2]


def test_functions_that_give_numbers(on):
    x, y = np.cumsum(RANDOM.integers(1, 5, (2, 300)), axis=1).astype(float)
    assert array.sum(on([2**30] * 4, np.int32)) == 2**32
    assert (array.minimum(on(x)), array.maximum(on(x)), array.dot(on(x), on(y))) == (x[0], x[-1], x @ y)
    assert (array.trapz(on(y), on(x)), array.trapz(on(y), dx=3)) == (np.trapezoid(y, x), np.trapezoid(y, dx=3))
    ours = on(x)
    array.update_minmax_gpu([ours], only_max=True)
    assert (ours.minimum, ours.maximum) == (0, x[-1])


def test_functions_that_give_arrays(backend, on):
    x, indices = RANDOM.integers(-9, 9, 300), RANDOM.integers(0, 300, 40)
    assert np.array_equal(array.cumsum(on(x)), np.cumsum(x))
    assert np.array_equal(array.diff(on(x), 3), np.diff(x, 3))
    assert np.array_equal(array.where(on(x) > 0, on(x), on(-x)), abs(x))
    assert np.array_equal(array.take(on(x), on(indices)), x[indices])
    assert np.array_equal(array.take_bool(on(x), on(x)), x[x != 0])
    assert np.array_equal(array.linspace(2, 3, 7, backend=backend), np.linspace(2, 3, 7))
    assert np.array_equal(array.ones_like(on(x)) + array.zeros_like(on(x)), np.ones(300))


def test_sorts_are_stable_even_in_place(on):
    keys, values = RANDOM.integers(-5, 5, 2000, np.int32), RANDOM.normal(size=2000)
    order = np.argsort(keys, stable=True)
    arrays = [on(keys), on(values)]
    assert np.array_equal(radix_sort(arrays)[1], order)
    array.sort_by_keys(arrays, out_list=arrays, key_bits=4.0)
    assert np.array_equal(arrays[0], keys[order]) and np.array_equal(arrays[1], values[order])
    ours = on(keys)
    assert np.array_equal(array.argsort(ours), order) and np.array_equal(ours, keys[order])


def test_bad_arguments_lose_nothing(on):
    ours = on([1, 2, 3])
    attempts = [
        lambda: ours.remove(on([7])),
        lambda: ours.remove(on([0, 1, 2, 0])),
        lambda: ours.resize(-1),
        lambda: ours.align(on([3]), out=ours),
        lambda: ours.align(on([0.0])),
        lambda: array.diff(ours, 3),
        lambda: array.dot(ours, on([1])),
        lambda: array.where(ours, ours, on([1.0, 2.0, 3.0])),
        lambda: array.take_bool(ours, on([1])),
        lambda: array.sort_by_keys([ours, on([1])]),
    ]
    for attempt in attempts:
        with pytest.raises((TypeError, ValueError, IndexError)):
            attempt()
        assert list(ours) == [1, 2, 3]
