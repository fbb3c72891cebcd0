"""The stand-in's memory, calls, barriers and warps, and the faults that running PTX lets the tests see."""

import re
from pathlib import Path

import numpy as np
import pytest

from cuda_standin.client import Module
from harness.command import output_of

SOURCE = r"""
#define KERNEL extern "C" __global__ void
#define ALL 0xffffffff

KERNEL shuffles(int* a) {
    int i = threadIdx.x, mine = 100 + i;
    a[i] = __shfl_up_sync(ALL, mine, 3);
    a[64 + i] = __shfl_down_sync(ALL, mine, 3, 8);
    a[128 + i] = __shfl_xor_sync(ALL, mine, 5);
    a[192 + i] = __shfl_sync(ALL, mine, 18, 16);
    asm("{ .reg .pred p; shfl.sync.up.b32 %0|p, %1, 2, 0, -1; @!p mov.b32 %0, 0; }" : "=r"(a[256 + i]) : "r"(mine));
    // The halves of a warp meet at different instructions.
    if (i & 1) a[320 + i] = __shfl_xor_sync(ALL, mine, 1) + 1;
    else a[320 + i] = __shfl_xor_sync(ALL, -mine, 1) * 2;
}

KERNEL votes(unsigned* a) {
    int i = threadIdx.x;
    if (i % 32 == 7) return;
    unsigned half = i & 16 ? 0xffff0000 : 0xffff;
    a[i] = __ballot_sync(ALL, i % 3 == 0);
    a[48 + i] = __all_sync(half, i < 20) + 2 * __any_sync(half, i == 20) + 4 * __uni_sync(half, i < 20);
}

KERNEL active(unsigned* a) {
    if (threadIdx.x % 4 == 1) a[threadIdx.x] = __activemask();
}

KERNEL exchange(int* a, int* waits) {
    __shared__ volatile int tile[64];
    int i = threadIdx.x;
    tile[i] = i;
    if (*waits) __syncwarp();
    a[i] = tile[i ^ 31];
    a[64 + i] = tile[i ^ 32];
}

KERNEL barriers(int* a) {
    int i = threadIdx.x;
    a[i] = 100 * __syncthreads_count(i % 3) + 4 * __syncthreads_and(i < 70);
    a[i] += 2 * __syncthreads_and(i) + __syncthreads_or(i == 69);
}

KERNEL count(int* plain, int* atomic, int* order) {
    *plain += 1;
    order[atomicAdd(atomic, 1)] = blockIdx.x * blockDim.x + threadIdx.x;
}

KERNEL meeting(int* arrived) {
    atomicAdd(arrived, 1);
    while (*(volatile int*)arrived < gridDim.x * blockDim.x) {}
}

KERNEL atomics(int* a, unsigned* u, float* f) {
    __shared__ float sum;
    int i = threadIdx.x;
    if (i == 0) sum = 0;
    __syncthreads();
    atomicMin(a, 3 - i), atomicMax(a + 1, 3 - i), atomicAnd(a + 2, ~(1 << i)), atomicOr(a + 3, 1 << i);
    atomicXor(a + 4, i), atomicAdd(a + 5, atomicCAS(a + 6, -1, 5) == -1), atomicAdd(a + 7, atomicExch(a + 8, 2));
    atomicMax(u, 3u - i), atomicInc(u + 1, 3), atomicDec(u + 2, 3);
    asm("red.global.add.u32 [%0], 2;" :: "l"(__cvta_generic_to_global(u + 3)));
    atomicAdd(f, 1e-40f), atomicAdd(&sum, 1e-40f);
    __syncthreads();
    f[1] = sum;
}

struct Pair { double real; short whole; };
__constant__ int SQUARES[] = {0, 1, 4, 9};
__device__ const char* WORDS[] = {"ab", "cd"};

__noinline__ __device__ Pair step(Pair pair, int* anywhere) {
    *anywhere += 100 * __isShared(anywhere) + 1000 * __isLocal(anywhere);
    return {pair.real + *anywhere, short(pair.whole - 1)};
}

KERNEL calls(int* a, int4* vectors) {
    __shared__ int tile[4];
    int own[4];
    for (int k = 0; k < 4; k++) own[k] = tile[k] = SQUARES[a[k]];
    Pair pair = {0.5, 0};
    int* places[] = {own + a[1], tile + a[2], a + 3};
    for (int k = 0; k < a[3]; k++) pair = step(pair, places[k]);
    int4 first = vectors[0];
    vectors[1] = {int(2 * pair.real) + first.w, pair.whole + first.z, WORDS[a[1]][a[1]] + first.y, own[1] + first.x};
}

KERNEL table(int* a) {
    asm("{ targets: .branchtargets one, two; brx.idx %0, targets; one: add.s32 %0, %0, 10; two: add.s32 %0, %0, 100; }"
        : "+r"(a[threadIdx.x]));
}
"""

JACOBI = """
from pykern import *

@kernel
def smooth(a: Array[f32]):
    i = local_id(0)
    for _ in range(4):
        mean = (a[i] + a[i + 2]) / 2
        local_barrier()
        a[i + 1] = mean
        local_barrier()
"""


@pytest.fixture(scope="session")
def module() -> Module:
    return Module(SOURCE)


def test_shuffles(module: Module) -> None:
    module.run("shuffles", a := np.zeros((6, 64), np.int32), threads=64)
    i = np.arange(64)
    assert (a[0] - 100 == np.where(i % 32 >= 3, i - 3, i)).all()
    assert (a[1] - 100 == np.where(i % 8 < 5, i + 3, i)).all()
    assert (a[2] - 100 == i ^ 5).all()
    assert (a[3] - 100 == i // 16 * 16 + 2).all()
    assert (a[4] == np.where(i % 32 >= 2, 98 + i, 0)).all()
    assert (a[5] == np.where(i % 2, 1 - (99 + i), 2 * (101 + i))).all()


def test_votes_count_only_the_lanes_that_are_alive(module: Module) -> None:
    module.run("votes", a := np.zeros((2, 48), np.uint32), threads=48)
    alive = [i for i in range(48) if i % 32 != 7]
    for i in alive:
        assert a[0, i] == sum(1 << k % 32 for k in alive if k // 32 == i // 32 and k % 3 == 0)
        assert a[1, i] == [1 + 4, 2, 4][i // 16]


def test_the_active_lanes_are_those_that_took_the_branch(module: Module) -> None:
    module.run("active", a := np.zeros(40, np.uint32), threads=40)
    assert a[1::4].tolist() == [0x2222_2222] * 8 + [0x22] * 2


def test_a_warps_barrier_orders_that_warp_and_no_more(module: Module) -> None:
    for waits in (0, 1):
        module.run("exchange", a := np.zeros((2, 64), np.int32), np.int32([waits]), threads=64)
        assert (a[0] == np.arange(64) ^ 31).all() == waits
        assert not (a[1] == np.arange(64) ^ 32).all()


def test_barriers_that_reduce(module: Module) -> None:
    module.run("barriers", a := np.zeros(70, np.int32), threads=70)
    assert (a == 100 * np.count_nonzero(np.arange(70) % 3) + 4 + 1).all()


@pytest.mark.parametrize(("blocks", "threads"), [(1, 256), (256, 1)])
def test_threads_race_in_an_order_that_is_shuffled_but_repeats(module: Module, blocks: int, threads: int) -> None:
    orders = np.zeros((2, 256), np.int32)
    for order in orders:
        module.run("count", plain := np.int32([0]), atomic := np.int32([0]), order, blocks=blocks, threads=threads)
        assert plain < atomic == 256
    assert orders[0].tolist() == orders[1].tolist() != sorted(orders[0]) == list(range(256))


def test_blocks_that_fit_the_device_can_wait_for_each_other(module: Module) -> None:
    module.run("meeting", arrived := np.int32([0]), blocks=5, threads=3)
    assert arrived == 15


def test_atomics(module: Module) -> None:
    a, u, f = np.int32([0, -9, -1, 0, 0, 0, -1, 0, 7]), np.zeros(4, np.uint32), np.zeros(2, np.float32)
    module.run("atomics", a, u, f, threads=6)
    assert a.tolist() == [-2, 3, ~63, 63, 1 ^ 2 ^ 3 ^ 4 ^ 5, 1, 5, 7 + 5 * 2, 2]
    assert u.tolist() == [2**32 - 1, 6 % 4, -6 % 4, 12]
    # Only the sum in global memory loses subnormals.
    assert f.tolist() == [0, 6 * np.float32(1e-40)]


def test_calls_take_structures_and_addresses_in_any_space(module: Module) -> None:
    module.run("calls", np.arange(4, dtype=np.int32), vectors := np.int32([[1, 2, 3, 4], [0] * 4]))
    assert vectors[1].tolist() == [2 * (0.5 + 1001 + 104 + 3) + 4, -3 + 3, ord("d") + 2, 1001 + 1]


def test_a_table_of_jumps(module: Module) -> None:
    module.run("table", a := np.int32([0, 1]), threads=2)
    assert a.tolist() == [110, 101]


def test_restrict_on_an_array_that_crosses_a_barrier_gives_a_wrong_answer(tmp_path: Path) -> None:
    (tmp_path / "jacobi.py").write_text(JACOBI)
    source = output_of("compile", tmp_path / "jacobi.py", "--backend", "cuda", "--as-launched", "--checks", "off")
    signature, name, array = re.search(r"(smooth\w*)\(float \*(\w+)\)", source).group(0, 1, 2)
    start = np.random.default_rng(0).random(66, np.float32)
    want = start.copy()
    for _ in range(4):
        want[1:-1] = (want[:-2] + want[2:]) / 2

    def is_right(source: str) -> bool:
        Module(source).run(name, a := start.copy(), threads=64)
        return np.array_equal(a, want)

    assert is_right(source)
    assert not is_right(source.replace(signature, f"{name}(float *__restrict__ {array})"))
