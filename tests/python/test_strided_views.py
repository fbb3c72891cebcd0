"""A strided view costs what it holds, however large the array that it is cut from."""

import mmap
import resource

import numpy as np
import pykern as pk
import pytest


@pytest.fixture
def vast():
    """64 GiB that take memory only where they are touched. No device here could hold a copy."""
    memory = mmap.mmap(-1, 64 << 30, flags=mmap.MAP_PRIVATE | getattr(mmap, "MAP_NORESERVE", 0x4000))
    return np.frombuffer(memory, np.int64)[: 64 * (2**27 - 1)].reshape(64, -1)


@pk.kernel
def in_turn(a, b):
    if pk.global_id(0) == 0:
        for i in range(min(a.shape[0], b.shape[0])):
            for j in range(min(a.shape[1], b.shape[1])):
                a[i, j] += b[i, j] + 1


def check(matrix, first, second, kernel=in_turn, **options):
    small = np.zeros((64, 100), np.int64)
    small[:] = matrix[:, :100] = np.arange(6400).reshape(64, 100)
    a, b = first(small), second(small)
    for at in np.ndindex(*np.minimum(a.shape, b.shape)):
        a[at] += b[at] + 1
    kernel(first(matrix[:, :100]), second(matrix[:, :100]), global_size=1, **options)
    assert (matrix[:, :100] == small).all()


PAIRS = [
    (lambda m: m[:, 1:2], lambda m: m[:, 1:2]),
    (lambda m: m[1:, 1:2], lambda m: m[:-1, 1:2]),
    (lambda m: m[::-1, 3:9], lambda m: m[::2, 5:90:7]),
    (lambda m: m[:, :4], lambda m: m[:, 50:54]),
    (lambda m: m[:9, :9], lambda m: m[:9, :9].T),
    (lambda m: m[:, 7:8], lambda m: m.diagonal()[:, None]),
    (lambda m: m[:, 2:5], lambda m: np.lib.stride_tricks.sliding_window_view(m[:, 2], 3)),
]


def test_views_that_overlap_share_their_elements_on_any_device(vast, backend):
    for first, second in PAIRS:
        check(vast, first, second)


def test_a_row_and_a_column_that_cross_move_only_their_elements(backend):
    matrix = np.zeros((64, 50_000), np.int64)
    matrix[:, 3], matrix[5] = 100, np.arange(50_000)
    wanted = matrix.copy()
    for i in range(64):
        wanted[i, 3] += wanted[5, i] + 1
    in_turn(matrix[:, 3:4], matrix[5][:, None], global_size=1)
    assert (matrix == wanted).all()


def test_a_column_is_copied_to_and_from_a_device(vast, backend):
    vast[:, 1] = np.arange(64)
    on_device = pk.asarray(vast[:, 1].copy())
    on_device[:] = vast[::-1, 1]
    assert on_device.numpy().tolist() == list(range(63, -1, -1))


def test_the_sanitiser_follows_a_view_and_not_its_gaps(vast):
    @pk.kernel(checks="full")
    def shift(a, b):
        a[pk.global_id(0)] = b[pk.global_id(0)]

    watched = pk.kernel(in_turn, checks="full")
    check(vast, *PAIRS[0], watched, backend="c")
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for first, second in PAIRS:
        check(vast, first, second, watched, backend="c")
    with pytest.raises(pk.KernelFault, match=r"data race on `a\[0\]`|data race on `b\[1\]`"):
        shift(vast[1:, 1], vast[:-1, 1], backend="c")
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 100_000
