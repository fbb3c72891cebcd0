"""`pykern.numba.cuda`, against NumPy."""

import math
import pickle

import numpy as np
import pykern as pk
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pykern.numba import cuda, float32, int32, types, vectorize
from pykern.numba.cuda.random import create_xoroshiro128p_states, xoroshiro128p_next, xoroshiro128p_uniform_float64

from harness.in_process import run_script

RNG = np.random.default_rng(0)
TILE, EVERY_LANE = 4, 0xFFFFFFFF
WEIGHTS = np.array([1, 10, 100])


@cuda.jit("void(float32[:, :], float32[:, :], float32[:, :])")
def product(a, b, c):
    left, right = cuda.shared.array((TILE, TILE), float32), cuda.shared.array(shape=(TILE, TILE), dtype=float32)
    (x, y), tx, ty, total = cuda.grid(2), cuda.threadIdx.x, cuda.threadIdx.y, float32(0)
    for start in range(0, a.shape[1], TILE):
        left[ty, tx] = a[y, start + tx] if y < a.shape[0] and start + tx < a.shape[1] else 0
        right[ty, tx] = b[start + ty, x] if x < b.shape[1] and start + ty < b.shape[0] else 0
        cuda.syncthreads()
        for k in range(TILE):
            total += left[ty, k] * right[k, tx]
        cuda.syncthreads()
    if y < c.shape[0] and x < c.shape[1]:
        c[y, x] = total


def test_a_tiled_product_on_views_of_device_arrays(backend):
    a, b = RNG.random((7, 5), np.float32), RNG.random((9, 5), np.float32)
    c = cuda.device_array((7, 9), np.float32, order="F")
    product[(3, 2), (TILE, TILE), cuda.stream()](a, cuda.to_device(b).T, c)
    assert_allclose(c.copy_to_host(), a @ b.T, rtol=1e-6)
    assert_allclose(c[2:5, ::2].copy_to_host(), (a @ b.T)[2:5, ::2], rtol=1e-6)
    with pytest.raises(TypeError, match="No matching definition"):
        product[1, 1](a, b.astype(float), c)


@cuda.jit(int32(int32), device=True)
def weighted(k):
    digits = cuda.local.array(3, types.int64)
    for place in range(3):
        digits[place] = cuda.const.array_like(WEIGHTS)[place] * k
    return digits[0] + digits[1] + digits[2]


@cuda.jit
def reverse(x, out):
    staged, t = cuda.shared.array(0, int32), cuda.threadIdx.x
    if t >= len(x):
        return
    staged[t] = weighted(x[t])
    odd = cuda.syncthreads_count(x[t] % 2)
    out[t] = staged[len(x) - 1 - t], odd, cuda.syncthreads_and(t < 50), cuda.syncthreads_or(t == 50), len(staged)


def test_threads_that_have_returned_do_not_hold_up_a_barrier(backend):
    x, out = RNG.integers(0, 99, 50), np.zeros((50, 5), int)
    reverse[1, 64, 0, 4 * 60](x, out)
    assert_array_equal(out, [[111 * each, sum(x % 2), 1, 0, 60] for each in x[::-1]])


@cuda.jit
def update(x, ints, floats, counters):
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        v = x[i]
        cuda.atomic.add(ints, (0, v % 2), v)
        cuda.atomic.sub(ints, (1, 0), v)
        cuda.atomic.max(ints, (1, 1), v)
        cuda.atomic.xor(ints, (2, 0), v)
        if cuda.atomic.compare_and_swap(ints[3], 0, 1) == 0:
            cuda.atomic.exch(ints, (2, 1), 7)
            cuda.threadfence()
            cuda.atomic.add(ints[3], 1, 1)
        cuda.atomic.nanmin(floats, 0, v if v % 3 else math.nan)
        cuda.atomic.inc(counters, 0, 6)
        cuda.atomic.dec(counters, 1, 6)


def test_atomics(backend):
    x, ints, floats = RNG.integers(1, 999, 200, np.int32), np.zeros((4, 2), np.int32), np.array([np.nan])
    update.forall(70)(x, ints, floats, counters := np.zeros(2, np.uint32))
    sums = [x[x % 2 == odd].sum() for odd in (0, 1)]
    assert_array_equal(ints, [sums, [-x.sum(), x.max()], [np.bitwise_xor.reduce(x), 7], [1, 1]])
    assert floats[0] == x[x % 3 != 0].min() and list(counters) == [200 % 7, -200 % 7]


@cuda.jit
def across_a_warp(x, out):
    i = cuda.grid(1)
    v = total = x[i]
    for distance in (16, 8, 4, 2, 1):
        total += cuda.shfl_down_sync(EVERY_LANE, total, distance)
    out[0, i] = cuda.shfl_sync(EVERY_LANE, total, 0)
    out[1, i] = cuda.popc(cuda.ballot_sync(EVERY_LANE, v > 4))
    out[2, i] = cuda.popc(cuda.match_any_sync(EVERY_LANE, v))
    out[3, i] = cuda.clz(v) + 100 * cuda.ffs(v) + 10000 * (cuda.brev(v) >> 28 & 15)
    if cuda.laneid < 8:
        cuda.syncwarp(0xFF)
        out[4, i] = cuda.shfl_xor_sync(0xFF, v, 7) + 100 * cuda.activemask()


def test_shuffles_votes_and_bits(backend):
    x, out = RNG.integers(1, 9, (2, 32), np.int32), np.zeros((5, 64), int)
    across_a_warp[1, 64](x.ravel(), out)
    sums, above, equal, bits, low = out.reshape(5, 2, 32)
    assert (sums.T == x.sum(1)).all() and (above.T == (x > 4).sum(1)).all()
    assert_array_equal(equal, (x[:, :, None] == x[:, None]).sum(2))
    of = [32 - v.bit_length() + 100 * (v & -v).bit_length() + 10000 * int(f"{v:04b}"[::-1], 2) for v in range(9)]
    assert_array_equal(bits, np.take(of, x))
    assert_array_equal(low[:, :8], x[:, 7::-1] + 100 * 0xFF)


@cuda.jit
def relay(baton, order):
    """Each thread waits for the one after it."""
    t, has_run = cuda.threadIdx.x, False
    while not has_run:
        if cuda.atomic.add(baton, 0, 0) == cuda.blockDim.x - 1 - t:
            order[t], has_run = cuda.atomic.add(baton, 1, 1), True
            cuda.atomic.add(baton, 0, 1)


def test_threads_that_poll_and_signal_in_one_loop_take_turns(backend):
    relay[1, 40](np.zeros(2, np.int32), order := np.zeros(40, int))
    assert list(order) == list(range(40))[::-1]


@cuda.jit(device=True)
def lock(mutex):
    while cuda.atomic.compare_and_swap(mutex, 0, 1) != 0:
        pass
    cuda.threadfence()


@cuda.jit
def add_under_a_lock(mutex, total, x):
    i = cuda.grid(1)
    value = x[i]
    for _ in range(50):
        value = value * 3 % 7
    lock(mutex)
    total[0] = total[0] + value
    cuda.threadfence()
    cuda.atomic.exch(mutex, 0, 0)


def test_a_lock_that_is_released_after_its_loop(backend):
    x, total = np.arange(512, dtype=np.float32), np.zeros(1)
    add_under_a_lock[4, 128](np.zeros(1, np.int32), total, x)
    assert total[0] == (x * pow(3, 50, 7) % 7).sum()


@cuda.jit
def draw(states, out):
    i = cuda.grid(1)
    xoroshiro128p_next(states, i)
    out[i] = xoroshiro128p_uniform_float64(states, i)


def test_random_numbers_are_numbas(backend):
    draw[1, 3](create_xoroshiro128p_states(3, seed=1, subsequence_start=2), out := np.zeros(3))
    assert list(out) == [0.4541151748849914, 0.9279626462850302, 0.40711625330812784]


@cuda.jit
def move(bodies, settings):
    body = bodies[cuda.grid(1)]
    body.at += body["speed"] * settings.step
    bodies[cuda.grid(1)]["speed"] = 0


def test_a_record_is_a_view_of_its_element(backend):
    bodies = np.array([(1, 2), (3, 4)], [("at", "f8"), ("speed", "i4")])
    move[1, 2](on_device := cuda.to_device(bodies), np.array([(0.5,)], [("step", "f4")])[0])
    assert on_device.copy_to_host().tolist() == [(2, 0), (5, 0)]


def test_a_record_is_no_sequence():
    @cuda.jit
    def measures(bodies):
        bodies[0].at = len(bodies[0])

    @cuda.jit
    def loops(bodies):
        for field in bodies[0]:
            bodies[1].at += field

    @cuda.jit
    def unpacks(bodies):
        bodies[1].at, _ = bodies[0]

    for kernel in (measures, loops, unpacks):
        with pytest.raises(pk.CompileError, match="this record has no length"):
            kernel[1, 1](np.zeros(2, [("at", "f8"), ("speed", "i4")]))


def test_reduce_and_vectorize(backend):
    x = cuda.to_device(np.arange(1, 200))
    assert cuda.reduce(lambda a, b: max(a, b))(x, size=50, init=3) == 50
    halved = vectorize(["float32(float32)", "float64(float64)"], target="cuda")(lambda v: v / 2)(x)
    assert halved.dtype == np.float64 and halved[-1] == 99.5


def test_the_host_side(backend):
    assert cuda.is_available() and cuda.gpus.current.backend.startswith(backend)
    assert cuda.current_context().device in list(cuda.list_devices())
    cuda.current_context().deallocations.clear()
    start, end, x = cuda.event(), cuda.event(), cuda.to_device(np.zeros((2, 3)))
    start.record()
    x.ravel()[1:3].copy_to_device(np.ones(2))
    end.record()
    assert start.elapsed_time(end) > 0
    assert pickle.loads(pickle.dumps(x)).copy_to_host().tolist() == [[0, 1, 1], [0, 0, 0]]


def test_a_fault_is_also_the_exception_that_python_would_raise(backend):
    with pytest.raises(IndexError, match="index 2 is out of bounds") as fault:
        move[1, 3](np.zeros(2, [("at", "f8"), ("speed", "i4")]), np.zeros(1, [("step", "f4")])[0])
    assert isinstance(fault.value, pk.KernelFault)


def test_what_is_lacking_is_refused_by_name():
    @cuda.jit
    def cooperative(x):
        cuda.cg.this_grid().sync()

    with pytest.raises(pk.CompileError, match="numba.cuda.cg"):
        cooperative[1, 1](np.zeros(1))
    with pytest.raises(ValueError, match="configuration was not specified"):
        cooperative(np.zeros(1))
    with pytest.raises(TypeError, match="`paralel` is not one of Numba's options"):
        cuda.jit(paralel=True)


def test_an_environment_variable_turns_on_the_sanitiser(tmp_path):
    script = """
import numpy as np
from pykern.numba import cuda

@cuda.jit
def shift(x):
    x[cuda.grid(1)] = x[cuda.grid(1) + 1]

try:
    shift[1, 4](np.zeros(5))
except Exception as fault:
    print(fault)
"""
    assert "data race on `x" in run_script(tmp_path, script, PYKERN_CHECKS="full")


FILE = """
import math
import numba
from numba import cuda

@cuda.jit(device=True)
def length(a, b):
    return math.sqrt(a * a + b * b)

@cuda.jit("void(f4[:], f4[:], float32[::1])")
def lengths(x, y, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = length(x[i], y[i])

def main():
    numba.cuda.profile_start()
"""


@pytest.mark.parametrize("language, text", [("opencl", "__kernel void lengths("), ("cuda", "__global__ void lengths(")])
def test_a_file_of_numbas_becomes_source_as_it_stands(language, text):
    source = pk.Kernel(FILE).source(language)
    assert text in source and "const float *" in source
