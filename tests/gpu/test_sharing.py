"""Real libraries' arrays on a real device. Only the driver API's run on the stand-in, where they try the tests."""

import contextlib
import functools
from ctypes import c_void_p

import numpy as np
import pykern as pk
import pytest
from holding import HOLDS, our_stream, queue
from libraries import CuPy, Driver, Numba, SilentDriver, Torch
from numpy.testing import assert_array_equal

import libcuda
from harness import in_process

ON_CUDA = [name for name in in_process.chosen() if name.startswith("cuda")]
pytestmark = [pytest.mark.parametrize("backend", ON_CUDA, indirect=True), pytest.mark.usefixtures("backend")]
VALUES = np.arange(64, dtype=np.int32)
NOT_TIMED = 2


@pytest.fixture
def library(request, backend):
    kind, on_default_stream = request.param
    library = kind(on_default_stream)
    with library.scope:
        yield library
        pk.synchronize()


def on(*kinds):
    kinds = [kind for kind in kinds if issubclass(kind, Driver) or "cuda-gpu" in ON_CUDA]
    places = {"default": True, "own": False}
    runs = [
        pytest.param((kind, place), id=f"{kind.__name__}-{name}") for kind in kinds for name, place in places.items()
    ]
    return pytest.mark.parametrize("library", runs, indirect=True)


on_all = on(Driver, SilentDriver, Torch, CuPy, Numba)


@pk.kernel
def double(y, x):
    y[pk.global_id(0)] = 2 * x[pk.global_id(0)]


def test_the_driver_has_events_for_a_whole_context():
    with libcuda.current():
        event = libcuda.get(c_void_p(), "cuEventCreate", NOT_TIMED)
        assert libcuda.driver().cuCtxRecordEvent(libcuda.context(), event) == 0
        assert libcuda.driver().cuCtxWaitEvent(libcuda.context(), event) == 0


@on_all
def test_a_launch_follows_their_queued_work(library):
    for hold in HOLDS:
        y, x = pk.zeros(64, np.int32), library.array(VALUES)
        with hold(library.handle):
            library.add_one(x)
            double(y, x)
        assert_array_equal(y.numpy(), 2 * (VALUES + 1))


@on_all
def test_their_work_follows_a_queued_launch(library):
    for hold in HOLDS:
        x = library.array(VALUES)
        with hold(our_stream()):
            double(x, x)
            library.add_one(x)
        assert_array_equal(library.read(x), 2 * VALUES + 1)


@on_all
def test_algorithms_and_graphs_take_turns(library):
    for hold in HOLDS:
        x, y = library.array(VALUES), library.array(VALUES)
        with pk.graph() as graph:
            double(y, y)
        graph.run()
        with hold(library.handle):
            library.add_one(x)
            pk.scan(x, out=y)
            graph.run()
            library.add_one(y)
        assert_array_equal(library.read(y), 2 * (VALUES + 1).cumsum() + 1)


@on_all
def test_an_export_takes_turns(library):
    for hold in HOLDS:
        x = pk.asarray(VALUES)
        # An export by `__cuda_array_interface__` waits.
        with hold(our_stream()) if library.imports_by_dlpack else contextlib.nullcontext():
            double(x, x)
            library.add_one(theirs := library.take(x))
            double(x, x)
        assert_array_equal(library.read(theirs), 2 * (2 * VALUES + 1))


@on_all
def test_a_late_fault_is_raised_once_by_the_next_call(library):
    for hold in HOLDS:
        x, y = library.array(VALUES), library.array(VALUES)
        with hold(library.handle):
            double(x, x, global_size=65)
        library.read(x)
        with pytest.raises(pk.KernelFault, match="double"):
            double(y, y)
        double(y, y)
        assert_array_equal(library.read(y), 2 * VALUES)


@on(Driver, Torch, CuPy, Numba)
def test_use_stream_puts_our_arrays_in_their_order(library):
    for hold in HOLDS:
        y = pk.asarray(VALUES)
        pk.synchronize()
        # A raw pointer would order the work by itself.
        add_one = functools.partial(queue, "add_one", y._address, 64, library.handle)
        with hold(library.handle), pk.use_stream(library.stream):
            add_one()
            double(y, y)
            add_one()
        assert_array_equal(libcuda.read(c_void_p(y._address), VALUES, c_void_p(library.handle)), 2 * (VALUES + 1) + 1)


@on(Driver)
def test_only_one_librarys_arrays_may_name_stream_0(library):
    """Numba's do, on its `default_stream()`."""
    interface = library.array(VALUES).__cuda_array_interface__ | {"stream": 0}
    numbas, others = (
        type("Array", (), {"__module__": module, "__cuda_array_interface__": interface})()
        for module in ("numba", "any")
    )
    assert_array_equal(pk.asarray(numbas).numpy(), VALUES)
    with pytest.raises(ValueError, match="stream 0"):
        pk.asarray(others)
