"""What only a large launch on `c` gets: code for its own lengths, copies for each thread, and trials of other forms."""

import threading

import numpy as np
import pykern as pk
import pytest

from harness import in_process

numbers = np.random.default_rng(0)


@pk.kernel
def accumulate(sums, least, greatest, at, values):
    i = pk.global_id(0)
    sums[at[i]] += values[i]
    pk.atomic_min(least, at[i], values[i])
    pk.atomic_max(greatest, at[i], values[i])


@pytest.mark.parametrize("length", [7, 30_000])
@pytest.mark.parametrize("dtype", [np.int32, np.uint64, np.float32, np.float64])
def test_threads_accumulate_into_copies_and_lose_nothing(dtype, length):
    at, values = numbers.integers(0, length - 1, 1_000_000), numbers.integers(0, 9, 1_000_000).astype(dtype)
    arrays = [np.full(length, -0.0 if k == 0 else 4).astype(dtype) for k in range(3)]
    want = [array.copy() for array in arrays]
    for combine, array in zip((np.add, np.minimum, np.maximum), want, strict=True):
        combine.at(array, at, values)
    with pk.use_backend("c"):
        accumulate(*arrays, at, values, global_size=len(at))
    for got, expected in zip(arrays, want, strict=True):
        assert got.tobytes() == expected.tobytes()


@pk.kernel
def take_tickets(tickets, counts, at):
    i = pk.global_id(0)
    tickets[i] = pk.atomic_add(counts, at[i], 1)


def test_launches_from_several_threads_update_one_array_with_and_without_atomics():
    at, ones = numbers.integers(0, 5, 200_000), np.ones(200_000, np.int64)
    arrays = [np.zeros(5, np.int64) for _ in range(3)]

    def launch():
        with pk.use_backend("c"):
            for _ in range(5):
                accumulate(*arrays, at, ones, global_size=len(at))
                take_tickets(0 * at, arrays[0][::-1], 4 - at)

    threads = [threading.Thread(target=launch) for _ in range(3)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert (arrays[0] == 30 * np.bincount(at)).all()


@pk.kernel
def row_sums(out, x):
    i = pk.global_id(0)
    total = 0
    for k in range(x.shape[1]):
        total += x[i, k]
    out[i] = total


def test_rows_of_ever_new_lengths_are_right_and_soon_stop_being_compiled_for():
    compiled = []
    with pk.use_backend("c"):
        for length in range(1, 13):
            x, out = numbers.integers(0, 9, (3000, length)), np.zeros(3000, np.int64)
            with pk.profile() as profile:
                row_sums(out, x)
            assert (out == x.sum(axis=1)).all()
            compiled.append(profile.rows[0].compile_time > 0)
    assert compiled[:3] == [True] * 3 and not any(compiled[-4:])


TRIALS = """
    import os, pathlib, time
    import numpy as np, pykern as pk

    @pk.kernel
    def search(out, runs, table, values):
        i = pk.global_id(0)
        low, high = 0, len(table)
        while low < high:
            middle = (low + high) // 2
            if table[middle] < values[i]:
                low = middle + 1
            else:
                high = middle
        out[i] = low
        runs[i] += 1

    def entries():
        return sum(path.is_file() for path in pathlib.Path(os.environ["PYKERN_CACHE_DIR"]).rglob("*"))

    table, values = np.sort(np.random.default_rng(0).random(999)), np.random.default_rng(1).random(100_000)
    out, runs, launches, want = np.zeros(len(values), int), np.zeros(len(values), int), 1, table.searchsorted(values)
    search(out, runs, table, values)
    first, used = entries(), 0
    while used < 1.5 and entries() < first + 2 or launches % 12:
        out[:], start = -1, time.perf_counter()
        search(out, runs, table, values)
        used, launches = used + time.perf_counter() - start, launches + 1
        assert (out == want).all() and (runs == launches).all()
    print(entries() - first)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("setting", "tries"), [("1", True), ("0", False)])
def test_other_forms_are_tried_on_real_launches_with_the_same_results_unless_that_is_off(setting, tries, tmp_path):
    variables = {"PYKERN_BACKEND": "c", "PYKERN_AUTOTUNE": setting, "PYKERN_CACHE_DIR": str(tmp_path / "cache")}
    # A form on trial adds its code to the cache, and a record of how it did.
    assert (int(in_process.run_script(tmp_path, TRIALS, **variables)) >= 2) == tries
