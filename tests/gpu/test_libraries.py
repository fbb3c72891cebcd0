"""What only some libraries have: pools, captures, immutable arrays and autograd. These need a GPU."""

import gc

import numpy as np
import pykern as pk
import pytest
from holding import HOLDS, our_stream
from libraries import CuPy, Numba, Torch, real
from numpy.testing import assert_array_equal

from harness import in_process

__test__ = "cuda-gpu" in in_process.chosen()
pytestmark = [
    pytest.mark.parametrize("backend", [in_process.Configuration("cuda-gpu")], indirect=True),
    pytest.mark.usefixtures("backend"),
]
VALUES = np.arange(64, dtype=np.int32)


@pk.kernel
def double(y, x):
    y[pk.global_id(0)] = 2 * x[pk.global_id(0)]


@pk.kernel
def assign(y, x):
    i, j = pk.global_id(0), pk.global_id(1)
    y[i, j] = x[i, j]


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float64", "complex64"])
@pytest.mark.parametrize("kind", [Torch, CuPy, Numba])
def test_a_strided_view_is_used_in_place(kind, dtype):
    library, values = kind(on_default_stream=True), (np.arange(48) % 7).astype(dtype).reshape(6, 8)
    y, x, want = library.array(np.zeros_like(values)), library.array(values), np.zeros_like(values)
    assign(y[1:4, ::2], x[::2, 4:])
    want[1:4, ::2] = values[::2, 4:]
    assert_array_equal(library.read(y), want, strict=True)


@pytest.mark.parametrize("kind", [Torch, CuPy])
def test_their_pool_may_reuse_an_array_as_soon_as_the_launch_returns(kind):
    library = kind(on_default_stream=False)
    with library.scope:
        for hold in HOLDS:
            y, x = pk.zeros(64, np.int32), library.array(VALUES)
            with hold(our_stream()):
                double(y, x)
                del x
                library.ones_like(VALUES)
            assert_array_equal(y.numpy(), 2 * VALUES)


@pytest.mark.parametrize("kind", [Torch, CuPy])
def test_our_arrays_can_come_from_their_pool(kind):
    library, values = kind(on_default_stream=True), np.arange(1 << 20, dtype=np.int32)
    for hold in HOLDS:
        # Earlier tests' arrays must not leave the pool while it is watched.
        gc.collect()
        y, before = pk.zeros(len(values), np.int32), library.allocated()
        pk.set_gpu_allocator(library.allocator)
        try:
            x = pk.asarray(values)
        finally:
            pk.set_gpu_allocator("default")
        assert library.allocated() >= before + values.nbytes
        with hold(our_stream()):
            double(y, x)
            del x
            library.ones_like(values)
        assert_array_equal(y.numpy(), 2 * values)
        assert library.allocated() <= before


def test_a_capture_by_torch_is_refused_and_left_whole():
    torch = real("torch")
    x, own, graph = torch.from_numpy(VALUES).cuda(), pk.asarray(VALUES), torch.cuda.CUDAGraph()
    double(x, x), double(own, own), x.add_(1)
    with torch.cuda.graph(graph):
        x += 1
        with pytest.raises(pk.BackendError, match="torch.cuda.graph"):
            double(x, x)
        double(own, own)
    graph.replay()
    double(x, x)
    assert_array_equal(x.cpu().numpy(), 2 * (2 * VALUES + 2))
    assert_array_equal(own.numpy(), 4 * VALUES)


def test_a_capture_by_cupy_is_refused_and_left_whole():
    library = CuPy(on_default_stream=False)
    with library.stream as stream:
        x = library.array(VALUES)
        double(x, x), library.add_one(x)
        stream.begin_capture()
        try:
            library.add_one(x)
            with pytest.raises(pk.BackendError, match="captured"):
                double(x, x)
        finally:
            graph = stream.end_capture()
        graph.launch(stream)
        assert_array_equal(library.read(x), 2 * VALUES + 2)


def test_torch_sees_that_a_saved_tensor_was_written():
    torch = real("torch")
    weights, x = torch.ones(4, device="cuda", requires_grad=True), torch.ones(4, device="cuda")
    loss = (weights * x).sum()
    double(x, x)
    with pytest.raises(RuntimeError, match="inplace operation"):
        loss.backward()


def test_a_numba_kernel_takes_our_array_as_it_is():
    library, x = Numba(on_default_stream=True), pk.asarray(VALUES)
    double(x, x)
    library.add_one(x)
    assert_array_equal(x.numpy(), 2 * VALUES + 1)


def test_a_numba_array_may_name_the_default_stream():
    cuda = real("numba.cuda")
    y, x = pk.zeros(64, np.int32), cuda.to_device(VALUES, cuda.default_stream())
    double(y, x)
    assert_array_equal(y.numpy(), 2 * VALUES)


@pytest.fixture
def jax(monkeypatch):
    # Otherwise it takes three quarters of the device's memory.
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = real("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("this JAX has no GPU")
    return jax


def test_a_launch_follows_what_jax_has_yet_to_compute(jax):
    # Each product of permutations takes milliseconds.
    shift = jax.numpy.roll(jax.numpy.eye(4096), 1, axis=1)
    slow = jax.jit(lambda shift: jax.numpy.linalg.matrix_power(shift, 255).argmax(axis=1))
    y = pk.zeros(4096, np.int32)
    for _ in range(2):
        y.fill(0)
        double(y, slow(shift))
        assert_array_equal(y.numpy(), 2 * ((np.arange(4096) + 255) % 4096))


def test_jax_may_reuse_an_array_as_soon_as_the_launch_returns(jax):
    for hold in HOLDS:
        y, x = pk.zeros(64, np.int32), jax.numpy.asarray(VALUES).block_until_ready()
        other = jax.numpy.asarray(VALUES + 9).block_until_ready()
        with hold(our_stream()):
            double(y, x)
            del x
            total = other + other
        assert_array_equal(y.numpy(), 2 * VALUES)
        assert_array_equal(total, 2 * (VALUES + 9))


def test_jax_follows_a_queued_launch(jax):
    for hold in HOLDS:
        x = pk.asarray(VALUES)
        with hold(our_stream()):
            double(x, x)
            theirs = jax.numpy.from_dlpack(x)
            total = theirs + theirs
        assert_array_equal(total, 4 * VALUES)


def test_an_array_of_jax_is_not_written(jax):
    x = jax.numpy.asarray(VALUES)
    with pytest.raises(ValueError, match="read-only"):
        double(x, x)
